"""Calls that were executed. One can show as a model's output, as a span and as a later input, and counts once."""

from collections import defaultdict, deque
from datetime import datetime
from heapq import merge

from skillmine.readers.events import Call, Event, Result, Text, attach_results, by_user, combined
from skillmine.readers.payloads import arguments_in, result_in
from skillmine.readers.span import Kind, Span
from skillmine.readers.thread import fingerprint
from skillmine.readers.tree import UNDATED, Tree

_NAME_PREFIXES = ("execute_tool ", "running tool: ", "Tool: ", "tool: ")
# Google ADK adds a span that sums up parallel calls.
_SUMMARY_NAMES = ("(merged)", "(merged tools)")


def tool_name(span: Span) -> str:
    name = span.name
    for prefix in _NAME_PREFIXES:
        name = name.removeprefix(prefix)
    return name.removesuffix(".tool")


def settle_kinds(tree: Tree, requested: set[str]) -> None:
    """Finds tools that were logged as plain spans, and sets aside second spans for one call."""
    typed = {tool_name(span) for span in tree.top_down if span.kind is Kind.TOOL}
    parents = {span.parent for span in tree.top_down if span.kind is Kind.TOOL}
    for span in tree.top_down:
        name, parent = tool_name(span), tree.parent(span)
        if span.kind is Kind.OTHER and parent and name not in typed and span.id not in parents:
            in_tool_node = (
                parent.name == "tools" and not requested and not typed and not name.startswith(("_", "ChannelWrite"))
            )
            span.kind = Kind.TOOL if name in requested or in_tool_node else span.kind
        if span.kind is not Kind.TOOL:
            continue
        if parent and parent.kind is Kind.TOOL and name == tool_name(parent) and span.call_id in (None, parent.call_id):
            parent.failed, parent.error = parent.failed or span.failed, parent.error or span.error
            parent.input, parent.output = parent.input or span.input, parent.output or span.output
            span.kind = Kind.ASIDE
        elif name in _SUMMARY_NAMES:
            span.kind = Kind.ASIDE


def call_of_span(span: Span, tree: Tree) -> Call:
    result = result_in(span.output)
    result.failed = result.failed or span.failed
    result.text = result.text or span.error or result.text
    ended = span.end is not None or span.output is not None or span.failed
    call_id = span.call_id or result.id
    return Call(
        tool_name(span), arguments_in(span.input), call_id, tree.start(span), result if ended else None, span.skill
    )


def with_executed(events: list[Event], delegated: list[Event], executed: list[Call]) -> list[Event]:
    """The dialogue with every call once, in the order in which they started."""
    events = attach_results(events)
    side_calls = [event for event in attach_results(delegated) if isinstance(event, Call)]
    requested = [event for event in events if isinstance(event, Call)] + side_calls
    side_calls += _unmatched(executed, sorted(requested, key=_time))
    latest: datetime | None = None
    for event in reversed(events):  # nothing happened after what follows it
        if isinstance(event, Text | Call):
            event.at = latest = min(_time(event), latest or _time(event))
    opening = 1 if events and by_user(events[0]) else 0
    others = [(_time(call), 1, call) for call in sorted(side_calls, key=_time)]
    ordered = merge(_timed(events[opening:]), others, key=lambda entry: entry[:2])
    return events[:opening] + [event for _, _, event in ordered]


def _time(event: Text | Call) -> datetime:
    return event.at or UNDATED


def _timed(events: list[Event]) -> list[tuple[datetime, int, Event]]:
    """At equal times a request comes before the calls, and the calls before an answer."""
    timed: list[tuple[datetime, int, Event]] = []
    at = UNDATED
    for event in events:
        at = _time(event) if isinstance(event, Text | Call) else at
        timed.append((at, 2 if isinstance(event, Text) and not by_user(event) else 0, event))
    return timed


def _unmatched(executed: list[Call], requested: list[Call]) -> list[Call]:
    """Gives each requested call what its span knows. The surest kind of match is tried first."""
    for key in (_id_and_name, _id, fingerprint, _name):
        waiting: dict[object, deque[Call]] = defaultdict(deque)
        for call in requested:
            waiting[key(call)].append(call)
        waiting.pop(None, None)
        matched, left = set(), []
        for span in executed:
            if candidates := waiting.get(key(span)):
                matched.add(id(call := candidates.popleft()))
                call.at, call.skill = span.at, span.skill
                call.result = combined(_flags_only(span.result, call.result), call.result)
                call.arguments = call.arguments or span.arguments
            else:
                left.append(span)
        executed, requested = left, [call for call in requested if id(call) not in matched]
    return executed


def _flags_only(from_span: Result | None, seen_by_model: Result | None) -> Result | None:
    """The text that the model saw is kept where there is one: a span's may be wrapped, or a repr."""
    if from_span and seen_by_model and seen_by_model.text:
        return Result(None, failed=from_span.failed)
    return from_span


def _id_and_name(call: Call) -> object:
    return call.id and (call.id, call.tool)


def _id(call: Call) -> object:
    return call.id


def _name(call: Call) -> object:
    return call.tool
