"""Builds the drafts of some topics, in memory."""

from collections.abc import Sequence

from skillmine.model.progress import Progress, silent
from skillmine.model.skill import Case, Package, Skill, Step, StepKind
from skillmine.model.topic import Discovery, Topic
from skillmine.settings import Workspace


def build_packages(
    workspace: Workspace, discovery: Discovery, topics: Sequence[Topic], progress: Progress = silent
) -> dict[str, Package]:
    return {topic.id: _package(topic) for topic in topics}


def _package(topic: Topic) -> Package:
    requests = list(dict.fromkeys(" ".join(m.request.split()) for m in topic.members if m.succeeded))[:200]
    steps = tuple(Step(tool, f"Call `{tool}`.", StepKind.CALL, (tool,)) for tool in topic.goal_tools)
    skill = Skill(topic.name, f"Use when the user wants to {topic.name.replace('-', ' ')}.", steps=steps)
    cases = tuple(Case(request, topic.name) for request in requests[1::2][:25])
    return Package(skill, tuple(requests[::2]), cases)
