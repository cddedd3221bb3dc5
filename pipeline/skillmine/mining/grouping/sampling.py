"""Bounded views of any number of texts."""

import heapq
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skillmine.model.vectors import Vectors

VectorsOf = Callable[[Sequence[str]], Vectors]
Labels = NDArray[np.int64]

NOISE = -1
CHUNK_TEXTS = 25_000


def sample(counts: Mapping[str, int], size: int) -> list[str]:
    """Distinct texts by a hash of each, favouring repeated ones. The order owes nothing to the logs' own."""
    return heapq.nsmallest(size, counts, key=lambda text: (zlib.crc32(text.encode()) / counts[text], text))


def in_chunks(lists: Sequence[Sequence[str]], vectors_of: VectorsOf) -> Iterator[Vectors]:
    """Each list's vectors, fetched for many lists at once."""
    start = held = 0
    for stop, texts in enumerate(lists, start=1):
        held += len(texts)
        if held >= CHUNK_TEXTS or stop == len(lists):
            chunk = lists[start:stop]
            vectors = vectors_of([text for texts in chunk for text in texts])
            yield from np.split(vectors, np.cumsum([len(texts) for texts in chunk[:-1]], dtype=int))
            start, held = stop, 0


def membership(labels: Labels) -> Any:
    """A sparse row of ones for each label from 0 up."""
    return sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))


def unit(rows: Vectors) -> Vectors:
    scaled: Vectors = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), np.float32(1e-9))
    return scaled


def centre_of(vectors: Vectors) -> Vectors:
    return unit(vectors.mean(axis=0))
