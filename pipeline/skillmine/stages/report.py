"""Writes a run's report."""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from skillmine.disk import write_atomically
from skillmine.model.topic import Discovery, Placement
from skillmine.settings import Workspace


def write_report(
    workspace: Workspace,
    discovery: Discovery,
    placements: Mapping[str, Placement],
    *,
    health: object = None,
    chains: Sequence[object] = (),
) -> Path:
    """Returns the page; the Markdown summary lies beside it."""
    page = workspace.reports_dir / f"{discovery.week.replace(':', '-')}.html"
    lines = [f"{topic.name}: {topic.weekly_counts[discovery.week]}" for topic in discovery.topics]
    write_atomically(page, '<!doctype html><meta charset="utf-8">' + "".join(f"<p>{escape(x)}</p>" for x in lines))
    write_atomically(page.with_suffix(".md"), "".join(f"- {line}\n" for line in lines))
    return page
