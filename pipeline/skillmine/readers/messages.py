"""The message-list core: one message of any vendor's shape becomes events.

Logs mix shapes freely (a Langfuse export holds whatever the traced SDK sent), so no format has a parser of its own.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from skillmine.model.conversation import Role, Signal
from skillmine.readers.blocks import Content, call_of, is_call, is_result, read_content, result_of
from skillmine.readers.events import Event, Message, Reaction
from skillmine.readers.notices import is_interruption, own_words
from skillmine.readers.ratings import rating_of
from skillmine.readers.times import Clock
from skillmine.readers.values import BadRecord, Fields, decoded, fields, first, flag, label, objects

_ROLES = {
    **dict.fromkeys(["user", "human", "customer", "client", "visitor", "用户", "客户"], "user"),
    **dict.fromkeys(
        ["assistant", "ai", "gpt", "model", "bot", "agent", "chatbot", "chatgpt", "助手", "客服"], "assistant"
    ),
    **dict.fromkeys(["tool", "function", "observation", "ipython", "function_response", "tool_response"], "tool"),
    **dict.fromkeys(["tool_result", "tool-response", "environment", "工具"], "tool"),
    **dict.fromkeys(["function_call", "tool_call", "tool-call"], "call"),
    **dict.fromkeys(["system", "developer", "系统"], "system"),
}
_ROLE_KEYS = ("role", "from", "speaker", "sender", "author", "type")
_CONTENT_KEYS = ("content", "parts", "contents", "value", "text", "message")
TIME_KEYS = ("timestamp", "created_at", "time", "create_time", "created", "datetime", "ts", "date")


def read_messages(value: Any, clock: Clock | None = None) -> list[Event]:
    """Times are read only when a clock is given."""
    return [event for message in objects(value) for event in read_message(message, clock)]


def read_message(message: Fields, clock: Clock | None = None, at: datetime | None = None) -> Iterator[Event]:
    message = _unwrapped(message)
    if clock:
        at = _time_of(message, clock) or at
    role = role_of(message)
    if role == "tool":
        yield from _tool_results(message)
    elif role == "user":
        yield from _user_events(message, read_content(first(message, *_CONTENT_KEYS)), at)
    elif role == "assistant":
        yield from _assistant_events(message, at)
    elif role == "call":
        body = message if "name" in message else decoded(first(message, *_CONTENT_KEYS))
        calls = objects(body if isinstance(body, list) else [body])
        yield Message(Role.ASSISTANT, "", tuple(map(call_of, calls)), at)
    elif is_call(message) or is_result(message):
        yield from _content_events(read_content([message]), at)
    if signal := rating_of(message):
        yield Reaction(signal)


def role_of(message: Fields) -> str | None:
    for key in _ROLE_KEYS:
        name = message.get(key)
        if isinstance(name, dict):
            name = name.get("role")
        if isinstance(name, str):
            name = name.strip().lower().removesuffix("chunk").removesuffix("message").removeprefix("messagerole.")
            if name in _ROLES:
                return _ROLES[name]
    return None


def is_message(value: Any) -> bool:
    message = _unwrapped(fields(value)) if isinstance(value, dict) else {}
    has_body = any(key in message for key in (*_CONTENT_KEYS, "tool_calls", "function_call"))
    return (has_body and role_of(message) is not None) or is_call(message) or is_result(message)


def _unwrapped(message: Fields) -> Fields:
    """LangChain serialises a message around its fields, and a completion's choice holds one."""
    if "role" in message:
        return message
    if "kwargs" in message and isinstance(path := message.get("id"), list) and path:
        return {"role": path[-1], **fields(message["kwargs"])}
    for key in ("data", "message"):
        if isinstance(message.get(key), dict):
            return _unwrapped({k: v for k, v in message.items() if k not in (key, "id")} | fields(message[key]))
    return message


def _time_of(message: Fields, clock: Clock) -> datetime | None:
    try:
        return clock.read(first(message, *TIME_KEYS))
    except BadRecord:
        return None  # often an offset into a recording, and the conversation has a time of its own


def _user_events(message: Fields, content: Content, at: datetime | None) -> Iterator[Event]:
    yield from content.results
    if any(map(is_interruption, content.texts)):
        yield Reaction(Signal.INTERRUPTED)
    if flag(message.get("is_meta")):
        return
    if text := "\n".join(filter(None, map(own_words, content.texts))):
        yield Message(Role.USER, text, (), at, label(message.get("skill")))


def _assistant_events(message: Fields, at: datetime | None) -> Iterator[Event]:
    content = read_content(first(message, *_CONTENT_KEYS), by_model=True)
    extra = fields(message.get("additional_kwargs"))
    listed = objects(message.get("tool_calls")) or objects(extra.get("tool_calls"))
    if not listed and (legacy := fields(message.get("function_call") or extra.get("function_call"))):
        listed = [legacy]
    if listed:  # the content may repeat them, as blocks or as XML
        content.calls = [call_of(call) for call in listed]
        content.results += [result_of(call) for call in listed if "result" in call or "output" in call]
    if isinstance(refusal := message.get("refusal"), str):
        content.texts.append(refusal)
    yield from _content_events(content, at, label(message.get("skill")))


def _content_events(content: Content, at: datetime | None, skill: str | None = None) -> Iterator[Event]:
    text = "\n".join(content.texts).strip()
    if text or content.calls:
        yield Message(Role.ASSISTANT, text, tuple(content.calls), at, skill)
    yield from content.results


def _tool_results(message: Fields) -> Iterator[Event]:
    body = first(message, *_CONTENT_KEYS)
    holds_blocks = isinstance(body, list) or (isinstance(body, str) and "<tool_response>" in body)
    yield from (holds_blocks and read_content(body).results) or [
        result_of({**message, "content": body}, is_block=False)
    ]
