import re
from dataclasses import replace

import pytest

from skillmine.skillfile import (
    drop_review_sections,
    parse_skill,
    render_skill,
    set_metadata,
    set_name,
    set_version,
    validate_skill,
)
from tests.skillfile.skills import RENEW, WEATHER


@pytest.mark.parametrize("skill", [RENEW, WEATHER])
def test_dropping_the_evidence_gives_the_skill_without_it(skill):
    assert drop_review_sections(render_skill(skill)) == render_skill(replace(skill, evidence=(), questions=()))


def test_a_persons_own_sections_checklists_and_line_ends_are_kept():
    kept = "# Skill: a\r\n## description\r\nb  \r\n## execution_flow\r\n- [ ] Test\r\n```\r\n## evidence\r\n```\r\n"
    review = "To decide before approving:\r\n- [x] One?\r\n- [ ] Two?\r\n## Evidence\r\n- 3/4\r\n"
    assert drop_review_sections(kept + review + "## notes\r\nOurs") == kept + "## notes\r\nOurs"


@pytest.mark.parametrize("copy", ["description: '", "## description\n"])
def test_an_edit_to_either_copy_of_a_drafts_description_wins_and_is_published_in_both(copy):
    text = render_skill(RENEW).replace(f"{copy}Use when", f"{copy}Use only when")
    edited = replace(RENEW, description=RENEW.description.replace("Use when", "Use only when"))
    assert parse_skill(text, "x") == edited
    assert drop_review_sections(text) == render_skill(replace(edited, evidence=(), questions=()))


def test_the_front_matter_wins_when_both_copies_were_edited():
    text = re.sub(r"(?m)^Use when.*", "Section.", render_skill(RENEW)).replace("'Use when", "'Use only when")
    assert parse_skill(text, "x").description.startswith("Use only when")
    assert "\nSection.\n" in drop_review_sections(text)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("skill", [RENEW, WEATHER])
def test_setting_the_name_and_version_touches_nothing_else(skill, newline):
    text = set_version(set_name(render_skill(skill).replace("\n", newline), "no"), "1.10")
    assert text == render_skill(replace(skill, name="no", version="1.10")).replace("\n", newline)


@pytest.mark.parametrize(
    "before, after",
    [
        ("", 'metadata:\n  version: "2"\n'),
        ("metadata:\nlicense: MIT\n", 'metadata:\n  version: "2"\nlicense: MIT\n'),
        ("metadata:\n    a: b # ours\nlicense: MIT\n", 'metadata:\n    a: b # ours\n    version: "2"\nlicense: MIT\n'),
        ("metadata:\n  version: |\n    1\n  a: b\n", 'metadata:\n  version: "2"\n  a: b\n'),
        ("metadata: {a: [b], version: 1}\n", 'metadata:\n  a: ["b"]\n  version: "2"\n'),
    ],
)
def test_setting_metadata_in_any_layout(before, after):
    layout = "---\nname: a\ndescription: b\n{}---\nBody".format
    assert set_metadata(layout(before), "version", "2") == layout(after)


def test_a_file_without_front_matter_gains_a_valid_one():
    text = set_version(set_name("\ufeff# 技能名：a_b\n## description\nUse: always\n", "a-b"), "1.0.0")
    assert text.endswith("---\n# 技能名：a-b\n## description\nUse: always\n")
    assert validate_skill(text, "a-b") == []
