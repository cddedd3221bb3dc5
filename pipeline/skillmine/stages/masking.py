"""Text that is about to leave the store: for a report, a notebook or the LLM."""

from collections.abc import Callable, Sequence

from skillmine.model.trajectory import Trajectory
from skillmine.redaction import Redactor, type_only
from skillmine.redaction.values import ValueMasker
from skillmine.settings import Workspace
from skillmine.stages import results

MAX_QUOTED_CHARS = 200


def pattern_masker(workspace: Workspace) -> Callable[[str], str]:
    """For text that may not have passed through ingestion."""
    # Only each mask's type is kept, so any key will do.
    redactor = Redactor(b"", workspace.settings.privacy)
    return lambda text: type_only(redactor.text(text))


def quotable_requests(workspace: Workspace, trajectories: Sequence[Trajectory]) -> dict[str, str]:
    """Each request by its trajectory's id, as one short line without the names and ids that its tools saw."""
    traces = results.load_traces(workspace, list({each.id: each for each in trajectories}.values()))
    masker = ValueMasker.learn({trace.conversation.id: trace.conversation for trace in traces}.values())
    return {trace.trajectory.id: _shorten(masker.mask(trace.trajectory.request)) for trace in traces}


def _shorten(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= MAX_QUOTED_CHARS else line[: MAX_QUOTED_CHARS - 1] + "…"
