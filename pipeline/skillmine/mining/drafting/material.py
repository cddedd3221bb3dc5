"""Which trajectories a draft is made from. The choice is bounded, and the same for the same topic."""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from heapq import nsmallest

from skillmine.mining.drafting.gist import Gist, gist_of, stem
from skillmine.model.topic import Discovery, Topic
from skillmine.model.trajectory import Trajectory

MAX_SUCCESSES = 500
MAX_OTHERS = 250
MAX_NEIGHBOURS = 3
MIN_NEIGHBOUR_SUCCESSES = 5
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
    neighbours: list[Neighbour] = []
    for other in (topics[related] for related in topic.related if related in topics and related != topic.id):
        if len(neighbours) == MAX_NEIGHBOURS:
            break
        if other.weekly_counts.total() < MIN_NEIGHBOUR_SUCCESSES or set(other.goal_tools) & set(topic.goal_tools):
            continue
        gist = gist_of(other)
        if all(_differ(gist, known) for known in (own, *(neighbour.gist for neighbour in neighbours))):
            flagged = other.is_flagged(discovery.week, threshold=discovery.threshold)
            neighbours.append(_neighbour(other, gist, flagged, with_traces=bool(topic.goal_tools)))
    return Material(topic, [member for member in topic.members if member.id in chosen], neighbours)


def _neighbour(topic: Topic, gist: Gist, flagged: bool, *, with_traces: bool) -> Neighbour:
    successes = [member for member in topic.members if member.succeeded]
    plain = ([member for member in successes if not member.other_goals] or successes)[:MAX_SUCCESSES]
    held_out = nsmallest(NEIGHBOUR_REQUESTS, plain, key=lambda member: lot(request_key(member.request)))
    sample = _sample(topic.members, NEIGHBOUR_TRACES) if with_traces and topic.goal_tools else []
    return Neighbour(topic, gist, flagged, plain[:NEIGHBOUR_REQUESTS], held_out, sample)


def _differ(first: Gist, second: Gist) -> bool:
    """Two topics with one gist may be one job, so neither can serve as the other's counter-example."""
    if not first.subject or first.phrase == second.phrase:
        return False
    same_subject = set(map(stem, first.subject)) == set(map(stem, second.subject))
    return not same_subject or (first.mood, first.verb) != (second.mood, second.verb)


def _sample(members: Iterable[Trajectory], size: int) -> list[Trajectory]:
    return nsmallest(size, members, key=lambda member: lot(member.id))
