"""The API, over a real socket."""

import json
import re
import signal
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
import samples
from samples import posts, write_jsonl
from services import wait_for

from tidings.config.settings import load_settings
from tidings.pipeline.redis.feed import Feed
from tidings.pipeline.redis.server import RedisServer

TOKEN = "a-token-for-these-tests"


def get(address, path, **parameters):
    response = requests.get(f"{address}api/{path}", parameters)
    assert response.ok, response.text
    return response.json()


def messages(response, name):
    message = {}
    for line in response.iter_lines(chunk_size=None):
        field, _, value = line.decode().partition(": ")
        message[field] = value
        if not line:
            if message.get("event") == name:
                yield message.get("id"), json.loads(message["data"])
            message = {}


def test_the_api_answers_as_the_commands_do(cli, serve):
    cli("run", write_jsonl("posts.jsonl", posts(12)))
    address = serve()
    assert get(address, "events", pattern="* DONATE *") == cli("events", "* DONATE *", "--json").records
    assert get(address, "events", skip=10) == cli("events", "--json").records[10:]
    assert requests.get(f"{address}api/events?format=csv").content.decode() == cli("events", "--csv").out
    assert get(address, "trends", words="acme")["total"] == 9
    health = get(address, "health")
    assert (health["events"], health["newest_post"]) == (12, "2020-03-16T00:00:00Z")
    assert {finding["state"] for finding in health["findings"]} == {"ok"}


def test_an_empty_folder_answers_and_stays_empty(serve):
    address = serve()
    assert [get(address, path) for path in ("events", "stories", "alerts")] == [[], [], []]
    assert get(address, "trends")["total"] == 0
    assert len(get(address, "types")["types"]) == 2
    assert not Path("tidings-state").exists()


def test_bad_requests_get_a_reason(serve):
    address = serve()
    for method, path, body, status, reason in [
        ("GET", "events?since=March", None, 400, "is not a time"),
        ("GET", "events?limit=0", None, 400, "limit"),
        ("GET", "stream?place=Georgia", None, 400, "several places"),
        ("GET", "stories/nothing", None, 404, "no such story"),
        ("PUT", "types/SCHOL CLOSE", {}, 400, "nearest: SCHOOL"),
        ("PUT", "types/SCHOOL CLOSE", {"threshold": 2}, 400, "threshold"),
        ("PUT", "types/SCHOOL CLOSE", {"description": "\ud800"}, 400, "description"),
        ("DELETE", "types/COMPANY CLOSE", None, 404, "not registered"),
        ("POST", "types/SCHOOL CLOSE/backfill", None, 409, "tidings types backfill"),
        ("PUT", "concepts/FLEE", {"kind": "predicate", "examples": ["no brackets"]}, 400, "bracket"),
        ("PUT", "concepts/CLOSE", {"kind": "predicate", "examples": ["it [shut]"]}, 400, "trained on"),
        ("DELETE", "concepts/FLEE", None, 404, "no concept FLEE"),
        ("PUT", "corrections/nothing", {"verdict": "right"}, 404, "no such event"),
        ("POST", "detect", {"text": "a" * 40_000}, 400, "max_post_chars"),
        ("POST", "detect", {"text": "\ud800"}, 400, "text"),
    ]:
        response = requests.request(method, f"{address}api/{path}", json=body)
        assert response.status_code == status, path
        assert reason in response.json()["detail"]


def test_types_are_tried_previewed_and_edited(cli, serve):
    address = serve(write_jsonl("posts.jsonl", [{"text": "Acme closed"}, {"text": "rumour: Acme closed"}]))
    (tried,) = requests.post(f"{address}api/detect", json={"text": "Acme never closed"}).json()
    assert (tried["type"], tried["actual"]) == ("COMPANY CLOSE", False)
    url = f"{address}api/types/company close"
    assert [requests.post(f"{url}/preview{more}").json()["found"] for more in ("", "?threshold=0.2")] == [
        1,
        2,
    ]
    assert "COMPANY CLOSE" not in cli("types", "list").out
    requests.put(url, json={"threshold": 0.2})
    requests.put(url, json={"enabled": False})
    assert "COMPANY CLOSE  (disabled)  (threshold 0.2)" in cli("types", "list").out
    requests.delete(url)
    assert "COMPANY CLOSE" not in cli("types", "list").out


def test_corrections_suggest_thresholds_and_export(cli, serve):
    texts = [{"text": f"{'rumour: ' * (number % 2)}school closed {number}"} for number in range(10)]
    cli("run", write_jsonl("posts.jsonl", texts), "--threshold", "0.2")
    address = serve(threshold=0.2)
    for event in get(address, "events"):
        url = f"{address}api/corrections/{event['id']}"
        requests.put(url, json={"verdict": "wrong" if "rumour" in event["text"] else "right"})
    assert requests.put(url, json={"verdict": "right", "actual": False}).status_code == 400
    assert get(address, "corrections") == cli("corrections", "list", "--json").records
    assert requests.get(f"{address}api/corrections.jsonl").text == cli("corrections", "export").out != ""
    (advice,) = get(address, "thresholds")
    assert 0.3 < advice["suggested"] <= 0.9
    assert requests.post(f"{address}api/thresholds").json()[0]["threshold"] == advice["suggested"]
    assert len(get(address, "corrections", ids=event["id"])) == 1
    requests.delete(url)
    assert get(address, "corrections", ids=event["id"]) == []


