"""How logs would be read. Nothing is stored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from sys import intern
from typing import Any, NamedTuple

from skillmine.errors import InputError
from skillmine.model.conversation import Conversation, Rejection, Role, Status, Traffic
from skillmine.model.progress import Progress, silent
from skillmine.model.week import UNDATED, week_of
from skillmine.readers import open_sources, read_source
from skillmine.settings import Workspace

_PROGRESS_EVERY = 1000


class _Summary(NamedTuple):
    size: int
    week: str
    human_turns: int
    tools: tuple[str, ...]
    failed_calls: int
    unanswered_calls: int
    labelled: bool
    signals: int
    skills: tuple[str, ...]
    traffic: Traffic


@dataclass
class Inspection:
    formats: list[str] = field(default_factory=list)
    files: int = 0
    conversations: int = 0
    human_turns: int = 0
    tool_calls: list[str] = field(default_factory=list)  # in order; empty for a call whose tool the log does not name
    failed_tool_calls: int = 0
    unanswered_tool_calls: int = 0
    labelled: int = 0  # conversations whose outcome the log states
    signals: int = 0  # ratings, interruptions and refusals
    weeks: Counter[str] = field(default_factory=Counter)
    skills: Counter[str] = field(default_factory=Counter)
    traffic: Counter[str] = field(default_factory=Counter)
    rejected: list[Rejection] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {
            "format": ", ".join(self.formats),
            "conversations": self.conversations,
            "human_turns": self.human_turns,
            "tool_calls": self.tool_calls,
            "failed_tool_calls": self.failed_tool_calls,
            "rejected": [asdict(rejection) for rejection in self.rejected],
            "weeks": dict(sorted(self.weeks.items())),
            "labelled": self.labelled,
            "skills": dict(self.skills),
        }


def inspect_logs(workspace: Workspace, logs: Sequence[Path], progress: Progress = silent) -> Inspection:
    """A file that cannot be read is listed as rejected, unless no file can: then its InputError is raised."""
    found, settings = Inspection(), workspace.settings
    summaries: dict[int, _Summary] = {}
    shared: dict[_Summary, _Summary] = {}  # short records are mostly alike, and may come by the million
    errors = []
    with open_sources(logs, settings.reading, workspace.own_paths) as sources:
        for source in sources:
            try:
                for number, item in enumerate(read_source(source, settings.reading, settings.timezone), 1):
                    if isinstance(item, Rejection):
                        found.rejected.append(item)
                        continue
                    summary, held = _summary(item, workspace), summaries.get(hash(item.id))
                    if held is None or summary.size > held.size:  # as the store does with two of one id
                        summaries[hash(item.id)] = shared.setdefault(summary, summary)
                    if number % _PROGRESS_EVERY == 0:
                        progress("Reading", len(summaries), None)
            except InputError as error:
                errors.append(error)
                found.rejected.append(Rejection(source.name, str(error)))
                continue
            found.files += len(source.paths)
            if source.format and source.format not in found.formats:
                found.formats.append(source.format)
    if errors and not found.files:
        raise errors[0]
    for summary in summaries.values():
        _count(found, summary)
    return found


def _summary(conversation: Conversation, workspace: Workspace) -> _Summary:
    turns, calls = conversation.turns, conversation.calls
    skills = [conversation.skill] if conversation.skill else [turn.skill for turn in turns if turn.skill]
    return _Summary(
        size=len(turns) + len(calls),
        week=week_of(conversation.at, workspace.settings.timezone) if conversation.at else UNDATED,
        human_turns=sum(turn.role is Role.USER for turn in turns),
        tools=tuple(intern(call.tool) for call in calls),
        failed_calls=sum(call.status is Status.ERROR for call in calls),
        unanswered_calls=sum(call.status is Status.UNKNOWN for call in calls),
        labelled=conversation.success is not None or conversation.user_satisfied is not None,
        signals=sum(turn.signal is not None for turn in turns),
        skills=tuple(skills),
        traffic=conversation.traffic,
    )


def _count(found: Inspection, summary: _Summary) -> None:
    found.conversations += 1
    found.human_turns += summary.human_turns
    found.tool_calls += summary.tools
    found.failed_tool_calls += summary.failed_calls
    found.unanswered_tool_calls += summary.unanswered_calls
    found.labelled += summary.labelled
    found.signals += summary.signals
    found.weeks[summary.week] += 1
    found.traffic[summary.traffic.value] += 1
    for skill in summary.skills:
        found.skills[skill] += 1
