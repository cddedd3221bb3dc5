"""Which skill, rejection or draft each of a run's topics belongs to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path

from skillmine.errors import InputError
from skillmine.library.anchor import Anchor, is_earlier, some_requests
from skillmine.library.catalog import load_skills
from skillmine.library.generated import Origin, is_edited, read_origin
from skillmine.library.history import read_history
from skillmine.library.matching import TopicFinder
from skillmine.library.names import folders_in
from skillmine.library.offers import offer_folder
from skillmine.library.rejections import read_rejections
from skillmine.model.skill import Package
from skillmine.model.topic import Topic
from skillmine.settings import Workspace
from skillmine.skillfile import REQUESTS_FILE, load_package, read_text, skill_file

OUTWEIGHS = 2  # when two known topics are clustered as one, one this many times larger decides


class Kind(IntEnum):
    SKILL = 0
    REJECTION = 1
    DRAFT = 2


class Tie(IntEnum):
    """How a holder was tied to a topic."""

    MAIN = 0  # the topic is the main heir of the one that its record describes
    PART = 1  # a lesser heir
    DESCRIBED = 2  # no record: by tools and meaning
    ALIKE = 3  # a further topic: with the same requests, or one more that the description fits


@dataclass(frozen=True, eq=False)
class Holder:
    kind: Kind
    name: str
    anchors: tuple[Anchor, ...] = ()
    folder: Path | None = None
    package: Package | None = None  # of skills, and of drafts that have no record
    origin: Origin | None = None
    edited: bool = False


@dataclass(frozen=True)
class Hold:
    holder: Holder
    topic: Topic
    tie: Tie
    anchor: Anchor | None = None
    members: float | None = None


@dataclass(frozen=True)
class Holdings:
    holders: Sequence[Holder]
    by_topic: dict[str, Hold]
    lost: Sequence[Hold]  # holds on topics that went to another holder

    def holds_of(self, holder: Holder) -> list[Hold]:
        """Its own topic first."""
        holds = [hold for hold in self.by_topic.values() if hold.holder is holder]
        return sorted(holds, key=lambda hold: (hold.tie, holder.anchors.index(hold.anchor) if hold.anchor else 0))


def requests_in(folder: Path) -> tuple[str, ...]:
    path = folder / REQUESTS_FILE
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n") if path.is_file() else []
    return tuple(filter(None, map(str.strip, lines)))


def with_requests(anchor: Anchor, folder: Path) -> Anchor:
    return anchor if anchor.requests else replace(anchor, requests=some_requests(requests_in(folder)))


def read_holders(workspace: Workspace) -> list[Holder]:
    skills = {package.folder: package for package in load_skills(workspace.skills_dir, include_demoted=True)}
    holders = []
    # A skill that cannot be read today still holds its topic and its name.
    for folder in folders_in(workspace.skills_dir):
        package = skills.get(folder)
        name = package.skill.name if package else folder.name
        anchors = read_history(workspace.skills_dir, name).anchors
        if not anchors and (origin := read_origin(folder)):  # a draft that was moved here by hand
            anchors = (origin.anchor,)
        holders.append(Holder(Kind.SKILL, name, tuple(with_requests(a, folder) for a in anchors), folder, package))
    holders += [Holder(Kind.REJECTION, name, r.anchors) for name, r in read_rejections(workspace.root).items()]
    return holders + [draft_holder(workspace, folder) for folder in folders_in(workspace.drafts_dir)]


def draft_holder(workspace: Workspace, folder: Path) -> Holder:
    if origin := read_origin(folder):
        # A run changes no byte of an edited draft's folder, so its newest sample comes with the offered evidence.
        offered = read_origin(offer_folder(workspace, folder.name))
        newest = offered if offered and is_earlier(origin.anchor.week, offered.anchor.week) else origin
        anchors = (replace(newest.anchor, requests=with_requests(origin.anchor, folder).requests),)
        return Holder(Kind.DRAFT, folder.name, anchors, folder, origin=origin, edited=is_edited(folder))
    try:
        package = load_package(folder)
    except InputError:  # the queue says why; meanwhile the folder only keeps its name taken
        package = None
    return Holder(Kind.DRAFT, folder.name, (), folder, package, edited=is_edited(folder))


def assign(holders: Sequence[Holder], finder: TopicFinder) -> Holdings:
    rivals = defaultdict(list)
    for holder in holders:
        for hold in _holds(holder, finder):
            rivals[hold.topic.id].append(hold)
    by_topic = {topic_id: _strongest(holds) for topic_id, holds in rivals.items()}
    lost = [hold for holds in rivals.values() for hold in holds if hold.holder is not by_topic[hold.topic.id].holder]
    for holder in holders:
        for anchor in holder.anchors if holder.kind is not Kind.DRAFT else ():
            if anchor.from_sample == finder.discovery.from_sample:
                free = [topic for topic in finder.discovery.flagged if topic.id not in by_topic]
                for topic in finder.alike(anchor.requests, anchor.goal_tools, free):
                    by_topic[topic.id] = Hold(holder, topic, Tie.ALIKE)
    return Holdings(holders, by_topic, lost)


def _holds(holder: Holder, finder: TopicFinder) -> Iterator[Hold]:
    found = False
    for anchor in holder.anchors:
        for place, match in enumerate(finder.find(anchor, holder.name)[: 1 if holder.kind is Kind.DRAFT else None]):
            found = True
            yield Hold(holder, match.topic, Tie.PART if place else Tie.MAIN, anchor, match.members)
    recorded = any(a.requests and a.from_sample == finder.discovery.from_sample for a in holder.anchors)
    if not (found or recorded) and holder.package and holder.folder and (path := skill_file(holder.folder)):
        topics = finder.covered_by(holder.package, read_text(path))[: 1 if holder.kind is Kind.DRAFT else None]
        yield from (Hold(holder, t, Tie.ALIKE if place else Tie.DESCRIBED) for place, t in enumerate(topics))


def _strongest(holds: list[Hold]) -> Hold:
    """A decision beats a draft, unless it was about a small part of the topic or is only a guess at it."""
    ruled_out = {hold.holder.origin.apart_from for hold in holds if hold.holder.origin}
    rivals = [hold for hold in holds if hold.holder.kind is Kind.DRAFT or hold.holder.name not in ruled_out]
    largest = max(hold.members or 0 for hold in rivals)
    rivals = [hold for hold in rivals if hold.tie >= Tie.DESCRIBED or OUTWEIGHS * (hold.members or 0) >= largest]
    return min(rivals, key=lambda h: (h.holder.kind, not h.holder.edited, h.tie, -(h.members or 0), h.holder.name))
