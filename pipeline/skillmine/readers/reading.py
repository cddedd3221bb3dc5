"""From a source to its conversations."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo
from functools import cache

from skillmine.errors import InputError
from skillmine.model.conversation import Conversation, Rejection, Role, Traffic
from skillmine.readers.format import Format, Reading, Record
from skillmine.readers.formats import format_named, format_of
from skillmine.readers.identity import Namer
from skillmine.readers.notices import PLACEHOLDERS
from skillmine.readers.records import detect_format, read_records
from skillmine.readers.sources import Source
from skillmine.readers.times import Clock, date_order_of
from skillmine.readers.values import Fields
from skillmine.settings.reading import ReadingSettings

logger = logging.getLogger(__name__)


def read_source(source: Source, settings: ReadingSettings, zone: tzinfo) -> Reading:
    """`zone` is that of times which name none. Raises InputError for a file that cannot be read at all."""
    form = format_named(source.format) if source.format else detect_format(source.paths[0], source.name, settings)

    @cache
    def date_order() -> str | None:
        records = (item.fields for item in _records(source, form, settings) if isinstance(item, Record))
        return settings.date_order or date_order_of(records)

    namer, wordless = Namer(), 0
    for item in form.read(_records(source, form, settings), Clock(zone, date_order)):
        if isinstance(item, Conversation):
            item = _without_placeholders(namer.named(item))
            wordless += item.traffic is Traffic.HUMAN and not any(t.role is Role.USER and t.text for t in item.turns)
        yield item
    if wordless:
        logger.warning(
            "Conversations in %s that hold no request, and so cannot be mined: %s. If their text was stripped or "
            "redacted at the source, turn on message logging or content capture there.",
            source.name,
            f"{wordless:,}",
        )


def _records(source: Source, form: Format, settings: ReadingSettings) -> Iterator[Record | Rejection]:
    def is_record(record: Fields) -> object:
        return "user_query" in record or bool(record.get("messages")) or form.recognises(record) or format_of(record)

    if len(source.paths) == 1:
        yield from read_records(source.paths[0], source.name, settings, is_record)
        return
    for path in source.paths:
        try:
            yield from read_records(path, str(path), settings, is_record)
        except InputError as error:
            yield Rejection(str(path), str(error))


def _without_placeholders(conversation: Conversation) -> Conversation:
    """Otherwise the placeholder would be the week's largest topic."""
    if all(turn.text not in PLACEHOLDERS for turn in conversation.turns):
        return conversation
    turns = (replace(turn, text="") if turn.text in PLACEHOLDERS else turn for turn in conversation.turns)
    return replace(conversation, turns=tuple(turns))
