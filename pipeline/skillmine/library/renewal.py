"""Takes fresh samples for decisions whose members are about to leave the window."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from skillmine.library.anchor import Anchor, anchor_of
from skillmine.library.history import read_history, write_history
from skillmine.library.holders import Holdings, Kind
from skillmine.library.matching import Embed, TopicFinder
from skillmine.library.regrouping import Regrouping, regroup
from skillmine.library.rejections import read_rejections, write_rejection
from skillmine.model.topic import Discovery, Topic
from skillmine.settings import Workspace


def renewed(anchor: Anchor, heirs: Sequence[Topic], discovery: Discovery, window_weeks: int) -> list[Anchor]:
    """One for each heir. The requests stay those that the person decided on, so a decision cannot drift."""
    if not anchor.is_ageing(discovery.week, window_weeks) or not any(t.in_week(discovery.week) for t in heirs):
        return [anchor]
    return [anchor_of(topic, discovery, anchor.requests) for topic in heirs]


def renew_holders(workspace: Workspace, discovery: Discovery, holdings: Holdings) -> None:
    # A run that joins two known topics for a week must not hand one's members to the other for good.
    contested = {hold.topic.id for hold in holdings.lost if hold.members and hold.holder.kind is not Kind.DRAFT}
    contested |= {h.topic.id for h in holdings.lost if holdings.by_topic[h.topic.id].holder.kind is Kind.REJECTION}
    for holder in holdings.holders:
        holds = [hold for hold in holdings.holds_of(holder) if hold.topic.id not in contested]
        if holder.kind is Kind.DRAFT or not holds:
            continue
        anchors: list[Anchor] = []
        for anchor in holder.anchors:
            heirs = [hold.topic for hold in holds if hold.anchor is anchor]
            anchors += renewed(anchor, heirs, discovery, workspace.settings.topics.window_weeks)
        if tuple(anchors) == holder.anchors:
            continue
        if holder.kind is Kind.SKILL:
            history = read_history(workspace.skills_dir, holder.name)
            write_history(workspace.skills_dir, holder.name, replace(history, anchors=tuple(anchors)))
        else:
            rejected = read_rejections(workspace.root)[holder.name]
            write_rejection(workspace.root, holder.name, replace(rejected, anchors=tuple(anchors)))


def renewed_regroupings(
    clustered: Discovery, decisions: Mapping[str, Regrouping], embed: Embed, window_weeks: int
) -> Iterator[tuple[str, Regrouping]]:
    """Each samples the topics as they are just before it applies."""
    discovery = clustered
    for key, decision in decisions.items():
        finder, anchors = TopicFinder(discovery, embed), []
        for anchor in decision.anchors:
            heirs = [match.topic for match in finder.find(anchor)][: None if decision.action == "merge" else 1]
            anchors += renewed(anchor, heirs, discovery, window_weeks)
        # Topics that the run now joins by itself give the same sample.
        distinct = {tuple(anchor.members): anchor for anchor in reversed(anchors)}
        yield key, replace(decision, anchors=tuple(a for a in anchors if distinct[tuple(a.members)] is a))
        discovery = regroup(discovery, {key: decision}, embed)
