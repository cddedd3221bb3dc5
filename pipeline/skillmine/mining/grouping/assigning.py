"""Place further texts in groups that exist."""

from collections.abc import Mapping, Sequence

import numpy as np

from skillmine.mining.grouping.sampling import CHUNK_TEXTS, VectorsOf, centre_of, sample
from skillmine.mining.grouping.space import Space

_MEMBERS_COMPARED = 16_000  # in all
_LEAST_MEMBERS_COMPARED = 20
_TIGHTEST = 0.8  # copies of one text must not shut out every other wording


def assign_texts(
    texts: Sequence[str], groups: Sequence[Mapping[str, int]], meanings_of: VectorsOf, *, share: float
) -> dict[str, int]:
    """The group with the nearest centre, if the text has that share of the median member's similarity to it."""
    each = max(_LEAST_MEMBERS_COMPARED, _MEMBERS_COMPARED // len(groups))
    samples = [sample(group, each) for group in groups]
    members = [text for own in samples for text in own]
    space, placed = Space.learn(members, meanings_of(members))
    points = np.split(placed, np.cumsum([len(own) for own in samples[:-1]], dtype=int))
    centres = np.array([centre_of(own) for own in points])
    medians = np.array([np.median(own @ centre) for own, centre in zip(points, centres, strict=True)])
    floors = share * np.minimum(medians, _TIGHTEST) if share else np.full(len(groups), -np.inf)
    labels: dict[str, int] = {}
    for start in range(0, len(texts), CHUNK_TEXTS):
        chunk = texts[start : start + CHUNK_TEXTS]
        closeness = space.place(chunk, meanings_of(chunk)) @ centres.T
        nearest = closeness.argmax(axis=1)
        fits = closeness.max(axis=1) >= floors[nearest]
        labels |= {text: label for text, label, fit in zip(chunk, nearest.tolist(), fits, strict=True) if fit}
    return labels
