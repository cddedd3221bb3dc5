"""Join the communities that are parts of one topic. docs/topics.md says how the constants were chosen."""

from collections.abc import Callable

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
_FEW_TOPICS, _FEW_TOPICS_RELIEF = 14, 0.12
_LEAST_MEANING = 0.6  # but no relief joins groups that the encoder finds less alike than this
_TIGHTEST = 0.75  # near-copies agree more than any real topic's members do
_USUAL_TIGHTNESS = 0.6  # counts as one more pair, for groups too small to tell
_INNER_LINKS, _SPARE_LINKS = 0.1, 5  # a border must matter beside the group's own links, even its only border
# A group whose spellings agree this much is one wording, as from a button or a form. Another wording of its topic
# shares no spelling and no border with it, so two such groups are joined by meaning alone.
_WORDING, _SAME_MEANING = 0.45, 0.62
# The same holds, with a higher bar, for whole groups that were built from nearly fixed wordings.
_FORMULAIC, _SAME_FORMULAIC_MEANING = 0.38, 0.7

_Floats = NDArray[np.float64]


def merge(communities: Labels, graph: Graph, points: Vectors, meanings: Vectors, granularity: float) -> Labels:
    """Best pair first, until no pair is about as alike across as it is within."""
    groups = _Groups(communities, graph, points, meanings)
    stricter = _BAR_PER_DOUBLING * np.log2(granularity)
    groups.join_while(groups.wording_scores, lambda: stricter + _SAME_MEANING)
    groups.join_while(groups.scores, lambda: stricter + BAR - _FEW_TOPICS_RELIEF * groups.fewness())
    groups.join_while(groups.formulaic_scores, lambda: stricter + _SAME_FORMULAIC_MEANING)
    return groups.owner[communities]


class _Groups:
    """Sums over each pair of groups, from which any merged group's follow by addition."""

    def __init__(self, communities: Labels, graph: Graph, points: Vectors, meanings: Vectors) -> None:
        members = membership(communities)
        self.sizes: _Floats = members.sum(axis=1).astype(np.float64)
        self.owner = np.arange(len(self.sizes))
        sums = (members @ points).astype(np.float64) * 2**0.5
        parts = sums[:, :-SPELLING_DIMENSIONS], sums[:, -SPELLING_DIMENSIONS:], (members @ meanings).astype(np.float64)
        self.meaning, self.spelling, self.plain_meaning = (part @ part.T for part in parts)
        links = (members @ graph.links() @ members.T).toarray().astype(np.float64)
        self.links: _Floats = links + links.T
        np.fill_diagonal(self.links, 0)
        self.inner_links = _INNER_LINKS * graph.nearest.shape[1]
        # Of the communities that a group was built from, on average.
        self.part_spelling, self.part_meaning = self._within(self.spelling), self._within(self.plain_meaning)

    def join_while(self, score: Callable[[Labels], _Floats], bar: Callable[[], float]) -> None:
        """`score` gives some groups' scores with every group."""
        everyone = np.arange(len(self.owner))

        def open_scores(rows: Labels) -> _Floats:
            alive = self.owner == everyone
            return np.where(alive & alive[rows, None] & (everyone != rows[:, None]), score(rows), -np.inf)

        scores = open_scores(everyone)
        while scores.flat[best := int(scores.argmax())] >= bar():
            kept, joined = divmod(best, len(everyone))
            self._join(kept, joined)
            scores[kept] = scores[:, kept] = open_scores(np.array([kept]))[0]
            scores[joined] = scores[:, joined] = -np.inf

    def scores(self, rows: Labels) -> _Floats:
        meaning, spelling = (
            self._likeness(sums, rows, np.minimum(self._within(sums), _TIGHTEST))
            for sums in (self.meaning, self.spelling)
        )
        reach = self.links.sum(axis=1) + self.inner_links * self.sizes + _SPARE_LINKS
        border = self.links[rows] / np.minimum(reach[rows, None], reach)
        alike = self._likeness(self.plain_meaning, rows, self._within(self.plain_meaning)) >= _LEAST_MEANING
        return np.where(alike, _MEANING_WEIGHT * meaning + _SPELLING_WEIGHT * spelling + _BORDER_WEIGHT * border, -1)

    def wording_scores(self, rows: Labels) -> _Floats:
        return self._by_meaning(rows, self.part_spelling >= _WORDING, self.part_meaning)

    def formulaic_scores(self, rows: Labels) -> _Floats:
        return self._by_meaning(rows, self.part_spelling >= _FORMULAIC, self._within(self.plain_meaning))

    def fewness(self) -> float:
        """By how much the groups' entropy falls short of that of `_FEW_TOPICS` equal ones."""
        shares = self.sizes[np.unique(self.owner)]
        shares /= shares.sum()
        return max(0.0, float(np.log(_FEW_TOPICS) + shares @ np.log(shares)))

    def _join(self, kept: int, joined: int) -> None:
        for sums in (self.meaning, self.spelling, self.plain_meaning, self.links):
            sums[kept] += sums[joined]
            sums[:, kept] += sums[:, joined]
        self.links[joined] = self.links[:, joined] = self.links[kept, kept] = 0
        for means in (self.part_spelling, self.part_meaning):
            means[kept] = np.average(means[[kept, joined]], weights=self.sizes[[kept, joined]])
        self.sizes[kept] += self.sizes[joined]
        self.owner[self.owner == joined] = kept

    def _by_meaning(self, rows: Labels, among: NDArray[np.bool_], within: _Floats) -> _Floats:
        return np.where(among[rows, None] & among, self._likeness(self.plain_meaning, rows, within), -1)

    def _likeness(self, sums: _Floats, rows: Labels, within: _Floats) -> _Floats:
        """The mean cosine across two groups, over the geometric mean of that within each."""
        scale = self.sizes * np.sqrt(within)
        likeness: _Floats = sums[rows] / (scale[rows, None] * scale)
        return likeness

    def _within(self, sums: _Floats) -> _Floats:
        pairs = self.sizes * (self.sizes - 1)
        return np.maximum((sums.diagonal() - self.sizes + _USUAL_TIGHTNESS) / (pairs + 1), 0.02)
