"""Which trajectories a draft is made from. The choice is bounded, and the same for the same topic."""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from heapq import nsmallest

from skillmine.mining.drafting.gist import Gist, Mood, gist_of
from skillmine.model.topic import Discovery, Topic
from skillmine.model.trajectory import Trajectory

MAX_SUCCESSES = 400
MAX_OTHERS = 200
MAX_NEIGHBOURS = 3
MIN_NEIGHBOUR_SUCCESSES = 5
SUBJECT_SHARE = 0.5
NEIGHBOUR_REQUESTS = 12
# A neighbour's traces show the calls that this topic's tool refused and another tool then took.
NEIGHBOUR_TRACES = 120


@dataclass(frozen=True)
class Neighbour:
    topic: Topic
    gist: Gist
    flagged: bool
    typical: Sequence[Trajectory]
    held_out: Sequence[Trajectory]  # those that its own draft is likeliest to keep as test cases
    sample: Sequence[Trajectory]


@dataclass(frozen=True)
class Material:
    topic: Topic
    members: Sequence[Trajectory]  # most typical first
    neighbours: Sequence[Neighbour]

    @property
    def trajectories(self) -> list[Trajectory]:
        """Every trajectory whose trace the draft needs."""
        return [*self.members, *(t for n in self.neighbours for t in (*n.typical, *n.held_out, *n.sample))]


def request_key(request: str) -> str:
    """Equal for requests that differ only in case, spacing and punctuation."""
    return "".join(re.findall(r"\w+", request.casefold()))


def lot(text: str) -> tuple[int, str]:
    """A place in a random order that stays as it is when other texts come and go."""
    return zlib.crc32(text.encode()), text


def gather(topic: Topic, discovery: Discovery, topics: Mapping[str, Topic]) -> Material:
    successes = _sample((member for member in topic.members if member.succeeded), MAX_SUCCESSES)
    others = _sample((member for member in topic.members if not member.succeeded), MAX_OTHERS)
    chosen = {member.id for member in (*successes, *others)}
    own = gist_of(topic)
    related = [topics[key] for key in topic.related if key in topics]
    neighbours = _neighbours(topic, own, related, discovery, MAX_NEIGHBOURS, near=True)
    if not neighbours:
        # Even a distant topic shows a reader and the router where this one ends.
        others_first = sorted(discovery.flagged, key=lambda other: -len(set(other.keywords) & set(topic.keywords)))
        neighbours = _neighbours(topic, own, others_first, discovery, 2, near=False)
    return Material(topic, [member for member in topic.members if member.id in chosen], neighbours)


def _neighbours(
    topic: Topic, own: Gist, candidates: Iterable[Topic], discovery: Discovery, limit: int, *, near: bool
) -> list[Neighbour]:
    found: list[Neighbour] = []
    for other in candidates:
        if len(found) == limit:
            break
        if other.id == topic.id or other.weekly_counts.total() < MIN_NEIGHBOUR_SUCCESSES:
            continue
        gist = gist_of(other)
        if gist.mood is Mood.HANDOVER or _may_be_the_same_job(topic, own, other, gist):
            continue
        successes = [member for member in other.members if member.succeeded]
        plain = ([member for member in successes if not member.other_goals] or successes)[:MAX_SUCCESSES]
        held_out = nsmallest(NEIGHBOUR_REQUESTS, plain, key=lambda member: lot(request_key(member.request)))
        sample = _sample(other.members, NEIGHBOUR_TRACES) if near and topic.goal_tools and other.goal_tools else []
        flagged = other.is_flagged(discovery.week, threshold=discovery.threshold)
        found.append(Neighbour(other, gist, flagged, plain[:NEIGHBOUR_REQUESTS], held_out, sample))
    return found


def _may_be_the_same_job(topic: Topic, own: Gist, other: Topic, gist: Gist) -> bool:
    """A splinter of the topic cannot serve as its counter-example."""
    if topic.goal_tools and other.goal_tools:
        return bool(set(topic.goal_tools) & set(other.goal_tools))
    theirs = {word for word, share in gist.shares.items() if share >= SUBJECT_SHARE}
    return not theirs or theirs <= own.shares.keys() or gist.phrase == own.phrase != ()


def _sample(members: Iterable[Trajectory], size: int) -> list[Trajectory]:
    return nsmallest(size, members, key=lambda member: lot(member.id))
