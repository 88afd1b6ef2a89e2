"""Scripted stand-ins for X's API and for Jetstream, on the loopback interface."""

import json
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tidings.pipeline.sources.entries import Entry
from tidings.pipeline.sources.live.backoff import Backoff
from tidings.pipeline.sources.live.source import Idle, LiveSource, SourceError

TOKEN = "an-invented-token"
STREAM, SEARCH, LOOKUP = "/2/tweets/search/stream", "/2/tweets/search/recent", "/2/tweets"
QUICK = Backoff(network=(0.01, 0.04), server=(0.02, 0.08), rate_limit=(0.03, 0.12))
STALL, DROP = "stall", "drop"  # steps that end a connection: by silence, or without a goodbye
_PATIENCE_TICKS = 240


@dataclass
class Reply:
    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


def _encoded(message: object) -> bytes:
    return message if isinstance(message, bytes) else json.dumps(message).encode()


class FakeX(ThreadingHTTPServer):
    """Each request takes its path's next step: a Reply, the lines of a stream, or DROP. Then 401 follows."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: defaultdict[str, deque] = defaultdict(deque)
        self.otherwise: dict = {}  # by path, a function from the query to a Reply
        self.queries: defaultdict[str, list[dict]] = defaultdict(list)
        self.rules: list[dict] = []

    def change_rules(self, change: dict) -> Reply:
        if bad := [rule["value"] for rule in change.get("add", []) if rule["value"].count("(")]:
            error = {"value": bad[0], "details": ["Unbalanced parenthesis"], "title": "UnprocessableEntity"}
            return Reply(200, {"meta": {}, "errors": [error]})
        self.rules += [
            rule | {"id": str(100 + len(self.rules) + n)} for n, rule in enumerate(change.get("add", []))
        ]
        self.rules = [
            rule for rule in self.rules if rule["id"] not in change.get("delete", {}).get("ids", [])
        ]
        return Reply(201 if "add" in change else 200, {"meta": {"summary": {}}})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        address, server = urlsplit(self.path), self.server
        query = dict(parse_qsl(address.query))
        server.queries[address.path].append(query)
        refusal = Reply(401, {"title": "Unauthorized", "type": "about:blank", "status": 401})
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            step = refusal
        elif server.script[address.path]:
            step = server.script[address.path].popleft()
        elif address.path == f"{STREAM}/rules":
            step = Reply(200, {"meta": {}} | ({"data": server.rules} if server.rules else {}))
        else:
            step = server.otherwise.get(address.path, lambda query: refusal)(query)
        with suppress(OSError):
            self._send(step) if isinstance(step, Reply) else self._stream(step)

    def do_POST(self) -> None:
        self._send(self.server.change_rules(json.loads(self.rfile.read(int(self.headers["Content-Length"])))))

    def _send(self, reply: Reply) -> None:
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(_encoded(reply.body))}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(_encoded(reply.body))

    def _stream(self, steps: list | str) -> None:
        self.close_connection = True
        if steps == DROP:
            return
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for step in steps:
            if step in (STALL, DROP):
                self.rfile.read(step == STALL)  # waits until the client hangs up
                return
            data = step if isinstance(step, bytes) else _encoded(step) + b"\r\n"
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments: object) -> None:
        pass


@contextmanager
def fake_x() -> Iterator[FakeX]:
    with FakeX() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def fake_jetstream(*connections: list | Reply) -> Iterator[tuple[str, list[dict]]]:
    """Gives its URL and the queries received. After the last connection's steps, it answers 404."""
    script, queries = deque(connections), []

    def admit(connection, request):
        queries.append(dict(parse_qsl(urlsplit(request.path).query)))
        connection.steps = script.popleft() if script else Reply(404)
        if isinstance(connection.steps, Reply):
            response = connection.respond(connection.steps.status, "no")
            response.headers.update(connection.steps.headers)
            return response

    def play(connection) -> None:
        with suppress(ConnectionClosed):
            for step in connection.steps:
                if step == STALL:
                    connection.recv()
                elif step == DROP:
                    connection.socket.shutdown(2)
                else:
                    connection.send(_encoded(step), text=True)

    with serve(play, "127.0.0.1", 0, process_request=admit) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}/subscribe", queries


class Heard(list):
    """All that a source yielded, and the error that ended it."""

    def __init__(self, source: LiveSource, stop_when=lambda heard: False) -> None:
        self.error = ""
        ticks = 0
        try:
            for item in source:
                ticks += isinstance(item, Idle)
                assert ticks < _PATIENCE_TICKS, f"the source never ended: {self}"
                self.append(item)
                if stop_when(self):
                    source.stop()
        except SourceError as error:
            self.error = str(error)

    def of(self, kind: type) -> list:
        return [item for item in self if isinstance(item, kind)]

    def said(self, kind: type) -> str:
        return "\n".join(map(str, self.of(kind)))

    @property
    def texts(self) -> list[str]:
        return [entry.post.text for entry in self.of(Entry)]
