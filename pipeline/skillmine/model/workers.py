"""How a stage hands out work without knowing where it runs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class FanOut(Protocol):
    def __call__(self, work: Callable[[Item], Iterable[Result]], items: Iterable[Item]) -> Iterator[Result]:
        """The results of every item, in the items' order. `work` and the items can be pickled, and open no database."""


def locally(work: Callable[[Item], Iterable[Result]], items: Iterable[Item]) -> Iterator[Result]:
    for item in items:
        yield from work(item)


class StageRunner(Protocol):
    def __call__(self, name: str, stage: Callable[[], Result]) -> Result:
        """Run one stage of the weekly run. A stage may be run again after a failure."""


def directly(name: str, stage: Callable[[], Result]) -> Result:
    return stage()
