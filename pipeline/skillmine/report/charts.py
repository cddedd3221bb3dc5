"""Small charts as inline SVG. They take their colour from the text around them and need no style sheet."""

from html import escape
from math import ceil

from skillmine.model.trajectory import Outcome
from skillmine.model.week import week_label

_WIDTH, _HEIGHT, _TOP, _BOTTOM = 260, 96, 16, 16
_WIDEST_BAR = 34
_MOST_LABELS = 8
_SPARK_WEEKS, _SPARK_HEIGHT = 6, 22


def trend_svg(counts: dict[str, int], threshold: int) -> str:
    """A bar for each week in the order given, solid where it passes the dashed threshold."""
    floor = _HEIGHT - _BOTTOM
    scale = (floor - _TOP) / max(threshold, 1, *counts.values())
    slot = _WIDTH / max(len(counts), 1)
    width = min(slot * 0.7, _WIDEST_BAR)
    marks = []
    for place, (week, count) in enumerate(counts.items()):
        middle, top = slot * (place + 0.5), floor - max(count * scale, 1)
        marks.append(
            f'<rect x="{middle - width / 2:.1f}" y="{top:.1f}" width="{width:.1f}" height="{floor - top:.1f}" rx="2" '
            f'opacity="{0.9 if count > threshold else 0.3}"><title>{_caption(week, count)}</title></rect>'
        )
        if _is_labelled(place, len(counts)):
            marks.append(f'<text x="{middle:.1f}" y="{top - 4:.1f}" font-weight="600">{count:,}</text>')
            marks.append(f'<text x="{middle:.1f}" y="{_HEIGHT - 3}">{_short(week)}</text>')
    summary = "; ".join(_caption(week, count) for week, count in counts.items())
    return (
        f'<svg class="trend" viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" height="{_HEIGHT}" role="img" '
        f'aria-label="{summary}" fill="currentColor" font-size="11" text-anchor="middle">'
        f'<path d="M0 {floor - threshold * scale:.1f}H{_WIDTH}" stroke="currentColor" stroke-dasharray="3 4" '
        f'opacity="0.45"/>{"".join(marks)}</svg>'
    )


def spark_svg(counts: dict[str, int], threshold: int) -> str:
    """`trend_svg` at the size of a word, for the last few weeks."""
    recent = list(counts.items())[-_SPARK_WEEKS:]
    scale = _SPARK_HEIGHT / max(threshold, 1, *(count for _, count in recent))
    bars = "".join(
        f'<rect x="{9 * place}" y="{_SPARK_HEIGHT - (height := max(count * scale, 1)):.1f}" width="7" '
        f'height="{height:.1f}" rx="1" opacity="{0.9 if count > threshold else 0.3}"/>'
        for place, (_, count) in enumerate(recent)
    )
    summary = "; ".join(_caption(week, count) for week, count in recent)
    return (
        f'<svg class="spark" width="{9 * len(recent)}" height="{_SPARK_HEIGHT}" role="img" fill="currentColor">'
        f"<title>{summary}</title>{bars}</svg>"
    )


def outcomes_svg(outcomes: dict[str, dict[Outcome, int]]) -> str:
    """A stack for each week. Each part has its outcome as a class, for the page to colour."""
    width, height, floor = 400, 250, 228
    scale = (floor - 22) / max(1, *(sum(counts.values()) for counts in outcomes.values()))
    slot = width / len(outcomes)
    bar = min(slot * 0.66, 64)
    marks = []
    for place, (week, counts) in enumerate(outcomes.items()):
        middle, top = slot * (place + 0.5), float(floor)
        for outcome, count in counts.items():
            top -= count * scale
            marks.append(
                f'<rect class="{outcome}" x="{middle - bar / 2:.1f}" y="{top:.1f}" width="{bar:.1f}" '
                f'height="{count * scale:.1f}"><title>{_caption(week, count)}</title></rect>'
            )
        if _is_labelled(place, len(outcomes)):
            marks.append(f'<text x="{middle:.1f}" y="{top - 7:.1f}" font-weight="600">{sum(counts.values()):,}</text>')
            marks.append(f'<text x="{middle:.1f}" y="{height - 4}">{_short(week)}</text>')
    return (
        f'<svg class="outcomes" viewBox="0 0 {width} {height}" fill="currentColor" font-size="13" '
        f'text-anchor="middle">{"".join(marks)}</svg>'
    )


def _is_labelled(place: int, weeks: int) -> bool:
    """A long window labels every few weeks, counted back from the last."""
    return (weeks - 1 - place) % ceil(weeks / _MOST_LABELS) == 0


def _short(week: str) -> str:
    return escape(week_label(week).rpartition("-")[2])


def _caption(week: str, count: int) -> str:
    return f"{escape(week_label(week))}: {count:,}"