def test_the_stream_sends_what_is_new_and_resumes(cli, serve):
    cli("run", write_jsonl("old.jsonl", posts(1)))
    url = f"{serve()}api/stream?pattern=*+DONATE+*"
    with requests.get(url, stream=True) as response:
        cli("run", write_jsonl("new.jsonl", posts(4, start=4)))
        arriving = messages(response, "event")
        (cursor, first), (_, second) = next(arriving), next(arriving)
    assert {first["post_id"], second["post_id"]} == {"4", "6"}
    with requests.get(url, stream=True, headers={"Last-Event-ID": cursor}) as response:
        assert next(messages(response, "event"))[1] == second
    assert requests.get(url, headers={"Last-Event-ID": "nonsense"}).status_code == 400


def test_with_redis_it_follows_the_workers_feed_and_edits_their_registry(cli, serve, redis):
    address, settings = serve(redis=redis.url), load_settings(redis=redis.url)
    with requests.get(f"{address}api/stream", stream=True) as response:
        Feed(RedisServer.from_settings(settings), settings).deliver(samples.events(2))
        assert next(messages(response, "event"))[1]["post_id"] == "0"
    assert len(get(address, "events")) == 2  # though no sink has written them yet
    requests.put(f"{address}api/types/COMPANY CLOSE", json={})
    assert "COMPANY CLOSE" in cli("types", "list", "--redis", redis.url).out
    requests.put(f"{address}api/corrections/{samples.events(1)[0].id}", json={"verdict": "right"})
    assert len(cli("corrections", "list", "--json", "--redis", redis.url).records) == 1
    redis.stop()
    assert requests.get(f"{address}api/types").status_code == 503
    assert len(get(address, "events")) == 2
    assert "failed" in {finding["state"] for finding in get(address, "health")["findings"]}


def test_a_run_stays_up_after_its_files_and_applies_a_new_type_to_them(served_run):
    process, address = served_run(write_jsonl("posts.jsonl", [{"text": "school closed, Acme closed"}]))
    wait_for(lambda: get(address, "health")["run"]["phase"] == "finished")
    requests.put(f"{address}api/types/COMPANY CLOSE", json={})
    assert requests.post(f"{address}api/types/COMPANY CLOSE/backfill").status_code == 202
    wait_for(lambda: get(address, "health")["run"]["phase"] == "finished")
    assert sorted(event["type"] for event in get(address, "events")) == ["COMPANY CLOSE", "SCHOOL CLOSE"]
    with requests.get(f"{address}api/stream", stream=True):
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert "Traceback" not in process.stderr.read()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Content-Type": "text/plain"}, 400),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
    ],
)
def test_another_sites_page_cannot_change_the_registry(serve, headers, status):
    address = serve()
    response = requests.put(f"{address}api/types/COMPANY CLOSE", json={"enabled": True}, headers=headers)
    assert response.status_code == status
    assert len(get(address, "types")["types"]) == (3 if status == 200 else 2)
    assert "Access-Control-Allow-Origin" not in response.headers


def test_a_token_guards_every_route_and_the_document_lists_them(serve):
    address, bearer = serve(serve_token=TOKEN), {"Authorization": f"Bearer {TOKEN}"}
    document = requests.get(f"{address}api/openapi.json", headers=bearer)
    routes = [(method, path) for path, methods in document.json()["paths"].items() for method in methods]
    assert ("get", "/api/stream") in routes
    assert set(re.findall(r'#/components/schemas/([^"]+)', document.text)) <= {
        *document.json()["components"]["schemas"]
    }
    for method, path in routes:
        for headers in ({}, {"Authorization": "Bearer é"}):
            assert requests.request(method, address + path[1:], headers=headers).status_code == 401
    assert "default-src 'none'" in requests.get(address).headers["Content-Security-Policy"]
    # Behind a proxy, it goes by any name.
    assert requests.get(f"{address}api/events", headers={**bearer, "Host": "tidings.example"}).ok
    with requests.Session() as session:
        assert TOKEN not in session.post(f"{address}api/session", headers=bearer).headers["Set-Cookie"]
        assert session.get(f"{address}api/events").ok
        assert not session.get(f"{address}api/events", headers={"Origin": "http://127.0.0.1:1"}).ok


def test_it_refuses_to_start_unsafely_or_on_a_port_in_use(cli, serve, monkeypatch):
    taken = cli("serve", "--port", str(urlsplit(serve()).port))
    assert taken.code == 1
    assert "another --port" in taken.err
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    for arguments, advice in [
        (["serve", "--host", "0.0.0.0"], "needs a token"),
        (["run", "--serve", "--host", "::"], "needs a token"),
        (["serve", "--token", "hunter2"], "at least 16"),
        (["run", "--port", "1"], "need --serve"),
    ]:
        result = cli(*arguments)
        assert result.code == 2
        assert advice in result.err
        assert "hunter2" not in result.err
