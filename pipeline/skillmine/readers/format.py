"""What a format module provides, and what it is given."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from skillmine.model.conversation import Conversation, Rejection
from skillmine.readers.times import Clock
from skillmine.readers.values import BadRecord, Fields

T = TypeVar("T")


class Record(NamedTuple):
    file: str
    place: str
    fields: Fields

    def rejected(self, reason: object) -> Rejection:
        return Rejection(f"{self.file}:{self.place}", str(reason))


Reading = Iterator[Conversation | Rejection]


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[Fields], bool]
    read: Callable[[Iterable[Record], Clock], Reading]
    """A conversation with an empty id gets one from its content."""
    spans_files: bool = False  # one conversation can lie in several files, which are then read together


def each(records: Iterable[Record], parse: Callable[[Record], Iterable[T]]) -> Iterator[T | Rejection]:
    """A record whose parser raises BadRecord is rejected, and the rest go on."""
    for record in records:
        try:
            yield from parse(record)
        except BadRecord as bad:
            yield record.rejected(bad)
