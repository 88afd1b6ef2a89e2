"""The `tidings` command on the keyword model, as a process that a test can kill.

With FAULT="before|after MODULE:FUNCTION N" it sends itself SIGKILL at that function's Nth call. FAULT_SIGNAL
names another signal to send there, and FAULT_SLEEP gives seconds to wait instead.
With KILL_ON_REQUEST=1 it serves the `killed` fixture. REAL_MODEL=1 keeps the model.
"""

import importlib
import itertools
import json
import os
import pkgutil
import signal
import sqlite3
import sys
import time

import keyword_model
import stand_in

from tidings.workers.cli import main


class WithoutPandas:
    """As in the base install. pyarrow imports pandas if it can, which takes a quarter of a short run."""

    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def fork_for_each_request() -> None:
    """Returns only in a child, which is to run the command. A fork saves it a second of imports."""
    importlib.import_module("tidings.workers.local_run")
    for line in sys.stdin:
        step, *sys.argv[1:] = json.loads(line)
        if not (child := os.fork()):
            return kill_at_step(step)
        print("exit", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def kill_at_step(fatal_step: int) -> None:
    """Sends itself SIGKILL just before the Nth commit, fsync or rename, and prints which."""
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
    sys.meta_path.insert(0, WithoutPandas())
    if "REAL_MODEL" not in os.environ:
        keyword_model.install()
    stand_in.mend_this_command()
    if "KILL_ON_REQUEST" in os.environ:
        fork_for_each_request()
    if "FAULT" in os.environ:
        fault_at_call(*os.environ["FAULT"].split())
    main()
