"""A chain's conditions: comparisons of one field with one value. They are parsed, never evaluated as code."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from skillmine.execution.answers import parse_json

_PATH = r"[\w-]++(?:\.[\w-]++)*+"
_COMPARISON = re.compile(
    rf"(?P<path>{_PATH})(?:\s*+(?P<sign>==|!=|<=|>=|<|>)|\s++(?P<word>in|contains)\b|\s++(?P<exists>exists)\Z|\Z)"
    r"(?P<value>.*)",
    re.DOTALL,
)
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_PYTHON_SPELLINGS = {"True": True, "False": False, "None": None}
_FORMS = "Write FIELD, FIELD exists, or FIELD OP VALUE with == != < <= > >= in contains; join with all:, any: or not:"


@dataclass(frozen=True)
class Field:
    """A result or a part of one, such as `report.rows.0.total`."""

    path: tuple[str, ...]

    @classmethod
    def parse(cls, text: object) -> "Field":
        if not isinstance(text, str) or not re.fullmatch(_PATH, text.strip()):
            raise ValueError(f"{str(text)[:80]!r} is not an output key or a field of one, such as report.total")
        return cls(tuple(text.strip().split(".")))

    def __str__(self) -> str:
        return ".".join(self.path)

    def read(self, results: Mapping[str, Any]) -> Any:
        value: Any = results
        for part in self.path:
            if isinstance(value, list) and part.isdecimal() and len(part) < 10 and int(part) < len(value):
                value = value[int(part)]
            elif isinstance(value, Mapping) and part in value:
                value = value[part]
            else:
                raise LookupError(f"{self} does not exist: there is no {part!r}")
        return value


@dataclass(frozen=True)
class Comparison:
    text: str
    field: Field
    operator: str  # empty tests that the field is true or not empty
    value: Any = None


@dataclass(frozen=True)
class Junction:
    kind: str  # "all", "any" or "not"
    parts: tuple["Condition", ...]

    @property
    def text(self) -> str:
        texts = [part.text if isinstance(part, Comparison) else f"({part.text})" for part in self.parts]
        return f"not {texts[0]}" if self.kind == "not" else (" and " if self.kind == "all" else " or ").join(texts)


Condition = Comparison | Junction


def parse_condition(source: object) -> Condition:
    """Raises ValueError with the cause."""
    if isinstance(source, dict) and len(source) == 1:
        [(kind, parts)] = source.items()
        if kind == "not":
            return Junction(kind, (parse_condition(parts),))
        if kind in ("all", "any") and isinstance(parts, list) and parts:
            return Junction(kind, tuple(map(parse_condition, parts)))
    if not isinstance(source, str) or not (match := _COMPARISON.fullmatch(source.strip())):
        raise ValueError(f"{str(source)[:80]!r} is not a condition. {_FORMS}")
    comparing = match["sign"] or match["word"]
    value = _literal(match["value"].strip()) if comparing else None
    if comparing == "in" and not isinstance(value, list):
        raise ValueError(f'`in` needs a list, such as ["open", "late"], in {source[:80]!r}')
    if comparing in _ORDERINGS and _kind(value) not in ("number", "text"):
        raise ValueError(f"{comparing} needs a number or a text in {source[:80]!r}")
    return Comparison(match[0], Field.parse(match["path"]), comparing or match["exists"] or "", value)


def fields_of(condition: Condition) -> Iterator[Field]:
    if isinstance(condition, Comparison):
        yield condition.field
    else:
        for part in condition.parts:
            yield from fields_of(part)


def holds(condition: Condition, results: Mapping[str, Any]) -> bool:
    """Raises LookupError or TypeError for an absent field or unlike values: a typo must not choose the branch."""
    if isinstance(condition, Junction):
        truths = (holds(part, results) for part in condition.parts)
        return all(truths) if condition.kind == "all" else any(truths) == (condition.kind == "any")
    try:
        found = condition.field.read(results)
    except LookupError:
        if condition.operator == "exists":
            return False
        raise
    return _compare(condition, found)


def _compare(comparison: Comparison, found: Any) -> bool:
    value = comparison.value
    match comparison.operator:
        case "exists":
            return True
        case "":
            return bool(found)
        case "==" | "!=" as sign:
            return _equal(found, value) == (sign == "==")
        case "in":
            return any(_equal(found, option) for option in value)
        case "contains" if isinstance(found, list):
            return any(_equal(item, value) for item in found)
        case "contains" if isinstance(found, str | dict) and isinstance(value, str):
            return value in found
        case sign if sign in _ORDERINGS and _kind(found) == _kind(value):
            return _ORDERINGS[sign](found, value)
    raise TypeError(f"{comparison.text!r} cannot be tested: the field is {_kind(found)}, the value {_kind(value)}")


def _equal(left: Any, right: Any) -> bool:
    return _kind(left) == _kind(right) and bool(left == right)


def _kind(value: Any) -> str:
    kinds = {bool: "boolean", int: "number", float: "number", str: "text", list: "list", dict: "object"}
    return kinds.get(type(value), "null")


def _literal(text: str) -> Any:
    if text in _PYTHON_SPELLINGS:
        return _PYTHON_SPELLINGS[text]
    try:
        return parse_json(text if '"' in text else text.replace("'", '"'))
    except ValueError:
        if re.fullmatch(r"[^\W\d][\w-]*", text):
            return text
        raise ValueError(f"{text[:80]!r} is not a number, a word, a quoted text or a list. {_FORMS}") from None
