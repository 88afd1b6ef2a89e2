"""Runs the web server on a thread, beside whatever the command does."""

import os
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import uvicorn

from tidings.config.settings import Settings, SettingsError
from tidings.workers.web.app import create_app
from tidings.workers.web.attached import AttachedRun
from tidings.workers.web.backend import Backend
from tidings.workers.web.guard import is_loopback

_SHUTDOWN_SECONDS = 3


@contextmanager
def serving(settings: Settings, files: Sequence[str] = (), run: AttachedRun | None = None) -> Iterator[str]:
    """Gives the page's address."""
    with closing(_listen(settings)) as listener, closing(Backend(settings, files, run)) as backend:
        config = uvicorn.Config(
            create_app(backend),
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        host, port = settings.serve_host, listener.getsockname()[1]
        thread.start()
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        finally:
            backend.closing.set()
            server.should_exit = True
            thread.join(2 * _SHUTDOWN_SECONDS)


def _listen(settings: Settings) -> socket.socket:
    host, port = settings.serve_host, settings.serve_port
    if not is_loopback(host) and settings.serve_token is None:
        raise SettingsError(
            f"other machines could reach {host}, so it needs a token: "
            "set TIDINGS_SERVE_TOKEN, for example to the output of `openssl rand -hex 24`"
        )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise OSError(f"cannot listen on {host}:{port}: {reason}; choose another --port or --host") from error
