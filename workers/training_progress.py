"""How far training has got."""

from collections.abc import Iterator
from contextlib import contextmanager

from tidings.workers.progress_bar import Show, progress_bar
from tidings.workers.terminal import say


class TrainingReporter:
    def __init__(self, show: Show) -> None:
        self._show = show

    def note(self, message: str) -> None:
        say(message)

    def advance(self, step: int, steps: int, loss: float) -> None:
        self._show(f"step {step:,} of {steps:,}, loss {loss:.3f}", step, steps)


@contextmanager
def show_training() -> Iterator[TrainingReporter]:
    with progress_bar("preparing") as show:
        yield TrainingReporter(show)
