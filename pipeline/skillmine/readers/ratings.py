"""People's ratings of a reply."""

from typing import Any

from skillmine.language import name_words, word_list
from skillmine.model.conversation import Signal
from skillmine.readers.values import Fields, decoded, fields, first, flag, number, snake

_SIGNALS = dict.fromkeys(word_list("good_ratings"), Signal.RATED_UP)
_SIGNALS |= dict.fromkeys(word_list("bad_ratings"), Signal.RATED_DOWN)
# A score's name is arbitrary and high can be bad, so only names that plainly mean a person's approval count.
_THUMB_NAMES = frozenset(["feedback", "thumb", "thumbs", "like", "liked", "vote", "upvote", "helpful", "satisfied"])
_SCALE_NAMES = frozenset(["rating", "satisfaction"])
_STAR_NAMES = frozenset(["star", "stars", "csat"])
_OTHER_NAMES = frozenset(["dislike", "not", "negative", "llm", "judge", "model", "auto", "eval", "predicted"])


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
    words = set(name_words(str(name)))
    if words & _OTHER_NAMES or ("down" in words and "up" not in words):
        return None
    if words & _STAR_NAMES:
        return signal_of(value, stars=True)
    if words & _THUMB_NAMES or ("user" in words and words <= {"user", "score", "helpfulness"}):
        return signal_of(value)
    # On a scale that the name does not give, 1 may be the best mark or the worst.
    return signal_of(value) if words & _SCALE_NAMES and (value is True or number(value) != 1) else None


def signal_of(value: Any, *, stars: bool = False) -> Signal | None:
    """A bare 1 is a thumb up, unless the scale is known to be one to five."""
    if isinstance(value, str) and (signal := _SIGNALS.get(snake(value[:40]))):
        return signal
    amount = number(value)
    if amount is None:
        liked = flag(value)
    elif stars or amount > 1:
        liked = True if 4 <= amount <= 5 else False if amount <= 2 else None
    else:
        liked = None if amount == 0.5 else amount > 0.5
    return None if liked is None else Signal.RATED_UP if liked else Signal.RATED_DOWN
