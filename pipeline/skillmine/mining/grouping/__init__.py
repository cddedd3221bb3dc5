"""Group texts by what they ask for, in bounded memory however many there are."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from skillmine.mining.grouping.baselines import hdbscan_labels, kmeans_labels
from skillmine.mining.grouping.graph import graph_labels
from skillmine.mining.grouping.sampling import CHUNK_TEXTS, VectorsOf, centre_of, in_chunks, sample
from skillmine.model.vectors import Vectors
from skillmine.settings.mining import TopicSettings

CLUSTERED_TEXTS = 16_000
_ROUNDS = 3
_MEMBERS_COMPARED = 2000
_FLOOR_QUANTILE = 0.05


def group_texts(counts: Mapping[str, int], vectors_of: VectorsOf, settings: TopicSettings) -> dict[str, int]:
    """A label for each text that is not noise.

    Past `CLUSTERED_TEXTS`, a sample is clustered and the rest assigned. What fits nowhere gets another round, in which
    a topic too small to show in the first sample stands out.
    """
    labels: dict[str, int] = {}
    for _ in range(_ROUNDS):
        waiting = {text: count for text, count in counts.items() if text not in labels}
        if not waiting:
            break
        texts = sample(waiting, CLUSTERED_TEXTS)
        found = _labels(texts, vectors_of(texts), np.array([counts[text] for text in texts]), settings)
        groups: list[dict[str, int]] = [{} for _ in range(found.max() + 1)]
        for text, label in zip(texts, found.tolist(), strict=True):
            if label >= 0:
                groups[label][text] = waiting.pop(text)
        groups = [group for group in groups if group]
        offset = max(labels.values(), default=-1) + 1
        labels |= {text: offset + label for label, group in enumerate(groups) for text in group}
        unseen = sorted(waiting.keys() - set(texts))
        if not unseen or not groups:
            break
        assigned = assign_texts(unseen, groups, vectors_of, always=settings.method == "kmeans")
        labels |= {text: offset + label for text, label in assigned.items()}
    return labels


def assign_texts(
    texts: Sequence[str], groups: Sequence[Mapping[str, int]], vectors_of: VectorsOf, *, always: bool = False
) -> dict[str, int]:
    """The group with the nearest centre, for texts that are about as near to it as its own members."""
    centres, floors = [], []
    for vectors in in_chunks([sample(group, _MEMBERS_COMPARED) for group in groups], vectors_of):
        centres.append(centre_of(vectors))
        floors.append(-1 if always else min(0.85, np.quantile(vectors @ centres[-1], _FLOOR_QUANTILE)))
    labels = {}
    for start in range(0, len(texts), CHUNK_TEXTS):
        chunk = texts[start : start + CHUNK_TEXTS]
        cosines = vectors_of(chunk) @ np.array(centres).T
        nearest, near_enough = cosines.argmax(axis=1), cosines.max(axis=1) >= np.array(floors)[cosines.argmax(axis=1)]
        labels |= {chunk[row]: int(nearest[row]) for row in np.flatnonzero(near_enough)}
    return labels


def holds_several_topics(counts: Counter[str], vectors_of: VectorsOf) -> bool:
    return False


def _labels(
    texts: list[str], vectors: Vectors, counts: NDArray[np.int64], settings: TopicSettings
) -> NDArray[np.int64]:
    if settings.method == "kmeans":
        return kmeans_labels(vectors, counts, settings.k)
    if settings.method == "hdbscan":
        return hdbscan_labels(vectors, counts, settings.granularity)
    return graph_labels(texts, vectors, counts, settings.granularity)
