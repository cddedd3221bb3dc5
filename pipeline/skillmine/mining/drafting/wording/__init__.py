"""The sentences of a draft, one file a language."""

import tomllib
from functools import cache
from importlib import resources
from typing import Any


@cache
def wording(language: str) -> dict[str, Any]:
    return tomllib.loads(resources.files(__name__).joinpath(f"{language}.toml").read_text(encoding="utf-8"))
