"""What a tool's result says about the call, where the log has no flag."""

import re
from typing import Any

from skillmine.readers.values import decoded, fields, first, flag, number

_HEAD_CHARS = 400
_OPENS_WITH_ERROR = re.compile(
    r"""[\s"'\[*❌]*(?:
        (?i:error)(?![\w-])(?!\ (?:rate|count|log|budget|handling|code\ \w+\ (?:means|is))s?\b)
      | (?:[a-z_]+\.)*[A-Z]\w*(?:Error|Exception)\s*[:(]
      | (?i:exception|fatal|failed|failure)\s*[:\]]
      | (?i:failed\ to|an?\ (?:unexpected\ )?error\ (?:has\ )?occurred)\b
      | (?i:(?:\w+\ ){1,3}(?:error|failed)):
      | <tool_use_error>
      | Traceback\ \(most\ recent\ call\ last\)
      | there\ is\ not\ a\ tool\ named | Please\ check\ your\ tool\ provider\ credentials
      | \w{0,6}(?:错误|失败|异常|出错)\s*(?:[:：，,。！!\]]|$)
    )""",
    re.VERBOSE,
)
_EXIT_CODE = re.compile(
    r"^\[?(?:Process exited with code|Exit code:?|(?:The )?[Cc]ommand (?:finished|completed|failed) with exit code)"
    r" (-?\d{1,10})\b",
    re.MULTILINE,
)
_ERROR_HINT = re.compile(r"rror|ERROR|ode[\"'\\]|uccess|tatus|[\"']ok[\"'\\]")
_FAILED_STATUS = frozenset(["error", "failed", "failure", "fail"])
_REFUSALS = (
    "The user doesn't want to proceed",
    "The user doesn't want to take this action",
    "exec command rejected by user",
    "patch rejected by user",
)


def looks_failed(text: str) -> bool:
    head = text[:_HEAD_CHARS]
    if head.lstrip().startswith(("{", '"{')):
        if not _ERROR_HINT.search(text):
            return False
        if isinstance(value := decoded(text), dict):
            return _reports_error(value)
        return head.lstrip('{" \n').lower().startswith('error": "')
    if exit_code := _EXIT_CODE.search(head):
        return int(exit_code[1]) != 0
    return _OPENS_WITH_ERROR.match(head) is not None


def _reports_error(value: dict[str, Any]) -> bool:
    result = fields(value)
    error = first(result, "error", "errors", "error_message", "is_error")
    if error and flag(error) is not False and error not in ("None", "none", "null") or error in ("error", "failed"):
        return True
    if flag(first(result, "success", "ok")) is False:
        return True
    if number(
        first(result, "exit_code", "returncode", "return_code", "errcode")
        or fields(result.get("metadata")).get("exit_code")
    ):
        return True
    if 400 <= (number(first(result, "status_code", "status")) or 0) < 600 and len(result) <= 4:
        return True
    # A record that was looked up may itself have failed, as a payment can; it is told apart by having an id.
    status = str(result.get("status")).lower()
    if status == "error" or (status in _FAILED_STATUS and not any(key.endswith("id") for key in result)):
        return True
    only = next(iter(result.values())) if len(result) == 1 else None
    return isinstance(only, str) and _OPENS_WITH_ERROR.match(only[:_HEAD_CHARS]) is not None


def is_refusal(text: str | None) -> bool:
    """Whether the person declined to let the call run."""
    return text is not None and text.startswith(_REFUSALS)
