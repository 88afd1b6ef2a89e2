import ast
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MAY_IMPORT = {
    "model": set(),
    "config": set(),
    "pipeline": {"config", "model"},
    "workers": {"config", "model", "pipeline"},
}


def imported_names(path: Path) -> Iterator[list[str]]:
    package = ["tidings", *path.relative_to(ROOT).parent.parts]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            module = node.module.split(".") if node.module else []
            yield from ([*base, *module, alias.name] for alias in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_those_below_it(folder):
    paths = list((ROOT / folder).rglob("*.py"))
    assert paths
    for path in paths:
        used = {name[1] for name in imported_names(path) if name[0] == "tidings" and len(name) > 1}
        assert used <= MAY_IMPORT[folder] | {folder}, path


def test_only_their_own_command_imports_the_experiments():
    importers = {
        path.relative_to(ROOT).as_posix()
        for folder in MAY_IMPORT
        for path in (ROOT / folder).rglob("*.py")
        if path.parent != ROOT / "model" / "experiments"
        and any(name[:3] == ["tidings", "model", "experiments"] for name in imported_names(path))
    }
    assert importers == {"workers/commands/experiment.py"}


def test_help_imports_nothing_slow(tmp_path):
    script = (
        "import sys, tidings.workers.cli as c; c.app(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True)
    slow = {"kafka", "numpy", "onnxruntime", "pandas", "pyarrow", "pydantic", "redis", "rich", "torch"}
    assert b"Usage" in result.stdout
    assert not slow & set(result.stdout.decode().split())
