"""A second opinion on the candidates from a cross-encoder."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from skillmine.errors import SkillmineError
from skillmine.routing.confidence import Scores

TEXTS_PER_SKILL = 3
# Of a cross-encoder's logit against recall's log odds.
WEIGHT = 0.25


def rerank(model: str, request: str, texts: Sequence[Sequence[str]], chances: Scores) -> Scores:
    """Shares out the candidates' joint chance anew, given some texts of each.

    A cross-encoder's scale is its own, so it has no say in whether any skill fits.
    """
    pairs = [(request, text) for group in texts for text in group]
    logits = _load(model).predict(pairs, activation_fn=lambda scores: scores, show_progress_bar=False)
    if logits.ndim != 1:
        raise SkillmineError(f"The reranker {model} gives several labels for a pair. Choose one that gives a score.")
    best = np.maximum.reduceat(logits, np.cumsum([0, *map(len, texts[:-1])]))
    shares = chances * np.exp(WEIGHT * (best - best.max()))
    reranked: Scores = shares / max(shares.sum(), 1e-300) * chances.sum()
    return reranked


@cache
def _load(model: str) -> Any:
    from sentence_transformers import CrossEncoder
    from transformers.utils import logging as transformers_logging

    transformers_logging.disable_progress_bar()
    try:
        return CrossEncoder(model)
    except Exception as error:  # the hub, its HTTP client and each model class raise their own kinds
        raise SkillmineError(
            f"The reranker {model} could not be downloaded or loaded ({type(error).__name__}). Check its name and the "
            "network, or remove `reranker` under [routing] in skillmine.toml."
        ) from error
