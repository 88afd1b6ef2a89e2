"""Networks to and from checkpoint folders."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from tidings.model.checkpoint import ENCODER_CONFIG, READER_WEIGHTS, SCALE, WEIGHTS, Checkpoint
from tidings.model.errors import ModelError
from tidings.model.network.reader import ConceptReader
from tidings.model.network.stream import StreamNetwork
from tidings.model.network.thesis import ThesisNetwork

Network = StreamNetwork | ThesisNetwork

# Seven bits: CPUs without VNNI overflow on eight, which would make results differ between machines.
_LARGEST_WEIGHT = 63
_LARGEST_EMBEDDING = 127
_LARGE_MATRIX = 2**14  # outside the encoder, a smaller one gains no speed from integers


def build_network(
    checkpoint: Checkpoint, encoder: Any, marker_ids: Sequence[int], backend: str = "dense"
) -> Network:
    shared = (
        _without_pooler(encoder),
        encoder.config.hidden_size,
        checkpoint.ontology,
        checkpoint.seen_types,
    )
    if checkpoint.architecture.preset == "thesis":
        return ThesisNetwork(*shared, checkpoint.held_out_types, checkpoint.architecture, backend)
    return StreamNetwork(*shared, marker_ids, checkpoint.architecture, backend)


def load_network(checkpoint: Checkpoint, marker_ids: Sequence[int], backend: str = "dense") -> Network:
    encoder = _untrained(json.loads(checkpoint.file(ENCODER_CONFIG).read_text("utf-8")))
    network = build_network(checkpoint, encoder, marker_ids, backend)
    path = checkpoint.file(WEIGHTS)
    with _blaming(path):
        network.load_state_dict(dequantise(load_file(path)))
    return network.eval()


def save_network(network: Network, folder: Path, *, int8: bool) -> None:
    """Write the weights. With `int8`, the network is rounded too, so that it is what was stored."""
    (folder / WEIGHTS).write_bytes(save(_stored(network, int8)))  # save_file would let only its owner read it
    config: Any = network.encoder.config
    (folder / ENCODER_CONFIG).write_text(config.to_json_string(), "utf-8")


def build_reader(
    checkpoint: Checkpoint, encoder: Any, marker_ids: Sequence[int], width: int
) -> ConceptReader:
    """It borrows the detector's word embeddings, which are half of a small encoder's size."""
    reader = ConceptReader(_without_pooler(encoder), len(checkpoint.ontology.arguments), marker_ids, width)
    path, name = checkpoint.file(WEIGHTS), _embeddings_name(reader)
    with _blaming(path):
        reader.load_state_dict(reader.state_dict() | {name: dequantise(load_file(path))[name]})
    return reader


def load_reader(checkpoint: Checkpoint, marker_ids: Sequence[int]) -> ConceptReader:
    manifest, path = checkpoint.reader(), checkpoint.file(READER_WEIGHTS)
    reader = build_reader(checkpoint, _untrained(manifest.encoder), marker_ids, manifest.width)
    name = _embeddings_name(reader)
    with _blaming(path):
        reader.load_state_dict(dequantise(load_file(path)) | {name: reader.get_parameter(name)})
    return reader.eval()


def save_reader(reader: ConceptReader, folder: Path, *, int8: bool) -> None:
    (folder / READER_WEIGHTS).write_bytes(save(_stored(reader, int8, but=_embeddings_name(reader))))


def _without_pooler(encoder: Any) -> Any:
    if getattr(encoder, "pooler", None) is not None and encoder.config.model_type in ("bert", "roberta"):
        encoder.pooler = None  # never read; these two encoders run without it
    return encoder


def _untrained(config: Mapping[str, Any]) -> Any:
    return AutoModel.from_config(AutoConfig.for_model(**config), dtype=torch.float32)  # type: ignore[no-untyped-call]


def _embeddings_name(reader: ConceptReader) -> str:
    table = reader.encoder.get_input_embeddings().weight
    return next(name for name, parameter in reader.named_parameters() if parameter is table)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, RuntimeError, KeyError) as error:
        raise ModelError(f"{path} is damaged, or belongs to another model") from error


def _stored(network: Network | ConceptReader, int8: bool, but: str | None = None) -> dict[str, Tensor]:
    weights = {name: t.detach().cpu().contiguous() for name, t in network.state_dict().items() if name != but}
    if int8:
        for name, module in network.named_modules():
            if _worth_rounding(name, module) and f"{name}.weight" in weights:
                largest = _LARGEST_WEIGHT if isinstance(module, nn.Linear) else _LARGEST_EMBEDDING
                matrix = weights[f"{name}.weight"]
                scale = matrix.abs().amax(1, keepdim=True).clamp_min(1e-12) / largest
                weights[f"{name}.weight"] = (matrix / scale).round().to(torch.int8)
                weights[f"{name}.weight{SCALE}"] = scale
        network.load_state_dict(dequantise(weights), strict=False)
    return weights


def _worth_rounding(name: str, module: nn.Module) -> bool:
    if not isinstance(module, nn.Linear | nn.Embedding):
        return False
    return name.startswith("encoder.") or module.weight.numel() >= _LARGE_MATRIX


def dequantise(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * weights[name + SCALE] if name + SCALE in weights else tensor
        for name, tensor in weights.items()
        if not name.endswith(SCALE)
    }
