"""Chain drafts: files directly under `skills_drafts/`, which a run rewrites only while nobody has touched them."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from skillmine.disk import write_atomically
from skillmine.library.chains import CHAIN_FORMAT, chain_paths
from skillmine.library.records import decisions_dir, read_records, write_record

SUFFIX = ".chain.yaml"
MAX_STEM_LENGTH = 150

_STAMP = re.compile(r"# generated (?P<origin>from the sample |)(?P<digest>[0-9a-f]{16})\n")
_PROPOSED = re.compile(r"^# Proposed: (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class ChainDecision:
    skills: tuple[str, ...]  # as proposed, whatever the chain was edited into
    approved: bool
    override: str = ""  # why the gate was passed over


def draft_name(skills: Sequence[str]) -> str:
    name = "-then-".join(re.sub(r"[\W_]+", "-", skill.casefold()).strip("-") or "chain" for skill in skills)
    if len(name.encode()) <= MAX_STEM_LENGTH:
        return name
    return f"{name.encode()[:MAX_STEM_LENGTH].decode(errors='ignore')}-{_digest(name)[:8]}"


def write_chain_draft(path: Path, skills: Sequence[str], evidence: str, *, from_sample: bool) -> None:
    if path.exists() and not is_untouched(path):
        return
    steps: list[dict[str, object]] = [{"skill": skills[0]}]
    steps += [{"skill": skill, "input_from": ["params", *skills[:n]]} for n, skill in enumerate(skills) if n]
    wording = ", then ".join(skill.replace("-", " ").replace("_", " ") for skill in skills)
    document = {
        "format": CHAIN_FORMAT,
        "description": f"Use when one request asks for all of: {wording}.",
        "chain": steps,
    }
    body = (
        f"# Proposed: {', '.join(skills)}\n"
        f"# {evidence}\n"
        "# The logs show the order, not which fields pass between the steps: check each input_from.\n"
        "# Approve it, after its skills, with `skillmine chain FILE --approve`; or decline it with --reject.\n"
    ) + yaml.safe_dump(document, allow_unicode=True, sort_keys=False, width=120)
    write_atomically(path, f"# generated {'from the sample ' * from_sample}{_digest(body)}\n{body}")


def is_untouched(path: Path) -> bool:
    text = _text(path)
    stamp = _STAMP.match(text)
    return stamp is not None and stamp["digest"] == _digest(text[stamp.end() :])


def untouched_drafts(drafts_dir: Path, *, only_sample: bool = False) -> list[Path]:
    untouched = filter(is_untouched, chain_paths(drafts_dir))
    return [path for path in untouched if not only_sample or _text(path).startswith("# generated from the sample")]


def decided_names(root: Path) -> set[str]:
    """The draft names that are never proposed again."""
    return set(read_records(decisions_dir(root) / "chains", ChainDecision))


def record_decision(root: Path, draft: Path, *, approved: bool, override: str = "") -> None:
    proposed = _PROPOSED.search(_text(draft))
    skills = tuple(proposed[1].split(", ")) if proposed else ()
    name = draft_name(skills or [draft.stem.removesuffix(".chain")])
    write_record(decisions_dir(root) / "chains" / f"{name}.json", ChainDecision(skills, approved, override))


def without_stamp(path: Path) -> str:
    """The file as the library keeps it: no mark of being generated, and no request to approve it."""
    lines = _text(path).splitlines(keepends=True)
    return "".join(line for line in lines if not _STAMP.match(line) and not line.startswith("# Approve it, after"))


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
