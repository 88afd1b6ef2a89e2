"""What the concept reader says of one window, and how that is compared with a concept's examples."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# A predicate with no object has its own pointer: the town in "crews evacuated the town", not the crews.
POINTERS = ("subject", "object", "sole")
LIKENESSES = 4  # to the examples' mean; to the nearest example; of the examples to each other; a constant
_COUNTER_MARGIN = 0.05
_COUNTER_WEIGHT = 40.0


class Reading(NamedTuple):
    """Shapes start with (pieces)."""

    content: NDArray[np.bool_]  # not a marker
    meanings: Floats  # unit vectors
    argument_logits: Floats  # something else, then the ontology's actors and things
    trigger_logits: Floats  # how much like a trigger it is, of whatever predicate
    actual_logits: Floats  # if it is a trigger
    joined_logits: Floats  # does it continue the span of the piece before?
    pointer_logits: Floats  # (pieces, POINTERS, nobody + pieces), if it is a trigger


class ReaderEngine(Protocol):
    def read(self, windows: Sequence[Sequence[int]]) -> list[Reading]: ...


class Prototype:
    def __init__(
        self, examples: Floats, counter_examples: Floats, weights: Sequence[float], *, is_predicate: bool
    ) -> None:
        """`examples` and `counter_examples` are unit vectors in rows; `weights` are for the LIKENESSES."""
        self._examples, self._counter_examples = examples, counter_examples
        self._is_predicate = is_predicate
        mean = examples.mean(0)
        # With the mean's length, a tight concept can ask for a closer match than a loose one.
        length = float(np.linalg.norm(mean))
        self._direction = weights[0] * mean / length
        self._nearest_weight = weights[1]
        self._bias = weights[2] * length + weights[3]

    def logits(self, reading: Reading) -> Floats:
        """That each piece names the concept."""
        nearest = (reading.meanings @ self._examples.T).max(1)
        logits = reading.meanings @ self._direction + self._nearest_weight * nearest + self._bias
        if self._is_predicate:
            logits += reading.trigger_logits
        if len(self._counter_examples):
            against = (reading.meanings @ self._counter_examples.T).max(1)
            logits -= _COUNTER_WEIGHT * np.maximum(against - nearest + _COUNTER_MARGIN, 0)
        return np.where(reading.content, logits, -np.inf).astype(np.float32)


def mention(meanings: Floats) -> Floats:
    """One unit vector for the pieces of a mention."""
    mean: Floats = meanings.mean(0)
    return mean / np.linalg.norm(mean)


def sigmoid(logits: Floats) -> Floats:
    chances: Floats = (1 + np.tanh(logits / 2)) / 2
    return chances


def softmax(logits: Floats) -> Floats:
    shares = np.exp(logits - logits.max(-1, keepdims=True))
    normalised: Floats = shares / shares.sum(-1, keepdims=True)
    return normalised
