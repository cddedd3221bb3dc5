"""The fixed words of a `SKILL.md`. A file is written in one language and read in all of them."""

import tomllib
from functools import cache
from importlib import resources
from typing import Any

from skillmine.language import LANGUAGES


@cache
def wording(language: str) -> dict[str, Any]:
    name = language if language in LANGUAGES else LANGUAGES[0]
    return tomllib.loads(resources.files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


@cache
def spellings(key: str) -> frozenset[str]:
    """Every way to write a word, in lower case."""
    found: set[str] = set()
    for words in map(wording, LANGUAGES):
        written = words["kinds"].get(key) or words.get(key)
        found.update([written.casefold()] if written else [], words["spellings"].get(key, []))
    return frozenset(found)
