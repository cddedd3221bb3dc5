"""One conversation, put together from requests that each repeat some of it."""

import re
from collections.abc import Sequence

import msgspec

from skillmine.readers.events import Call, Event, Text, by_agent, by_user

_RANDOM_RUN = re.compile(r"(?=[A-Za-z]{0,40}[0-9])[A-Za-z0-9]{12}")


def is_unique(call_id: str | None) -> bool:
    """As against ids that come again, such as `call_1` and `functions.search:0`."""
    return call_id is not None and _RANDOM_RUN.search(call_id[:80]) is not None


def fingerprint(event: Event) -> int | None:
    """Equal for two copies of a message or a call, whatever their ids and times. None for other events."""
    if isinstance(event, Text):
        return hash((event.role, event.text))
    if isinstance(event, Call):
        return hash((event.tool, msgspec.json.encode(event.arguments, order="sorted")))
    return None


def _marks(events: Sequence[Event]) -> list[tuple[int, int]]:
    return [(index, key) for index, event in enumerate(events) if (key := fingerprint(event)) is not None]


class Thread:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self._keys: list[int] = []
        self._agent_positions: dict[int, int] = {}
        self._call_texts: set[str] = set()
        self._call_keys: dict[tuple[str, str | None], int] = {}

    def add(self, sent: Sequence[Event], reply: Sequence[Event]) -> None:
        """A model's input and its output. The input may hold all of the history, its end or none of it."""
        start, position = self.align(sent)
        fresh = [event for event in sent[start:] if not (start == 0 and self._was_delegated(event))]
        self.extend(fresh)
        replied = [key for _, key in _marks(reply)]
        is_retry = start > 0 and not _marks(fresh) and self._keys[position : position + len(replied)] == replied
        if not (is_retry and replied):
            self.extend(reply)

    def extend(self, events: Sequence[Event]) -> None:
        for event in events:
            self.events.append(event)
            if (key := fingerprint(event)) is not None:
                if by_agent(event):
                    self._agent_positions[key] = len(self._keys)
                if isinstance(event, Call) and is_unique(event.id):
                    self._call_keys[event.tool, event.id] = key
                self._keys.append(key)
            if isinstance(event, Call):
                self._call_texts.update(v.strip() for v in event.arguments.values() if isinstance(v, str) and " " in v)

    def align(self, sent: Sequence[Event]) -> tuple[int, int]:
        """Where the new part of an input starts, and how far into the thread its known part reaches."""
        marks = [(index, self._as_first_seen(sent[index], key)) for index, key in _marks(sent)]
        known = position = self._matching(marks, 0, 0)
        if known < len(marks) and known < len(self._keys):
            # Trimmed or edited history. The agent's words can only be a repeat, so the last known ones are an anchor.
            anchor = next((n for n in reversed(range(known, len(marks))) if marks[n][1] in self._agent_positions), None)
            if anchor is not None:
                position = self._agent_positions[marks[anchor][1]]
            elif known == 0:  # perhaps a request that got no answer, sent again
                anchor, position = 0, len(self._keys) - 1
            if anchor is not None:
                run = self._matching(marks, anchor, position)
                known, position = anchor + run, position + run
        return (marks[known - 1][0] + 1 if known else 0), position

    def _as_first_seen(self, event: Event, key: int) -> int:
        """A harness may tidy a call's arguments before it repeats the call as history."""
        if key in self._agent_positions or not isinstance(event, Call):
            return key
        return self._call_keys.get((event.tool, event.id), key)

    def _matching(self, marks: list[tuple[int, int]], mark: int, position: int) -> int:
        limit = min(len(marks) - mark, len(self._keys) - position)
        return next((n for n in range(limit) if marks[mark + n][1] != self._keys[position + n]), limit)

    def _was_delegated(self, event: Event) -> bool:
        """A sub-agent's prompt is an argument of the call that started it."""
        return isinstance(event, Text) and by_user(event) and event.text in self._call_texts and self.is_working

    @property
    def is_working(self) -> bool:
        """Whether the agent's last act was a call, so that the person has not had their turn back."""
        return isinstance(next((e for e in reversed(self.events) if isinstance(e, Text | Call)), None), Call)
