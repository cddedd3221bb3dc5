"""Timestamps: ISO, epoch numbers of any unit, and the spellings of spreadsheets."""

import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from skillmine.errors import InputError
from skillmine.readers.values import BadRecord, Fields, fields, first, is_blank, number

TIME_KEYS = ("timestamp", "created_at", "create_time", "start_time", "created", "datetime", "ts", "date", "time")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SPREADSHEET_DAYS = range(36_526, 73_051)  # the years 2000 to 2099
_MAX_CHARS = 80
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?|\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_COMPACT = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:[0-2]\d[0-5]\d[0-5]\d)?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([./-])(\d{1,2})\2(?:\d{4}|\d{2})(?!\d)")
_CHINESE_DATE = re.compile(r"(\d{4}) ?年 ?(\d{1,2}) ?月 ?(\d{1,2}) ?日")
# People and JavaScript mean east of Greenwich by "GMT+8"; dateutil would read it the POSIX way, as west.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\([^()]*\)$")
_UNREADABLE = "its time is not a date; write it as ISO 8601 or as epoch seconds"


@dataclass(frozen=True, slots=True)
class Clock:
    zone: tzinfo = UTC  # of times that name none
    date_order: Callable[[], str | None] = lambda: None  # asked only about a date such as 03/04/2026

    def time_of(self, record: Fields) -> datetime | None:
        """None also for what is no time: such a key may hold a latency, or an offset into a recording."""
        if record.keys().isdisjoint(TIME_KEYS):
            return None
        value = first(record, *TIME_KEYS)
        if value is record.get("date") and ":" in str(record.get("time")) and ":" not in str(value):
            value = f"{value} {record['time']}"
        try:
            return self.read(value)
        except BadRecord:
            return None

    def read(self, value: Any) -> datetime | None:
        """None for a blank. Raises BadRecord for what is no time, and InputError for an ambiguous one."""
        if value is None:
            return None
        try:
            moment = self._parse(value)
        except (ValueError, ArithmeticError, UserWarning, RuntimeWarning):
            raise BadRecord(_UNREADABLE) from None
        # Databases and Go write year 1, or the epoch itself, for "not set".
        if moment is None or not 1970 < moment.year < 9000:
            return None
        return moment if moment.tzinfo else moment.replace(tzinfo=self.zone)

    def _parse(self, value: Any) -> datetime | None:
        if isinstance(value, dict):
            return self._parse_object(value)
        if type(value) not in (str, int, float) or len(text := str(value).strip()) > _MAX_CHARS:
            raise ValueError
        if _COMPACT.fullmatch(text):
            return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
        if _NUMBER.fullmatch(text):
            return _from_number(int(text) if text.isdigit() else number(text) or 0)
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return None if is_blank(text) else self._parse_spelled(text)

    def _parse_object(self, value: dict[str, Any]) -> datetime | None:
        """MongoDB's and protobuf's wrappers."""
        for key, inner in fields(value).items():
            if key in ("$date", "$number_long", "seconds", "_seconds"):
                return self._parse(inner)
        raise ValueError

    def _parse_spelled(self, text: str) -> datetime:
        from dateutil import parser

        text = _NAMED_OFFSET.sub("", _CHINESE_DATE.sub(r"\1-\2-\3 ", text))
        day_first = self._day_comes_first(text)
        # A zone name that dateutil does not know must not silently become the default zone.
        with warnings.catch_warnings(action="error"):
            one, other = (
                parser.parse(text, dayfirst=day_first, default=datetime(n, n % 3 + 1, n % 3 + 1)) for n in (2000, 2004)
            )
        if one != other:  # a part of the date came from the default
            raise ValueError
        one.utcoffset()  # raises ValueError for an offset of more than a day
        return one

    def _day_comes_first(self, text: str) -> bool:
        if not (match := _YEAR_LAST.search(text)):
            return False
        if order := _evident_order(match) or self.date_order():
            return order == "day-first"
        if match[2] == "." or int(match[1]) == int(match[3]):
            return True  # the month hardly ever comes first with dots
        raise InputError(
            f"the date {match[0]} can be read with the day or the month first. "
            'Set date_order = "day-first" or "month-first" under [reading] in skillmine.toml.'
        )


def date_order_of(records: Iterable[Fields]) -> str | None:
    """What a file's other dates prove, if they agree."""
    dates = (_YEAR_LAST.search(str(first(record, *TIME_KEYS))[:_MAX_CHARS]) for record in records)
    orders = {_evident_order(match) for match in dates if match} - {None}
    return orders.pop() if len(orders) == 1 else None


def _evident_order(date: re.Match[str]) -> str | None:
    return "day-first" if int(date[1]) > 12 else "month-first" if int(date[3]) > 12 else None


def _from_number(amount: float) -> datetime:
    if int(amount) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(amount * 86_400))
    if 0 < amount < 1e8:
        raise ValueError
    if amount >= 1e17:
        return _EPOCH + timedelta(microseconds=amount // 1000)
    per_unit_us = 1 if amount >= 1e14 else 1000 if amount >= 1e11 else 1_000_000
    return _EPOCH + timedelta(microseconds=amount * per_unit_us)
