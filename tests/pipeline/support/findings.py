"""Invented events with a steady background, and a state folder to analyse them in."""

import itertools
import json
import random
import re
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tidings.config.settings import load_settings
from tidings.model import Span
from tidings.pipeline.analysis.analysis import Analysis
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.records import Event, MinuteCount, digest
from tidings.pipeline.sinks.folders import LocalFolder

START = datetime(2021, 3, 1, tzinfo=UTC)
_NUMBERS = itertools.count()


def at(hours: float) -> datetime:
    return START + timedelta(hours=hours)


def chatter(seed: object) -> str:
    chance = random.Random(str(seed))
    return " ".join("".join(chance.choices("abcdefghijklmnop", k=5)) for _ in range(6))


def event(marked: str | None, hours: float | None, type: str = "SCHOOL CLOSE", **fields) -> Event:
    """`marked` has its subject and its trigger in brackets. With none, it is worded like no other."""
    number = next(_NUMBERS)
    marked = marked or f"[it] [did] {chatter(number)}"
    text, spans = re.sub(r"[][]", "", marked), []
    for count, (match, concept) in enumerate(
        zip(re.finditer(r"\[(.*?)]", marked), type.split(), strict=False)
    ):
        spans.append(Span(concept, match[1], match.start() - 2 * count, match.end() - 2 * count - 2))
    usual = {
        "id": digest(str(number)),
        "score": 0.9,
        "actual": True,
        "post_id": str(number),
        "created_at": None if hours is None else at(hours),
        "time_precision": "second",
        "source": "file",
        "detected_at": datetime.now(UTC),
        "model": "none",
        "registry_version": 1,
        **dict.fromkeys(("object", "author", "url", "place", "repost_of")),
    }
    return Event(type=type, text=text, subject=spans[0], predicate=spans[1], **usual | fields)


def spread(count: int, start: float, hours: float = 1, marked: str | None = None, **fields) -> list[Event]:
    return [event(marked, start + hours * number / count, **fields) for number in range(count)]


def volume(start: float, hours: int, each_hour: int = 120, source: str = "file") -> list[MinuteCount]:
    return [
        MinuteCount(minute=at(start + n / 6), time_precision="second", source=source, posts=each_hour // 6)
        for n in range(hours * 6)
    ]


def analysis_in(state, targets=(), live=False, **settings):
    memory = Forgotten(LocalFolder(state / "events"))
    return closing(Analysis(load_settings(state=state, **settings), memory, targets, live=live))


def analysed(state, events, counts=(), **settings):
    """The alerts that these raise."""
    with analysis_in(state, **settings) as analysis:
        analysis.add(events, counts)
        raised = analysis.judge()
        analysis.publish()
    return raised


def posts_with_a_burst() -> list[dict]:
    """For the keyword model: half a day of chat, and then twelve reports in an hour."""
    chat = [(chatter(number), number / 4) for number in range(52)]
    burst = [(f"Acme donated masks <!channel> & {chatter(-n)}", 12 + n / 12) for n in range(12)]
    return [
        {"id": str(number), "text": text, "created_at": at(hours).isoformat(), "author": f"reader{number}"}
        for number, (text, hours) in enumerate(sorted(chat + burst, key=lambda post: post[1]))
    ]


@contextmanager
def webhook(*statuses: int):
    """Yields its URL and what it received. It answers with these statuses, and then with 200."""
    received, answers = [], list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append((self.headers["Idempotency-Key"], body))
            self.send_response(answers.pop(0) if answers else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/services/hush-hush", received
        server.shutdown()
