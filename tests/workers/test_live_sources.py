"""`run --source` and `ingest x|bluesky`, against servers on the loopback interface."""

import signal

import pytest
from exports import jetstream, x_id
from servers import LOOKUP, SEARCH, STALL, STREAM, TOKEN, Reply, fake_jetstream, fake_x

from tidings.pipeline import load_events


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def x(workdir, monkeypatch):
    monkeypatch.setenv("TIDINGS_X_BEARER_TOKEN", TOKEN)
    with fake_x() as server:
        yield server


def at(second: int) -> int:
    return (1_750_000_000 + second) * 1_000_000


def skeet(text: str, second: int) -> dict:
    return jetstream(str(second), at(second), text=text)


def tweet(number: int) -> dict:
    return {"id": x_id(sequence=number), "text": f"school closed {number}"}


def test_run_stores_bluesky_once_and_resumes_from_its_cursor(cli, monkeypatch):
    monkeypatch.setenv("TIDINGS_KEYWORD", "school")
    first = [skeet("school closed", 1), skeet("Acme donated masks", 2), jetstream("2", at(3), "delete")]
    with fake_jetstream(first, Reply(404), [*first, skeet("school closed too", 90), STALL]) as (url, queries):
        failed = cli("run", "--source", "bluesky", "--bluesky-url", url)
        assert (failed.code, list(load_events()["text"])) == (1, ["school closed"])
        assert "1 delete notice" in failed.err and "404" in failed.err.splitlines()[-1]
        resumed = cli("run", "--source", "bluesky", "--bluesky-url", url, "--max-posts", "2")
    assert (resumed.code, queries[2]["cursor"]) == (0, str(at(3 - 5)))
    assert "may be missing" in resumed.err
    assert list(load_events()["text"]) == ["school closed", "school closed too"]


def test_a_signal_ends_a_stream_and_keeps_what_came(x, spawn):
    x.script[STREAM].append([{"data": tweet(1)}, b"{oops\r\n", STALL])
    process = spawn("run", "--source", "x", "--x-url", x.url, "--rule", "school")
    assert any(line.startswith("Set aside") for line in process.stderr)
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 0
    assert list(load_events()["text"]) == ["school closed 1"]
    assert [rule["value"] for rule in x.rules] == ["school"]


def test_ingest_sends_blueskys_posts_and_deletions_and_resumes_from_its_cursor(cli, deployment):
    first = [skeet("school closed", 1), jetstream("1", at(2), "delete"), skeet("Acme donated masks", 3)]
    with fake_jetstream([*first, STALL], [skeet("school closed too", 4), STALL]) as (url, queries):
        for cap in ("2", "1"):
            assert cli("ingest", "bluesky", "--bluesky-url", url, "--max-posts", cap).code == 0
    sent = sorted(record.get("text") or record["op"] for record in deployment.topic("posts"))
    assert sent == ["Acme donated masks", "delete", "school closed", "school closed too"]
    assert queries[1]["cursor"] == str(at(3 - 5))


def test_a_search_reads_every_page_and_then_only_what_is_newer(cli, x):
    def page(*numbers: int, **meta) -> Reply:
        meta |= {"newest_id": tweet(numbers[0])["id"], "result_count": len(numbers)}
        return Reply(200, {"data": list(map(tweet, numbers)), "meta": meta})

    x.script[SEARCH] += page(3, 2, next_token="more"), page(1), page(4)
    for cap in ("3", "1"):
        result = cli("run", "--source", "x", "--x-url", x.url, "--search", "school", "--max-posts", cap)
        assert result.code == 0, result.err
    assert sorted(load_events()["text"]) == [tweet(number)["text"] for number in (1, 2, 3, 4)]
    assert (x.queries[SEARCH][1]["next_token"], x.queries[SEARCH][2]["since_id"]) == ("more", tweet(3)["id"])


@pytest.mark.parametrize("service", ["x", "bluesky"])
def test_a_signal_ends_a_source_that_is_waiting_out_an_outage(x, spawn, service):
    limited = Reply(429, headers={"Retry-After": "600"})
    x.script[STREAM] += [{"data": tweet(1)}], limited
    with fake_jetstream([skeet("school closed 1", 1)], limited) as (url, _):
        flags = ("--x-url", x.url, "--rule", "school") if service == "x" else ("--bluesky-url", url)
        process = spawn("run", "--source", service, *flags)
        assert any("429" in line for line in process.stderr)
        process.send_signal(signal.SIGTERM)
        assert process.wait(50) == 0
    assert list(load_events()["text"]) == ["school closed 1"]


def test_a_refused_token_fails_and_is_not_shown(cli, x):
    result = cli("run", "--source", "x", "--x-url", x.url, "--search", "masks", "--x-bearer-token", "hunter2")
    assert (result.code, x.queries[SEARCH][0]["query"]) == (1, "masks")
    assert "check the bearer token" in result.err and "hunter2" not in result.err


def test_ingest_hydrates_ids_and_resumes_from_its_cursor_in_kafka(cli, x, deployment, workdir):
    tweets = {one["id"]: one for one in map(tweet, range(3))}
    x.otherwise[LOOKUP] = lambda query: Reply(200, {"data": [tweets[it] for it in query["ids"].split(",")]})
    (workdir / "ids.txt").write_text("\n".join([*tweets, "oops"]))
    for cap, sent in ((["--max-posts", "2"], 2), ([], 3), ([], 3)):
        result = cli("ingest", "x", "--x-url", x.url, "--hydrate", "ids.txt", *cap)
        assert (result.code, len(deployment.topic("posts"))) == (0, sent), result.err
    assert [it for query in x.queries[LOOKUP] for it in query["ids"].split(",")] == list(tweets)
    assert [dead["raw"] for dead in deployment.topic("dead")] == ["oops"]
