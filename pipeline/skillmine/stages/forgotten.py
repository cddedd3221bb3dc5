"""Whom and what the workspace was told to forget. It is a plain file, so it outlives the database."""

import hashlib
from dataclasses import dataclass
from datetime import date, tzinfo
from pathlib import Path

from skillmine.library.records import read_record, write_record
from skillmine.model.conversation import Conversation
from skillmine.model.week import is_undated, monday
from skillmine.settings import Workspace


def hash_user(user_id: str) -> str:
    """Unkeyed, so that results do not depend on the workspace."""
    return hashlib.sha256(user_id.strip().encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Forgotten:
    users: frozenset[str] = frozenset()  # hashes
    before: date | None = None

    def covers(self, conversation: Conversation, placed_in: str, zone: tzinfo) -> bool:
        """A conversation without times counts as of the Monday of the week it is placed in."""
        if conversation.user_id in self.users or not self.before:
            return conversation.user_id in self.users
        if times := conversation.times:
            return min(times).astimezone(zone).date() < self.before
        return not is_undated(placed_in) and monday(placed_in) < self.before


def load_forgotten(workspace: Workspace) -> Forgotten:
    return read_record(_path(workspace), Forgotten) or Forgotten()


def save_forgotten(workspace: Workspace, forgotten: Forgotten) -> None:
    write_record(_path(workspace), {"users": sorted(forgotten.users), "before": forgotten.before})


def _path(workspace: Workspace) -> Path:
    return workspace.data_dir / "forgotten.json"
