"""Makes a BERT-like encoder cheaper before it is trained as a student."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tidings.model.errors import ModelError
from tidings.model.text import pad


@torch.no_grad()
def narrow_feed_forward(encoder: Any, width: int, windows: Sequence[Sequence[int]]) -> None:
    """Keep, in each layer, the `width` neurons whose output varies most over these windows."""
    layers = getattr(getattr(encoder, "encoder", None), "layer", [])
    if not layers or not hasattr(layers[0], "intermediate") or width > encoder.config.intermediate_size:
        raise ModelError("encoder_feed_forward needs a BERT-like encoder that is at least that wide")
    ids, present = map(torch.from_numpy, pad(windows))
    activity: list[Tensor] = []
    hooks = [
        layer.intermediate.register_forward_hook(
            lambda _layer, _inputs, output: activity.append(output[present])
        )
        for layer in layers
    ]
    encoder.eval()(input_ids=ids, attention_mask=present)
    for hook, layer, neurons in zip(hooks, layers, activity, strict=True):
        hook.remove()
        inward, outward = layer.intermediate.dense, layer.output.dense
        kept = (neurons.std(0) * outward.weight.norm(dim=0)).topk(width).indices
        # What the dropped neurons gave on average moves into the bias.
        outward.bias += outward.weight @ neurons.mean(0).index_fill(0, kept, 0)
        inward.weight, inward.bias = nn.Parameter(inward.weight[kept]), nn.Parameter(inward.bias[kept])
        outward.weight = nn.Parameter(outward.weight[:, kept])
        inward.out_features = outward.in_features = width
    encoder.config.intermediate_size = width
