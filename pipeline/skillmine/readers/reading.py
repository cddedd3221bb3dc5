"""From a source to its conversations."""

from datetime import tzinfo

from skillmine.model.conversation import Conversation, Rejection
from skillmine.readers.containers import read_values
from skillmine.readers.format import Reading, Record
from skillmine.readers.formats.plain import PLAIN
from skillmine.readers.identity import Namer
from skillmine.readers.sources import Source
from skillmine.readers.times import Clock
from skillmine.readers.values import BadRecord, fields
from skillmine.settings.reading import ReadingSettings


def read_source(source: Source, settings: ReadingSettings, zone: tzinfo) -> Reading:
    namer, clock = Namer(), Clock(zone)
    for place, value in read_values(source.paths[0], settings.encoding):
        if isinstance(value, BadRecord):
            yield Rejection(f"{source.name}:{place}", str(value))
            continue
        for item in PLAIN.read([Record(source.name, place, fields(value))], clock):
            yield namer.named(item) if isinstance(item, Conversation) else item
