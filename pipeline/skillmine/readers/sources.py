"""Which files to read, and which of them together."""

import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from skillmine.errors import InputError
from skillmine.readers.formats import format_named
from skillmine.readers.records import UnknownFormat, detect_format
from skillmine.settings.reading import ReadingSettings

logger = logging.getLogger(__name__)

_LOG_SUFFIXES = frozenset([".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet"])
_POSSIBLE_SUFFIXES = frozenset([".log", ".txt", ".gz", ".out", ""])
_OTHER_FOLDERS = frozenset(["node_modules", "__pycache__", "__MACOSX", "skills_drafts"])
_NAMES_SHOWN = 3


@dataclass(frozen=True)
class Source:
    """One file, or the files that must be read together."""

    name: str
    paths: tuple[Path, ...]
    format: str | None = None  # None when it could not be told; reading the source then says why
    spans_files: bool = False


@contextmanager
def open_sources(
    paths: Sequence[Path], settings: ReadingSettings, skipped: Collection[Path] = ()
) -> Iterator[list[Source]]:
    """Standard input, given as "-", and pipes are copied to a private folder that lasts as long as the context.

    The search of a folder passes over `skipped`, which are resolved paths.
    """
    if settings.format:
        format_named(settings.format)
    with tempfile.TemporaryDirectory(prefix="skillmine-") as scratch:
        files: dict[Path, Source] = {}
        for number, path in enumerate(paths):
            if str(path) != "-" and not path.exists():
                raise InputError(f"{path} does not exist. Give a log file or a folder of logs.")
            if str(path) == "-" or not (path.is_dir() or path.is_file()):
                found = [_copied(path, Path(scratch) / str(number), settings)]
            else:
                found = _in_folder(path, settings, skipped) if path.is_dir() else [_file(path, str(path), settings)[0]]
            for source in found:
                files.setdefault(source.paths[0].resolve(), source)
        yield _together(list(files.values()))


def _copied(path: Path, copy: Path, settings: ReadingSettings) -> Source:
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as stream, copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return _file(copy, "stdin" if str(path) == "-" else str(path), settings)[0]


def _file(path: Path, name: str, settings: ReadingSettings) -> tuple[Source, InputError | None]:
    try:
        form = detect_format(path, name, settings)
    except InputError as error:
        return Source(name, (path,)), error
    return Source(name, (path,), form.name, form.spans_files), None


def _in_folder(folder: Path, settings: ReadingSettings, skipped: Collection[Path]) -> list[Source]:
    sources: list[Source] = []
    unknown: list[Source] = []
    for path in _candidates(folder, skipped):
        named_like_a_log = not _LOG_SUFFIXES.isdisjoint(suffix.lower() for suffix in path.suffixes[-2:])
        # A note beside the logs is no log, whatever --format says.
        source, error = _file(
            path, str(path), settings if named_like_a_log else settings.model_copy(update={"format": None})
        )
        if not named_like_a_log and (error or not path.stat().st_size):
            continue
        (unknown if isinstance(error, UnknownFormat) and _is_single_json(path) else sources).append(source)
    if not sources and not unknown:
        raise InputError(
            f"{folder} holds no log files. Logs are JSON, JSON Lines, CSV, TSV or Parquet, or gzip of those."
        )
    if sources and unknown:
        names = ", ".join(source.name for source in unknown[:_NAMES_SHOWN]) + (
            ", ..." if len(unknown) > _NAMES_SHOWN else ""
        )
        logger.warning(
            "Skipped %d JSON files that are no known log: %s. `skillmine inspect FILE` says why.", len(unknown), names
        )
    return sources or unknown


def _is_single_json(path: Path) -> bool:
    """Settings and metadata lie beside logs as .json files; an unknown table or .jsonl is more likely a log."""
    return path.name.lower().removesuffix(".gz").endswith(".json")


def _candidates(folder: Path, skipped: Collection[Path]) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        here = Path(parent).resolve()
        passed = {path.name for path in skipped if path.parent == here}
        folders[:] = sorted(name for name in {*folders} - passed - _OTHER_FOLDERS if not name.startswith("."))
        for name in sorted({*names} - passed):
            path = Path(parent, name)
            suffix = path.suffix.lower()
            is_rotated = suffix[1:].replace("-", "").isdigit()  # agent.jsonl.1, agent.log.2026-05-18
            if (
                not name.startswith((".", "~$"))
                and (suffix in _LOG_SUFFIXES | _POSSIBLE_SUFFIXES or is_rotated)
                and path.is_file()
            ):
                yield path


def _together(files: list[Source]) -> list[Source]:
    groups: dict[object, list[Source]] = {}
    for source in files:
        key = format_named(source.format).read if source.format and source.spans_files else source
        groups.setdefault(key, []).append(source)
    return [
        first
        if not others
        else replace(
            first, name=f"{first.name} and {len(others)} more", paths=tuple(s.paths[0] for s in (first, *others))
        )
        for first, *others in groups.values()
    ]
