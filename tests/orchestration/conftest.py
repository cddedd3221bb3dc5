import subprocess
import sys
from dataclasses import dataclass

import httpx
import pytest

from tests.orchestration.support import api_client, environment, eventually, free_port, is_listening


@dataclass
class Server:
    api: httpx.Client
    env: dict


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A server as a user would have it: Prefect's own, named by PREFECT_API_URL."""
    home, port = tmp_path_factory.mktemp("prefect"), free_port()
    env = environment(home, PREFECT_API_URL=f"http://127.0.0.1:{port}/api", DO_NOT_TRACK="1")
    command = ["server", "start", "--host", "127.0.0.1", "--port", str(port), "--analytics-off", "--no-ui"]
    with (
        (home / "server.log").open("wb") as log,
        subprocess.Popen([sys.executable, "-m", "prefect", *command], env=env, stdout=log, stderr=log) as process,
        api_client(port) as api,
    ):
        try:
            eventually(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None, (home / "server.log").read_text(encoding="utf-8")
            yield Server(api, env)
        finally:
            process.kill()
