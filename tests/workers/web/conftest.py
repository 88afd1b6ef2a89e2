import os
import re
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tidings.config.settings import load_settings
from tidings.workers.web.server import serving

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_ON_MACOS = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-gpu",
]
_PATIENCE_MILLISECONDS = 90_000


@pytest.fixture
def serve(keywords, workdir):
    """Starts the server in this process, on the keyword model, and gives its address."""
    with ExitStack() as stack:
        yield lambda *files, **flags: stack.enter_context(
            serving(load_settings(serve_port=0, **flags), files)
        )


@pytest.fixture
def served_run(spawn):
    """Starts `tidings run --serve` as a process, and gives it with its address."""

    def start(*arguments):
        process = spawn("run", "--serve", "--port", "0", *arguments)
        return process, next(found[0] for line in process.stderr if (found := re.search(r"http\S+", line)))

    return start


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, (*_BROWSERS, _ON_MACOS))), None)
    assert path, "install Chromium, as scripts/test does, or set CHROMIUM to its path"
    expect.set_options(timeout=_PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_OFFLINE)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the content policy, or a request that leaves loopback."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(_PATIENCE_MILLISECONDS)
        opened = context.new_page()
        opened.on("pageerror", faults.append)
        opened.on(
            "console", lambda message: "Content Security" in message.text and faults.append(message.text)
        )
        opened.on("request", lambda one: one.url.startswith("http://127.0.0.1:") or faults.append(one.url))
        yield opened
    assert not faults
