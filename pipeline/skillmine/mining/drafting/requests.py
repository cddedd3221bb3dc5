"""A topic's distinct requests, shared out between the router's examples and the test cases."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from skillmine.mining.drafting.gist import Gist, stem, stems_of
from skillmine.mining.drafting.material import lot, request_key
from skillmine.mining.drafting.origins import Argument, mentions
from skillmine.mining.drafting.sheet import shorten, voices
from skillmine.mining.drafting.work import Work
from skillmine.model.skill import Case, CaseKind
from skillmine.redaction.values import MASK, ValueMasker
from skillmine.skillfile import one_line

MAX_REQUEST_CHARS = 500
MAX_REQUESTS = 200
MIN_COVERED, MAX_COVERED = 20, 30
MIN_KEPT = 5
MAX_EDGE_CASES = 3
MARKING_TERMS = 6
SEVERAL_USERS = 3


@dataclass(eq=False)
class Request:
    text: str  # masked
    key: str
    works: list[Work] = field(default_factory=list)

    @cached_property
    def stems(self) -> frozenset[str]:
        return stems_of(self.text)

    @cached_property
    def users(self) -> int:
        return voices(self.works)

    @cached_property
    def stands_alone(self) -> bool:
        """In a conversation that did several jobs, the words may be about another of them."""
        return any(not work.trace.trajectory.other_goals for work in self.works)

    @cached_property
    def lot(self) -> tuple[int, str]:
        return lot(request_key(self.works[0].trace.trajectory.request))


@dataclass(frozen=True)
class Shares:
    """No request is in two of these."""

    kept: list[Request]  # for the router and for quoting; those of several users first, then the most typical
    covered: list[Request]
    edge: list[Request]


def distinct_requests(works: Iterable[Work], masker: ValueMasker) -> list[Request]:
    found: dict[str, Request] = {}
    for work in works:
        text = shorten(one_line(masker.mask(work.trace.trajectory.request[: 2 * MAX_REQUEST_CHARS])), MAX_REQUEST_CHARS)
        if request_key(MASK.sub("", text)):
            key = request_key(text)
            found.setdefault(key, Request(text, key)).works.append(work)
    return list(found.values())


def marking_stems(gist: Gist) -> frozenset[str]:
    return frozenset(map(stem, gist.terms[:MARKING_TERMS]))


def share_out(requests: Sequence[Request], gist: Gist) -> Shares:
    marks = marking_stems(gist)
    # The most typical requests stay, so that the draft has its best examples to quote.
    drawn = sorted(requests[MIN_KEPT:], key=lambda request: (not request.stands_alone, request.lot))
    clear = [request for request in drawn if request.stems & marks]
    unclear = [request for request in drawn if not request.stems & marks]
    wanted = min(MAX_COVERED, max(MIN_COVERED, len(requests) // 3))
    covered = (clear + unclear)[: wanted if len(drawn) >= wanted else len(requests) // 2]
    spare = max(0, len(drawn) - len(covered) - MIN_COVERED)
    edge = [r for r in unclear if r not in covered and r.stems and r.stands_alone][: min(MAX_EDGE_CASES, spare)]
    held_out = {*covered, *edge}
    kept = sorted(
        (r for r in requests if r not in held_out), key=lambda r: (not r.stands_alone, -min(r.users, SEVERAL_USERS))
    )
    return Shares(kept[:MAX_REQUESTS], covered, edge)


def own_cases(shares: Shares, name: str, arguments: Sequence[Argument], masker: ValueMasker) -> list[Case]:
    given: dict[Work, dict[str, Any]] = {}
    for argument in arguments:
        for use in argument.uses if not argument.private else ():
            given.setdefault(use.work, {}).setdefault(argument.name, use.value)
    return [
        Case(request.text, name, kind, _stated(request.text, given.get(request.works[0], {}), masker))
        for kind, requests in ((CaseKind.COVERED, shares.covered), (CaseKind.BOUNDARY, shares.edge))
        for request in requests
    ]


def _stated(text: str, given: dict[str, Any], masker: ValueMasker) -> dict[str, Any] | None:
    stated = {
        name: value
        for name, value in given.items()
        if isinstance(value, str | int | float) and mentions(text, value)
        if masker.mask(str(value)) == str(value) and not MASK.search(str(value))
    }
    return stated or None
