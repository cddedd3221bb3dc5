import json
import multiprocessing
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from skillmine.settings import Workspace
from skillmine.store.database import reading, writing
from tests.orchestration.support import PATIENCE_S
from tests.support import Result, files_in

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["tests.faults.child"])

# Masks depend on the workspace's key, so bodies are left out.
_CONTENTS = (
    "SELECT id, size, first_at, last_at, user_id FROM conversations ORDER BY ALL",
    "FROM vectors ORDER BY ALL",
    "SELECT week, summary FROM runs ORDER BY sequence",
    "FROM topics ORDER BY ALL",
    "FROM trajectories ORDER BY ALL",
)


@dataclass
class Ended(Result):
    steps: list  # each a stage, a kind, and the number of texts that it embedded

    @property
    def embedded(self):
        return [texts for _, _, texts in self.steps if texts]


@dataclass
class Started:
    process: multiprocessing.Process
    record: Path

    def told(self, name="err"):
        return (self.record / name).read_text(encoding="utf-8") if (self.record / name).exists() else ""

    def finish(self):
        self.process.join(PATIENCE_S)
        status = self.process.exitcode
        self.process.kill()
        steps = [json.loads(line) for line in self.told("steps").splitlines()]
        return Ended(status, self.told("out"), self.told(), steps)


def _be_child(*arguments, **fault):
    from tests.faults.child import Child

    Child(*arguments, **fault)()


def start(workspace, arguments, **fault):
    record = Path(tempfile.mkdtemp(dir=workspace.parent))
    process = _PROCESSES.Process(target=_be_child, args=(workspace, arguments, record), kwargs=fault, daemon=True)
    process.start()
    return Started(process, record)


def state_of(root):
    """Every file outside `data/`, the names of those inside it, and the database's rows."""
    files = {name: b"" if name.startswith("data/") else data for name, data in files_in(root).items()}
    with reading(Workspace.open(root).database) as database:
        rows = [database.execute(query).fetchall() for query in _CONTENTS]
    return {name: data for name, data in files.items() if "mask.key." not in name}, rows


@dataclass
class Scene:
    arguments: list[str]
    before: Path
    after: Path
    undisturbed: Ended

    def copy(self, tmp_path):
        return shutil.copytree(self.before, tmp_path / "workspace")

    def assert_mended_by_running_again(self, root):
        again = start(root, self.arguments).finish()
        assert again.status == 0, again.err
        if self.arguments[0] == "run":
            assert again.json == self.undisturbed.json
            with writing(Workspace.open(root).database):
                pass  # a rerun that finds all stored only reads, and so leaves DuckDB's log of recent writes unfolded
        assert state_of(root) == state_of(self.after)
        return again


def assert_short_message(ran, status, *words):
    assert (ran.status, ran.out) == (status, ""), ran.err
    assert "Traceback" not in ran.err
    assert len(ran.err.splitlines()) <= 3, ran.err
    assert [word for word in words if word not in ran.err.splitlines()[-1]] == [], ran.err
