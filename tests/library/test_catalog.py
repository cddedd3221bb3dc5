import json
from datetime import date

import pytest

from skillmine.library import add_cases, find_skill, load_skills
from skillmine.library.standing import Standing, read_standing, write_standing
from skillmine.model.skill import Case
from tests.library.shop import Shop


@pytest.fixture
def shop(tmp_path):
    shop = Shop(tmp_path)
    shop.write_skill("cancel-order", "Cancels an order.")
    shop.write("skills/billing/SKILL.md", "# Skill: send_invoice\n\n## description\nSends an invoice.\n")
    return shop


def names(packages):
    return [package.skill.name for package in packages]


def test_a_broken_skill_is_left_out_and_hidden_folders_are_no_skills(shop):
    shop.write("skills/broken/SKILL.md", "---\nname: [")
    shop.write_skill(".git", "Not a skill.")
    assert names(load_skills(shop.skills)) == ["send_invoice", "cancel-order"]


def test_a_skill_is_found_by_either_name_and_never_outside_the_library(shop):
    shop.write_skill("secret", "A draft.", folder="skills_drafts")
    assert names(find_skill(shop.skills, name) for name in ("billing", "send-invoice")) == ["send_invoice"] * 2
    for name in ("../skills_drafts/secret", str(shop.drafts / "secret"), "", ".", "cancel-order/", "\0"):
        assert find_skill(shop.skills, name) is None


def test_a_demoted_skill_is_loaded_only_on_request(shop):
    write_standing(shop.skills, "send-invoice", Standing(demoted_on=date(2026, 5, 18)))
    assert read_standing(shop.skills, "send_invoice").demoted_on == date(2026, 5, 18)
    assert names(load_skills(shop.skills)) == ["cancel-order"]
    assert len(load_skills(shop.skills, include_demoted=True)) == 2


def test_added_cases_repeat_no_case_or_request_and_keep_the_persons_entries(shop):
    own = {"input": "Stop it", "why": "seen in May"}
    shop.write("skills/cancel-order/tests/test_cases.json", [own])
    shop.write("skills/cancel-order/references/requests.txt", "cancel my order\n")
    cases = [Case(text, None) for text in ("stop it", "Cancel my order", "退货", "退货")]
    assert add_cases(shop.skills / "cancel-order", cases) == 1
    added = {"input": "退货", "expected_skill": None, "kind": "covered"}
    assert json.loads(shop.text("skills/cancel-order/tests/test_cases.json")) == [own, added]
