"""A broker, Redis and workers on loopback, for the benchmarks in this folder. They need the `test` extra."""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tidings.pipeline import Post, read_posts
from tidings.pipeline.records import to_json

SUPPORT = Path(__file__).parents[2] / "tests" / "pipeline" / "support"
sys.path.insert(0, str(SUPPORT))

from deployment import Deployment, comparable  # noqa: E402
from samples import as_jsonl, posts  # noqa: E402
from services import HOST, Broker, Redis, free_port, wait_for  # noqa: E402

__all__ = [
    "HOST",
    "Rig",
    "Worker",
    "arguments",
    "comparable",
    "first_posts",
    "open_rig",
    "report",
    "wait_for",
]

_REAL = [sys.executable, str(SUPPORT / "stand_in.py")]
_KEYWORDS = [sys.executable, str(SUPPORT / "keyword_cli.py")]
_ASK_SECONDS = 0.2
_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def arguments(description: str, *, real_model: bool = False) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--kafka", metavar="HOST:PORT", help="use this broker instead of starting the stand-in"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep logs and state in this new folder")
    if real_model:
        parser.add_argument("file", type=Path, help="real posts")
        parser.add_argument("--model", type=Path, help="a checkpoint instead of the shipped one")
    return parser


def first_posts(file: Path, count: int) -> list[Post]:
    return list(itertools.islice(read_posts(file), count))


def report(passed: bool, **figures: object) -> None:
    print(json.dumps({"passed": passed, **figures, "load_average": round(os.getloadavg()[0], 1)}, indent=2))
    raise SystemExit(0 if passed else 1)


class Worker:
    def __init__(self, command: list[str], variables: dict[str, str], log: Path) -> None:
        self._port = free_port()
        self._command, self._log = command, log
        self._variables = variables | {"TIDINGS_LISTEN": f"{HOST}:{self._port}"}
        self.start()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(self._command, env=self._variables, stdout=log, stderr=log)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def metric(self, name: str) -> float:
        """0 while the worker does not answer."""
        try:
            with _HTTP.open(f"http://{HOST}:{self._port}/metrics", timeout=10) as reply:
                families = text_string_to_metric_families(reply.read().decode())
        except OSError:
            return 0
        return next(
            one.value for family in families for one in family.samples if one.name == f"tidings_{name}"
        )

    def wait_until_ready(self) -> None:
        wait_for(lambda: self.metric("ready"), self.process, every=_ASK_SECONDS)

    def wait_for_records(self, more_than: float = 0) -> None:
        wait_for(lambda: self.metric("records_total") > more_than, self.process, every=_ASK_SECONDS)


class Rig:
    def __init__(self, options: argparse.Namespace, stack: ExitStack) -> None:
        self.folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.broker = None if options.kafka else stack.enter_context(Broker(self.folder / "broker"))
        self.redis = stack.enter_context(Redis(self.folder / "redis"))
        self.deployment = Deployment(options.kafka or self.broker.address, self.redis, self.folder / "state")
        stack.callback(self.deployment.delete_topics)
        self._stack = stack
        self._program = _REAL if "model" in options else _KEYWORDS
        self._variables = {
            name: value for name, value in os.environ.items() if not name.startswith("TIDINGS_")
        }
        self._variables |= self.deployment.variables | {"TIDINGS_THREADS": "1"}
        if getattr(options, "model", None):
            self._variables["TIDINGS_MODEL"] = str(options.model)

    def start(self, name: str, *command: str, **variables: str) -> Worker:
        variables = self._variables | {"TIDINGS_WORKER_ID": name} | variables
        worker = Worker([*self._program, *command], variables, self.folder / f"{name}.log")
        self._stack.callback(worker.kill)
        return worker

    def run(self, *command: str, check: bool = True) -> subprocess.CompletedProcess:
        return subprocess.run(
            [*self._program, *command], env=self._variables, capture_output=True, check=check
        )

    def detect(self, file: str) -> list[dict]:
        """What `tidings detect` prints, each id once."""
        events = map(json.loads, self.run("detect", file).stdout.splitlines())
        return comparable({event["id"]: event for event in reversed(list(events))}.values())

    def real_posts(self, source: Path, count: int) -> str:
        path = self.folder / "posts.jsonl"
        path.write_bytes(b"".join(to_json(post) + b"\n" for post in first_posts(source, count)))
        return str(path)

    def invented_posts(self, count: int) -> str:
        """A file for the keyword model, with one event a post on average."""
        path = self.folder / "posts.jsonl"
        with path.open("w", encoding="utf-8") as file:
            file.writelines(as_jsonl(posts(min(1000, count - n), n)) for n in range(0, count, 1000))
        return str(path)


@contextmanager
def open_rig(options: argparse.Namespace) -> Iterator[Rig]:
    with ExitStack() as stack:
        yield Rig(options, stack)
