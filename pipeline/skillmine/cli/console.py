"""Terminal output. Results go to standard output, everything else to standard error, and text stays text."""

import codecs
import json
import logging
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from skillmine.model.progress import Progress

# Escape sequences in a log must not reach the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_PLAIN_PROGRESS_INTERVAL_S = 10
_REPEAT_INTERVAL_S = 60


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    """One line, which any reader can take for UTF-8: what standard output cannot write so is escaped."""
    text = json.dumps(value, ensure_ascii=False)
    is_utf8 = codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"
    print(text if is_utf8 and not _SURROGATE.search(text) else json.dumps(value))


def percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.0%}"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, right: Sequence[str] = ()) -> None:
    """Columns named in `right` are aligned right. Piped output is never wrapped."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, justify="right" if header in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 1000)
    with console.capture() as drawn:
        console.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


class StderrHandler(logging.Handler):
    """Several stages can meet the same fault, so a warning is not repeated until a minute has passed."""

    def __init__(self) -> None:
        super().__init__()
        self._warned_s: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno < logging.WARNING:
            warn(message)
        elif record.created - self._warned_s.get(message, 0) >= _REPEAT_INTERVAL_S:
            self._warned_s[message] = record.created
            warn(f"Warning: {message}")


@contextmanager
def show_progress() -> Iterator[Progress]:
    """A bar on a terminal; elsewhere a line every few seconds, so that quick steps print nothing."""
    if not sys.stderr.isatty():
        last_s = time.monotonic()

        def line(step: str, done: int, total: int | None) -> None:
            nonlocal last_s
            if time.monotonic() - last_s >= _PLAIN_PROGRESS_INTERVAL_S:
                last_s = time.monotonic()
                warn(f"{step}: {done:,}" + (f" of {total:,}" if total else ""))

        yield line
        return

    from rich import progress as bars
    from rich.console import Console

    columns = bars.SpinnerColumn(), bars.TextColumn("{task.description}"), bars.BarColumn(), bars.MofNCompleteColumn()
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        tasks: dict[str, bars.TaskID] = {}

        def bar(step: str, done: int, total: int | None) -> None:
            if step not in tasks:
                for finished in tasks.values():
                    display.remove_task(finished)
                tasks.clear()
                tasks[step] = display.add_task(step, total=total)
            display.update(tasks[step], completed=done, total=total)

        yield bar
