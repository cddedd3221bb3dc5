"""From resemblance to the chance that a skill is the right one.

The skills and "none of them" share one softmax. Its few weights are the same for every library: they were fitted by
benchmarks/routing_confidence.py on libraries of many sizes, with and without real requests.
"""

import numpy as np
from numpy.typing import NDArray

from skillmine.routing.recall import Signals

Scores = NDArray[np.float64]

# For each feature, its weight in a skill with many requests, and what is added for a skill with none.
WEIGHTS = {
    "constant": (-6.24, 1.58),
    "regression": (1.95, 1.03),
    "regression_root": (6.18, 0.80),
    "regression_by_size": (0.45, -1.21),
    "regression_total": (-2.39, 1.56),
    "nearest": (3.17, 0.00),
    "centre": (4.06, 0.27),
    "ngrams": (3.94, 1.16),
    "tightness": (-4.99, 6.30),
    "library_size": (0.48, -0.21),
    "library_thinness": (-1.09, -1.98),
}
# Set by hand, so that a negative text's own wording outweighs any resemblance to the skill.
NEGATIVE_WEIGHT = 6.0
_LEAST_DISTANCE = 0.02


def features(signals: Signals) -> tuple[dict[str, Scores], Scores]:
    """The features by name, and how thin each skill's evidence is: 1 without requests, towards 0 with many."""
    score = signals.regression.astype(np.float64)
    thinness = 1 / np.sqrt(1 + signals.requests.astype(np.float64))
    size = np.log(len(thinness))
    values = {
        "constant": 1.0,
        "regression": score,
        "regression_root": np.sqrt(np.maximum(score, 0)),
        "regression_by_size": score * size,
        "regression_total": score.sum(axis=1, keepdims=True),
        "nearest": signals.nearest,
        "centre": signals.centre,
        "ngrams": signals.ngrams,
        "tightness": signals.tightness,
        "library_size": size,
        "library_thinness": thinness.mean(),
    }
    return {name: np.broadcast_to(np.asarray(value), score.shape) for name, value in values.items()}, thinness


def log_odds(signals: Signals) -> Scores:
    """Of each skill against none. A request that is closer to a skill's negative texts than to its own loses some."""
    values, thinness = features(signals)
    total = sum(values[name] * (weight + extra * thinness) for name, (weight, extra) in WEIGHTS.items())
    ratio = (1 + _LEAST_DISTANCE - signals.nearest) / (1 + _LEAST_DISTANCE - signals.negative)
    odds: Scores = total - NEGATIVE_WEIGHT * np.log(np.maximum(ratio, 1))
    return odds


def chances(odds: Scores) -> Scores:
    """A row adds up to less than 1; the rest is the chance that no skill fits."""
    top = np.maximum(odds.max(axis=-1, keepdims=True), 0)
    shares = np.exp(odds - top)
    result: Scores = shares / (shares.sum(axis=-1, keepdims=True) + np.exp(-top))
    return result
