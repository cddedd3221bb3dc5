"""Join the communities that are parts of one topic. docs/topics.md says how the constants were chosen."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skillmine.mining.grouping.graph import Graph
from skillmine.mining.grouping.sampling import Labels, membership
from skillmine.mining.grouping.space import SPELLING_DIMENSIONS
from skillmine.model.vectors import Vectors

BAR = 0.70
_MEANING_WEIGHT, _SPELLING_WEIGHT, _BORDER_WEIGHT = 0.65, 0.35, 0.48
_BAR_PER_DOUBLING = 0.1  # of the granularity
# With few topics in a log, each one's own variety looms larger, so the bar falls.
_FEW_TOPICS, _FEW_TOPICS_RELIEF = 14, 0.08
_TIGHTEST = 0.75  # a template's copies agree more than any real topic's members do
_USUAL_TIGHTNESS = 0.6  # counts as one more pair, for groups too small to tell
_INNER_LINKS = 0.1  # a border must matter beside the group's own links, also where it is the only one
_LEAST_MEANING = 0.6  # no relief joins groups that the encoder finds less alike than this

_Matrix = NDArray[np.float64]


def merge(communities: Labels, graph: Graph, points: Vectors, meanings: Vectors, granularity: float) -> Labels:
    """Best pair first, until no pair is about as alike across as it is within."""
    groups = _Groups(membership(communities), graph, points, meanings)
    count = len(groups.sizes)
    owner, scores = np.arange(count), groups.scores(np.arange(count))
    bar = BAR + _BAR_PER_DOUBLING * np.log2(granularity)
    while True:
        kept, joined = divmod(int(scores.argmax()), count)
        if scores[kept, joined] < bar - _FEW_TOPICS_RELIEF * max(0, np.log(_FEW_TOPICS) - groups.entropy()):
            return owner[communities]
        groups.join(kept, joined)
        owner[owner == joined] = kept
        scores[kept] = scores[:, kept] = groups.scores(np.array([kept]))[0]
        scores[joined] = scores[:, joined] = -np.inf


class _Groups:
    """Sums over each pair of groups, from which any merged group's follow by addition."""

    def __init__(self, members: Any, graph: Graph, points: Vectors, meanings: Vectors) -> None:
        self.sizes: _Matrix = members.sum(axis=1).astype(np.float64)
        self.alive = np.ones(len(self.sizes), dtype=bool)
        sums = (members @ points).astype(np.float64) * 2**0.5
        parts = sums[:, :-SPELLING_DIMENSIONS], sums[:, -SPELLING_DIMENSIONS:], (members @ meanings).astype(np.float64)
        self.meaning, self.spelling, self.plain_meaning = (part @ part.T for part in parts)
        links = (members @ graph.links() @ members.T).toarray().astype(np.float64)
        self.links: _Matrix = links + links.T
        np.fill_diagonal(self.links, 0)
        self.inner_links = _INNER_LINKS * graph.nearest.shape[1]

    def scores(self, rows: Labels) -> _Matrix:
        reach = self.links.sum(axis=1) + self.inner_links * self.sizes
        scores: _Matrix = (
            _MEANING_WEIGHT * self._likeness(self.meaning, rows, _TIGHTEST)
            + _SPELLING_WEIGHT * self._likeness(self.spelling, rows, _TIGHTEST)
            + _BORDER_WEIGHT * self.links[rows] / (np.minimum(reach[rows, None], reach) + 5)
        )
        scores[(self._likeness(self.plain_meaning, rows, 1) < _LEAST_MEANING) | ~self.alive] = -np.inf
        scores[np.arange(len(rows)), rows] = -np.inf
        return scores

    def join(self, kept: int, joined: int) -> None:
        for sums in (self.meaning, self.spelling, self.plain_meaning, self.links):
            sums[kept] += sums[joined]
            sums[:, kept] += sums[:, joined]
        self.links[joined] = self.links[:, joined] = self.links[kept, kept] = 0
        self.sizes[kept] += self.sizes[joined]
        self.alive[joined] = False

    def entropy(self) -> float:
        """The logarithm of the number of equal groups that would be as varied."""
        shares = self.sizes[self.alive] / self.sizes[self.alive].sum()
        return float(-(shares * np.log(shares)).sum())

    def _likeness(self, sums: _Matrix, rows: Labels, tightest: float) -> _Matrix:
        """The mean cosine across two groups, over the geometric mean of that within each."""
        pairs = self.sizes * (self.sizes - 1)
        within = np.clip((sums.diagonal() - self.sizes + _USUAL_TIGHTNESS) / (pairs + 1), 0.02, tightest)
        scale = self.sizes * np.sqrt(within)
        likeness: _Matrix = sums[rows] / (scale[rows, None] * scale)
        return likeness
