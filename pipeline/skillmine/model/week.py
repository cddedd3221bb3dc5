"""Weeks are strings: "2026-W21", which sorts by time, or "undated:<digest>" for a file without times."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, tzinfo

UNDATED = "undated"


def parse_week(text: str) -> str:
    """The usual spelling of an ISO week. Raises ValueError for anything else."""
    if match := re.fullmatch(r"(\d{4})-?W(\d{1,2})", text.strip(), re.IGNORECASE):
        return week_of_day(date.fromisocalendar(int(match[1]), int(match[2]), 1))
    raise ValueError("expected an ISO week such as 2026-W21")


def week_of_day(day: date) -> str:
    year, number, _ = day.isocalendar()
    return f"{year:04d}-W{number:02d}"


def week_of(moment: datetime, zone: tzinfo) -> str:
    return week_of_day(moment.astimezone(zone).date())


def is_undated(week: str) -> bool:
    return week.startswith(UNDATED)


def week_label(week: str) -> str:
    return UNDATED if is_undated(week) else week


def monday(week: str) -> date:
    return date.fromisoformat(f"{week}-1")


def shift_week(week: str, by: int) -> str:
    return week_of_day(monday(week) + timedelta(weeks=by))


def week_bounds(week: str, zone: tzinfo) -> tuple[datetime, datetime]:
    """The week's first moment and the next week's."""
    start = datetime.combine(monday(week), time(), zone)
    return start, start + timedelta(weeks=1)


def window_of(week: str, length: int) -> tuple[str, ...]:
    """The weeks that end with this one, oldest first. An undated week has no neighbours."""
    return (week,) if is_undated(week) else tuple(shift_week(week, -back) for back in reversed(range(length)))


def default_week(with_data: Iterable[str], *, now: str) -> str:
    """The newest week that has ended, else the newest, else the last undated one, else the present one."""
    weeks = list(with_data)
    dated = sorted(week for week in weeks if not is_undated(week))
    return ([week for week in dated if week < now] or dated or weeks or [now])[-1]
