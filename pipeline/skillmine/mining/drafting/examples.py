"""Requests to quote: a standard one, one at the edge, and those that belong to the nearest other topics."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from skillmine.mining.drafting.flow import Flow, follows
from skillmine.mining.drafting.gist import Gist
from skillmine.mining.drafting.material import Neighbour
from skillmine.mining.drafting.requests import Request, distinct_requests, marking_stems
from skillmine.mining.drafting.sheet import Sheet, shorten
from skillmine.mining.drafting.work import Toolset, Work
from skillmine.model.skill import Case, CaseKind, Example
from skillmine.redaction.values import MASK
from skillmine.skillfile import code

MAX_EXAMPLE_CHARS = 240
STANDARD_EXAMPLES = 2
CANDIDATES = 30
MAX_SHOWN_CALLS = 10
CASES_EACH = 2


def own_examples(
    sheet: Sheet, kept: Sequence[Request], gist: Gist, neighbours: Sequence[Neighbour], flow: Flow, toolset: Toolset
) -> list[Example]:
    marks = marking_stems(gist)

    def model_work(request: Request) -> Work | None:
        clean = (
            w for w in request.works if len(w.accepted) == len(w.events) and follows(flow.nodes, w.events, toolset)
        )
        return next(clean, None)

    def flaws(request: Request) -> tuple[bool, ...]:
        hard_to_read = len(request.text) > MAX_EXAMPLE_CHARS or len(MASK.findall(request.text)) > 1
        return len(request.stems & marks) < min(2, len(marks)), model_work(request) is None, hard_to_read

    standard: list[Request] = []
    for request in sorted(kept[:CANDIDATES], key=flaws):
        if len(standard) < STANDARD_EXAMPLES and all(request.stems != other.stems for other in standard):
            standard.append(request)
    examples, shown = [], set()
    for request in standard:
        calls = _calls(sheet, model_work(request) or request.works[0])
        key = "examples.same_calls" if calls in shown else "examples.calls"
        examples.append(
            _example(
                sheet, "examples", request, sheet.say("examples.standard"), sheet.say(key, calls=calls) if calls else ""
            )
        )
        shown.add(calls)
    if edge := _edge([request for request in kept if request not in standard], marks, neighbours):
        request, neighbour = edge
        why = (
            sheet.say("examples.sounds_like", name=code(neighbour.topic.name))
            if neighbour
            else sheet.say("examples.unusual")
        )
        calls = _calls(sheet, model_work(request) or request.works[0])
        key = "examples.same_calls" if calls in shown else "examples.calls"
        examples.append(_example(sheet, "examples", request, why, sheet.say(key, calls=calls) if calls else ""))
    return examples


def counter_examples(
    sheet: Sheet, neighbours: Sequence[Neighbour], works: Mapping[str, Work], own: Sequence[Request], gist: Gist
) -> tuple[list[Example], list[Case]]:
    """Of each neighbour's requests, those that sound most like this topic's and still show whose they are."""
    marks, taken = marking_stems(gist), {request.key for request in own}
    examples, cases = [], []
    for neighbour in neighbours:
        theirs = marking_stems(neighbour.gist) - marks
        picks = []
        for members, wanted in ((neighbour.typical, 1), (neighbour.held_out, CASES_EACH)):
            found = distinct_requests((works[m.id] for m in members if m.id in works), sheet.masker)
            fresh = [request for request in found if request.key not in taken and request.stems & theirs]
            fresh.sort(
                key=lambda r: (len(r.text) > MAX_EXAMPLE_CHARS, -min(len(r.stems & theirs), 2), -len(r.stems & marks))
            )
            picks.append(fresh[:wanted])
            taken.update(request.key for request in picks[-1])
        name = neighbour.topic.name
        belongs = sheet.say("examples.belongs" if neighbour.flagged else "examples.no_skill", name=code(name))
        goals = neighbour.topic.goal_tools
        ended = sheet.say("examples.ended_in", tool=sheet.names(goals, "or")) if goals else ""
        examples += [_example(sheet, "negative_examples", request, belongs, ended) for request in picks[0]]
        cases += [Case(request.text, name if neighbour.flagged else None, CaseKind.BOUNDARY) for request in picks[1]]
    return examples, cases


def _edge(
    requests: Sequence[Request], marks: frozenset[str], neighbours: Sequence[Neighbour]
) -> tuple[Request, Neighbour | None] | None:
    """A request that ended here in a neighbour's words, or else the one with the fewest of the topic's own."""
    usable = [r for r in requests if len(r.text) <= MAX_EXAMPLE_CHARS and r.stands_alone and r.stems] or requests
    counts = Counter(stem for request in usable for stem in request.stems)
    for neighbour in neighbours:
        rare = {word for word in (neighbour.gist.verb, *neighbour.gist.terms[:1]) if counts[word] < len(usable) / 4}
        alike = [request for request in usable if request.stems & rare - marks]
        if alike:
            return min(alike, key=lambda request: len(request.stems & marks) == 0), neighbour
    fewest = min(usable, key=lambda request: len(request.stems & marks) or len(marks), default=None)
    return (fewest, None) if fewest else None


def _calls(sheet: Sheet, work: Work) -> str:
    runs = [(action, len(list(same))) for action, same in groupby(event.action for event in work.accepted)]
    shown = [sheet.action(action) + (f" ×{times}" if times > 1 else "") for action, times in runs]
    return " → ".join(shown if len(shown) <= MAX_SHOWN_CALLS else [*shown[: MAX_SHOWN_CALLS - 1], "…", shown[-1]])


def _example(sheet: Sheet, section: str, request: Request, *notes: str) -> Example:
    text = shorten(request.text, MAX_EXAMPLE_CHARS)
    sheet.claim(section, text, request.works)
    return Example(text, "→ " + sheet.sentences(*notes))
