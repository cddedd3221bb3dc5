"""The skills of a library. Any folder under `skills/` is one, however it got there."""

import json
import logging
from collections.abc import Iterable
from pathlib import Path

from skillmine.disk import write_atomically
from skillmine.errors import InputError
from skillmine.library.names import folder_named, folders_in, same_form
from skillmine.library.standing import read_standing
from skillmine.model.skill import Case, Package, Skill
from skillmine.skillfile import CASES_FILE, cases_text, load_package, read_text, skill_file

log = logging.getLogger(__name__)


def load_skills(skills_dir: Path, *, include_demoted: bool = False) -> list[Package]:
    """In the order of their folders' names. A skill that cannot be read is left out with a warning."""
    packages: dict[str, Package] = {}
    for folder in folders_in(skills_dir):
        try:
            package = _load(folder)
        except (InputError, OSError) as error:
            log.warning("The skill in %s is left out: %s", folder.name, error)
            continue
        name = same_form(package.skill.name)
        if name in packages:
            log.warning("Two folders hold a skill named %s; one is left out. Give each its own name.", name)
        if name not in packages or same_form(folder.name) == name:
            packages[name] = package
    return [p for p in packages.values() if include_demoted or not read_standing(skills_dir, p.skill.name).demoted]


def find_skill(skills_dir: Path, name: str) -> Package | None:
    """By its folder's name or its own, demoted or not. Raises InputError when that skill cannot be read."""
    if folder := folder_named(skills_dir, name):
        return _load(folder)
    skills = load_skills(skills_dir, include_demoted=True)
    return next((package for package in skills if same_form(package.skill.name) == same_form(name)), None)


def _load(folder: Path) -> Package:
    """A folder with a `main.py` and no `SKILL.md` is a skill too, with no description, schema or roles."""
    is_bare = (folder / "main.py").is_file() and skill_file(folder) is None
    return Package(Skill(folder.name, ""), folder=folder) if is_bare else load_package(folder)


def add_cases(folder: Path, cases: Iterable[Case]) -> int:
    """Append the cases whose input the skill has neither as a case nor as a request. Returns how many those were."""
    package, path = load_package(folder), folder / CASES_FILE
    known = {text.casefold() for text in (*package.requests, *(case.input for case in package.cases))}
    added = []
    for case in cases:
        if case.input.casefold() not in known:
            known.add(case.input.casefold())
            added.append(case)
    if added:
        # The person's entries are kept as they are, with any keys of their own.
        entries = json.loads(read_text(path)) if package.cases else []
        entries += json.loads(cases_text(added))
        write_atomically(path, json.dumps(entries, ensure_ascii=False, indent=2) + "\n")
    return len(added)
