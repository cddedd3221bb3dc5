from pydantic import Field

from skillmine.settings.section import Section


class Profile(Section):
    """A `[routing.profiles.NAME]` table: what one agent may use."""

    skills: tuple[str, ...] | None = None  # names of skills and chains; None gives the whole library
    role: str | None = None


class RoutingSettings(Section):
    """The `[routing]` table."""

    top_k: int = Field(default=5, ge=1, le=100)
    reranker: str | None = Field(default=None, min_length=1)
    llm: bool = False  # apart from [llm], since it sends live requests and not logs
    tolerance: float = Field(default=0.2, ge=0, lt=1)
    profiles: dict[str, Profile] = Field(default_factory=dict)
