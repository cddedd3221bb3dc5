"""The executor that agents and the commands call."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillmine.errors import InputError, SkillmineError
from skillmine.execution.answers import Answer, Code, Failure
from skillmine.execution.calls import HandedBack, call, check_role, find_runnable
from skillmine.execution.chain import load_chain
from skillmine.execution.chain_run import ChainRun, check_chain
from skillmine.execution.model_steps import Handler, llm_handler
from skillmine.execution.parameters import copy_params
from skillmine.library.chains import find_chain
from skillmine.settings import Workspace


@dataclass(frozen=True)
class Executor:
    """Runs a workspace's approved skills. It holds no state, so threads can share one, and it sees edits at once.

    Both methods return `{"ok": True, "result": ...}` or `{"ok": False, "error": {...}}` and raise nothing.
    """

    _workspace: Workspace

    @classmethod
    def load(cls, workspace: str | Path = ".") -> "Executor":
        return cls(Workspace.open(workspace))

    def run(self, name: str, params: dict[str, Any] | None = None, *, role: str | None = None) -> Answer:
        """A skill without a `main.py` comes back with `"executed": False` and its instructions."""

        def work() -> Answer:
            runnable = find_runnable(self._workspace, name)
            check_role(runnable.skill, role)
            try:
                return {"ok": True, "result": call(self._workspace, runnable, copy_params(params), None)}
            except HandedBack as handed:
                return {"ok": True, "executed": False, "result": handed.as_json()}

        return answered(work)

    def run_chain(
        self,
        chain: str | Path,
        params: dict[str, Any] | None = None,
        *,
        role: str | None = None,
        handler: Handler | None = None,
    ) -> Answer:
        """`chain` is a file, or the name of a chain in the library. `handler` carries out steps without a `main.py`."""

        def work() -> Answer:
            steps, values = load_chain(chain_path(self._workspace, chain)), copy_params(params)
            runnables = check_chain(self._workspace, steps, values, role)
            needs_model = any(runnable.main is None for runnable in runnables.values())
            model = handler or (llm_handler(self._workspace) if needs_model else None)
            return ChainRun(self._workspace, runnables, model).answer(steps, values)

        return answered(work)


def chain_path(workspace: Workspace, chain: str | Path, *, drafts: bool = False) -> Path:
    """A file, from the current folder or the workspace; else the chain of that name."""
    given = Path(chain)
    for path in (given, workspace.root / given):
        if path.exists() and not path.is_dir():
            return path
    for folder in (workspace.drafts_dir, workspace.skills_dir) if drafts else (workspace.skills_dir,):
        if found := find_chain(folder, str(chain)):
            return found
    message = f"{str(chain)[:200]!r} is neither a file nor a chain in the library."
    raise Failure(Code.UNKNOWN_SKILL, message, action="Give the path of a chain's YAML file.")


def answered(work: Callable[[], Answer]) -> Answer:
    try:
        return work()
    except Failure as failure:
        return failure.answer()
    except (SkillmineError, OSError) as error:
        code = Code.INVALID_PARAMETER if isinstance(error, InputError) else Code.FAILED
        return Failure(code, str(error), action="Do not call again until a person has put this right.").answer()
