"""`tidings run --serve`: the run, with its page, which stays up after the last post."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path

from tidings.config.settings import Settings
from tidings.pipeline.errors import InputError, StateError
from tidings.pipeline.sources.files import SAMPLE
from tidings.workers.inputs import open_files
from tidings.workers.live import Choice
from tidings.workers.local_run import run_live, run_locally
from tidings.workers.signals import stop_requests
from tidings.workers.summary import Tally
from tidings.workers.terminal import say
from tidings.workers.web.attached import AttachedRun
from tidings.workers.web.server import serving

# The sample would be over before anyone had opened the page.
_SAMPLE_BATCH, _SAMPLE_PAUSE_SECONDS = 6, 0.5
_WAKE_SECONDS = 0.1
_log = logging.getLogger(__name__)


def serve_files(names: Sequence[str], settings: Settings, *, again: bool) -> None:
    """With no names, the sample, at a pace that can be watched."""
    source = ", ".join(Path(name).name for name in names) if names else "the sample"
    run, names = AttachedRun(source, is_sample=not names), names or [str(SAMPLE)]
    files = open_files(names, settings)
    run.can_backfill = all(file.size is not None for file in files)  # a pipe can be read only once
    paced = settings.model_copy(update={"batch_size": _SAMPLE_BATCH}) if run.is_sample else settings

    def watch(tally: Tally) -> None:
        run.tally = tally
        if run.is_sample and tally.detected:
            time.sleep(_SAMPLE_PAUSE_SECONDS)

    with serving(settings, names if run.can_backfill else (), run) as address:
        say(f"The page is at {address}")
        run_locally(files, paced, again=again, watch=watch)
        _stay_up(run, address, names, settings)


def serve_live(choice: Choice, name: str, settings: Settings, *, again: bool) -> None:
    run = AttachedRun(name)
    with serving(settings, (), run) as address:
        say(f"The page is at {address}")
        if not run_live(choice, settings, again=again, watch=lambda tally: setattr(run, "tally", tally)):
            _stay_up(run, address, (), settings)


def _stay_up(run: AttachedRun, address: str, names: Sequence[str], settings: Settings) -> None:
    with stop_requests() as stop:
        run.finished = True
        say(f"The page stays at {address} until you press Ctrl-C.")
        while not stop.signal:
            if wanted := list(run.backfills):
                try:
                    run_locally(open_files(names, settings), settings, again=True, only=frozenset(wanted))
                except (InputError, StateError) as error:
                    _log.warning("Could not apply the new types to the files: %s", error)
                del run.backfills[: len(wanted)]
            stop.sleep(_WAKE_SECONDS)
