"""Static checks of deploy/. Nothing here builds an image or starts a container."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest
import typer
import yaml

from tidings.config.settings import Settings, load_settings
from tidings.pipeline.kafka.cluster import Cluster
from tidings.workers.cli import app
from tidings.workers.commands.options import settings_from
from tidings.workers.infer import InferStage

pytestmark = pytest.mark.usefixtures("workdir")

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


def read_yaml(name: str) -> dict:
    return yaml.safe_load((DEPLOY / name).read_text("utf-8"))


MANIFESTS = {
    name: read_yaml(f"kubernetes/{name}") for name in read_yaml("kubernetes/kustomization.yaml")["resources"]
}


def settings_of(arguments: list[str], variables: dict[str, str], monkeypatch) -> Settings:
    """Parses a container's command as `tidings` would, without running it."""
    for name, value in variables.items():
        assert name.removeprefix("TIDINGS_").lower() in Settings.model_fields
        monkeypatch.setenv(name, "" if value.startswith("${") else value)
    command, rest = typer.main.get_command(app), list(arguments)
    while hasattr(command, "commands"):
        command = command.commands[rest.pop(0)]
    return settings_from(command.make_context("tidings", rest))


@pytest.mark.parametrize("name", ["Dockerfile", "Dockerfile.gpu"])
def test_an_image_gets_what_the_package_needs_and_does_not_run_as_root(name):
    text = (DEPLOY / name).read_text("utf-8")
    (extras,) = re.findall(r'install "/source\[(.+)\]"', text)
    assert set(extras.split(",")) <= PROJECT["project"]["optional-dependencies"].keys()
    sent = {line[1:] for line in (ROOT / ".dockerignore").read_text("utf-8").splitlines() if line[0] == "!"}
    project = PROJECT["project"]
    assert sent >= {
        *PROJECT["tool"]["setuptools"]["package-dir"].values(),
        project["readme"],
        *project["license-files"],
    }
    assert json.loads(re.findall(r"^ENTRYPOINT (.+)", text, re.M)[0]) == list(project["scripts"])
    assert int(re.findall(r"^USER (.+)", text, re.M)[-1]) > 0


def test_the_compose_files_fit_the_compose_specification():
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    subprocess.run([*check, "compose.yaml", "compose.gpu.yaml"], cwd=DEPLOY, check=True)


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
@pytest.mark.parametrize("more", [[], ["-f", "compose.gpu.yaml"]])
def test_compose_accepts_its_files(more):
    subprocess.run(
        ["docker-compose", "-f", "compose.yaml", *more, "config", "--quiet"], cwd=DEPLOY, check=True
    )


def test_compose_runs_every_worker_with_valid_flags_at_the_right_addresses(monkeypatch):
    services = read_yaml("compose.yaml")["services"]
    workers = [service for service in services.values() if "build" in service]
    commands = {" ".join(service["command"]).partition(" -")[0] for service in workers}
    assert commands >= {"ingest replay", "infer", "sink redis", "sink parquet", "analyse", "serve"}
    for service in workers:
        assert (DEPLOY / service["build"]["context"] / service["build"]["dockerfile"]).is_file()
        settings = settings_of(service["command"], service["environment"], monkeypatch)
        assert f"INSIDE://{settings.kafka}" in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
        if "healthcheck" in service:
            assert f":{settings.listen.split(':')[1]}/readyz" in service["healthcheck"]["test"][-1]
    assert all(
        port.startswith("127.0.0.1:") for service in services.values() for port in service.get("ports", [])
    )


@pytest.mark.parametrize("given", ["", "a-token-of-the-users-own"])
def test_compose_starts_the_page_with_a_token_that_the_user_knows(workdir, monkeypatch, given):
    service = read_yaml("compose.yaml")["services"]["serve"]
    (workdir / "tidings").write_text('#!/bin/sh\necho "$TIDINGS_SERVE_TOKEN" "$@"\n')
    (workdir / "tidings").chmod(0o755)
    path = os.pathsep.join([str(workdir), str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [part.replace("$$", "$") for part in service["entrypoint"] + service["command"]]
    result = subprocess.run(
        command, env={"PATH": path, "TIDINGS_SERVE_TOKEN": given}, capture_output=True, text=True, check=True
    )
    token, *arguments = result.stdout.split()
    assert (token, result.stderr) == (given, "") if given else token in result.stderr
    settings = settings_of(arguments, {"TIDINGS_SERVE_TOKEN": token}, monkeypatch)
    assert service["ports"] == [f"127.0.0.1:{settings.serve_port}:{settings.serve_port}"]


@pytest.mark.parametrize("name", [name for name, one in MANIFESTS.items() if one["kind"] != "ScaledObject"])
def test_a_manifest_fits_the_kubernetes_schema_and_the_command_line(name, monkeypatch):
    manifest = MANIFESTS[name]
    kubernetes_validate.validate(manifest, kubernetes_validate.latest_version(), strict=True)
    if manifest["kind"] in ("Deployment", "StatefulSet"):
        for container in manifest["spec"]["template"]["spec"]["containers"]:
            settings = settings_of(container["args"], MANIFESTS["settings.yaml"]["data"], monkeypatch)
            (port,), page = container["ports"], f"{settings.serve_host}:{settings.serve_port}"
            assert (page if port["name"] == "page" else settings.listen) == f"0.0.0.0:{port['containerPort']}"
    if manifest["kind"] == "Service":
        assert (
            manifest["spec"]["selector"] == MANIFESTS["page.yaml"]["spec"]["template"]["metadata"]["labels"]
        )


def test_scaling_watches_the_group_and_topic_that_infer_uses():
    scaling, variables = MANIFESTS["infer-scaling.yaml"]["spec"], MANIFESTS["settings.yaml"]["data"]
    (trigger,), cluster = scaling["triggers"], Cluster(load_settings())
    assert scaling["scaleTargetRef"]["name"] == MANIFESTS["infer.yaml"]["metadata"]["name"]
    assert scaling["maxReplicaCount"] == int(variables["TIDINGS_PARTITIONS"])
    watched = [trigger["metadata"][name] for name in ("bootstrapServers", "topic", "consumerGroup")]
    assert watched == [
        variables["TIDINGS_KAFKA"],
        cluster.name(InferStage.source),
        cluster.name(InferStage.group),
    ]
    assert all(isinstance(value, str) for value in trigger["metadata"].values())
