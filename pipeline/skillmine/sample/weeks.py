"""How often each request is made, and the log that results."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from skillmine.disk import write_atomically
from skillmine.sample import people
from skillmine.sample.dialogue import Dialogue
from skillmine.sample.jobs import JOBS

_FIRST_MONDAY = datetime(2025, 9, 1, tzinfo=UTC)
_SMALL_TALK = "chat"

# Conversations that open with a job, in each of the three weeks.
_OPENINGS = {
    ("cancel", "en"): (68, 72, 84),
    ("return", "en"): (64, 68, 76),
    ("track", "en"): (52, 50, 54),  # often a second job too
    ("address", "en"): (14, 38, 72),  # rising
    ("repair", "en"): (0, 0, 70),  # new
    ("hours", "en"): (30, 42, 64),  # needs no tool
    ("invoice", "zh"): (62, 64, 74),
    ("promo", "en"): (24, 40, 72),  # frequent, but mostly fails
    ("password", "en"): (30, 38, 46),  # just under the threshold
    ("points", "zh"): (10, 12, 18),
    ("stock", "en"): (10, 12, 16),
    ("track", "zh"): (5, 6, 8),
    (_SMALL_TALK, "en"): (10, 12, 14),
    (_SMALL_TALK, "zh"): (4, 4, 6),
}
# The job that may follow one that went well, and how often it does.
_SECOND_JOB = {"address": ("track", 0.4), "cancel": ("stock", 0.08), "invoice": ("points", 0.08)}


def sample_records() -> Iterator[dict[str, Any]]:
    """Records in the plain log format, oldest first. They are the same at every call."""
    records = [
        _record(job, language, week, number)
        for (job, language), counts in _OPENINGS.items()
        for week, count in enumerate(counts)
        for number in range(count)
    ]
    yield from sorted(records, key=lambda record: (record["timestamp"], record["id"]))


def write_sample(path: Path) -> Path:
    write_atomically(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in sample_records()))
    return path


def _record(job: str, language: str, week: int, number: int) -> dict[str, Any]:
    # A seed for each conversation, so that changing one count leaves the other conversations alone.
    random = Random(f"{job} {language} {week} {number}")
    # Nothing falls near the ends of a week, so the weeks hold the same conversations in any time zone.
    at = _FIRST_MONDAY + timedelta(weeks=week, hours=12, seconds=random.randrange(141 * 3600))
    person = people.customer(random, language)
    talk = Dialogue(random, language, people.order(random, language, at.date()) | person)
    record: dict[str, Any] = {
        "id": f"sample-{random.getrandbits(48):012x}",
        "timestamp": at.isoformat(),
        "user_id": person["customer_id"],
        "agent": "shop-support",
    }
    if job == _SMALL_TALK:
        talk.user("chat.request")
        talk.agent("chat.done")
    else:
        outcomes = [_do(job, talk)]
        second, share = _SECOND_JOB.get(job, (job, 0.0))
        if outcomes[0] and talk.chance(share):
            talk.facts = people.order(random, language, at.date()) | person
            outcomes.append(_do(second, talk))
        has_answered = _close(talk, outcomes[-1])
        # As in real logs, some conversations carry no label. One label cannot describe two different outcomes.
        if len(set(outcomes)) == 1 and not (has_answered and talk.chance(0.2)):
            record["success"] = outcomes[0]
    record["duration_ms"] = sum(random.randrange(900, 9000) for _ in talk.messages)
    return record | {"messages": talk.messages} | ({"tools": talk.tool_definitions()} if talk.tools else {})


def _do(job: str, talk: Dialogue) -> bool:
    talk.request(job)
    return JOBS[job](talk)


def _close(talk: Dialogue, went_well: bool) -> bool:
    """Returns False when the user leaves without a word."""
    if talk.chance(0.1):
        return False
    talk.user("common.thanks" if went_well else "common.complaint")
    talk.agent("common.goodbye" if went_well else "common.apology")
    return True
