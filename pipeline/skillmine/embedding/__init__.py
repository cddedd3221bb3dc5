"""Requests to vectors."""

from functools import cache

from skillmine.embedding.encoder import Encoder
from skillmine.embedding.plain import PlainEncoder
from skillmine.settings.mining import EmbeddingSettings


@cache
def load_encoder(settings: EmbeddingSettings) -> Encoder:
    return PlainEncoder(settings.model, f"{settings.model}|fp32")
