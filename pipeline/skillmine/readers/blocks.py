"""The parts of one message: text, calls and results, as blocks or as tags inside text."""

from dataclasses import dataclass, field
from typing import Any

from skillmine.readers.events import Call, Result, arguments_of
from skillmine.readers.values import Fields, decoded, fields, first, flag, label, objects, snake, to_text

_TEXT_TYPES = frozenset(["", "text", "input_text", "output_text", "refusal"])
_RESULT_ENDINGS = (
    "tool_result",
    "_call_output",
    "tool_call_response",
    "function_result",
    "tool_return",
    "tool_search_output",
    "tool_response",
)
# Gemini and Bedrock name a block by its only key.
_KEYED_BLOCKS = {
    "function_call": "tool_call",
    "tool_use": "tool_call",
    "function_response": "tool_result",
    "tool_result": "tool_result",
}


@dataclass(slots=True)
class Content:
    texts: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)


def read_content(value: Any, *, by_model: bool = False) -> Content:
    """Reasoning and media are left out."""
    content = Content()
    if isinstance(value, str) and value.startswith(("[{", "[\n")) and _are_blocks(blocks := decoded(value)):
        value = blocks
    elif isinstance(value, dict) and isinstance(value.get("parts"), list):
        value = value["parts"]
    for part in value if isinstance(value, list) else [value]:
        if isinstance(part, dict):
            _add_block(content, fields(part), by_model)
        elif part is not None:
            _add_text(content, to_text(part), by_model)
    return content


def _are_blocks(value: Any) -> bool:
    blocks = objects(value)
    return any(is_call(b) or is_result(b) or ("text" in b and _type_of(b) in _TEXT_TYPES) for b in blocks)


def _type_of(block: Fields) -> str:
    kind = block.get("type") or block.get("part_kind")
    return snake(kind) if isinstance(kind, str) else ""


def is_call(block: Fields) -> bool:
    return _type_of(block).endswith(("_call", "tool_use"))


def is_result(block: Fields) -> bool:
    return _type_of(block).endswith(_RESULT_ENDINGS)


def _add_block(content: Content, block: Fields, by_model: bool) -> None:
    if "type" not in block:
        for key, kind in _KEYED_BLOCKS.items():
            if isinstance(block.get(key), dict):
                block = {**fields(block[key]), "type": kind}
                break
    if is_result(block):
        content.results.append(result_of(block))
    elif is_call(block):
        content.calls.append(call := call_of(block))
        if outcome := _built_in_outcome(block, call):
            content.results.append(outcome)
    elif _type_of(block) in _TEXT_TYPES and not block.get("thought"):
        text = first(block, "text", "content", "value", "refusal")
        _add_text(content, to_text(text.get("value") if isinstance(text, dict) else text), by_model)


def _built_in_outcome(block: Fields, call: Call) -> Result | None:
    """A tool that the provider runs reports on the call itself. On other calls, "completed" means only "written"."""
    kind = _type_of(block)
    if kind in ("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call"):
        failed = bool(block.get("error")) or block.get("status") == "failed"
        if failed or block.get("status") == "completed" or block.get("output"):
            return Result(
                result_text(first(block, "error", "output", "results", "outputs")), call.id, call.tool, failed
            )
    return None


def _add_text(content: Content, text: str, by_model: bool) -> None:
    if "</" in text or "<tool_call>" in text:
        if by_model:
            for tag in ("think", "thinking", "REASONING_SCRATCHPAD"):
                text, _ = _cut_tags(text, tag)
            text, calls = _cut_tags(text, "tool_call")
            content.calls += [call for body in calls if (call := _tagged_call(body))]
        else:
            text, results = _cut_tags(text, "tool_response")
            content.results += map(_tagged_result, results)
    if text:
        content.texts.append(text)


def _cut_tags(text: str, tag: str) -> tuple[str, list[str]]:
    """The text outside a tag, and the text inside each occurrence."""
    outside, *opened = text.split(f"<{tag}>")
    pieces = [piece.partition(f"</{tag}>") for piece in opened]
    return outside + "".join(after for _, _, after in pieces), [inside.strip() for inside, _, _ in pieces]


def _tagged_call(body: str) -> Call | None:
    # Some training sets have a literal backslash-n around the JSON.
    call = call_of(fields(body.removeprefix("\\n").removesuffix("\\n")))
    return call if call.tool else None


def _tagged_result(body: str) -> Result:
    wrapper = fields(body)
    if "content" in wrapper and wrapper.keys() <= {"content", "name", "tool_call_id"}:
        return result_of(wrapper)
    return Result(body)


def call_of(block: Fields) -> Call:
    inner = first(block, "function", "custom", "tool_call", "value")
    body = block | (fields(inner) or ({"name": inner} if isinstance(inner, str) and "name" not in block else {}))
    name = label(first(body, "name", "tool_name", "function_name", "tool"))
    kind = _type_of(block)
    if name is None and kind.endswith("_call") and kind not in ("tool_call", "function_call"):
        name = kind.removesuffix("_call")
    given = first(body, "arguments", "input", "args", "parameters", "params", "action", "operation", "queries", "code")
    call_id = first(body, "call_id", "tool_call_id", "tool_use_id", "id")
    return Call(name or "", arguments_of(given), label(call_id))


def result_of(block: Fields, *, is_block: bool = True) -> Result:
    """A whole message's own `id` names the message, not the call."""
    call_id = first(block, "tool_call_id", "tool_use_id", "call_id") or (block.get("id") if is_block else None)
    value = first(block, "content", "output", "response", "result", "value", "tools")
    error = first(block, "is_error", "error")
    failed = (bool(error) and flag(error) is not False) or str(block.get("status")).lower() in ("error", "failed")
    if isinstance(value, dict) and str(value.get("type")).endswith("_error"):
        failed = True
    text = result_text(value) or (error if isinstance(error, str) and flag(error) is None else "")
    return Result(text, label(call_id), label(first(block, "name", "tool_name")), failed)


def result_text(value: Any) -> str:
    """Text blocks are joined, media is left out, and data stays JSON."""
    if isinstance(value, list) and value and all(map(_is_display_block, value)):
        return "\n".join(to_text(first(block, "text", "value", "content", "json")) for block in value).strip()
    return to_text(value)


def _is_display_block(value: Any) -> bool:
    return isinstance(value, dict) and (
        value.get("type") in ("text", "input_text", "output_text", "image", "input_image", "image_url", "document")
        or value.keys() in ({"text"}, {"json"})
    )
