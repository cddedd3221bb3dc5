from typing import Literal

from pydantic import field_validator

from skillmine.settings.section import Section

PlainKey = Literal[
    "id", "conversation_id", "timestamp", "user_id", "agent", "traffic",
    "user_query", "reply", "tool_called",
    "messages", "role", "content", "turn", "tool_calls", "tool_name", "arguments", "result",
    "success", "reward", "user_satisfied", "feedback", "skill", "misrouted", "duration_ms",
]  # fmt: skip


class ReadingSettings(Section):
    """The `[reading]` table."""

    format: str | None = None
    encoding: str = "utf-8-sig"
    date_order: Literal["day-first", "month-first"] | None = None
    fields: dict[PlainKey, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    roles: dict[str, Literal["user", "assistant", "tool", "system"]] = {}  # noqa: RUF012

    @field_validator("encoding")
    @classmethod
    def _is_text_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except (LookupError, ValueError):
            raise ValueError("no such text encoding; try utf-8, utf-16, gb18030 or cp1252") from None
        return name
