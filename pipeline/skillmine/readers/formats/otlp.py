"""The envelopes that OpenTelemetry spans come in: OTLP JSON, Tempo, Jaeger, SDK dumps and Phoenix's flat rows."""

import re
from collections.abc import Iterator
from typing import Any

from skillmine.readers.values import Fields, decoded, dig, fields, first, items, number, objects

Attributes = dict[str, Any]
"""By dotted name, in the producer's own letter case."""

_ENVELOPE_KEYS = (
    *("resource_spans", "batches", "scope_spans", "instrumentation_library_spans", "spans"),
    *("resource_logs", "scope_logs", "log_records"),
)
_NAMESPACES = ("gen_ai", "llm", "openinference", "input", "output", "tool", "session", "user", "agent", "metadata")
_STRUCTURED = ("value", "parameters", "arguments", "result")
_MAX_PATH = 12


def is_span(record: Fields) -> bool:
    has_id = "span_id" in record or "context.span_id" in record or "span_id" in fields(record.get("context"))
    return has_id and any(key.startswith(("attributes", "tags", "start_time", "body", "span_kind")) for key in record)


def spans_in(record: Fields, resource: Attributes | None = None) -> Iterator[tuple[Fields, Attributes]]:
    """Each span or log record, with the attributes of its resource."""
    if "resource" in record:
        resource = attributes_of(fields(record["resource"]))
    if is_span(record):
        yield record, resource or {}
        return
    for key in _ENVELOPE_KEYS:
        for child in objects(record.get(key)):
            yield from spans_in(child, resource)


def is_envelope(record: Fields) -> bool:
    return any(key in record for key in _ENVELOPE_KEYS if key not in ("spans", "batches"))


def attributes_of(span: Fields) -> Attributes:
    listed = decoded(first(span, "attributes", "tags", "fields"))
    if isinstance(listed, list):
        return _pairs(listed)
    found = dict(listed) if isinstance(listed, dict) else {}
    found |= {key.removeprefix("attributes."): value for key, value in span.items() if key.startswith("attributes.")}
    found = {key: value for key, value in found.items() if value is not None and value != ""}
    nested = [(key, found[key]) for key in _NAMESPACES if isinstance(found.get(key), dict)]
    while nested:
        prefix, values = nested.pop()
        for key, value in values.items():
            found[f"{prefix}.{key}"] = value
            if isinstance(value, dict) and key not in _STRUCTURED and prefix.count(".") < 3:
                nested.append((f"{prefix}.{key}", value))
    return found


def _pairs(listed: list[Any]) -> Attributes:
    return {str(pair.get("key")): any_value(pair.get("value")) for pair in listed if isinstance(pair, dict)}


def any_value(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(value, dict) or len(value) > 1:
        return value
    for kind, inner in fields(value).items():
        if kind == "array_value":
            return [any_value(item) for item in items(dig(inner, "values"))]
        if kind == "kvlist_value":
            return _pairs(items(dig(inner, "values")))
        return inner if kind.endswith("_value") else value
    return None


def listed_under(attributes: Attributes, prefix: str) -> Any:
    """A list that may have been flattened to `prefix.0.role`, `prefix.0.content` and so on."""
    if (whole := attributes.get(prefix)) is not None:
        if isinstance(whole, str) and whole[3:].startswith("message."):  # Phoenix's lists, in a CSV file
            whole = decoded(whole)
        return whole if isinstance(whole, str) else [_nested(item) for item in items(whole)] or whole
    start = prefix + "."
    flat = {key[len(start) :]: value for key, value in attributes.items() if key.startswith(start)}
    return _nested({key: value for key, value in flat.items() if key[:1].isdigit()}) or None


def _nested(flat: Any) -> Any:
    if isinstance(flat, list):
        return [_nested(item) for item in flat]
    if not isinstance(flat, dict):
        return flat
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        *path, last = key.split(".", _MAX_PATH)
        node = tree
        for part in path:
            if not isinstance(node.get(part), dict):
                node[part] = {}
            node = node[part]
        node.setdefault(last, _nested(value) if isinstance(value, list) else value)
    return _with_lists(tree)


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if node and all(re.fullmatch("[0-9]{1,9}", key) for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=int)]
    return {key: _with_lists(value) for key, value in node.items()}


def end_of(span: Fields) -> Any:
    """Jaeger gives a start and a duration, both in microseconds."""
    start, duration = number(span.get("start_time")), number(span.get("duration"))
    return first(span, "end_time_unix_nano", "end_time") or (
        start + duration if start and duration and "tags" in span else None
    )
