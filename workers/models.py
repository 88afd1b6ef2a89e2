"""Holds the model in use, and loads the registry's next one beside it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from tidings.config.settings import Settings
from tidings.model import Checkpoint, Detector
from tidings.pipeline.errors import StateError
from tidings.pipeline.inference import Inference
from tidings.pipeline.registry.models import open_choice
from tidings.pipeline.registry.revisions import ModelChoice, Revision

_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_BETWEEN_TRIES = 10
_log = logging.getLogger(__name__)


def load_detector(checkpoint: Checkpoint, settings: Settings) -> Detector:
    return Detector(
        checkpoint,
        threads=settings.threads,
        device=settings.device,
        first_stage=settings.first_stage,
        int8=settings.int8,
    )


class Models:
    """Nothing is loaded until it is used, since a run with nothing new to do needs no model."""

    def __init__(self, own: Checkpoint, settings: Settings) -> None:
        self.is_behind = False  # the registry asks for a model that could not be loaded
        self._own, self._settings = own, settings
        self._choices: Callable[[], Sequence[ModelChoice]] = tuple
        self._loaded: tuple[ModelChoice | None, Inference] | None = None
        self._turn: AbstractContextManager[object] = nullcontext()

    @contextmanager
    def in_use(self) -> Iterator[Inference]:
        """For one batch, which a switch never splits."""
        if self._loaded is None:
            from tidings.model.runtimes.loading import wants_gpu  # slow to import

            if wants_gpu(self._settings.device):  # capturing a CUDA graph allows no other work meanwhile
                self._turn = threading.Lock()
            self._loaded = self._first()
        with self._turn:
            yield self._loaded[1]

    @contextmanager
    def following(self, registry: Callable[[], Revision]) -> Iterator[None]:
        """Inside, the registry's model takes the place of our own, as soon as it is loaded and warm."""
        self._choices, done = lambda: registry().models, threading.Event()
        thread = threading.Thread(target=self._follow, args=[done], name="models", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _first(self) -> tuple[ModelChoice | None, Inference]:
        for choice in reversed(self._choices()):
            if inference := self._attempt(choice, "trying the one before it"):
                if self._settings.model and choice.name != self._own.name:
                    _log.warning(
                        "Using the registry's model, %s, instead of %s.", choice.name, self._own.name
                    )
                return choice, inference
        return None, self._load(self._own)

    def _follow(self, done: threading.Event) -> None:
        failed: tuple[ModelChoice | None, float] = None, 0
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(StateError):  # a batch reads the same registry, and reports that
                wanted = next(reversed(self._choices()), None)
                if self._loaded is None or wanted == self._loaded[0]:
                    self.is_behind = False
                elif wanted != failed[0] or time.monotonic() >= failed[1]:
                    self.is_behind = not self._switch(wanted, self._loaded[1].detector.checkpoint.name)
                    failed = wanted, time.monotonic() + _SECONDS_BETWEEN_TRIES * self.is_behind

    def _switch(self, choice: ModelChoice | None, old_name: str) -> bool:
        with self._turn:
            inference = self._attempt(choice, f"going on with {old_name}")
        if inference:
            self._loaded = choice, inference
            _log.warning("Switched from the model %s to %s.", old_name, inference.detector.checkpoint.name)
        return inference is not None

    def _attempt(self, choice: ModelChoice | None, otherwise: str) -> Inference | None:
        try:
            # Our own is opened anew, in case its folder has been written over since the start.
            inference = self._load(open_choice(choice) if choice else Checkpoint.open(self._settings.model))
            inference.warm_up()
        except Exception as error:  # a runtime's errors share no narrower base, and none may stop the stream
            _log.error("The model %s cannot be used: %s; %s.", (choice or self._own).name, error, otherwise)
            return None
        return inference

    def _load(self, checkpoint: Checkpoint) -> Inference:
        settings = self._settings
        return Inference(
            load_detector(checkpoint, settings),
            threshold=settings.threshold,
            include_not_actual=settings.include_not_actual,
        )
