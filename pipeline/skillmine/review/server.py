"""Serving the page until it is stopped."""

import errno
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from skillmine.errors import SkillmineError
from skillmine.review.app import create_app
from skillmine.settings import Workspace

HOST = "127.0.0.1"
USUAL_PORT = 8765


def serve(workspace: Workspace, port: int | None, language: str | None, announce: Callable[[str], None]) -> None:
    app = create_app(workspace, language)
    # No access log: an address names a draft, and a terminal is no place for a list of them.
    config = uvicorn.Config(app, log_level="warning", access_log=False, proxy_headers=False, lifespan="off")
    with _listen(port) as listener, suppress(KeyboardInterrupt):
        announce(f"http://{HOST}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return socket.create_server((HOST, 0))
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise SkillmineError(f"Cannot serve on port {port or USUAL_PORT}: {cause}. Choose another --port.") from error
