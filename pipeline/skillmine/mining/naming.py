"""A topic's `verb-object` name."""

import re
from collections.abc import Collection
from itertools import count

from skillmine.language import name_words
from skillmine.model.topic import Topic


def name_topic(topic: Topic, taken: Collection[str]) -> str:
    parts = name_words(topic.goal_tools[0]) if topic.goal_tools else ["handle", *topic.keywords[:2]]
    name = "-".join(re.findall(r"[a-z0-9]+", " ".join(parts).lower()))[:56].strip("-") or "handle-request"
    return next(free for n in count(1) if (free := name if n == 1 else f"{name}-{n}") not in taken)
