"""Loads the encoder that a run starts from."""

from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging

from tidings.model.errors import ModelError
from tidings.model.training.settings import Recipe


def load_pretrained(recipe: Recipe) -> tuple[Tokenizer, Any]:
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    depth: dict[str, Any] = {"num_hidden_layers": recipe.encoder_layers} if recipe.encoder_layers else {}
    try:
        tokenizer: Any = AutoTokenizer.from_pretrained(recipe.encoder)
        encoder = AutoModel.from_pretrained(recipe.encoder, dtype=torch.float32, **depth)
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot load the encoder {recipe.encoder}: {str(error).splitlines()[0]}") from error
    return Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()), encoder


def set_dropout(encoder: torch.nn.Module, recipe: Recipe) -> None:
    for module in encoder.modules():
        if isinstance(module, torch.nn.Dropout) and recipe.encoder_dropout is not None:
            module.p = recipe.encoder_dropout
