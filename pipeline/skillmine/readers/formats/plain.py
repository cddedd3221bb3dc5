"""One record a conversation: `messages`, or the short form with `user_query`."""

import re
from collections.abc import Iterable
from typing import Any

from skillmine.model.conversation import Conversation, Role, ToolCall, Turn
from skillmine.readers.events import build_turns
from skillmine.readers.format import Format, Reading, Record, each
from skillmine.readers.labels import SESSION_KEYS, labelled
from skillmine.readers.messages import read_messages
from skillmine.readers.times import Clock
from skillmine.readers.values import BadRecord, Fields, decoded, first, flag, is_blank, label, to_text


def recognises(record: Fields) -> bool:
    return "messages" in record or "user_query" in record


def read(records: Iterable[Record], clock: Clock) -> Reading:
    return each(records, lambda record: [_conversation(record.fields, clock)])


def _conversation(record: Fields, clock: Clock) -> Conversation:
    if record.get("messages"):
        turns = build_turns(read_messages(record["messages"], clock))
    elif query := to_text(record.get("user_query")).strip():
        calls = tuple(map(ToolCall, _tools(record.get("tool_called"))))
        turns = (Turn(Role.USER, query), Turn(Role.ASSISTANT, "", calls)) if calls else (Turn(Role.USER, query),)
    else:
        turns = ()
    if not turns:
        raise BadRecord("it has neither messages nor a user_query")
    return labelled(label(first(record, "id", *SESSION_KEYS)), turns, record, clock)


def _tools(value: Any) -> list[str]:
    if (called := flag(value)) is not None or is_blank(value):
        return [""] if called else []
    value = decoded(value)
    return [
        name for part in (value if isinstance(value, list) else re.split("[,;|]", str(value))) if (name := label(part))
    ]


PLAIN = Format("plain", recognises, read)
