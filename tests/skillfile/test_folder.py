import json
from dataclasses import replace

import pytest

from skillmine.errors import InputError
from skillmine.model.skill import Case, CaseKind, Claim, Package
from skillmine.skillfile import load_package, package_files, render_skill, skill_json
from tests.skillfile.skills import RENEW, write_package
from tests.support import skillmine

PACKAGE = Package(
    RENEW,
    requests=("renew my loan", "续借这本书"),
    cases=(Case("two more weeks", "renew-loan", expected_params={"weeks": 2}), Case("hi", None, CaseKind.BOUNDARY)),
    claims=(Claim("execution_flow", "confirm", "Confirmed (1/2)", ("a#0",), ("b#0",)),),
)


@pytest.fixture
def folder(workspace):
    return write_package(workspace.drafts_dir, PACKAGE)


def test_a_folder_reads_back_the_same_also_as_windows_saves_it(folder):
    assert load_package(folder) == PACKAGE
    for name, content in package_files(PACKAGE).items():
        (folder / name).write_text(content + "\n", encoding="utf-8-sig", newline="\r\n")
    assert load_package(folder) == PACKAGE


def test_a_request_stays_on_one_line():
    assert package_files(replace(PACKAGE, requests=("a\nb\u2028c",)))["references/requests.txt"] == "a b c\n"


def test_a_case_needs_only_its_input(folder):
    (folder / "tests/test_cases.json").write_text('[{"input": "a"}, {"input": "b", "kind": "Blind-spot"}]', "utf-8")
    assert load_package(folder).cases == (Case("a", "renew-loan"), Case("b", "renew-loan", CaseKind.BLIND_SPOT))


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("tests/test_cases.json", b'[\n{"input": "a"}\n{"input": "b"}]', r"test_cases\.json:3: the JSON is broken"),
        ("tests/test_cases.json", b'[{"input": "a"}, {"text": "b"}]', "test case 2: .*`input`"),
        ("tests/test_cases.json", b'{"input": "a"}', "must be a list"),
        ("references/requests.txt", "a\n天气".encode("gbk"), r"requests\.txt:2: the file is not UTF-8"),
        ("evidence.json", b'{"format": 2}', "newer skillmine"),
    ],
)
def test_a_broken_file_is_named(folder, name, content, cause):
    (folder / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_package(folder)


def test_a_users_template_can_build_on_the_built_in_one(tmp_path):
    template = tmp_path / "ours.jinja"
    template.write_text('{% include "SKILL.md.jinja" %}\n\n## owner\nThe {{ skill.tags[1] }} desk', "utf-8")
    assert render_skill(RENEW, template=template) == render_skill(RENEW) + "\n## owner\nThe loan desk\n"


@pytest.mark.parametrize(
    "source, cause", [("\n{% if %}", r"ours\.jinja:2: "), ("{{ skil }}", "skil"), ("Words", "has no name")]
)
def test_a_broken_template_is_named(tmp_path, source, cause):
    (tmp_path / "ours.jinja").write_text(source, "utf-8")
    with pytest.raises(InputError, match=cause):
        render_skill(RENEW, template=tmp_path / "ours.jinja")


@pytest.mark.parametrize("name", ["renew-loan", "renew_loan", "skills_drafts/renew-loan", "{}", "{}/SKILL.md"])
def test_show_takes_a_name_a_folder_or_a_file(workspace, folder, name):
    arguments = "show", name.format(folder), "--workspace", workspace.root
    assert skillmine(*arguments, "--json").json == skill_json(RENEW)
    assert skillmine(*arguments).out == render_skill(RENEW)


def test_show_prints_a_skill_json_as_markdown(workspace):
    (workspace.skills_dir / "ours").mkdir(parents=True)
    (workspace.skills_dir / "ours/skill.json").write_text(json.dumps(skill_json(RENEW)), "utf-8")
    assert skillmine("show", "renew-loan", "--workspace", workspace.root).out == render_skill(RENEW)


def test_show_suggests_a_near_name(workspace, folder):
    result = skillmine("show", "renew-lone", "--workspace", workspace.root, "--json")
    assert (result.status, result.out) == (2, "")
    assert "Did you mean renew-loan?" in result.err
