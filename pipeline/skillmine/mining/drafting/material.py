"""Which trajectories a draft is made from. The choice is bounded, and the same for the same topic."""

import math
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from heapq import nsmallest

from skillmine.language import changes_data, word_list
from skillmine.mining.drafting.gist import Gist, Mood, gist_of
from skillmine.model.topic import Discovery, Topic
from skillmine.model.trajectory import Trace, Trajectory

MAX_SUCCESSES = 400
MAX_OTHERS = 200
MAX_NEIGHBOURS = 3
MIN_NEIGHBOUR_SUCCESSES = 5
# Lots are drawn among this many members at most, spread evenly from the most typical to the least.
MAX_DRAWN = 4000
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
    twins: Sequence[str] = ()  # the names of flagged topics that ask for the very same thing

    @property
    def trajectories(self) -> list[Trajectory]:
        """Every trajectory whose trace the draft needs."""
        return [*self.members, *(t for n in self.neighbours for t in (*n.typical, *n.held_out, *n.sample))]

    def useful(self, traces: Mapping[str, Trace]) -> list[Trace]:
        """Of the neighbours' samples, only the conversations that tried this topic's goal have anything to show."""
        quoted = [*self.members, *(t for n in self.neighbours for t in (*n.typical, *n.held_out))]
        sampled = (traces[t.id] for n in self.neighbours for t in n.sample if t.id in traces)
        tried = (trace for trace in sampled if any(c.tool in self.topic.goal_tools for c in trace.conversation.calls))
        return [*(traces[t.id] for t in quoted if t.id in traces), *tried]


@lru_cache(maxsize=32768)
def request_key(request: str) -> str:
    """Equal for requests that differ only in case, spacing and punctuation."""
    return "".join(re.findall(r"\w+", request.casefold()))


def lot(text: str) -> tuple[int, str]:
    """A place in a random order that stays as it is when other texts come and go."""
    return zlib.crc32(text.encode()), text


def gather(topic: Topic, discovery: Discovery, topics: Mapping[str, Topic]) -> Material:
    drawn = spread(topic)
    successes = _sample([member for member in drawn if member.succeeded], MAX_SUCCESSES)
    others = _sample([member for member in drawn if not member.succeeded], MAX_OTHERS)
    chosen = {member.id for member in (*successes, *others)}
    own = gist_of(topic)
    related = [topics[key] for key in topic.related if key in topics]
    neighbours = _neighbours(topic, own, related, discovery, MAX_NEIGHBOURS, near=True)
    if not neighbours:
        # Even a distant topic shows a reader and the router where this one ends.
        others_first = sorted(discovery.flagged, key=lambda other: -len(set(other.keywords) & set(topic.keywords)))
        neighbours = _neighbours(topic, own, others_first, discovery, 2, near=False)
    flagged = (other for other in related if other.is_flagged(discovery.week, threshold=discovery.threshold))
    twins = [t.name for t in flagged if not topic.goal_tools and not t.goal_tools and _ask_alike(own, gist_of(t))]
    return Material(topic, [member for member in drawn if member.id in chosen], neighbours, twins)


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
        if not other.goal_tools and any(_ask_alike(gist, neighbour.gist) for neighbour in found):
            continue
        successes = [member for member in spread(other) if member.succeeded]
        plain = ([member for member in successes if not member.other_goals] or successes)[:MAX_SUCCESSES]
        held_out = nsmallest(NEIGHBOUR_REQUESTS, plain, key=lambda member: lot(request_key(member.request)))
        may_refuse = near and other.goal_tools and any(changes_data(tool) is not False for tool in topic.goal_tools)
        sample = _sample(spread(other), NEIGHBOUR_TRACES) if may_refuse else []
        flagged = other.is_flagged(discovery.week, threshold=discovery.threshold)
        found.append(Neighbour(other, gist, flagged, plain[:NEIGHBOUR_REQUESTS], held_out, sample))
    return found


def _may_be_the_same_job(topic: Topic, own: Gist, other: Topic, gist: Gist) -> bool:
    """A splinter of the topic cannot serve as its counter-example."""
    if topic.goal_tools and other.goal_tools:
        return bool(set(topic.goal_tools) & set(other.goal_tools))
    theirs = {word for word, share in gist.shares.items() if share >= SUBJECT_SHARE}
    return not theirs or theirs <= own.shares.keys() or _ask_alike(own, gist)


def _ask_alike(first: Gist, second: Gist) -> bool:
    verbs = {first.verb, second.verb}
    is_one_verb = len(verbs) == 1 or verbs <= word_list("asking_verbs")
    return is_one_verb and bool(first.phrase and second.phrase) and first.subject == second.subject


def spread(topic: Topic) -> Sequence[Trajectory]:
    return topic.members[:: math.ceil(len(topic.members) / MAX_DRAWN) or 1]


def _sample(members: Sequence[Trajectory], size: int) -> list[Trajectory]:
    return nsmallest(size, members, key=lambda member: lot(member.id))
