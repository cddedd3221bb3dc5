"""How a decision knows its topic without the database."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from skillmine.model.topic import Discovery, Topic
from skillmine.model.trajectory import Trajectory

SAMPLE_SIZE = 40
REQUESTS_KEPT = 20


@dataclass(frozen=True)
class Anchor:
    week: str  # of the run that took the sample
    goal_tools: tuple[str, ...] = ()
    weeks: tuple[str, ...] = ()  # those that the sample was drawn from
    size: int = 0  # the topic's members in those weeks
    members: dict[str, str] = field(default_factory=dict)  # a trajectory's id and its `fingerprint`
    requests: tuple[str, ...] = ()  # masked as in a draft
    from_sample: bool = False


def fingerprint(trajectory: Trajectory) -> str:
    """Tells a member from another log's conversation that reuses its id."""
    return f"{zlib.crc32(trajectory.request.encode()) & 0xFFFF:04x}"


def sample_of(members: Sequence[Trajectory], size: int = SAMPLE_SIZE) -> list[Trajectory]:
    """An even sample that depends on nothing but the members."""
    return sorted(members, key=lambda member: (zlib.crc32(member.id.encode()), member.id))[:size]


def anchor_of(topic: Topic, discovery: Discovery, requests: Sequence[str]) -> Anchor:
    """Samples the newest weeks, whose members stay in the window longest."""
    pool: list[Trajectory] = []
    for week in sorted({member.week for member in topic.members}, reverse=True):
        if len(pool) < SAMPLE_SIZE / 2:
            pool += topic.in_week(week)
    return Anchor(
        week=discovery.week,
        goal_tools=topic.goal_tools,
        weeks=tuple(sorted({member.week for member in pool})),
        size=len(pool),
        members=dict(sorted((member.id, fingerprint(member)) for member in sample_of(pool))),
        requests=tuple(sorted(set(requests), key=lambda text: (zlib.crc32(text.encode()), text))[:REQUESTS_KEPT]),
        from_sample=discovery.from_sample,
    )
