"""Readies an encoder for int8, in which all of a window's inputs to a matrix share 256 steps.

In a pretrained encoder a few of them are fifty times the rest, which leaves the rest a handful of steps.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from torch import Tensor, nn

from tidings.model.network.reader import ConceptReader
from tidings.model.network.storage import Network

_HARMLESS = 3.0


@contextmanager
def measuring_ranges(network: Network | ConceptReader, weight: float) -> Iterator[list[Tensor]]:
    """Collects a penalty on large inputs for each matrix that the encoder runs meanwhile."""
    penalties: list[Tensor] = []

    def measure(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        first_post = inputs[0][0].float()  # every post has the same outliers
        penalties.append(weight * (first_post.abs().amax() / _HARMLESS).clamp_min(1).log())

    with ExitStack() as hooks:
        for module in network.encoder.modules() if weight else ():
            if isinstance(module, nn.Linear):
                hooks.enter_context(module.register_forward_pre_hook(measure))
        yield penalties
