"""What a reviewer reads beside the drafts: the conversations behind a line, and the topics that have no draft."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillmine.model.conversation import ToolCall, Turn
from skillmine.model.topic import Discovery, Topic
from skillmine.model.trajectory import Trace, Trajectory
from skillmine.redaction.values import ValueMasker, parse_result
from skillmine.settings import Workspace
from skillmine.stages import results
from skillmine.stages.survey import embedder, take_survey

MAX_SHOWN_CHARS = 3000
MAX_SHOWN_TURNS = 120


@dataclass(frozen=True)
class Excerpt:
    """Names, addresses and ids are masked too, and every mask shows its type alone."""

    trajectory: Trajectory
    turns: tuple[Turn, ...]
    turns_left_out: int


def undrafted_topics(workspace: Workspace, discovery: Discovery) -> list[Topic]:
    """Those solved in the run's week that no draft, skill or rejection stands for, largest first."""
    survey = take_survey(workspace, discovery, embedder(workspace))
    topics = (topic for topic in survey.discovery.topics if topic.id not in survey.holdings.by_topic)
    return [topic for topic in topics if topic.weekly_counts[discovery.week]]


def excerpts(workspace: Workspace, trajectory_ids: Sequence[str]) -> list[Excerpt]:
    """In the order given, less those that are no longer stored."""
    traces = results.load_traces(workspace, results.find_trajectories(workspace, trajectory_ids))
    masker = ValueMasker.learn(trace.conversation for trace in traces)
    return [_excerpt(trace, masker) for trace in traces]


def _excerpt(trace: Trace, masker: ValueMasker) -> Excerpt:
    turns = [
        replace(turn, text=_shown(turn.text, masker), calls=tuple(_call(call, masker) for call in turn.calls))
        for turn in trace.turns[:MAX_SHOWN_TURNS]
    ]
    trajectory = replace(trace.trajectory, request=_shown(trace.trajectory.request, masker))
    return Excerpt(trajectory, tuple(turns), len(trace.turns) - len(turns))


def _call(call: ToolCall, masker: ValueMasker) -> ToolCall:
    arguments = {masker.mask(key): _shown(value, masker) for key, value in call.arguments.items()}
    result = None if call.result is None else _shown(parse_result(call.result), masker)
    return replace(call, arguments=arguments, result=result)


def _shown(value: object, masker: ValueMasker) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Masked well past the cut, so that the cut cannot leave half of a name readable.
    masked = masker.mask(text[: 20 * MAX_SHOWN_CHARS])
    return masked if len(masked) <= MAX_SHOWN_CHARS else masked[:MAX_SHOWN_CHARS] + "…"
