"""Names of drafts and skills as a shell completes them: `skills_drafts/cancel-order/`, or its `SKILL.md`."""

from pathlib import PurePath


def bare_name(name: str) -> str:
    path = PurePath(name)
    folder = path.parent if path.name == "SKILL.md" else path
    return folder.name if folder.parent.name in ("skills_drafts", "skills", "skills_updates") else name.rstrip("/")


def bare_names(names: list[str] | None) -> list[str]:
    return list(map(bare_name, names or []))
