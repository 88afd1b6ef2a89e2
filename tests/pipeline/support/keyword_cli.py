"""The `tidings` command on the keyword model, as a process that a test can kill.

With KILL_AT_STEP=N it sends itself SIGKILL just before its Nth commit, fsync or rename, and prints which.
"""

import itertools
import os
import signal
import sqlite3
import sys

import keyword_model
import pytest

from tidings.workers.cli import main


def kill_at_step(fatal_step: int) -> None:
    steps = itertools.count(1)

    def step(kind: str) -> None:
        if next(steps) == fatal_step:
            print(kind, flush=True)
            os.kill(os.getpid(), signal.SIGKILL)

    def connect(*args, connect=sqlite3.connect, **options):
        database = connect(*args, **options)
        database.set_trace_callback(lambda statement: statement == "COMMIT" and step("commit"))
        return database

    def fsync(descriptor, fsync=os.fsync):
        step("fsync")
        fsync(descriptor)

    sqlite3.connect, os.fsync = connect, fsync
    sys.addaudithook(lambda event, args: event == "os.rename" and ".tmp" in str(args[0]) and step("rename"))


if __name__ == "__main__":
    keyword_model.install(pytest.MonkeyPatch())
    if "KILL_AT_STEP" in os.environ:
        kill_at_step(int(os.environ["KILL_AT_STEP"]))
    main()
