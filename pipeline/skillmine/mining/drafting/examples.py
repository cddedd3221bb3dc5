"""Requests to quote: a standard one, one at the edge, and those that belong to the nearest other topics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from skillmine.mining.drafting.flow import Flow, follows
from skillmine.mining.drafting.gist import Gist, Mood
from skillmine.mining.drafting.material import Neighbour
from skillmine.mining.drafting.origins import Argument
from skillmine.mining.drafting.requests import CLEAR_MARGIN, Request, distinct_requests, margin, stated_parameters
from skillmine.mining.drafting.sheet import Sheet, shorten
from skillmine.mining.drafting.triggers import Rival, need, typical_phrases
from skillmine.mining.drafting.work import Toolset, Work
from skillmine.mining.requests import says
from skillmine.model.skill import Case, CaseKind, Example
from skillmine.redaction.values import MASK
from skillmine.skillfile import code

MAX_EXAMPLE_CHARS = 240
STANDARD_EXAMPLES = 2
CANDIDATES = 30
MAX_SHOWN_CALLS = 10
CASES_EACH = 2


@dataclass
class Contrast:
    """What the neighbours give to a draft."""

    rivals: list[Rival] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)


def own_examples(
    sheet: Sheet,
    kept: Sequence[Request],
    gist: Gist,
    neighbours: Sequence[Neighbour],
    flow: Flow,
    arguments: Sequence[Argument],
    toolset: Toolset,
) -> list[Example]:
    complete = set(flow.basis)

    def detours(work: Work) -> tuple[bool, int]:
        strays = work not in complete or not follows(flow.nodes, work.events, toolset)
        return strays, max(0, len(work.events) - len(flow.nodes) - 1) + len(work.events) - len(work.accepted)

    shown_by = {request: min(request.works[:CANDIDATES], key=detours) for request in kept}
    margins = {request: margin(request.stems, gist, neighbours) for request in kept}
    enough = 0.5 * max(margins.values(), default=0)
    chosen: dict[Request, str] = {}
    for request in sorted(kept[:CANDIDATES], key=lambda r: (margins[r] < enough, _is_awkward(r), detours(shown_by[r]))):
        if len(chosen) < STANDARD_EXAMPLES and not any(_alike(request, other) for other in chosen):
            chosen[request] = sheet.say("examples.standard")
    rest = [request for request in kept if request not in chosen]
    # The request with the least claim to be here, among those that were plainly handled as the flow says.
    doubts = {
        r: (detours(shown_by[r])[0], not r.stands_alone, not gist.score(r.stems), len(r.text) > MAX_EXAMPLE_CHARS)
        for r in rest
    }
    if edge := min(rest, key=lambda request: (doubts[request], margins[request]), default=None):
        rival = max(neighbours, key=lambda neighbour: neighbour.gist.score(edge.stems), default=None)
        alike = rival and rival.flagged and margins[edge] < 0
        chosen[edge] = sheet.say(
            "examples.sounds_like" if alike else "examples.unusual", name=code(rival.topic.name if rival else "")
        )
    examples, last_calls = [], ""
    for request, role in chosen.items():
        stated = stated_parameters(request, arguments, sheet.masker)
        values = sheet.join(sheet.say("examples.value", name=code(k), value=sheet.value(v)) for k, v in stated.items())
        calls = _calls(sheet, shown_by[request])
        told = (
            sheet.say("examples.same_calls" if calls == last_calls else "examples.calls", calls=calls) if calls else ""
        )
        examples.append(
            _example(
                sheet, "examples", request, role, sheet.say("examples.stated", values=values) if stated else "", told
            )
        )
        last_calls = calls
    return examples


def contrast(
    sheet: Sheet, neighbours: Sequence[Neighbour], works: Mapping[str, Work], own: Sequence[Request], gist: Gist
) -> Contrast:
    """Of each neighbour's requests, those that sound most like this topic's and still show whose they are."""
    taken = {request.key for request in own}
    found = Contrast()
    for neighbour in sorted(neighbours, key=lambda n: (not n.flagged, n.gist.is_chinese != gist.is_chinese)):
        name = neighbour.topic.name if neighbour.flagged else None
        typical, held_out = (
            [
                request
                for request in distinct_requests((works[m.id] for m in members if m.id in works), sheet.masker)
                if request.key not in taken
                and neighbour.gist.score(request.stems) >= gist.score(request.stems) + CLEAR_MARGIN
            ]
            for members in (neighbour.typical, neighbour.held_out)
        )
        if not typical:
            continue
        phrases = typical_phrases(typical, neighbour.gist)[:1]
        # A small topic's subject is too rough a guess to rule anything out.
        is_sure = neighbour.flagged or neighbour.topic.goal_tools or neighbour.gist.mood is Mood.COMMAND
        told = neighbour.gist if is_sure else replace(neighbour.gist, phrase=())
        found.rivals.append(Rival(need(sheet, told, phrases), name))
        closest = min(typical, key=lambda request: (_is_awkward(request), -gist.score(request.stems)))
        goals = sheet.names(neighbour.topic.goal_tools, "or")
        belongs = sheet.say("examples.belongs", name=code(name)) if name else sheet.say("examples.no_skill")
        ended = sheet.say("examples.ended_in", tool=goals) if goals else ""
        found.examples.append(_example(sheet, "negative_examples", closest, belongs, ended))
        cases = sorted((r for r in held_out if r.key != closest.key), key=lambda r: -gist.score(r.stems))[:CASES_EACH]
        found.cases += [Case(request.text, name, CaseKind.BOUNDARY) for request in cases]
        taken.update(request.key for request in (closest, *cases))
    return found


def _alike(first: Request, second: Request) -> bool:
    return len(first.stems & second.stems) >= 0.6 * len(first.stems | second.stems)


def _is_awkward(request: Request) -> bool:
    too_much = len(request.text) > MAX_EXAMPLE_CHARS or len(MASK.findall(request.text)) > 1
    return too_much or says(request.text, "thanks") or says(request.text, "leaning_words")


def _calls(sheet: Sheet, work: Work) -> str:
    runs = [(action, len(list(same))) for action, same in groupby(event.action for event in work.accepted)]
    shown = [sheet.action(action) + (f" ×{times}" if times > 1 else "") for action, times in runs]
    return " → ".join(shown if len(shown) <= MAX_SHOWN_CALLS else [*shown[: MAX_SHOWN_CALLS - 1], "…", shown[-1]])


def _example(sheet: Sheet, section: str, request: Request, *notes: str) -> Example:
    text = shorten(request.text, MAX_EXAMPLE_CHARS)
    sheet.claim(section, text, request.works)
    return Example(text, "→ " + sheet.sentences(*notes))
