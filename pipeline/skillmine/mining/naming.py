"""A topic's `verb-object` name."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import chain, count

from skillmine.language import HAN, word_list
from skillmine.mining.drafting.gist import Mood, gist_of
from skillmine.mining.drafting.tokens import is_content, stem
from skillmine.model.topic import Topic

MAX_NAME_CHARS = 64
MAX_EXTRA_WORDS = 3


def name_topic(topic: Topic, taken: Collection[str]) -> str:
    """From the goal tool where there is one, and else from the requests; Chinese is spelt in pinyin."""
    gist = gist_of(topic)
    verb, subject = gist.verb, list(gist.subject)
    if gist.mood is Mood.COMMAND and not topic.goal_tools and len(gist.phrase) > 1:
        said = [word for word in gist.phrase[1:] if is_content(word) or word in word_list("particles") - {"in"}]
        joint = gist.phrase[2:3] if gist.phrase[1] == "something" else ()
        subject = [*joint, *(said if len(said) >= len(subject) else subject)]
    parts = [_ascii(verb) or "handle", *filter(None, map(_ascii, subject))]
    used = {stem(word) for word in (verb, *subject)}
    extras = [spelt for term in gist.terms if stem(term) not in used and (spelt := _ascii(term))]
    if len(parts) == 1:
        parts.append(extras.pop(0) if extras else "request")
    candidates = chain(
        [_fit(parts)],
        (_fit(parts, extra) for extra in extras[:MAX_EXTRA_WORDS]),
        (_fit(parts, str(number)) for number in count(2)),
    )
    return next(name for name in candidates if name not in taken)


def _ascii(word: str) -> str:
    if HAN.search(word):
        from pypinyin import lazy_pinyin  # loads its dictionaries on import

        word = "".join(lazy_pinyin(word))
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", word.removesuffix("'s")).lower())[:24]


def _fit(parts: Iterable[str], *ending: str) -> str:
    kept = list(parts)
    while len("-".join([*kept, *ending])) > MAX_NAME_CHARS:
        kept.pop()
    return "-".join([*kept, *ending])
