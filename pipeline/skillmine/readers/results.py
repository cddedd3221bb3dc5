"""What a tool's result says about the call, where the log has no flag."""

import re
from typing import Any

from skillmine.language import HAN, phrase_pattern, word_list
from skillmine.readers.values import decoded, dig, fields, first, flag, is_blank, number

_HEAD_CHARS = 400
_DECORATION = " \t\n\"'[*❌"
_OPENS_WITH_ERROR = re.compile(
    r"""(?i:error)(?![\w-])(?!\ (?:rate|count|log|budget|handling)s?\b)
      | (?:[a-z_]+\.)*[A-Z]\w*(?:Error|Exception)\s*[:(]
      | <tool_use_error>
      | Traceback\ \(most\ recent\ call\ last\)
      | there\ is\ not\ a\ tool\ named | Please\ check\ your\ tool\ provider\ credentials  # Dify
    """,
    re.VERBOSE,
)
_LABEL = re.compile(r"((?:\w+ ){0,3}\w{1,12})\s*(?:[:：\]，。！]|\Z)(?! ?0(?!\w))")
_ERROR_LABELS = tuple(word_list("error_labels"))
_EXIT_CODE = re.compile(
    r"^\[?(?:Process exited with code|Exit code:?|(?:The )?[Cc]ommand (?:finished|completed|failed) with exit code)"
    r" (-?\d{1,10})\b",
    re.MULTILINE,
)
_REFUSALS = (
    "The user doesn't want to proceed",
    "The user doesn't want to take this action",
    "exec command rejected by user",
    "patch rejected by user",
    "aborted by user",
)
_FEW_KEYS = 4


def looks_failed(text: str) -> bool:
    head = text[:_HEAD_CHARS].lstrip()
    if head.startswith(("{", '"{', "[{")):
        value = decoded(text)
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        if isinstance(value, str):  # JSON that was cut off
            return head.lstrip('[{" \n').lower().startswith('error": "')
        return isinstance(value, dict) and _reports_error(value)
    if exit_code := _EXIT_CODE.search(head):
        return int(exit_code[1]) != 0
    return _announces_error(head)


def _announces_error(text: str) -> bool:
    text = text[:_HEAD_CHARS].lstrip(_DECORATION)
    if _OPENS_WITH_ERROR.match(text) or phrase_pattern("error_openings").match(text):
        return True
    if not (found := _LABEL.match(text)) or not (name := found[1].lower()).endswith(_ERROR_LABELS):
        return False
    if HAN.search(name):
        return not any(denial in name for denial in word_list("error_denials"))
    return name.split()[-1] in _ERROR_LABELS and word_list("error_denials").isdisjoint(name.split())


def _reports_error(value: dict[str, Any]) -> bool:
    result = fields(value)
    error = first(result, "error", "errors", "error_message", "is_error")
    if error and not is_blank(error) and str(error).lower() not in ("false", "0", "ok"):
        return True
    if flag(first(result, "success", "ok")) is False:
        return True
    code = first(result, "exit_code", "returncode", "return_code", "errcode")
    if number(code or dig(first(result, "metadata", "outcome"), "exit_code")):
        return True
    if (status := first(result, "status_code", "status")) is not None:
        word = str(status).lower()
        # A record that was looked up may itself have failed, as a payment can; it is told apart by having an id.
        if word == "error" or (word in _ERROR_LABELS and not any(key.endswith("id") for key in result)):
            return True
        if len(result) <= _FEW_KEYS and 400 <= (number(status) or 0) < 600:
            return True
    only = next(iter(result.values())) if len(result) == 1 else None
    return isinstance(only, str) and _OPENS_WITH_ERROR.match(only[:_HEAD_CHARS]) is not None


def is_refusal(text: str | None) -> bool:
    """Whether the person declined to let the call run."""
    return text is not None and text.startswith(_REFUSALS)
