from typing import Literal

from pydantic import Field

from skillmine.settings.section import Section

UsageSource = Literal["logs", "executor"]


class HealthSettings(Section):
    """The `[health]` table."""

    apply: bool = False  # whether the weekly run demotes the skills that it advises to
    max_misuse_rate: float = Field(default=0.15, ge=0, le=1)
    min_hit_rate: float = Field(default=0.01, ge=0, le=1)
    watch_weeks: int = Field(default=2, ge=1, le=52)
    grace_days: int = Field(default=30, ge=0, le=3650)
    sources: tuple[UsageSource, ...] = Field(default=("logs", "executor"), min_length=1)
    chain_min_conversations: int = Field(default=10, ge=1)
    chain_min_share: float = Field(default=0.2, ge=0, le=1)
