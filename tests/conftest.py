import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

SUPPORT = Path(__file__).parent / "pipeline" / "support"
sys.path.insert(0, str(SUPPORT))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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

    keyword_model.install(monkeypatch)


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

    def start(*arguments: str, **options) -> subprocess.Popen:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, str(SUPPORT / "keyword_cli.py"), *arguments]
        started.append(subprocess.Popen(command, text=True, **(pipes | options)))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
