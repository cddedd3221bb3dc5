"""The program of the Prefect server that skillmine starts: `python local_server.py PORT temporary|lasting`.

It ends when its standard input closes, which also happens when its parent is killed. Prefect's own launchers leave
the server running then, and accept requests from any web page.
"""

import sys
import threading

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware


def main(port: int, temporary: bool) -> None:
    from prefect.server.api.server import create_app

    app = TrustedHostMiddleware(create_app(ephemeral=temporary, final=True), ["127.0.0.1", "localhost"])
    config = uvicorn.Config(app, "127.0.0.1", port, log_level="warning", lifespan="on", timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)

    def stop_with_parent() -> None:
        sys.stdin.read()
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "temporary")
