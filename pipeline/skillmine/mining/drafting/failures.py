"""What a call's result says about how it went."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from skillmine.language import name_words, phrase_pattern, word_list
from skillmine.redaction.values import MASK, parse_result

MAX_MESSAGE_CHARS = 240
# In a larger object, a status describes the record that was asked for and not the call.
MAX_NOTICE_FIELDS = 4
ENDS_CHARS = 2000

_TAG = re.compile(r"</?\w*error\w*>")
_LABEL = re.compile(r"^(?:error|错误)\s*[:：]\s*", re.IGNORECASE)
_NEGATED = re.compile(
    r"\b(?:0|no|without|not) (?:\w+ )?(?:errors?|fail\w+|conflicts?)\b|(?:没有|无)(?:错误|冲突)", re.I
)
_VARIABLE = re.compile(
    r"(?<![\w{])(?:(?P<path>[\w.~-]{0,60}/[\w./-]{1,200}\.\w+(?:::[\w\[\]-]{1,100}){0,3})|(?P<n>\d[\d.,:]*\d\w?|\d))"
    r"(?![\w}])|(?<!\w)(?P<value>'[^']{1,80}')"
)
_ERROR_LINE = re.compile(r"error|fail|fatal|denied|not found|no such|cannot|rejected|conflict|错误|失败", re.IGNORECASE)


def is_empty(result: str | None) -> bool:
    return result is not None and result.strip() in ("", "{}", "[]", "null", "None")


@lru_cache(maxsize=8192)
def notices(result: str | None) -> tuple[str, ...]:
    """The short messages in a result that speak of the call itself."""
    data = parse_result(result)
    if isinstance(data, str):
        return (data,) if data and len(data) <= MAX_MESSAGE_CHARS and "\n" not in data else ()
    if not isinstance(data, dict) or len(data) > 2 * MAX_NOTICE_FIELDS:
        return ()
    fields = word_list("message_fields") | (word_list("status_fields") if len(data) <= MAX_NOTICE_FIELDS else set())
    return tuple(
        value
        for key, value in data.items()
        if isinstance(value, str) and 0 < len(value) <= MAX_MESSAGE_CHARS and fields.intersection(name_words(key)[-1:])
    )


@lru_cache(maxsize=8192)
def announced_failure(result: str | None) -> str | None:
    """The message of a result that reports a failure although the log calls it fine."""
    for notice in notices(result):
        if phrase_pattern("failure_notices").search(_NEGATED.sub("", notice)):
            return notice
    data = parse_result(result)
    if not isinstance(data, dict):
        return None
    if data.get("error") and len(data) <= MAX_NOTICE_FIELDS:
        return error_message(result)
    flags = ("ok", "success", "available") if len(data) <= MAX_NOTICE_FIELDS else ("ok", "success")
    return next(((*notices(result), f"{flag}: false")[0] for flag in flags if data.get(flag) is False), None)


def announces_change(result: str | None) -> bool:
    return any(phrase_pattern("change_notices").search(notice) for notice in notices(result))


def error_message(result: str | None) -> str:
    """The line of a failed call's result that names the cause."""
    data: Any = parse_result(result)
    while isinstance(data, dict) and (keys := [k for k in ("error", "message", "stderr", "output") if data.get(k)]):
        data = data[keys[0]]
    if not isinstance(data, str):
        return next(iter(notices(result)), "")
    text = _TAG.sub("", data if len(data) <= 2 * ENDS_CHARS else f"{data[:ENDS_CHARS]}\n{data[-ENDS_CHARS:]}")
    lines = [_LABEL.sub("", line.strip(" =-\t")) for line in text.splitlines() if line.strip(" =-\t")]
    causes = [line for line in lines if _ERROR_LINE.search(line) and not line.startswith("Traceback")]
    # A traceback and a test report both end with their verdict.
    return (causes[-1] if causes else lines[0] if lines else "")[:MAX_MESSAGE_CHARS]


def template(message: str, mask: Callable[[str], str]) -> str:
    """The message with whatever differs from call to call replaced."""
    return " ".join(_VARIABLE.sub(lambda found: f"{{{found.lastgroup}}}", mask(_LABEL.sub("", message))).split())


def template_key(text: str) -> str:
    """Equal for templates that differ only in their placeholders."""
    return " ".join(re.findall(r"\w+", MASK.sub("", text).casefold()))
