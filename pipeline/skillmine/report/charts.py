"""Small charts as inline SVG. They take their colour from the text around them and need no style sheet."""

from html import escape

from skillmine.model.week import week_label

_WIDTH, _HEIGHT, _TOP, _BOTTOM = 260, 96, 16, 16
_WIDEST_BAR = 34
_MOST_LABELS = 8


def trend_svg(counts: dict[str, int], threshold: int) -> str:
    """A bar for each week in the order given, solid where it passes the dashed threshold."""
    floor = _HEIGHT - _BOTTOM
    scale = (floor - _TOP) / max(threshold, 1, *counts.values())
    slot = _WIDTH / max(len(counts), 1)
    width = min(slot * 0.7, _WIDEST_BAR)
    every = -(-len(counts) // _MOST_LABELS)
    marks = []
    for place, (week, count) in enumerate(counts.items()):
        middle, top = slot * (place + 0.5), floor - max(count * scale, 1)
        marks.append(
            f'<rect x="{middle - width / 2:.1f}" y="{top:.1f}" width="{width:.1f}" height="{floor - top:.1f}" rx="2" '
            f'opacity="{0.9 if count > threshold else 0.3}"><title>{_caption(week, count)}</title></rect>'
        )
        if (len(counts) - 1 - place) % every == 0:
            marks.append(f'<text x="{middle:.1f}" y="{top - 4:.1f}" font-weight="600">{count:,}</text>')
            marks.append(f'<text x="{middle:.1f}" y="{_HEIGHT - 3}">{escape(short_week(week))}</text>')
    summary = "; ".join(_caption(week, count) for week, count in counts.items())
    return (
        f'<svg class="trend" viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" height="{_HEIGHT}" role="img" '
        f'aria-label="{summary}" fill="currentColor" font-size="11" text-anchor="middle">'
        f'<path d="M0 {floor - threshold * scale:.1f}H{_WIDTH}" stroke="currentColor" stroke-dasharray="3 4" '
        f'opacity="0.45"/>{"".join(marks)}</svg>'
    )


def short_week(week: str) -> str:
    return week_label(week).rpartition("-")[2]


def _caption(week: str, count: int) -> str:
    return f"{escape(week_label(week))}: {count:,}"
