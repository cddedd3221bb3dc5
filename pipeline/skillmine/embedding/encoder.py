"""What the rest of the product knows about an encoder."""

from collections.abc import Sequence
from typing import Protocol

from skillmine.model.vectors import Vectors

__all__ = ["Encoder", "Vectors"]


class Encoder(Protocol):
    @property
    def key(self) -> str:
        """Equal keys mean comparable vectors: caches use it."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A row of unit length for each text."""
