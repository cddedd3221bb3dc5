"""People's ratings of a reply."""

from typing import Any

from skillmine.model.conversation import Signal
from skillmine.readers.values import Fields, decoded, fields, first, flag, number, snake

_UP = frozenset(
    [
        "like",
        "liked",
        "up",
        "thumbs_up",
        "thumb_up",
        "upvote",
        "good",
        "positive",
        "helpful",
        "correct",
        "satisfied",
        "👍",
    ]
)
_DOWN = frozenset(
    [
        "dislike",
        "disliked",
        "down",
        "thumbs_down",
        "thumb_down",
        "downvote",
        "bad",
        "negative",
        "unhelpful",
        "not_helpful",
        "incorrect",
        "unsatisfied",
        "👎",
    ]
)
_STAR_NAMES = ("star", "csat")
# A score's name is arbitrary and high can be bad, so only names that plainly mean a person's approval count.
_APPROVAL_NAMES = ("feedback", "thumb", "rating", "satisf", "like", "vote", "helpful", "user_score", *_STAR_NAMES)
_INVERTED_NAMES = ("dislike", "down", "unhelpful", "not_", "dissatisf", "unsatisf", "negative", "likelihood")


def rating_of(record: Fields) -> Signal | None:
    """The `feedback` or `rating` of a message or a row."""
    value = first(record, "feedback", "feedbacks", "user_feedback", "rating")
    if value is None:
        return None
    value = decoded(value)
    for entry in reversed(value if isinstance(value, list) else [value]):
        details = fields(entry)
        if details.get("from_source") == "admin":
            continue
        if signal := signal_of(first(details, "rating", "value", "score") if details else entry):
            return signal
    return None


def score_signal(name: Any, value: Any) -> Signal | None:
    """What a named score says. The caller has made sure that no model judge gave it."""
    words = snake(str(name))
    if any(word in words for word in _INVERTED_NAMES) or not any(word in words for word in _APPROVAL_NAMES):
        return None
    return signal_of(value, stars=any(word in words for word in _STAR_NAMES))


def signal_of(value: Any, *, stars: bool = False) -> Signal | None:
    """A bare 1 is a thumb up, unless the scale is known to be one to five."""
    if isinstance(value, str) and len(value) < 20 and (word := snake(value)) in _UP | _DOWN:
        return Signal.RATED_UP if word in _UP else Signal.RATED_DOWN
    amount = number(value)
    if amount is None:
        liked = flag(value)
    elif stars or amount > 1:
        liked = True if 4 <= amount <= 5 else False if amount <= 2 else None
    else:
        liked = None if amount == 0.5 else amount > 0.5
    return None if liked is None else Signal.RATED_UP if liked else Signal.RATED_DOWN
