"""Makes a BERT-like encoder cheaper before it is trained as a student."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tidings.model.errors import ModelError
from tidings.model.text import pad

_POSTS_A_BATCH = 32
_RIDGE = 1e-3


def keep_lowest_layers(encoder: Any, count: int) -> None:
    layers = _layers(encoder)
    if count > len(layers):
        raise ModelError("with --from, encoder_layers needs a BERT-like encoder that is at least that deep")
    del layers[count:]
    encoder.config.num_hidden_layers = count


@torch.no_grad()
def narrow_feed_forward(encoder: Any, width: int, windows: Sequence[Sequence[int]]) -> None:
    """Keep `width` neurons in each layer, and refit their output to what the whole encoder gave there.

    Layers are done in order, so each also makes up for what those before it lost.
    """
    layers = _layers(encoder)
    if not layers or not hasattr(layers[0], "intermediate") or width > encoder.config.intermediate_size:
        raise ModelError("encoder_feed_forward needs a BERT-like encoder that is at least that wide")
    encoder.eval()
    narrow = whole = [encoder.embeddings(input_ids=ids) for ids in _batches_without_padding(windows)]
    for layer in layers:
        original = copy.deepcopy(layer)
        sums = [_before_last_norm(original, states) for states in whole]
        attended = [layer.attention(states)[0] for states in narrow]
        inputs, wanted = (torch.cat([part.flatten(0, 1) for part in parts]) for parts in (attended, sums))
        _refit(layer, layer.intermediate(inputs), wanted - inputs, width)
        whole = [original.output.LayerNorm(states) for states in sums]
        narrow = [layer.output(layer.intermediate(states), states) for states in attended]
    encoder.config.intermediate_size = width


def _layers(encoder: Any) -> Any:
    return getattr(getattr(encoder, "encoder", None), "layer", [])


def _batches_without_padding(windows: Sequence[Sequence[int]]) -> list[Tensor]:
    ordered = sorted(windows, key=len)
    batches = (ordered[start : start + _POSTS_A_BATCH] for start in range(0, len(ordered), _POSTS_A_BATCH))
    return [torch.from_numpy(pad(batch)[0])[:, : len(batch[0])] for batch in batches]


def _before_last_norm(layer: Any, states: Tensor) -> Tensor:
    attended: Tensor = layer.attention(states)[0]
    added: Tensor = layer.output.dense(layer.intermediate(attended))
    return attended + added


def _refit(layer: Any, neurons: Tensor, wanted: Tensor, width: int) -> None:
    centred = neurons - neurons.mean(0)
    covariance = (centred.T @ centred).double()
    covariance.diagonal().add_(_RIDGE * covariance.diagonal().mean())
    with_wanted = (centred.T @ wanted).double()
    # The norm that follows scales each output, so an error counts for more in some than in others.
    kept = _most_telling(covariance, with_wanted * layer.output.LayerNorm.weight, width)
    weights = torch.linalg.solve(covariance[kept][:, kept], with_wanted[kept]).T.float().contiguous()
    inward, outward = layer.intermediate.dense, layer.output.dense
    inward.weight, inward.bias = nn.Parameter(inward.weight[kept]), nn.Parameter(inward.bias[kept])
    outward.weight = nn.Parameter(weights)
    outward.bias = nn.Parameter(wanted.mean(0) - weights @ neurons.mean(0)[kept])
    inward.out_features = outward.in_features = width


def _most_telling(covariance: Tensor, with_wanted: Tensor, count: int) -> list[int]:
    """Forward selection: each time, the neuron that explains the most of what is still unexplained."""
    variances, unexplained = covariance.diagonal().clone(), with_wanted.clone()
    factors = covariance.new_zeros(count, len(covariance))
    kept: list[int] = []
    for step in range(count):
        gains = unexplained.square().sum(1) / variances.clamp_min(1e-12)
        gains[kept] = -1
        best = int(gains.argmax())
        scale = variances[best].sqrt()
        factors[step] = (covariance[best] - factors[:step, best] @ factors[:step]) / scale
        unexplained -= torch.outer(factors[step], unexplained[best] / scale)
        variances -= factors[step].square()
        kept.append(best)
    return kept
