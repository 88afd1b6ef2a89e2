"""What a running deployment shows, and what it says when a part is away."""

import json
import logging
import signal
import socket
import ssl
import threading
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest
import trustme
from keyword_model import POISON
from prometheus_client.parser import text_string_to_metric_families
from samples import events, posts, write_jsonl
from services import HOST, Redis, accepts, free_port, wait_for

from tidings.config.settings import SettingsError, load_settings
from tidings.pipeline.kafka import cluster
from tidings.pipeline.kafka.security import security_options
from tidings.pipeline.records import to_json
from tidings.workers import monitor
from tidings.workers.logs import log_as_worker


def get(port: int, path: str) -> tuple[int, str]:
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://{HOST}:{port}{path}"
        ) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def metrics(port: int) -> dict[str, float]:
    families = text_string_to_metric_families(get(port, "/metrics")[1])
    return {sample.name: sample.value for family in families for sample in family.samples}


def listening(worker, *command: str):
    port = free_port()
    process = worker(*command, "--listen", f"{HOST}:{port}")
    wait_for(lambda: accepts(port) and get(port, "/readyz")[0] == 200, process)
    return process, port


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(cluster, "TIMEOUT_MS", 2_000)


@pytest.fixture
def certificates(workdir):
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path("server.pem")
    return str(workdir / "ca.pem"), str(workdir / "server.pem")


def test_every_worker_applies_a_new_type_and_keeps_it_while_redis_is_away(cli, deployment, worker):
    processes, ports = zip(*(listening(worker, "infer") for _ in range(2)), strict=True)
    cli("types", "add", "COMPANY CLOSE")
    wait_for(lambda: all(metrics(port)["tidings_registry_version"] == 2 for port in ports), *processes)
    deployment.redis.stop(signal.SIGKILL)
    closings = [{"text": f"Acme closed #{number}"} for number in range(100)]
    cli("ingest", "replay", write_jsonl("posts.jsonl", [*closings, {"text": POISON}]))

    def total(name: str) -> float:
        return sum(metrics(port)[f"tidings_{name}"] for port in ports)

    wait_for(lambda: total("records_total") == 101 and total("dead_records_total") == 1, *processes)
    assert (total("events_total"), total("batch_records_sum")) == (100, 101)
    assert all(metrics(port)["tidings_events_total"] for port in ports)
    found = [(event["type"], event["registry_version"]) for event in deployment.topic("events")]
    assert found == [("COMPANY CLOSE", 2)] * 100


def test_a_sink_without_redis_is_alive_but_not_ready_and_shows_its_lag(deployment, worker):
    process, port = listening(worker, "sink", "redis")
    deployment.redis.stop()
    deployment.send("events", map(to_json, events(5)))
    wait_for(lambda: deployment.redis.url in get(port, "/readyz")[1], process)
    assert [get(port, path)[0] for path in ("/readyz", "/healthz", "/other")] == [503, 200, 404]
    wait_for(lambda: metrics(port)["tidings_lag_offsets"] == 5, process)
    deployment.redis.start()
    wait_for(lambda: get(port, "/readyz")[0] == 200 and len(deployment.in_redis()) == 5, process)


def test_a_loop_that_stops_turning_is_not_alive(monkeypatch):
    watched = monitor.Monitor()
    assert watched.answer("/healthz")[0] == 200
    monkeypatch.setattr(monitor, "_STUCK_SECONDS", -1)
    assert watched.answer("/healthz")[0] == 503


def test_the_parquet_sink_flushes_on_a_quiet_topic(deployment, worker):
    process = worker("sink", "parquet", "--publish-seconds", "2")
    deployment.send("events", map(to_json, events(5)))
    wait_for(lambda: len(deployment.in_parquet()) == 5, process)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("command", [["ingest", "replay", "--sample"], ["infer"], ["sink", "parquet"]])
def test_an_unreachable_kafka_is_named_in_one_line(cli, redis, closed_port, monkeypatch, command):
    monkeypatch.setenv("TIDINGS_REDIS", redis.url)
    result = cli(*command, "--kafka", f"{HOST}:{closed_port}")
    (line,) = result.err.splitlines()
    assert (result.code, f"Kafka at {HOST}:{closed_port}" in line) == (1, True)


@pytest.mark.parametrize("client", ["admin", "consumer", "producer"])
def test_a_failed_connection_leaves_no_thread_running(workdir, closed_port, monkeypatch, client):
    monkeypatch.setattr(cluster, "TIMEOUT_MS", 100)
    threads = threading.active_count()
    with pytest.raises(cluster.KafkaUnavailable):
        getattr(cluster.Cluster(load_settings(kafka=f"{HOST}:{closed_port}")), client)()
    assert threading.active_count() <= threads


