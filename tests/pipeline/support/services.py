"""Real servers on loopback, for tests and benchmarks: Redis, and a broker that speaks Kafka's protocol."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

import psutil
import redis
import stand_in

Value = TypeVar("Value")

HOST = "127.0.0.1"
_PATIENCE_SECONDS = 150  # only a hung test waits this long


def wait_for(
    condition: Callable[[], Value], *processes: subprocess.Popen, seconds=_PATIENCE_SECONDS, every=0.05
) -> Value:
    """The condition's first true value. Fails at once if one of the processes has ended."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        for process in processes:
            assert process.poll() is None, f"{process.args} ended with {process.returncode}"
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(every)
    return value


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def program(name: str) -> str:
    found = shutil.which(name, path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    assert found, f"{name} is not installed; docs/deploy.md says what the tests need"
    return found


class Server:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self._process: subprocess.Popen | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGKILL)

    def command(self) -> list[str]:
        raise NotImplementedError

    def is_ready(self) -> bool:
        return accepts(self.port)

    def start(self) -> None:
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(self.command(), stdout=log, stderr=log, process_group=0)
        wait_for(self.is_ready, self._process)

    def stop(self, number: int = signal.SIGTERM) -> None:
        """Its whole process group, since the broker's launcher runs it as a child."""
        process, self._process = self._process, None
        if process and process.poll() is None:
            children = psutil.Process(process.pid).children()
            os.killpg(process.pid, number)
            process.wait()
            wait_for(lambda: not any(map(_is_alive, children)))


class Broker(Server):
    def __enter__(self) -> Self:
        os.environ[stand_in.VARIABLE] = "1"
        stand_in.mend_fetches()
        return super().__enter__()

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    def command(self) -> list[str]:
        place = ["--host", HOST, "--kafka-port", str(self.port), "--data-dir", str(self.folder / "data")]
        return [program("noida-db"), "start", "--only", "kafka", *place]


class Redis(Server):
    def __init__(self, folder: Path, *options: str) -> None:
        super().__init__(folder)
        self.url = f"redis://{HOST}:{self.port}"
        self.client = redis.Redis.from_url(self.url, protocol=2)
        self._options = options

    def command(self) -> list[str]:
        place = ["--bind", HOST, "--port", str(self.port), "--dir", str(self.folder)]
        return [program("redis-server"), *place, "--save", "", "--appendonly", "yes", *self._options]

    def is_ready(self) -> bool:
        try:
            return accepts(self.port) and self.client.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:  # still loading its file
            return False

    def cut_power(self, lost_bytes: int) -> None:
        """Stops it without the end of its append-only file, which a kill alone would leave whole."""
        wait_for(lambda: not self.client.info("persistence")["aof_rewrite_in_progress"])
        self.stop(signal.SIGKILL)
        log = max((self.folder / "appendonlydir").glob("*.incr.aof"), key=lambda path: path.stat().st_mtime)
        os.truncate(log, max(log.stat().st_size - lost_bytes, 0))


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
