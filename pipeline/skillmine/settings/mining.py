from typing import Literal

from pydantic import Field

from skillmine.settings.section import Section

Method = Literal["graph", "hdbscan", "kmeans"]


class EmbeddingSettings(Section):
    model: str = Field(default="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", min_length=1)
    backend: Literal["auto", "plain"] = "auto"


class TopicSettings(Section):
    threshold: int = Field(default=50, ge=0)
    window_weeks: int = Field(default=4, ge=1, le=104)
    method: Method = "graph"
    granularity: float = Field(default=1.0, ge=0.25, le=4)
    k: int = Field(default=12, ge=1)