@pytest.mark.parametrize("command", [["infer"], ["sink", "redis"], ["subscribe"], ["types", "list"], ["run"]])
def test_an_unreachable_redis_is_named_without_its_password(cli, kafka, closed_port, monkeypatch, command):
    monkeypatch.setenv("TIDINGS_KAFKA", kafka)
    result = cli(*command, "--redis", f"redis://:hunter2@{HOST}:{closed_port}")
    line = result.err.splitlines()[-1]
    assert (result.code, f"Redis at redis://{HOST}:{closed_port}" in line) == (1, True)
    assert "hunter2" not in result.err


def test_status_says_what_is_behind_or_away_and_what_to_do(cli, deployment, closed_port):
    deployment.send("posts", (json.dumps(post).encode() for post in posts(7)))
    result = cli("status", "--json", "--redis", f"redis://{HOST}:{closed_port}")
    found = {finding["part"]: finding for finding in result.records}
    assert (result.code, found["kafka"]["state"], found["redis"]["state"]) == (1, "ok", "failed")
    assert found["infer"]["figures"] == {"workers": 0, "lag": 7}
    assert found["infer"]["advice"] == "Start `tidings infer`."
    deployment.redis.client.config_set("appendonly", "no")
    result = cli("status")
    assert (result.code, "appendonly yes" in result.out) == (0, True)


def test_status_of_a_state_folder(cli):
    assert "tidings run" in cli("status").out
    cli("run", write_jsonl("posts.jsonl", posts(8)))
    found = {finding["part"]: finding["figures"] for finding in cli("status", "--json").records}
    assert found == {"parquet": {"files": 2, "events": 8}, "registry": {"version": 1, "types": 2}}


@pytest.mark.parametrize("log_format", ["json", "text"])
def test_logs_are_one_line_each_with_no_secret_or_control(workdir, capsys, log_format):
    settings = load_settings(redis="redis://:p%40ss@host", kafka_password="hunter2", log_format=log_format)
    log_as_worker("infer", settings)
    message = "hunter2 p@ss p%40ss https://ann:other@host \x1b[31m\n\x9b"
    logging.getLogger("tidings.test").warning("%s", message, extra={"fields": {"records": 3}})
    (line,) = capsys.readouterr().err.splitlines()
    assert line.isprintable()
    assert "*** *** *** https://ann:***@host" in line
    if log_format == "json":
        assert json.loads(line).items() >= {"level": "warning", "worker": "infer", "records": 3}.items()


def test_redis_takes_tls_and_a_password(cli, certificates, tmp_path):
    (authority, server), port = certificates, free_port()
    tls = (
        "--tls-port",
        str(port),
        "--tls-cert-file",
        server,
        "--tls-key-file",
        server,
        "--tls-auth-clients",
        "no",
    )
    with Redis(tmp_path / "redis", *tls, "--requirepass", "p@ss"):
        url = f"rediss://:p%40ss@{HOST}:{port}?ssl_ca_certs={authority}"
        assert cli("run", write_jsonl("posts.jsonl", posts(4)), "--redis", url).code == 0
        assert len(cli("subscribe", "--from-start", "--limit", "4", "--redis", url).records) == 4
        assert "refused the user or password" in cli("subscribe", "--redis", url.replace("p%40ss", "no")).err
        assert "CERTIFICATE_VERIFY_FAILED" in cli("subscribe", "--redis", url.partition("?")[0]).err


@pytest.mark.usefixtures("impatient")
def test_kafka_is_spoken_to_over_tls_only_if_its_certificate_is_trusted(cli, certificates):
    (authority, certificate), heard = certificates, []
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)

    def listen(listener: socket.socket) -> None:
        with suppress(OSError):  # ends when the listener is shut
            while connection := listener.accept()[0]:
                with suppress(OSError), context.wrap_socket(connection, server_side=True) as secure:
                    heard.append(secure.recv(1000))

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=listen, args=(listener,), daemon=True).start()
        command = ("dead", "list", "--kafka", f"{HOST}:{listener.getsockname()[1]}")
        assert "CERTIFICATE_VERIFY_FAILED" in cli(*command, "--kafka-tls").err
        assert not heard
        cli(*command, "--kafka-ca-file", authority)
        listener.shutdown(socket.SHUT_RDWR)
    assert b"tidings" in heard[0]


def test_sasl_needs_all_its_parts_and_tls_its_files(workdir):
    sasl = {"kafka_sasl": "SCRAM-SHA-512", "kafka_username": "ann", "kafka_password": "hunter2"}
    options = security_options(load_settings(kafka_tls=True, **sasl))
    assert (options["security_protocol"], options["sasl_plain_password"]) == ("SASL_SSL", "hunter2")
    Path("empty.pem").touch()
    for wrong in ({"kafka_username": "ann"}, {"kafka_ca_file": "empty.pem"}, {"kafka_key_file": "empty.pem"}):
        with pytest.raises(SettingsError):
            security_options(load_settings(**wrong))
