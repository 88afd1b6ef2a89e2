"""How much to give the model at a time."""

from tidings.pipeline.kafka.messages import Received

_FIELD_BYTES = 200  # of a post's JSON that are not its text
_BYTES_PER_TOKEN = 4
_TOKENS_PER_POST = 8
_FIRST_TOKENS = 1_000
_MOST_GROWTH = 4


def estimate_tokens(record: Received) -> int:
    return _TOKENS_PER_POST + max(len(record.value) - _FIELD_BYTES, 0) // _BYTES_PER_TOKEN


class Budget:
    """Follows the model's measured speed, so that one setting suits both a CPU and a GPU."""

    def __init__(self, most_tokens: int, target_seconds: float) -> None:
        self.tokens = min(_FIRST_TOKENS, most_tokens)
        self._most = most_tokens
        self._target = target_seconds

    def observe(self, tokens: int, seconds: float) -> None:
        # A short, quick batch says little: fixed costs hide the model's speed.
        if tokens >= self.tokens or seconds > self._target:
            fitting = tokens * self._target / max(seconds, 1e-6)
            self.tokens = round(max(min(fitting, self.tokens * _MOST_GROWTH, self._most), 1))
