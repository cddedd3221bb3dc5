"""From a topic's traces to a draft."""

from collections.abc import Sequence

from skillmine.model.skill import Step
from skillmine.model.trajectory import Trace


def fits(steps: Sequence[Step], trace: Trace) -> bool:
    called = iter(call.tool for call in trace.calls)
    return all(any(tool in step.tools for tool in called) for step in steps if step.tools and not step.optional)
