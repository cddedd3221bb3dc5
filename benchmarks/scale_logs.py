"""Seeded synthetic logs of any size. A conversation's id starts with its intent, which only the benchmark reads."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate, count, product
from math import prod
from pathlib import Path
from random import Random

from skillmine.sample import sample_records

LARGE, SMALL = "track-parcel", "report-damage"
LARGE_SIZE, SMALL_SIZE = 5000, 80

_MONDAY = datetime(2024, 1, 1, tzinfo=UTC)
_WEEK_S = 7 * 24 * 3600
_FRAMES = (
    "{}", "I want to {}", "I need to {}", "help me {}", "how do I {}", "can I {}", "I'd like to {}", "let me {}",
    "where can I {}", "is it possible to {}", "I have to {}", "I'm trying to {}", "show me how to {}", "could I {}",
    "I was hoping to {}", "we need to {}",
)  # fmt: skip
_WAYS = (
    "", "online", "in the app", "by phone", "here", "by email", "myself", "quickly", "on the website", "in this chat",
    "with you", "again",
)  # fmt: skip
_TIMES = (
    "", "today", "now", "tomorrow", "this week", "tonight", "soon", "right away", "this morning", "on Monday",
    "by Friday", "at once",
)  # fmt: skip
_ACTIONS = {
    "cancel": ("cancel my {}", "end my {}", "terminate my {}", "stop my {}"),
    "renew": ("renew my {}", "extend my {}", "prolong my {}", "get another year of my {}"),
    "price": ("see the price of a {}", "get a quote for a {}", "check the cost of a {}", "find the fee for a {}"),
    "complain": ("complain about my {}", "file a complaint about my {}", "protest about my {}", "dispute my {}"),
}
_THINGS = (
    "gym membership", "car insurance", "library card", "parking permit", "broadband contract", "newspaper subscription",
    "fishing licence", "apartment lease", "travel visa", "rail pass", "dental plan", "domain name", "storage unit",
    "music streaming plan", "ski pass", "laptop warranty", "gas tariff", "language course", "credit card",
    "museum pass", "bike rental", "pet insurance", "cleaning service", "meal kit",
)  # fmt: skip
_ORDINARY = {
    f"{action}-{thing.replace(' ', '-')}": tuple(wording.format(thing) for wording in wordings)
    for thing, (action, wordings) in product(_THINGS, _ACTIONS.items())
}
_INTENTS = _ORDINARY | {
    LARGE: ("track my parcel", "find out where my parcel is", "track my package", "check where my package is"),
    SMALL: (
        "report a damaged parcel",
        "report that my package came broken",
        "claim for a crushed parcel",
        "report a torn box",
    ),
}
_WORDINGS = prod((4, len(_FRAMES), len(_WAYS), len(_TIMES)))  # of each intent


def _request(intent: str, number: int) -> str:
    """Different for each number below `_WORDINGS`, in words and not by a serial number."""
    number, parts = number * 7919 % _WORDINGS, []
    for choices in _INTENTS[intent], _FRAMES, _WAYS, _TIMES:
        number, choice = divmod(number, len(choices))
        parts.append(choices[choice])
    return " ".join(filter(None, [parts[1].format(parts[0]), *parts[2:]]))


def _time(random: Random, week: int) -> str:
    return (_MONDAY + timedelta(seconds=week * _WEEK_S + random.randrange(_WEEK_S))).isoformat()


def distinct(total: int) -> Iterator[str]:
    """One week in which no two requests are equal and no tool tells them apart."""
    random, ordinary = Random(0), list(_ORDINARY)
    rest = [(ordinary[n % len(ordinary)], n // len(ordinary)) for n in range(total - LARGE_SIZE - SMALL_SIZE)]
    wanted = [*product([LARGE], range(LARGE_SIZE)), *product([SMALL], range(SMALL_SIZE)), *rest]
    random.shuffle(wanted)
    for intent, number in wanted:
        record = {"id": f"{intent}/{number}", "timestamp": _time(random, 0), "user_id": random.randrange(total)}
        yield json.dumps(record | {"user_query": _request(intent, number), "success": True})


def repeating(total: int, week: int = 0) -> Iterator[str]:
    """One week of four-message conversations with a tool call. Intents and their wordings follow Zipf's law."""
    random = Random(week)
    intents = random.choices(list(_INTENTS), [1 / rank for rank in range(1, len(_INTENTS) + 1)], k=total)
    weights = list(accumulate(rank**-1.4 for rank in range(1, _WORDINGS + 1)))
    wordings = random.choices(range(_WORDINGS), cum_weights=weights, k=total)
    for number, (intent, wording) in enumerate(zip(intents, wordings, strict=True)):
        account, done = f"A{random.randrange(10**7, 10**8)}", random.random() < 0.9
        function = {"name": intent.replace("-", "_"), "arguments": f'{{"account_id": "{account}"}}'}
        result = f'{{"account_id": "{account}", "status": "done"}}' if done else "Error: account not found"
        messages = [
            {"role": "user", "content": _request(intent, wording)},
            {"role": "assistant", "tool_calls": [{"id": "1", "function": function}]},
            {"role": "tool", "tool_call_id": "1", "content": result},
            {"role": "assistant", "content": f"That is done for {account}." if done else "I could not do that."},
        ]
        record = {"id": f"{intent}/{week}/{number}", "timestamp": _time(random, week), "success": done}
        yield json.dumps(record | {"user_id": random.randrange(total // 3 + 1), "messages": messages})


def long_conversations(total_bytes: int) -> Iterator[str]:
    """The built-in sample again and again, each time with other ids and order numbers."""
    lines = (json.dumps(record, ensure_ascii=False) for record in sample_records())
    pieces = [re.split(r"(?<=sample-)|(?<=A\d)\d{3}(?=\d{3})", line) for line in lines]
    for copy in count():
        for parts in pieces:
            line = f"{copy:03d}".join(parts)
            yield line
            total_bytes -= len(line.encode()) + 1
            if total_bytes <= 0:
                return


def write(path: Path, lines: Iterator[str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path
