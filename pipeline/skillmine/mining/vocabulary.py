"""The words that people use when they ask for each goal."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from skillmine.language import name_words
from skillmine.mining.requests import content_words

_PRIOR_REQUESTS = 20  # a goal seen less often than this mostly borrows everyone's words
_STEM_LETTERS = 5
_TELLING = math.log(2)
_TELLING_WORDS = 2  # a long turn must not win by its length


@dataclass(frozen=True)
class Vocabulary:
    weights: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @classmethod
    def learn(cls, openings: Iterable[tuple[str, str]]) -> "Vocabulary":
        """From (first goal, opening request) pairs: words that are frequent for a goal, and rarer for the others."""
        sizes: Counter[str] = Counter()
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        overall: Counter[str] = Counter()
        for goal, request in openings:
            stems = _stems(content_words(request))
            sizes[goal] += 1
            counts[goal].update(stems)
            overall.update(stems)
        total = sizes.total()
        weights: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for goal, own in counts.items():
            for stem, count in own.items():
                usual = overall[stem] / total
                share = (count + _PRIOR_REQUESTS * usual) / (sizes[goal] + _PRIOR_REQUESTS)
                if (lift := math.log(share / usual)) >= _TELLING:
                    weights[goal][stem] = math.sqrt(share) * lift
        return cls(dict(weights))

    def score(self, goal: str, request: str) -> float:
        """Zero when nothing in the request points to the goal."""
        stems = _stems(content_words(request))
        learned = self.weights.get(goal) or dict.fromkeys(_stems(name_words(goal)), 1.0)
        return sum(sorted((learned.get(stem, 0.0) for stem in stems), reverse=True)[:_TELLING_WORDS])


def _stems(words: list[str]) -> set[str]:
    return {word[:_STEM_LETTERS] for word in words}
