"""Starts a worker, waits for its reply, and stops it with everything that it started."""

import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from skillmine.execution.answers import MAX_JSON_BYTES, Code, Failure, parse_json
from skillmine.model.skill import Skill

OUTPUT_TAIL_BYTES = 8192
MAX_MESSAGE_CHARS = 2000
_OUTPUT_WAIT_S = 0.2

# No bytecode in the library, no buffer to lose on a kill, UTF-8 output, and this package's folder off the import path.
_WORKER = (sys.executable, "-B", "-u", "-X", "utf8", "-P", str(Path(__file__).with_name("worker.py")))

log = logging.getLogger(__name__)


def run_in_worker(skill: Skill, main: Path, params: dict[str, Any]) -> dict[str, Any]:
    """The worker's reply: `result`, or `missing` with the names of arguments that the function needs."""
    own_names = (name.replace("-", "_").replace(" ", "_") for name in (skill.name, main.parent.name))
    request = {
        "path": str(main),
        "params": params,
        "functions": list(dict.fromkeys(["run", *own_names])),
        "declared": list((skill.input_schema or {}).get("properties", ())),
    }
    with tempfile.TemporaryDirectory(prefix="skillmine-") as folder:
        reply = Path(folder, "reply.json")
        status = _supervise(skill, json.dumps(request | {"reply": str(reply)}).encode() + b"\n")
        if reply.exists():
            return _read_reply(skill, reply)
    if status is None:
        raise Failure(Code.TIMEOUT, f"{skill.name} did not finish in {skill.timeout_s:g} s and was stopped.")
    ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
    raise Failure(Code.FAILED, f"{skill.name} failed: its process {ending} before it returned.")


def _read_reply(skill: Skill, path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise ValueError(f"over {MAX_JSON_BYTES >> 20} MiB")
        reply: dict[str, Any] = parse_json(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise Failure(Code.FAILED, f"{skill.name} failed: its result is {error}.") from None
    if "crash" in reply:
        cause = reply["crash"][:MAX_MESSAGE_CHARS]
        raise Failure(Code.FAILED, f"{skill.name} failed: {cause}", cause=cause)
    return reply


def _supervise(skill: Skill, request: bytes) -> int | None:
    """The worker's exit status, or None when its time ran out."""
    worker = subprocess.Popen(
        _WORKER,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert worker.stdin and worker.stdout
    tail = bytearray()
    reader = threading.Thread(target=_keep_tail, args=(worker.stdout, tail), daemon=True)
    reader.start()
    try:
        with suppress(BrokenPipeError):  # a worker that died at once is reported by its status
            unsent = memoryview(request)
            while unsent:
                unsent = unsent[worker.stdin.write(unsent) :]
        return worker.wait(skill.timeout_s)
    except subprocess.TimeoutExpired:
        return None
    finally:
        _stop(worker)
        worker.stdin.close()
        reader.join(_OUTPUT_WAIT_S)
        if printed := bytes(tail).decode(errors="replace").strip():
            log.info("%s printed:\n%s", skill.name, printed)


def _keep_tail(output: IO[bytes], tail: bytearray) -> None:
    with output:
        while chunk := output.read(1 << 16):
            tail[:] = (tail + chunk)[-OUTPUT_TAIL_BYTES:]


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    if worker.poll() is None:
        _kill_family(worker.pid)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()


def _kill_family(pid: int) -> None:
    """Also those that left the process group. All are frozen first, so none can start another meanwhile."""
    import psutil

    root = psutil.Process(pid)
    frozen: set[psutil.Process] = set()
    found = {root}
    while found:
        for process in found:
            with suppress(psutil.Error):
                process.suspend()
        frozen |= found
        found = set(root.children(recursive=True)) - frozen
    for process in frozen:
        with suppress(psutil.Error):
            process.kill()
