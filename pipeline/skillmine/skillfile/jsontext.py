"""JSON that people read and edit."""

import json
import re
from typing import Any, NoReturn

from skillmine.skillfile.faults import SkillFileError

MAX_DEPTH = 64
_WIDTH = 116
_UNPRINTABLE = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\U000e0000-\U000e007f]|(?<=!)`")


def read_json(text: str, source: str, first_line: int = 1) -> Any:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON number")

    too_deep = SkillFileError(source, first_line, f"the JSON is nested more than {MAX_DEPTH} levels deep")
    try:
        value = json.loads(text, parse_constant=refuse)
    except json.JSONDecodeError as error:
        cause = f"the JSON is broken at column {error.colno}: {error.msg}"
        raise SkillFileError(source, first_line + error.lineno - 1, cause) from error
    except ValueError as error:
        raise SkillFileError(source, first_line, f"the JSON is broken: {error}") from error
    except RecursionError as error:
        raise too_deep from error
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = (item for item in level if isinstance(item, dict | list))
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
        if not level:
            return value
    raise too_deep


def write_json(value: Any, indent: str = "") -> str:
    """Whatever fits on a line stays on one, so that a field or a test case is one line of a diff."""
    flat = _UNPRINTABLE.sub(_escape, json.dumps(value, ensure_ascii=False))
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    nested = any(isinstance(child, dict) for child in children)
    if not children or (indent and not nested and len(indent + flat) <= _WIDTH):
        return flat
    inner = indent + "  "
    if isinstance(value, dict):
        rows, ends = [f"{write_json(str(key))}: {write_json(child, inner)}" for key, child in value.items()], "{}"
    else:
        rows, ends = [write_json(child, inner) for child in value], "[]"
    return ends[0] + ",".join(f"\n{inner}{row}" for row in rows) + f"\n{indent}{ends[1]}"


def _escape(character: re.Match[str]) -> str:
    return "\\u0060" if character[0] == "`" else json.dumps(character[0]).strip('"').replace("\x7f", "\\u007f")
