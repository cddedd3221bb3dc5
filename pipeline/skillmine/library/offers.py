"""What a run has for an edited draft or an approved skill, which it may not touch: a folder and a diff beside it."""

from dataclasses import replace
from pathlib import Path

from skillmine.disk import write_atomically
from skillmine.library.files import Files, digest, read_files, revision_of
from skillmine.library.generated import read_origin, remove_generated
from skillmine.library.history import Declined, read_history, write_history
from skillmine.library.merging import merge_text, unified_diff
from skillmine.library.names import file_name
from skillmine.settings import Workspace
from skillmine.skillfile import CASES_FILE, EVIDENCE_FILE, REQUESTS_FILE, SKILL_FILE


def updates_dir(workspace: Workspace) -> Path:
    return workspace.root / "skills_updates"


def offer_folder(workspace: Workspace, name: str) -> Path:
    return updates_dir(workspace) / file_name(name)


def diff_file(workspace: Workspace, name: str) -> Path:
    return updates_dir(workspace) / f"{file_name(name)}.diff"


def updated_revision(skill_folder: Path) -> str:
    """Of the files that an update replaces."""
    files = read_files(skill_folder)
    return revision_of({path: files[path] for path in (SKILL_FILE, REQUESTS_FILE) if path in files})


def with_offer(target: Path, offer: Path) -> dict[str, bytes]:
    """The files that a skill or an edited draft would have after taking what is offered."""
    present, offered, origin = read_files(target), read_files(offer), read_origin(offer)
    if origin is None or origin.replacing is not None:
        return present
    return present | (offered if origin.update_of else _new_evidence(target, present, offered))


def _new_evidence(draft: Path, present: Files, fresh: Files) -> dict[str, bytes]:
    origin = read_origin(draft)
    if origin is None:
        return {}
    taken: dict[str, bytes] = {}
    # Requests and test cases are dealt from one pile and must not overlap, so they are replaced together.
    for paths in ((REQUESTS_FILE, CASES_FILE), (EVIDENCE_FILE,)):
        if all((digest(present[path]) if path in present else None) == origin.files.get(path) for path in paths):
            taken |= {path: fresh[path] for path in paths if path in fresh}
    if SKILL_FILE in present and SKILL_FILE in fresh:
        edited = present[SKILL_FILE].decode(errors="surrogateescape")
        merged = merge_text(origin.lines, edited, fresh[SKILL_FILE].decode())
        taken[SKILL_FILE] = merged.encode(errors="surrogateescape")
    return taken


def offer_diff(workspace: Workspace, target: Path, name: str) -> str:
    new = with_offer(target, offer_folder(workspace, name))
    old = read_files(target)
    # The lists of trajectory ids would bury the rest.
    for files in (old, new):
        files.pop(EVIDENCE_FILE, None)
    return unified_diff(old, new, target.relative_to(workspace.root).as_posix())


def refresh_diff(workspace: Workspace, target: Path, name: str) -> str | None:
    """Returns the diff's path from the workspace, or None when there is nothing to show."""
    path = diff_file(workspace, name)
    if not (diff := offer_diff(workspace, target, name)):
        path.unlink(missing_ok=True)
        return None
    write_atomically(path, diff)
    return path.relative_to(workspace.root).as_posix()


def decline_update(workspace: Workspace, name: str, declined: Declined) -> None:
    """Note what a person turned down, so that later runs do not propose the same again."""
    offer, history = offer_folder(workspace, name), read_history(workspace.skills_dir, name)
    if origin := read_origin(offer):
        turned_down = (replace(declined, requests=origin.new_requests),)
        seen = tuple(sorted({*history.seen, *origin.proposes}))
        history = replace(history, seen=seen, reviewed_week=origin.anchor.week, declined=history.declined + turned_down)
        write_history(workspace.skills_dir, name, history)


def remove_offer(workspace: Workspace, name: str) -> None:
    diff_file(workspace, name).unlink(missing_ok=True)
    remove_generated(offer_folder(workspace, name))
