import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

SUPPORT = Path(__file__).parent / "pipeline" / "support"
sys.path.insert(0, str(SUPPORT))

SHARED_KAFKA = os.environ.get("TIDINGS_TEST_KAFKA")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """For parallel runs. Tests that share costly fixtures stay in one process, and slow ones start first."""
    for item in items:
        if toys := [name for name in ("toy_stream", "toy") if name in item.fixturenames]:
            item.add_marker(pytest.mark.xdist_group(toys[0]))
        elif not {"spawn", "deployment"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items.sort(key=lambda item: ("toy" not in item.fixturenames, "spawn" not in item.fixturenames))


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def records(self) -> list[dict]:
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty current folder, and none of the developer's own settings."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("TIDINGS_")]:
        monkeypatch.delenv(name)
    return tmp_path


@pytest.fixture
def keywords(monkeypatch):
    """Puts the keyword stand-in in the model's place."""
    import keyword_model

    keyword_model.install(monkeypatch.setattr)


@pytest.fixture
def real_cli(workdir, monkeypatch, capsys):
    """Runs a `tidings` command in this process."""
    from tidings.workers.cli import main

    def run(*arguments: str) -> Result:
        monkeypatch.setattr(sys, "argv", ["tidings", *arguments])
        with pytest.raises(SystemExit) as ending:
            main()
        return Result(ending.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def cli(real_cli, keywords):
    """The same, on the keyword model."""
    return real_cli


@pytest.fixture
def spawn(workdir):
    """Starts a `tidings` command on the keyword model as a process, with pipes unless told otherwise."""
    started = []
    # A suite started in the background ignores Ctrl-C, and its processes would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def start(*arguments: str, **options) -> subprocess.Popen:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, str(SUPPORT / "keyword_cli.py"), *arguments]
        started.append(subprocess.Popen(command, text=True, **(pipes | options)))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def killed(spawn):
    """Runs a command as a process that is killed just before its Nth commit, fsync or rename.

    Gives which of the three that was, or None if the command ended well before it.
    """
    parent = spawn(stderr=None, env=os.environ | {"KILL_ON_REQUEST": "1"})

    def run(step: int, *arguments: str) -> str | None:
        print(json.dumps([step, *arguments]), file=parent.stdin, flush=True)
        if (kind := parent.stdout.readline().strip()) == "exit 0":
            return None
        assert kind in ("commit", "fsync", "rename")
        assert parent.stdout.readline() == f"exit {-signal.SIGKILL}\n"
        return kind

    return run


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """A broker's address: the one in TIDINGS_TEST_KAFKA, which is never restarted, or else the stand-in's."""
    from services import Broker

    if SHARED_KAFKA:
        yield SHARED_KAFKA
        return
    with Broker(tmp_path_factory.mktemp("broker")) as broker:
        yield broker.address


@pytest.fixture
def redis(tmp_path_factory):
    """A server for this test alone, which may kill it."""
    from services import Redis

    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def deployment(kafka, redis, workdir, monkeypatch):
    """Points every command at the broker and Redis, under a prefix of its own."""
    from deployment import Deployment

    deployed = Deployment(kafka, redis, workdir / "tidings-state", partitions=8, session_seconds=10)
    for name, value in deployed.variables.items():
        monkeypatch.setenv(name, value)
    yield deployed
    deployed.delete_topics()


@pytest.fixture
def worker(deployment, spawn):
    """Starts a worker as a process. What it logs is shown if the test fails."""

    def start(*arguments: str, **variables: str) -> subprocess.Popen:
        return spawn(*arguments, stdout=None, stderr=None, env=os.environ | variables)

    return start


@pytest.fixture
def closed_port():
    """A port that is ours for the test, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
