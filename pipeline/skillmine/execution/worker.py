"""The process in which a skill's `main.py` runs.

It is started as a script and uses the standard library only, so a call costs one bare interpreter. The request comes
as a line on standard input. The reply goes to a file, so nothing that the skill prints can be mistaken for it.
"""

import ctypes
import importlib.util
import inspect
import json
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36
_OBJECT_NAMES = ("p", "parameters", "args", "arguments", "data", "payload", "input", "inputs", "request", "event")
_CLEAN_UP_S = 0.5


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_end_with_caller, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "linux":
        # Orphans of the skill's children become this process's own, so that a timeout finds them too.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    pid, reply = os.getpid(), Path(request["reply"])
    text = _reply(request)
    if os.getpid() == pid:  # a skill that forks returns here twice
        partial = reply.with_suffix(".partial")
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")
        partial.replace(reply)
    # Open files are flushed and exit hooks run, but a thread that the skill left behind is not waited for.
    deadline = threading.Timer(_CLEAN_UP_S, os._exit, (0,))
    deadline.daemon = True
    deadline.start()


def _end_with_caller(lifeline: int) -> None:
    """The caller holds the pipe open, so it closes only when nobody is left to enforce the timeout."""
    os.read(lifeline, 1)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _reply(request: dict[str, Any]) -> str:
    try:
        reply = _call(request)
    except SystemExit as stop:
        reply = {"crash": f"it called exit({stop.code!r}) instead of returning"}
    except BaseException as error:  # whatever the skill raises is its failure, not ours
        traceback.print_exc()
        reply = {"crash": f"{type(error).__name__}: {error}"}
    try:
        return json.dumps(reply, allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        return json.dumps({"crash": f"its result is not JSON: {error}"})


def _call(request: dict[str, Any]) -> dict[str, Any]:
    path, params = Path(request["path"]), request["params"]
    sys.path.insert(0, str(path.parent))
    sys.argv = [str(path)]
    spec = importlib.util.spec_from_file_location("main", path)
    assert spec and spec.loader
    module = sys.modules["main"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    defined = [found for name in request["functions"] if callable(found := getattr(module, name, None))]
    if not defined:
        return {"crash": f"its main.py defines none of these functions: {', '.join(request['functions'])}"}
    # `from subprocess import run` must not hide the function that is named after the skill.
    function = next((f for f in defined if getattr(f, "__module__", None) == "main"), defined[0])
    if _takes_the_object(function, {*params, *request["declared"]}):
        result = function(params)
    else:
        wanted = inspect.signature(function).parameters
        named = {name: p for name, p in wanted.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        if missing := [name for name, p in named.items() if p.default is p.empty and name not in params]:
            return {"missing": missing}
        takes_any = any(p.kind is p.VAR_KEYWORD for p in wanted.values())
        result = function(**{name: value for name, value in params.items() if takes_any or name in named})
    if inspect.iscoroutine(result):
        import asyncio  # slow to import, and few skills need it

        result = asyncio.run(result)
    return {"result": result}


def _takes_the_object(function: Callable[..., Any], parameter_names: set[str]) -> bool:
    """True for `run(params)`; false for `convert(amount, currency)`, which takes the parameters by name."""
    arguments = list(inspect.signature(function).parameters.values())
    if not arguments or arguments[0].kind in (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.KEYWORD_ONLY):
        return False
    first, *rest = arguments
    if first.name == "params" or first.kind is not first.POSITIONAL_OR_KEYWORD:
        return True
    annotation = getattr(first.annotation, "__name__", first.annotation)
    if annotation in ("str", "int", "float", "bool", "list") or first.name.endswith("_id"):
        return False
    others = [p for p in rest if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if any(p.default is p.empty or p.name in parameter_names for p in others):
        return False
    if (
        others
        and getattr(function, "__name__", "run") != "run"
        and annotation != "dict"
        and first.name not in _OBJECT_NAMES
    ):
        return False
    return first.name not in parameter_names and (first.default is first.empty or first.default is None)


if __name__ == "__main__":
    main()
