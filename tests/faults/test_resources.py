import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from random import Random
from threading import Thread

import duckdb
import pytest

from skillmine.settings import Workspace
from tests.faults.support import assert_short_message, start, state_of
from tests.orchestration.support import PATIENCE_S, python
from tests.support import Result, files_in, skillmine


def drafts_of(root):
    return files_in(root / "skills_drafts")


@pytest.mark.parametrize(
    ("name", "kilobytes"), [("first", 4), ("first", 400), ("second", 4), ("second", 100), ("forget", 100)]
)
def test_a_full_disk_says_to_free_space_and_loses_nothing(scenes, tmp_path, name, kilobytes):
    """A limit on file size refuses writes as a full disk does, and needs no privilege."""
    scene = scenes[name]
    root = scene.copy(tmp_path)
    ran = start(root, scene.arguments, max_file_bytes=kilobytes * 1000).finish()
    assert_short_message(ran, 1, "Free some", "nothing was lost")
    scene.assert_mended_by_running_again(root)


@pytest.mark.parametrize("part", [".", "data/skillmine.duckdb", "skills_drafts"])
def test_a_read_only_folder_is_named_and_nothing_is_lost(scenes, tmp_path, part):
    scene = scenes["second"]
    root = scene.copy(tmp_path)
    modes = {path: path.stat().st_mode for path in [root / part, *(root / part).rglob("*")]}
    as_anyone = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []  # root ignores permissions
    command = [*as_anyone, sys.executable, "-m", "skillmine", *scene.arguments, "--json", "--workspace", root]
    try:
        for path, mode in modes.items():
            path.chmod(mode & ~0o222)
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE_S)
    finally:
        for path in filter(os.path.exists, modes):
            path.chmod(modes[path])
    assert_short_message(Result(done.returncode, done.stdout, done.stderr), 1, str(root / part), "permissions")
    assert drafts_of(root) == drafts_of(scene.before)
    if part == ".":
        assert state_of(root) == state_of(scene.before)
    assert skillmine(*scene.arguments, "--workspace", root).status == 0
    assert not [name for name in files_in(root) if name.endswith(".partial")]


DAMAGE = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[:20_000],
    "overwritten": lambda data: Random(0).randbytes(len(data)),
    "bad blocks": lambda data: data[:12_288] + Random(0).randbytes(len(data) - 12_288),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_database_is_left_as_it_is_and_the_way_out_is_given(scenes, tmp_path, damage):
    root = scenes["second"].copy(tmp_path)
    path = Workspace.open(root).database
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    before = files_in(root)
    for command in scenes["second"].arguments, ["health"], ["forget", "--user", "anna"]:
        assert_short_message(skillmine(*command, "--workspace", root), 1, str(path), "damaged", "Move it away")
    assert files_in(root) == before


def test_the_way_out_of_a_damaged_database_works_though_its_log_of_writes_stays(scenes, tmp_path):
    root = scenes["second"].copy(tmp_path)
    path = Workspace.open(root).database
    with duckdb.connect(path) as connection:
        connection.execute("PRAGMA disable_checkpoint_on_shutdown; DELETE FROM conversations WHERE size > 5")
    assert path.with_name(f"{path.name}.wal").exists()
    path.rename(tmp_path / "damaged")
    scenes["first"].assert_mended_by_running_again(root)


def test_a_model_that_cannot_be_downloaded_is_named_and_the_logs_stay_stored(scenes, tmp_path):
    scene = scenes["first"]
    root = scene.copy(tmp_path)
    asked = []

    class Blocking(BaseHTTPRequestHandler):
        """As a company's proxy does. A closed port ends the same way, after a minute of the hub client's retries."""

        def do_GET(self):
            asked.append(self.path)
            self.send_error(403)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Blocking) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        env = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "SENTENCE_"))} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "SKILLMINE_CACHE": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        ran = python("-m", "skillmine", *scene.arguments, "--json", "--workspace", root, env=env)
        hub.shutdown()
    assert asked
    assert_short_message(ran, 1, "could not be downloaded", "skillmine.toml")
    assert not list((tmp_path / "cache").rglob("*.json")), "a failed download must not be remembered"
    assert start(root, ["run"]).finish().json == scene.undisturbed.json
