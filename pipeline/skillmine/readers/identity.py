"""Ids for conversations that the log gives none."""

from collections import Counter, defaultdict
from dataclasses import replace
from hashlib import blake2b

import msgspec

from skillmine.model.conversation import Conversation


class Namer:
    """Content and occurrence number: equal records each count, and reading a file twice gives the same ids."""

    def __init__(self) -> None:
        # Packed digests: a set of ten million would take most of a gigabyte.
        self._seen: dict[bytes, bytearray] = defaultdict(bytearray)
        self._repeats: Counter[bytes] = Counter()

    def named(self, conversation: Conversation) -> Conversation:
        if conversation.id:
            return conversation
        digest = _digest(conversation)
        bucket = self._seen[digest[:2]]
        if digest in bucket:
            self._repeats[digest] += 1
        else:
            bucket += digest
        return replace(conversation, id=f"{digest.hex()}-{self._repeats[digest] + 1}")


def _digest(c: Conversation) -> bytes:
    """Stored ids depend on this list: changing it makes every such record count again."""
    turns = [(t.role, t.text, [(call.tool, call.arguments, call.result) for call in t.calls]) for t in c.turns]
    content = (c.at and c.at.timestamp(), c.user_id, c.agent, c.success, c.user_satisfied, c.skill, turns)
    return blake2b(msgspec.json.encode(content, order="sorted"), digest_size=10).digest()
