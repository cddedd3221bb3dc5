"""Finds the lines of a workspace's files that still quote some conversations.

Drafts shorten, mask and reformat what they quote, so texts are compared by their marks: each sentence, and each run of
a few words, without case, spaces or punctuation.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from skillmine.model.conversation import Conversation

RUN_BYTES = 20  # four or five English words, or seven Chinese characters
MIN_SENTENCE_BYTES = 6
MIN_ID_CHARS = 6
# Enough to show which words everybody uses. Comparing with fewer can only list more lines.
COMPARED_CONVERSATIONS = 20_000

_MASK = re.compile(r"\{[a-z0-9_]+(?::[0-9a-f]+)?\}")
_BREAK = re.compile(r"[\n\"“”「」|.!?;:。！？；：]")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\[nrt\"\\/])+")
_TRAJECTORY_ID = re.compile(r'"((?:[^"\\]|\\.)+)#\d+"')
_ID = re.compile(r"[\w@+-]+(?:\.[\w@+-]+)*", re.ASCII)


def find_quotes(
    files: Iterable[Path],
    conversations: Iterable[Conversation],
    others: Iterable[Conversation],
    user_ids: Iterable[str],
) -> dict[Path, list[int]]:
    """Line numbers by file, where a line has one of their ids, or words that none of the others has."""
    places: dict[str, list[tuple[Path, int]]] = defaultdict(list)
    for path in files:
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                for mark in _line_marks(line):
                    places[mark].append((path, number))
    if not places:
        return {}
    by_id, by_words = places.keys() & set(map(_id_mark, user_ids)), set[str]()
    for conversation in conversations:
        by_id.update(filter(places.__contains__, (_id_mark(conversation.id), f"#{conversation.id}")))
        by_words.update(filter(places.__contains__, _conversation_marks(conversation)))
    for other in islice(others, COMPARED_CONVERSATIONS):
        if not by_words:
            break
        by_words.difference_update(_conversation_marks(other))
    found: dict[Path, list[int]] = defaultdict(list)
    for path, number in sorted({place for mark in by_id | by_words for place in places[mark]}):
        found[path].append(number)
    return dict(found)


def _line_marks(line: str) -> set[str]:
    cited = (f"#{_unescaped(conversation_id)}" for conversation_id in _TRAJECTORY_ID.findall(line))
    text = _unescaped(line)
    # A short or plain id, such as 17 or anna, is in too many lines by chance.
    ids = (_id_mark(word) for word in _ID.findall(text) if len(word) >= MIN_ID_CHARS and not word.isalpha())
    return {*cited, *ids, *_marks(text)}


def _id_mark(identifier: str) -> str:
    return f"={identifier.strip()}"


def _unescaped(text: str) -> str:
    return _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)


def _conversation_marks(conversation: Conversation) -> Iterator[str]:
    for turn in conversation.turns:
        yield from _marks(turn.text)


def _marks(text: str) -> Iterator[str]:
    for sentence in _BREAK.split(_MASK.sub(" ", text).casefold()):
        words = _WORD.findall(sentence)
        sizes = [len(word.encode()) for word in words]
        if sum(sizes) >= MIN_SENTENCE_BYTES and len(words) > 1:
            yield "".join(words)
        start = size = 0
        for stop, added in enumerate(sizes, 1):
            size += added
            while size >= RUN_BYTES:
                yield "".join(words[start:stop])
                size -= sizes[start]
                start += 1
