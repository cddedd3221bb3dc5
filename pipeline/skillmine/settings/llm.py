from typing import Self

from pydantic import Field, HttpUrl, field_validator, model_validator

from skillmine.settings.section import Section


class LlmSettings(Section):
    """The `[llm]` table. Without a `base_url` nothing is sent anywhere."""

    base_url: HttpUrl | None = None
    model: str | None = Field(default=None, min_length=1)
    api_key_env: str = Field(default="SKILLMINE_LLM_API_KEY", pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    timeout_s: float = Field(default=30, gt=0, le=3600)
    retries: int = Field(default=2, ge=0, le=10)
    max_tokens: int = Field(default=2048, ge=1)
    name_topics: bool = True
    polish_drafts: bool = True

    @field_validator("base_url")
    @classmethod
    def _holds_no_key(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and (url.username or url.password):
            raise ValueError("leave the key out of the address, and put it in the variable that api_key_env names")
        return url

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.base_url and not self.model:
            raise ValueError("base_url needs a model beside it")
        return self
