import re
from typing import Literal

from pydantic import field_validator

from skillmine.settings.section import Section

_KIND = re.compile(r"[a-z][a-z0-9_]{0,31}")


class PrivacySettings(Section):
    """The `[privacy]` table."""

    patterns: dict[str, str] = {}  # noqa: RUF012 - a kind of your own, and the regular expression that finds it
    fields: dict[str, str] = {}  # noqa: RUF012 - a field's name, and the kind that masks all of its values
    keep: tuple[Literal["email", "phone", "card", "bank_account", "national_id"], ...] = ()
    allow: tuple[str, ...] = ()  # public values, such as the support desk's own address

    @field_validator("patterns")
    @classmethod
    def _check_patterns(cls, patterns: dict[str, str]) -> dict[str, str]:
        for kind, pattern in patterns.items():
            _check_kind(kind)
            try:
                matches_nothing = re.search(pattern, "", re.ASCII)
            except (re.error, ValueError, OverflowError) as error:
                raise ValueError(f"{kind} is not a regular expression: {error}") from error
            if matches_nothing:
                raise ValueError(f"{kind} matches empty text; use + in place of *")
        return patterns

    @field_validator("fields")
    @classmethod
    def _check_fields(cls, fields: dict[str, str]) -> dict[str, str]:
        for kind in fields.values():
            _check_kind(kind)
        return fields


def _check_kind(kind: str) -> None:
    if not _KIND.fullmatch(kind):
        raise ValueError(f"name the kind {kind!r} with up to 32 lower-case letters, digits and _, such as member_id")
