"""What every format is reduced to: messages, results and reactions in order, which then become turns."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct

from skillmine.model.conversation import Role, Signal, Status, ToolCall, Turn
from skillmine.readers.results import is_refusal, looks_failed
from skillmine.readers.skills import skill_of_call
from skillmine.readers.values import decoded


class Call(Struct, frozen=True):
    tool: str
    arguments: dict[str, Any] = {}
    id: str | None = None


class Message(Struct, frozen=True):
    role: Role
    text: str = ""
    calls: tuple[Call, ...] = ()
    at: datetime | None = None
    skill: str | None = None


class Result(Struct, frozen=True):
    text: str | None
    id: str | None = None
    tool: str | None = None
    failed: bool = False  # the log flags it; the text is judged later


class Reaction(Struct, frozen=True):
    """Concerns the latest reply."""

    signal: Signal


Event = Message | Result | Reaction


def arguments_of(value: Any) -> dict[str, Any]:
    """Free text, and JSON that was cut off, are kept under `input`."""
    value = decoded(value)
    if isinstance(value, dict):
        return value
    return {} if value is None or value == "" or value == [] else {"input": value}


class _Unanswered:
    """Calls that wait for a result. Ids may repeat or be missing, so the latest message is asked first, in its order."""

    def __init__(self) -> None:
        self._waiting: dict[object, list[tuple[int, int]]] = defaultdict(list)
        self.answers: dict[tuple[int, int], Result] = {}

    def add(self, turn: int, calls: tuple[Call, ...], joins_previous: bool) -> None:
        for index in reversed(range(len(calls))):
            call = calls[index]
            for key in (("id", call.id), ("tool", call.tool), "any"):
                self._waiting[key].append((turn, index))

    def answer(self, result: Result) -> None:
        known_id = result.id is not None and ("id", result.id) in self._waiting
        if known_id:
            keys: list[object] = [("id", result.id)]
        elif result.id is None:
            keys = [("tool", result.tool), "any"]
        else:
            keys = [("tool", result.tool), ("id", None)]
        for key in keys:
            waiting = self._waiting.get(key, [])
            while waiting:
                if (place := waiting.pop()) not in self.answers:
                    self.answers[place] = result
                    return


def build_turns(events: Iterable[Event]) -> tuple[Turn, ...]:
    messages: list[Message] = []
    signals: dict[int, Signal] = {}
    calls = _Unanswered()
    reply: int | None = None
    for event in events:
        if isinstance(event, Message):
            if event.role is Role.ASSISTANT:
                reply = len(messages)
                calls.add(reply, event.calls, False)
            else:
                reply = None
            messages.append(event)
            continue
        if isinstance(event, Result):
            calls.answer(event)
            if not is_refusal(event.text):
                continue
            event = Reaction(Signal.REFUSED)
        if reply is None and messages:
            reply = len(messages)
            messages.append(Message(Role.ASSISTANT))
        # A refusal is followed by the notice of an interruption, which says less.
        if reply is not None and not (event.signal is Signal.INTERRUPTED and reply in signals):
            signals[reply] = event.signal
    return tuple(_turn(message, index, calls.answers, signals.get(index)) for index, message in enumerate(messages))


def _turn(message: Message, index: int, answers: dict[tuple[int, int], Result], signal: Signal | None) -> Turn:
    if not message.calls:
        return Turn(message.role, message.text, (), message.at, signal, message.skill)
    calls = tuple(_tool_call(call, answers.get((index, n))) for n, call in enumerate(message.calls))
    skill = message.skill or next(filter(None, map(skill_of_call, calls)), None)
    return Turn(message.role, message.text, calls, message.at, signal, skill)


def _tool_call(call: Call, result: Result | None) -> ToolCall:
    if result is None:
        return ToolCall(call.tool, call.arguments)
    failed = result.failed or looks_failed(result.text or "")
    return ToolCall(call.tool, call.arguments, result.text, Status.ERROR if failed else Status.OK)
