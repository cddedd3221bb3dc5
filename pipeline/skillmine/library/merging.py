"""Brings a run's new evidence into a draft that a person has edited, and shows changes as diffs."""

import difflib
import re
from collections.abc import Iterator, Sequence

from skillmine.library.files import Files, digest

_MARK_LENGTH = 5
_LINE = re.compile(r"[^\n]*\n|[^\n]+")

Change = tuple[int, int, list[str]]  # the generated lines from, up to, and what replaces them


def line_marks(text: str) -> str:
    """Enough to tell later which lines a person changed, without keeping a second copy of the text."""
    return "".join(_marks(_LINE.findall(text)))


def merge_text(generated_marks: str, edited: str, fresh: str) -> str:
    """The edited text, with the fresh text's changes wherever the person changed nothing."""
    base = re.findall(f".{{{_MARK_LENGTH}}}", generated_marks)
    if "\r\n" in edited:
        fresh = fresh.replace("\n", "\r\n")
    lines = _LINE.findall(edited if edited.endswith("\n") else edited + "\n")
    place = {}  # of each generated line that the person kept
    for start, found, size in _compare(base, lines).get_matching_blocks():
        place.update({start + step: found + step for step in range(size)})
    place = _outside_edited_fences(place, lines) | {-1: -1}
    for start, end, new in reversed(list(_changes(base, _LINE.findall(fresh)))):
        at = place.get(start if end > start else start - 1)
        if at is None:
            continue
        if end == start:
            lines[at + 1 : at + 1] = [line for line in new if not line.strip() or line not in lines]
        elif all(place.get(line) == at + line - start for line in range(start, end)):
            lines[at : at + end - start] = new
    return "".join(lines)


def _outside_edited_fences(place: dict[int, int], lines: list[str]) -> dict[int, int]:
    """Half of a change to a JSON Schema is no JSON, so a fenced block is the person's as a whole."""
    origin, theirs = {now: was for was, now in place.items()}, set[int]()
    fences = [number for number, line in enumerate(lines) if line.lstrip().startswith("```")]
    for start, end in zip(fences[::2], fences[1::2], strict=False):
        shifts = {origin[line] - line if line in origin else None for line in range(start, end + 1)}
        if len(shifts) > 1:
            theirs.update(range(start, end + 1))
    return {was: now for was, now in place.items() if now not in theirs}


def _marks(lines: Sequence[str]) -> list[str]:
    return [digest(line.rstrip(), _MARK_LENGTH) for line in lines]


def _compare(base: list[str], lines: list[str]) -> difflib.SequenceMatcher[str]:
    return difflib.SequenceMatcher(None, base, _marks(lines))


def _changes(base: list[str], lines: list[str]) -> Iterator[Change]:
    """Line by line where the count is the same, so that one edited step does not hold back its neighbours."""
    for kind, start, end, new_start, new_end in _compare(base, lines).get_opcodes():
        new = lines[new_start:new_end]
        if kind == "replace" and len(new) == end - start:
            yield from ((start + step, start + step + 1, [line]) for step, line in enumerate(new))
        elif kind != "equal":
            yield start, end, new


def unified_diff(old: Files, new: Files, folder: str) -> str:
    """As `git diff` would show it, with paths from the workspace."""
    pieces = []
    for path in sorted(old.keys() | new.keys()):
        before, after = old.get(path, b""), new.get(path, b"")
        if digest(before) == digest(after):
            continue
        if b"\0" in before + after:
            pieces.append(f"Binary file {folder}/{path} differs\n")
            continue
        names = (
            f"a/{folder}/{path}" if path in old else "/dev/null",
            f"b/{folder}/{path}" if path in new else "/dev/null",
        )
        texts = [_LINE.findall(content.decode(errors="replace")) for content in (before, after)]
        for line in difflib.unified_diff(texts[0], texts[1], *names):
            pieces.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(pieces)
