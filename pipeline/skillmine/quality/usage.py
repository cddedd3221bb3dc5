"""Usage records, counted by skill and day."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from functools import cached_property

from skillmine.model.trajectory import Usage
from skillmine.model.week import is_undated, monday, week_of, week_of_day

HIT_RATE_DAYS = 30


def skill_key(name: str) -> str:
    """Equal for the spellings of one name: logs write `Order_Status` or `orderStatus` for `order-status`."""
    return re.sub(r"[\s_-]", "", name.casefold())


@dataclass(frozen=True, slots=True)
class Ratio:
    count: int = 0
    of: int = 0

    @property
    def rate(self) -> float | None:
        return self.count / self.of if self.of else None


def usage_week(usage: Usage, zone: tzinfo) -> str | None:
    return usage.week or (week_of(usage.at, zone) if usage.at else None)


def last_day(week: str) -> date:
    return monday(week) + timedelta(days=6)


def completion(records: Iterable[Usage]) -> Ratio:
    known = [usage.completed for usage in records if usage.completed is not None]
    return Ratio(sum(known), len(known))


class History:
    """One skill's usage up to and including a week. Nothing later is seen, so newer logs leave old answers alone."""

    def __init__(self, records: Iterable[Usage], week: str, zone: tzinfo) -> None:
        self.by_week: dict[str, list[Usage]] = {}
        self._by_day: dict[date, list[Usage]] = defaultdict(list)
        for usage in records:
            its_week = usage_week(usage, zone)
            if its_week is None or not precedes(its_week, week):
                continue
            self.by_week.setdefault(its_week, []).append(usage)
            if not is_undated(its_week):
                day = usage.at.astimezone(zone).date() if usage.at else None
                # `--week` places records that have no time; they count from that week's Monday.
                self._by_day[day if day and week_of_day(day) == its_week else monday(its_week)].append(usage)

    @property
    def first_day(self) -> date | None:
        return min(self._by_day, default=None)

    def in_week(self, week: str) -> list[Usage]:
        return self.by_week.get(week, [])

    def recent(self, week: str) -> list[Usage]:
        """The 30 days that end with the week. An undated week has no neighbours."""
        if is_undated(week):
            return self.in_week(week)
        end = last_day(week)
        return [usage for back in range(HIT_RATE_DAYS) for usage in self._by_day.get(end - timedelta(days=back), ())]

    def hit_rate(self, week: str) -> float | None:
        recent = self.recent(week)
        return completion(recent).rate if recent else 0.0

    def misuse(self, week: str) -> Ratio:
        marks = [usage.misrouted for usage in self.in_week(week) if usage.conversation_id is not None]
        judged = len(marks) if self._marks_only_misroutes else len(marks) - marks.count(None)
        return Ratio(marks.count(True), judged)

    @cached_property
    def _marks_only_misroutes(self) -> bool:
        """Some loggers write `misrouted` only when it is true. Counting their marks alone would always give 100%."""
        weeks = [{u.misrouted for u in records if u.conversation_id is not None} for records in self.by_week.values()]
        return {True, None} in weeks and not any(False in marks for marks in weeks)


def precedes(earlier: str, week: str) -> bool:
    """Whether a week is this one or comes before it."""
    return earlier == week or (not is_undated(earlier) and not is_undated(week) and earlier < week)
