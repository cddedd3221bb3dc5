"""A process dies before each of its changes to the disk in turn, and the same command is given again."""

import os
import shutil
from contextlib import suppress
from itertools import count

import pytest

from skillmine.errors import InputError
from skillmine.library import find_skill
from skillmine.quality.gate import Impact
from skillmine.stages import approval, decisions, drafts
from tests.library.shop import conversations, usual

FOLDERS = ("skills_drafts", "skills_updates", "skills", "decisions")


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


def is_killed(work, lifetime):
    """From the given change on, nothing is renamed or deleted any more, not even by a `finally`."""
    changes = iter(range(lifetime))

    def mortal(change):
        def call(path, *rest, **options):
            if str(path).endswith(".lock") or not (options or os.path.lexists(path)):
                return change(path, *rest, **options)
            if next(changes, None) is None:
                raise Killed
            return change(path, *rest, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink", "rmdir"):
            patch.setattr(os, name, mortal(getattr(os, name)))
        try:
            work()
        except Killed:
            return True
    return False


def test_a_run_killed_at_any_write_ends_as_an_undisturbed_one(shop, tmp_path, monkeypatch):
    """One draft is new, one rewritten, one edited and one replaced by a skill, which is offered an update."""
    shop.edit("cancel-order")
    shop.write_skill("forgotten-login", "Use when a user forgot their password and needs a new one.")
    folders = ("skills_drafts", "skills")
    for folder in folders:
        shutil.copytree(shop.root / folder, tmp_path / "start" / folder)
    shop.run(usual(1, ["cancel_order", "reset_password", "book_repair", "get_weather"]))
    expected, discovery = shop.files(), decisions.current_discovery(shop.workspace)
    assert any(path.startswith("skills_updates/forgotten-login/") for path in expected)

    built, build = {}, drafts.build_packages

    def build_once(workspace, discovery, topics, progress):
        if missing := [topic for topic in topics if topic.id not in built]:
            built.update(build(workspace, discovery, missing, progress))
        return {topic.id: built[topic.id] for topic in topics}

    monkeypatch.setattr(drafts, "build_packages", build_once)
    embed = drafts.embedder(shop.workspace)
    monkeypatch.setattr(drafts, "embedder", lambda workspace: embed)
    for lifetime in range(1000):
        for folder in (*folders, "skills_updates"):
            shutil.rmtree(shop.root / folder)
        shutil.copytree(tmp_path / "start", shop.root, dirs_exist_ok=True)
        was_killed = is_killed(lambda: drafts.write_drafts(shop.workspace, discovery), lifetime)
        drafts.write_drafts(shop.workspace, discovery)
        assert shop.files() == expected, lifetime
        assert shop.draft_names() == ["book-repair", "cancel-order", "get-weather"]
        if not was_killed:
            break
    assert 10 < lifetime < 999


def approving_an_edited_draft(shop):
    shop.edit("cancel-order")
    return lambda: decisions.approve(shop.workspace, ["cancel-order"])


def approving_an_update(shop):
    shop.edit("cancel-order")
    shop.do("approve", "cancel-order")
    phrases = ("void the shipment", "take back my booking", "scrap the delivery")
    shop.run(list(conversations("cancel_order", 1, phrases=phrases, tools=("check_fraud", "cancel_order"))))
    assert len(shop.files("skills_updates/cancel-order")) == 3
    return lambda: decisions.approve(shop.workspace, ["cancel-order"])


def rolling_back(shop):
    shop.do("approve", "cancel-order")
    shop.edit("cancel-order", folder="skills")
    shop.write("skills/cancel-order/references/requests.txt", "cancel it\n")
    shop.do("approve", "cancel-order")
    return lambda: decisions.rollback(shop.workspace, "cancel-order")


def rejecting_an_edited_draft(shop):
    shop.edit("cancel-order")
    return lambda: decisions.reject(shop.workspace, ["cancel-order"], "not ours")


def taking_new_evidence(shop):
    shop.edit("cancel-order")
    shop.run(usual(1))
    return lambda: decisions.take_evidence(shop.workspace, "cancel-order")


@pytest.mark.parametrize(
    "prepare",
    [approving_an_edited_draft, approving_an_update, rolling_back, rejecting_an_edited_draft, taking_new_evidence],
)
def test_a_decision_killed_at_any_write_is_finished_by_repeating_it(shop, tmp_path, monkeypatch, prepare):
    monkeypatch.setattr(approval, "predict_impact", lambda *given: Impact())
    decide = prepare(shop)
    for folder in FOLDERS:
        (shop.root / folder).mkdir(exist_ok=True)
        shutil.copytree(shop.root / folder, tmp_path / "start" / folder)
    decide()
    expected = shop.files()
    assert any(b"Never on a Sunday." in content for content in expected.values())
    for lifetime in count():
        for folder in FOLDERS:
            shutil.rmtree(shop.root / folder)
        shutil.copytree(tmp_path / "start", shop.root, dirs_exist_ok=True)
        if not is_killed(decide, lifetime):
            break
        assert not any(shop.skills.iterdir()) or find_skill(shop.skills, "cancel-order").skill.steps
        with suppress(InputError):  # only the tidying was left
            decide()
        assert shop.files() == expected, lifetime
    assert lifetime > 1
