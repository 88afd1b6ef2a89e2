"""Commands that are still running: on a pipe, beside each other, and when told to stop."""

import json
import os
import pty
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest
from samples import as_jsonl, posts, stored_events, write_jsonl


def send(process, records):
    process.stdin.write(as_jsonl(records))
    process.stdin.flush()


def wait_for_events(process, count):
    while not (list(Path().glob("tidings-state/events/*.parquet")) and len(stored_events()) >= count):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)


def test_a_type_added_during_a_run_is_picked_up_but_a_second_run_is_refused(cli, spawn):
    process = spawn("run", "-", "--publish-seconds", "0")
    send(process, [{"text": "school closed, Acme closed"}])
    wait_for_events(process, 1)
    second = cli("run")
    assert (second.code, "another `tidings run`" in second.err) == (1, True)
    assert cli("types", "add", "COMPANY CLOSE").code == 0
    process.communicate(as_jsonl([{"text": "Acme closed again"}]))
    found = [(event["type"], event["registry_version"]) for event in stored_events()]
    assert found == [("SCHOOL CLOSE", 1), ("COMPANY CLOSE", 2)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_run_cleanly_with_its_events_published(spawn, number):
    process = spawn("run", "-")
    send(process, [*posts(8), "broken"])
    assert "Set aside" in process.stderr.readline()
    process.send_signal(number)
    assert process.wait() == 128 + number
    assert process.stderr.read().endswith("The same command carries on from here.\n")
    assert len(stored_events()) == 8


def test_detect_answers_before_its_input_ends_and_stops_quietly(spawn):
    process = spawn("detect", "-")
    send(process, posts(1))
    assert json.loads(process.stdout.readline())["post_id"] == "0"
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert process.stderr.read().strip() == ""


@pytest.mark.parametrize("command", ["read", "detect"])
def test_a_closed_pipe_is_quiet(spawn, command):
    process = spawn(command, write_jsonl("posts.jsonl", posts(5000)))
    process.stdout.readline()
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (0, "")


def test_read_piped_into_detect_equals_detect(cli, spawn):
    file = write_jsonl("posts.jsonl", [*posts(4), {"text": "&amp;amp; school closed"}])
    piped, _ = spawn("detect", "-").communicate(cli("read", file).out)
    untimed = {"detected_at": None}
    direct = [event | untimed for event in cli("detect", file).records]
    assert [json.loads(line) | untimed for line in piped.splitlines()] == direct
    assert len(direct) == 5


def test_unreadable_standard_input_is_wrong_usage(spawn):
    process = spawn("read", "-")
    _, err = process.communicate("id,body\n1,hello\n")
    assert process.returncode == 2
    assert err.startswith("tidings: <stdin>: no column is named `text`")


def test_a_terminal_gets_a_bar_and_no_markup_or_escapes_from_the_input(spawn):
    file = write_jsonl("[bold]:fire:.jsonl", [*posts(8), "\x1b]0;title\x07[/red]"])
    screen, terminal = pty.openpty()
    process = spawn("run", file, stderr=terminal, env=os.environ | {"TERM": "xterm", "COLUMNS": "300"})
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux says that the other end has closed
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert process.wait() == 0
    for part in (b"100%", b"[bold]:fire:.jsonl:9", rb"\x1b]0;title\x07[/red]"):
        assert part in shown
