"""Logs into the database."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skillmine.errors import InputError
from skillmine.model.conversation import Rejection
from skillmine.model.progress import Progress, silent
from skillmine.model.workers import FanOut, locally
from skillmine.readers import Source, open_sources
from skillmine.redaction import Redactor, load_key
from skillmine.settings import Workspace
from skillmine.stages.forgotten import Forgotten, load_forgotten
from skillmine.stages.outcomes import import_outcomes
from skillmine.stages.preparing import BATCH_CHARACTERS, BATCH_ROWS, Batch, Log, Preparer
from skillmine.stages.sample import make_way
from skillmine.store import conversations
from skillmine.store.conversations import Changes, Row
from skillmine.store.database import reading, writing
from skillmine.store.lock import hold

SHOWN_REJECTIONS = 10
_READERS_VERSION = 1  # raise it when files should be read again, because the readers now find more in them

_log = logging.getLogger(__name__)


@dataclass
class Ingested:
    conversations: int = 0  # in the logs, whether new or not
    changes: Changes = field(default_factory=Changes)
    rejected: int = 0
    rejections: list[Rejection] = field(default_factory=list)  # the first few
    unreadable: list[str] = field(default_factory=list)  # why, for each log that could not be read to its end
    forgotten: int = 0
    undated: int = 0
    undated_weeks: list[str] = field(default_factory=list)  # where those went, in the order of the logs
    outcomes: int = 0

    def reject(self, rejections: list[Rejection]) -> None:
        self.rejected += len(rejections)
        self.rejections = (self.rejections + rejections)[:SHOWN_REJECTIONS]


def ingest(
    workspace: Workspace,
    logs: Sequence[Path],
    *,
    week: str | None = None,
    outcomes: Path | None = None,
    sample: bool = False,
    progress: Progress = silent,
    fan_out: FanOut = locally,
) -> Ingested:
    """`week` places conversations that have no times. Raises InputError when nothing in the logs can be read."""
    settings, result = workspace.settings, Ingested()
    with open_sources(logs, settings.reading, workspace.own_paths) as sources, hold(workspace):
        forgotten = load_forgotten(workspace)
        terms = _terms(workspace, forgotten)
        if unread := _unread(workspace, sources, terms, result):
            redactor = Redactor(load_key(workspace.data_dir), settings.privacy)
            prepare = Preparer(settings, redactor, forgotten, week)
            _store(_Writer(workspace, result, sample), fan_out(prepare, unread), terms, progress)
        if outcomes:
            _join_outcomes(workspace, outcomes, result)
    if not result.conversations and not result.forgotten and logs and (result.unreadable or result.rejections):
        causes = result.unreadable or [f"{bad.position}: {bad.reason}" for bad in result.rejections]
        raise InputError("\n".join(["No conversation could be read.", *causes[:SHOWN_REJECTIONS]]))
    _warn(result)
    return result


def _unread(workspace: Workspace, sources: list[Source], terms: str, result: Ingested) -> list[Log]:
    """Logs that were stored whole before are only counted, so that a folder costs what is new in it."""
    logs = list({(digest := _digest(source)): Log(source, digest) for source in sources}.values())
    with reading(workspace.database) as database:
        known = conversations.sources_read(database)
    earlier = [known.get(_read_key(log, terms)) for log in logs]
    for held, rejected in filter(None, earlier):
        result.conversations += held
        result.rejected += rejected
    return [log for log, counts in zip(logs, earlier, strict=True) if not counts]


@dataclass
class _Writer:
    """Gathers batches into transactions, since one for each of many small logs would cost more than reading them."""

    workspace: Workspace
    result: Ingested
    sample: bool
    rows: list[Row] = field(default_factory=list)
    characters: int = 0
    finished: dict[str, tuple[int, int]] = field(default_factory=dict)  # logs' counts, by their keys
    way_made: bool = False

    def add(self, rows: list[Row]) -> None:
        self.rows += rows
        self.characters += sum(len(row.body) for row in rows)
        if len(self.rows) >= BATCH_ROWS or self.characters >= BATCH_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        if not self.rows and not self.finished:
            return
        if not self.way_made:
            make_way(self.workspace, for_sample=self.sample)
            self.way_made = True
        with writing(self.workspace.database) as database:
            weeks = conversations.add(database, self.rows, self.result.changes, is_sample=self.sample)
            conversations.mark_read(database, self.finished)
        self.result.undated_weeks = list(dict.fromkeys([*self.result.undated_weeks, *weeks]))
        self.rows, self.characters, self.finished = [], 0, {}


def _store(writer: _Writer, batches: Iterable[Batch], terms: str, progress: Progress) -> None:
    result = writer.result
    held = rejected = undated = 0  # in the log at hand
    progress("Reading conversations", 0, None)
    for batch in batches:
        placed = sum(row.placed_in is not None for row in batch.rows)
        held, rejected, undated = held + len(batch.rows), rejected + len(batch.rejections), undated + placed
        # A log without times is read every time, since the command may place it in another week.
        if batch.is_last and held and not undated and not batch.error:
            writer.finished[_read_key(batch.log, terms)] = held, rejected
        writer.add(batch.rows)
        result.conversations += len(batch.rows)
        result.undated += placed
        result.forgotten += batch.forgotten
        result.reject(batch.rejections)
        if batch.error:
            cut_short = f" Reading that log stopped there, after {held:,} of its conversations." if held else ""
            result.unreadable.append(batch.error + cut_short)
        if batch.is_last:
            held = rejected = undated = 0
        progress("Reading conversations", result.conversations, None)
    writer.flush()


def _join_outcomes(workspace: Workspace, file: Path, result: Ingested) -> None:
    ids, rejections = import_outcomes(workspace, file)
    result.outcomes = len(ids)
    result.reject(rejections)
    with reading(workspace.database) as database:
        unmatched = conversations.count_unknown(database, ids)
    if unmatched:
        _log.warning("Outcomes that match no stored conversation: %s. They are kept for later logs.", f"{unmatched:,}")


def _digest(source: Source) -> str:
    digests = []
    for path in source.paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def _terms(workspace: Workspace, forgotten: Forgotten) -> str:
    """All but its bytes that decides what a log yields. When one of these changes, logs are read again."""
    settings = workspace.settings.model_dump_json(include={"timezone", "reading", "privacy"})
    return hashlib.sha256(
        f"{_READERS_VERSION}{settings}{sorted(forgotten.users)}{forgotten.before}".encode()
    ).hexdigest()


def _read_key(log: Log, terms: str) -> str:
    return hashlib.sha256(f"{log.digest}{terms}".encode()).hexdigest()


def _warn(result: Ingested) -> None:
    for cause in result.unreadable:
        _log.warning("%s", cause)
    if result.rejected:
        lines = [f"  {bad.position}: {bad.reason}" for bad in result.rejections]
        more = ["  `skillmine inspect LOG` lists them all."] if result.rejected > len(lines) else []
        _log.warning("%s", "\n".join([f"Bad records skipped: {result.rejected:,}.", *lines, *more]))
    if result.changes.reused_ids:
        _log.warning(
            "Conversations that reuse an id but open with other words: %s. Each is kept, with a suffix to its id.",
            f"{result.changes.reused_ids:,}",
        )
