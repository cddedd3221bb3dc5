"""The part of an ingest that needs no database, and so can run on another machine."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from skillmine.errors import InputError
from skillmine.mining.trajectories import usage_of
from skillmine.model.conversation import Conversation, Rejection, Role
from skillmine.model.week import UNDATED
from skillmine.readers import Source, read_source
from skillmine.redaction import Redactor
from skillmine.settings import Settings
from skillmine.stages.forgotten import Forgotten, hash_user
from skillmine.store.conversations import Row

BATCH_ROWS = 50_000
BATCH_CHARACTERS = 32_000_000


@dataclass(frozen=True)
class Log:
    source: Source
    digest: str  # of its bytes


@dataclass
class Batch:
    """A part of a log. Its last part says so, and says if reading stopped early."""

    log: Log
    rows: list[Row] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    forgotten: int = 0
    is_last: bool = False
    error: str | None = None


@dataclass(frozen=True)
class Preparer:
    settings: Settings
    redactor: Redactor
    forgotten: Forgotten
    week: str | None  # for conversations without times

    def __call__(self, log: Log) -> Iterator[Batch]:
        placed_in = self.week or f"{UNDATED}:{log.digest[:12]}"
        batch, characters = Batch(log), 0
        try:
            for record in read_source(log.source, self.settings.reading, self.settings.timezone):
                if isinstance(record, Rejection):
                    batch.rejections.append(record)
                elif row := self._row(record, placed_in):
                    batch.rows.append(row)
                    characters += len(row.body)
                else:
                    batch.forgotten += 1
                if len(batch.rows) + len(batch.rejections) >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
                    yield batch
                    batch, characters = Batch(log), 0
        except InputError as error:
            batch.error = str(error)
        batch.is_last = True
        yield batch

    def _row(self, raw: Conversation, placed_in: str) -> Row | None:
        if raw.user_id:
            raw = replace(raw, user_id=hash_user(raw.user_id))
        if self.forgotten.covers(raw, placed_in, self.settings.timezone):
            return None
        masked = self.redactor.conversation(raw)
        opening = next((turn.text for turn in raw.turns if turn.role is Role.USER), "")
        return Row.of(masked, opening=opening, undated_week=placed_in, usage=usage_of(masked))
