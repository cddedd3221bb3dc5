from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A table of `skillmine.toml`. A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
