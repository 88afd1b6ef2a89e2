"""Networks to and from checkpoint folders."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from tidings.model.checkpoint import ENCODER_CONFIG, SCALE, WEIGHTS, Checkpoint
from tidings.model.errors import ModelError
from tidings.model.network.stream import StreamNetwork
from tidings.model.network.thesis import ThesisNetwork

Network = StreamNetwork | ThesisNetwork

# Seven bits: CPUs without VNNI overflow on eight, which would make results differ between machines.
_LARGEST_WEIGHT = 63
_LARGEST_EMBEDDING = 127


def build_network(
    checkpoint: Checkpoint, encoder: Any, marker_ids: Sequence[int], backend: str = "dense"
) -> Network:
    if getattr(encoder, "pooler", None) is not None and encoder.config.model_type in ("bert", "roberta"):
        encoder.pooler = None  # never read; these two encoders run without it
    shared = (encoder, encoder.config.hidden_size, checkpoint.ontology, checkpoint.seen_types)
    if checkpoint.architecture.preset == "thesis":
        return ThesisNetwork(*shared, checkpoint.held_out_types, checkpoint.architecture, backend)
    return StreamNetwork(*shared, marker_ids, checkpoint.architecture, backend)


def load_network(checkpoint: Checkpoint, marker_ids: Sequence[int], backend: str = "dense") -> Network:
    config = AutoConfig.for_model(**json.loads(checkpoint.file(ENCODER_CONFIG).read_text("utf-8")))
    encoder = AutoModel.from_config(config, dtype=torch.float32)  # type: ignore[no-untyped-call]
    network = build_network(checkpoint, encoder, marker_ids, backend)
    path = checkpoint.file(WEIGHTS)
    try:
        network.load_state_dict(dequantise(load_file(path)))
    except (SafetensorError, RuntimeError) as error:
        raise ModelError(f"{path} is damaged, or belongs to another model") from error
    return network.eval()


def save_network(network: Network, folder: Path, *, int8: bool) -> None:
    """Write the weights. With `int8`, the network is rounded too, so that it is what was stored."""
    weights = {name: tensor.detach().cpu().contiguous() for name, tensor in network.state_dict().items()}
    if int8:
        for name, module in network.encoder.named_modules(prefix="encoder"):
            if isinstance(module, nn.Linear | nn.Embedding):
                largest = _LARGEST_WEIGHT if isinstance(module, nn.Linear) else _LARGEST_EMBEDDING
                matrix = weights[f"{name}.weight"]
                scale = matrix.abs().amax(1, keepdim=True).clamp_min(1e-12) / largest
                weights[f"{name}.weight"] = (matrix / scale).round().to(torch.int8)
                weights[f"{name}.weight{SCALE}"] = scale
        network.load_state_dict(dequantise(weights))
    (folder / WEIGHTS).write_bytes(save(weights))  # save_file would let only its owner read it
    config: Any = network.encoder.config
    (folder / ENCODER_CONFIG).write_text(config.to_json_string(), "utf-8")


def dequantise(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * weights[name + SCALE] if name + SCALE in weights else tensor
        for name, tensor in weights.items()
        if not name.endswith(SCALE)
    }
