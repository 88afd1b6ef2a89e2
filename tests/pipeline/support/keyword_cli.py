"""The `tidings` command on the keyword model, as a process that a test can kill.

With KILL_AT_STEP=N it sends itself SIGKILL just before its Nth commit, fsync or rename, and prints which.
With FAULT="before|after MODULE:FUNCTION N" it does so at that function's Nth call. FAULT_SIGNAL names
another signal to send there, and FAULT_SLEEP gives seconds to wait instead. REAL_MODEL=1 keeps the model.
"""

import itertools
import os
import pkgutil
import signal
import sqlite3
import sys
import time

import keyword_model
import stand_in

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


def fault_at_call(when: str, target: str, fatal_call: str) -> None:
    owner_name, _, name = target.replace(":", ".").rpartition(".")
    owner = pkgutil.resolve_name(owner_name)
    real, calls = getattr(owner, name), itertools.count(1)
    number = signal.Signals[os.environ.get("FAULT_SIGNAL", "SIGKILL")]

    def strike() -> None:
        if "FAULT_SLEEP" in os.environ:
            time.sleep(float(os.environ["FAULT_SLEEP"]))
        else:
            signal.raise_signal(number)

    def faulty(*args, **options):
        now = when if next(calls) == int(fatal_call) else None
        if now == "before":
            strike()
        result = real(*args, **options)
        if now == "after":
            strike()
        return result

    setattr(owner, name, faulty)


if __name__ == "__main__":
    if "REAL_MODEL" not in os.environ:
        keyword_model.install()
    stand_in.mend_this_command()
    if "KILL_AT_STEP" in os.environ:
        kill_at_step(int(os.environ["KILL_AT_STEP"]))
    if "FAULT" in os.environ:
        fault_at_call(*os.environ["FAULT"].split())
    main()
