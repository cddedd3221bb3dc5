"""Carry topic ids from run to run."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count

import numpy as np

from skillmine.mining.clusters import Cluster
from skillmine.model.topic import KnownTopic

MIN_OVERLAP = 0.3  # of the cluster's members that the earlier run had placed
MIN_CENTRE_COSINE = 0.9


def identify(clusters: Sequence[Cluster], known: Sequence[KnownTopic], earlier: Mapping[str, str]) -> list[str]:
    """An id for each cluster. `earlier` gives the topic id that each trajectory last had.

    The strongest evidence goes first and each id is given once, so the larger part of a split keeps the id, and a
    merge takes that of its larger part.
    """
    ids: dict[int, str] = {}
    given: set[str] = set()
    for position, topic_id in chain(_by_goal(clusters), _by_members(clusters, earlier), _by_centre(clusters, known)):
        is_own_kind = clusters[position].is_whole_goal or not topic_id.startswith("g")
        if position not in ids and topic_id not in given and is_own_kind:
            ids[position] = topic_id
            given.add(topic_id)
    given |= {topic.id for topic in known}
    for position, cluster in enumerate(clusters):
        if position not in ids:
            fresh = (_new_id("t", f"{cluster.members[0].request}{attempt}") for attempt in count())
            ids[position] = next(topic_id for topic_id in fresh if topic_id not in given)
            given.add(ids[position])
    return [ids[position] for position in range(len(clusters))]


def _by_goal(clusters: Sequence[Cluster]) -> Iterator[tuple[int, str]]:
    return ((i, _new_id("g", cluster.goal_tools[0])) for i, cluster in enumerate(clusters) if cluster.is_whole_goal)


def _by_members(clusters: Sequence[Cluster], earlier: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    matches = []
    for position, cluster in enumerate(clusters):
        shared = Counter(earlier[member.id] for member in cluster.members if member.id in earlier)
        matches += [(-n, topic_id, position) for topic_id, n in shared.items() if n >= MIN_OVERLAP * shared.total()]
    return ((position, topic_id) for _, topic_id, position in sorted(matches))


def _by_centre(clusters: Sequence[Cluster], known: Sequence[KnownTopic]) -> Iterator[tuple[int, str]]:
    """For windows that share no member, and for topics that come back after a quiet month."""
    comparable = [(topic.id, topic.centre) for topic in known if topic.centre is not None]
    if clusters and comparable:
        cosines = np.array([cluster.centre for cluster in clusters]) @ np.array([c for _, c in comparable]).T
        pairs = sorted(np.argwhere(cosines >= MIN_CENTRE_COSINE).tolist(), key=lambda pair: -cosines[pair[0], pair[1]])
        yield from ((position, comparable[other][0]) for position, other in pairs)


def _new_id(kind: str, seed: str) -> str:
    return kind + hashlib.sha256(seed.encode()).hexdigest()[:11]
