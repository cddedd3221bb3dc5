"""`execution_flow`: the calls, with the asking, checking, confirming and replying around them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from skillmine.language import phrase_pattern
from skillmine.mining.drafting.flow import Flow, Node
from skillmine.mining.drafting.gist import tool_words
from skillmine.mining.drafting.origins import Argument, sentences
from skillmine.mining.drafting.outputs import Ending, told_fields
from skillmine.mining.drafting.preconditions import Precondition
from skillmine.mining.drafting.sheet import Sheet
from skillmine.mining.drafting.triggers import state_clause
from skillmine.mining.drafting.wording import wording
from skillmine.mining.drafting.work import Action, Work
from skillmine.mining.requests import says
from skillmine.model.conversation import Role
from skillmine.model.skill import Step, StepKind
from skillmine.redaction.values import ANY_ITEM, ANY_KEY, MASK
from skillmine.skillfile import code

SECTION = "execution_flow"
ASK_SHARE = 0.1
DETAIL_SHARE = 0.2
CONFIRM_SHARE = 0.3
USUAL_SHARE = 0.7
REPLY_SHARE = 0.3
FIXED_SHARE = 0.5
CONFIRMING_EXCHANGES = 3
MAX_QUESTION_CHARS = 1000


@dataclass(frozen=True, slots=True)
class _Line:
    step: Step
    supporting: Sequence[Work]
    among: Sequence[Work]
    node: int | None = None


def write_steps(
    sheet: Sheet,
    flow: Flow,
    arguments: Sequence[Sequence[Argument]],
    checked: Sequence[Precondition],
    endings: Sequence[Ending],
    descriptions: Mapping[str, str],
) -> list[Step]:
    lines: list[_Line] = []
    taking = [[work for work in flow.basis if work.accepted_of(node.actions)] for node in flow.nodes]
    known: set[str] = set()
    for at, node in enumerate(flow.nodes):
        if node is flow.main:
            # A state is checked as soon as the step that reads it is done, before the user is troubled further.
            for precondition in checked:
                read = [i for i, line in enumerate(lines) if precondition.tool in line.step.tools]
                lines.insert(read[-1] + 1 if read else len(lines), _check(sheet, precondition))
        lines += _first_look(sheet, flow, at)
        lines += _trial(sheet, flow, at, taking[at])
        served, wanted = _wanted(flow, arguments, at)
        lines += _ask(sheet, flow.nodes[served], [a for a in wanted if a.name not in known], taking[served])
        if not flow.nodes[served].optional and len(flow.nodes[served].actions) == 1:
            known.update(argument.name for argument in wanted)
        lines += _choose(sheet, node, [a for a in arguments[at] if a.name not in known], taking[at])
        if not node.optional and len(node.actions) == 1:
            known.update(argument.name for argument in arguments[at])
        if node.changes_data and (node.is_goal or not node.optional):
            lines += _confirm(sheet, flow, node, taking[at])
        step = _call(sheet, node, arguments[at], taking[at], len(flow.basis), descriptions)
        if supplied := [a.name for a in wanted if any(tool in step.tools for tool, _ in a.sources)]:
            when = sheet.say("steps.when_missing", names=sheet.names(supplied, "or"))
            step = replace(step, description=sheet.sentences(step.description, when))
        lines.append(_Line(step, taking[at], flow.basis, at))
    lines += _reply(sheet, flow, endings)
    return _numbered(sheet, flow, lines)


def _wanted(flow: Flow, arguments: Sequence[Sequence[Argument]], at: int) -> tuple[int, list[Argument]]:
    """What to ask for before a step, and the step that it is for.

    An optional step may share a required step's details, or look up one that the user could not give.
    Either way the question comes first, and is not optional.
    """
    own = [argument for argument in arguments[at] if argument.from_user]
    tools = {action.tool for action in flow.nodes[at].actions}
    for later in range(at + 1, len(flow.nodes)) if flow.nodes[at].optional else ():
        names = {argument.name for argument in own}
        shared = [a for a in arguments[later] if a.from_user and (a.name in names or tools & {t for t, _ in a.sources})]
        if (
            shared
            and not flow.nodes[later].optional
            and {a.name for a in own if a.required} <= {a.name for a in shared}
        ):
            return later, shared
    return at, own


def _numbered(sheet: Sheet, flow: Flow, lines: Sequence[_Line]) -> list[Step]:
    steps: list[Step] = []
    uses: Counter[str] = Counter()
    ids = {}
    for line in lines:
        uses[line.step.id] += 1
        ids[line.node] = line.step.id if uses[line.step.id] == 1 else f"{line.step.id}_{uses[line.step.id]}"
        free = () if line.node is None else tuple(ids[earlier] for earlier in flow.nodes[line.node].free)
        steps.append(replace(line.step, id=ids[line.node], any_order_with=free))
        sheet.claim(SECTION, line.step.description, line.supporting, line.among, key=steps[-1].id)
    return steps


def _call(
    sheet: Sheet,
    node: Node,
    arguments: Sequence[Argument],
    taking: Sequence[Work],
    total: int,
    descriptions: Mapping[str, str],
) -> Step:
    first = node.actions[0]
    tools = sheet.join(map(sheet.action, node.actions), "or")
    described = sentences(descriptions.get(first.tool, "")) if len(node.actions) == 1 else []
    purpose = "" if described else _purpose(sheet, node.actions)
    key = ("steps.run" if first.is_command else "steps.call") + ("_to" if purpose else "")
    parts = [sheet.counted(sheet.say(key, tools=tools, purpose=purpose), len(taking), total)]
    if described:
        parts.append(sheet.say("steps.described", text=sheet.quote(described[0])))
    if len(node.actions) > 1:
        used = (str(sum(bool(work.accepted_of([action])) for work in taking)) for action in node.actions)
        parts.append(sheet.say("steps.alternatives", counts=sheet.join(used)))
    given = [*_usual_values(sheet, node, arguments, taking)]
    unasked = [a.name for a in arguments if a.required and not a.from_user and not node.is_goal]
    parts += given or ([sheet.say("steps.arguments", names=sheet.names(dict.fromkeys(unasked)))] if unasked else [])
    if node.optional and sum(_follows_failure(work, node) for work in taking) >= USUAL_SHARE * len(taking):
        parts.append(sheet.say("steps.after_error"))
    if node.repeats:
        times = [count for work in taking if (count := len(work.accepted_of(node.actions))) > 1]
        parts.append(sheet.say("steps.repeated", count=len(times), total=len(taking), most=max(times)))
    names = tuple(dict.fromkeys(action.tool for action in node.actions))
    return Step(
        first.tool, sheet.sentences(*parts), StepKind.CALL, names, node.optional, node.repeats, node.changes_data
    )


def _follows_failure(work: Work, node: Node) -> bool:
    first = next(at for at, event in enumerate(work.events) if node.matches(event))
    return first > 0 and not work.events[first - 1].accepted


def _purpose(sheet: Sheet, actions: Sequence[Action]) -> str:
    """What the name says that the step does: "get the order details". Empty when it says nothing."""
    glossary = wording(sheet.language)
    known = {glossary["commands"].get(action.tool.lower(), "") for action in actions}
    if actions[0].is_command or actions[0].mode or "" not in known:
        return str(known.pop()) if len(known) == 1 else ""
    named = [
        (verb, tuple(takewhile(lambda word: word != "by", rest)))
        for verb, rest in (tool_words(a.tool) for a in actions)
    ]
    shared = [word for word in named[0][1] if all(word in rest for _, rest in named)]
    return sheet.purpose(named[0][0], shared)


def _usual_values(sheet: Sheet, node: Node, arguments: Sequence[Argument], taking: Sequence[Work]) -> Iterator[str]:
    """What the step is given: earlier results, and the values and command lines that seldom change."""
    passed = []
    for argument in arguments if not node.is_goal else ():
        if (
            argument.required
            and not argument.from_user
            and argument.results.total() >= FIXED_SHARE * len(argument.uses)
        ):
            fields = sheet.join((sheet.result_field(*source) for source in argument.sources[:2]), "or")
            passed += [sheet.say("steps.taken", name=code(argument.name), field=fields)] if fields else []
        elif not argument.private and not argument.from_user and argument.required:
            fixed = _fixed(sheet, [(use.work, use.value) for use in argument.uses if isinstance(use.value, str)])
            if fixed:
                yield sheet.counted(
                    sheet.say("steps.usually", name=code(argument.name), value=sheet.quote(fixed[0])),
                    fixed[1],
                    len(argument.uses),
                )
    if passed:
        yield sheet.say("steps.pass", values=sheet.join(dict.fromkeys(passed)))
    lines = [(work, event.command_line) for work in taking for event in work.accepted_of(node.actions)[:1]]
    if (fixed := _fixed(sheet, lines)) and fixed[0] != node.actions[0].tool:
        yield sheet.counted(sheet.say("steps.usual_line", line=code(fixed[0])), fixed[1], len(lines))


def _fixed(sheet: Sheet, values: Sequence[tuple[Work, str]]) -> tuple[str, int] | None:
    groups = defaultdict(list)
    for work, value in values:
        if 0 < len(value) <= 120:
            groups[sheet.masker.mask(re.sub(r"(?<=\s)([\"']).+\1", r"\1…\1", value))].append(work)
    value = min(groups, key=lambda text: (-len(groups[text]), text), default="")
    usual = MASK.sub("", value).strip() and len(groups[value]) >= max(3, FIXED_SHARE * len(values))
    return (value, len(groups[value])) if usual else None


def _ask(sheet: Sheet, node: Node, wanted: Sequence[Argument], taking: Sequence[Work]) -> Iterator[_Line]:
    needed = [argument for argument in wanted if argument.required]
    extra = [a for a in wanted if not a.required and len(a.uses) >= DETAIL_SHARE * a.calls]
    asking = {use.work for argument in (*needed, *extra) for use in argument.uses if use.question}
    if len(asking) < max(2, ASK_SHARE * len(taking)):
        return
    sets = [names for action in node.actions if (names := [a.name for a in needed if a.action == action])]
    more = sheet.names(dict.fromkeys(argument.name for argument in extra))
    if not sets:
        text = sheet.say("steps.ask_some", names=more)
    elif len(sets) > 1:
        text = sheet.say("steps.ask_either", names=sheet.say("lists.or_else").join(map(sheet.names, sets)))
    else:
        text = sheet.say("steps.ask_one" if len(sets[0]) == 1 else "steps.ask", names=sheet.names(sets[0]))
    text = sheet.say("steps.asked", text=text, count=len(asking), total=len(taking))
    text = sheet.sentences(text, sheet.say("steps.ask_also", names=more) if sets and extra else "")
    yield _Line(Step("ask", text, StepKind.ASK, optional=node.optional), [w for w in taking if w in asking], taking)


def _choose(sheet: Sheet, node: Node, arguments: Sequence[Argument], taking: Sequence[Work]) -> Iterator[_Line]:
    """Values that a result offers in a list, and that users pick."""
    picked = [
        argument
        for argument in arguments
        if not argument.from_user and argument.sources and {ANY_ITEM, ANY_KEY}.intersection(argument.sources[0][1])
        if sum(use.chosen for use in argument.uses) >= max(2, FIXED_SHARE * len(argument.uses))
    ]
    if picked:
        choosing = {use.work for argument in picked for use in argument.uses if use.chosen}
        choices = (sheet.say("steps.taken", name=code(a.name), field=sheet.result_field(*a.sources[0])) for a in picked)
        text = sheet.counted(sheet.say("steps.choose", values=sheet.join(choices)), len(choosing), len(taking))
        yield _Line(Step("ask", text, StepKind.ASK, optional=node.optional), list(choosing), taking)


def _check(sheet: Sheet, precondition: Precondition) -> _Line:
    holding = precondition.holding
    text = sheet.say(
        "steps.check" if precondition.backed else "steps.check_observed",
        state=state_clause(sheet, precondition),
        count=len(holding),
        total=len(precondition.accepted),
    )
    return _Line(Step("check", text, StepKind.CHECK), holding, [sighting.work for sighting in precondition.accepted])


def _first_look(sheet: Sheet, flow: Flow, at: int) -> Iterator[_Line]:
    """A later step that is usually run first in order to see it fail, as tests are before a fix."""
    for node in flow.nodes[1:] if at == 0 else ():
        opened = [w for w in flow.basis if w.events and not w.events[0].accepted and node.matches(w.events[0])]
        if not node.changes_data and len(opened) >= USUAL_SHARE * len(flow.basis):
            text = sheet.say("steps.first_look", tool=sheet.join(map(sheet.action, node.actions), "or"))
            yield _Line(
                Step("check", sheet.counted(text, len(opened), len(flow.basis)), StepKind.CHECK), opened, flow.basis
            )


def _trial(sheet: Sheet, flow: Flow, at: int, taking: Sequence[Work]) -> Iterator[_Line]:
    """Where a tool is first asked whether the change is possible, its answer decides whether to go on."""
    node, trial = flow.nodes[at], flow.nodes[at - 1]
    if not at or not node.changes_data or trial.changes_data or trial.actions[0].tool != node.actions[0].tool:
        return
    passed, tried = [], []
    for work in taking:
        turn = work.accepted_of(node.actions)[0].turn
        if trials := [event for event in work.events if trial.matches(event) and event.turn <= turn]:
            tried.append(work)
            passed += [work] if trials[-1].accepted else []
    if any(not event.accepted and trial.matches(event) for work in taking for event in work.events):
        text = sheet.counted(sheet.say("steps.trial", tool=sheet.action(trial.actions[0])), len(passed), len(tried))
        yield _Line(Step("check", text, StepKind.CHECK, optional=trial.optional), passed, tried)


def _confirm(sheet: Sheet, flow: Flow, node: Node, taking: Sequence[Work]) -> Iterator[_Line]:
    spoken = [work for work in taking if any(turn.role is Role.ASSISTANT and turn.text for turn in work.turns)]
    confirmed = [work for work in spoken if _was_confirmed(work, flow, node)]
    tool = sheet.action(node.actions[0])
    if len(confirmed) >= max(2, CONFIRM_SHARE * len(spoken)):
        text = sheet.counted(sheet.say("steps.confirm"), len(confirmed), len(spoken))
        yield _Line(
            Step(
                "confirm", text, StepKind.CONFIRM, optional=node.optional or len(confirmed) < USUAL_SHARE * len(spoken)
            ),
            confirmed,
            spoken,
        )
        if len(confirmed) < len(spoken):
            sheet.ask("some_unconfirmed", tool=tool, count=len(spoken) - len(confirmed), total=len(spoken))
    elif node is flow.main:
        sheet.ask("unconfirmed", tool=tool)


def _was_confirmed(work: Work, flow: Flow, node: Node) -> bool:
    """A yes given before an earlier change was for that one."""
    first = next(event for event in work.events if node.matches(event))
    changes = work.accepted_of([action for other in flow.nodes if other.changes_data for action in other.actions])
    since = max((event.turn for event in changes if event.turn < first.turn), default=0)
    return any(
        says(answer, "agreement") and phrase_pattern("confirmation_requests").search(said[-MAX_QUESTION_CHARS:])
        for said, answer in work.exchanges(since, first.turn)[: -CONFIRMING_EXCHANGES - 1 : -1]
    )


def _reply(sheet: Sheet, flow: Flow, endings: Sequence[Ending]) -> Iterator[_Line]:
    answered = [ending.work for ending in endings if ending.reply]
    if not answered or len(answered) < REPLY_SHARE * len(flow.basis):
        return
    if told := told_fields(endings):
        text = sheet.say("steps.reply_with", fields=sheet.names(told))
    elif flow.nodes or 2 * sum(bool(work.trace.calls) for work in answered) > len(answered):
        text = sheet.say("steps.reply")
    else:
        text, answered = sheet.say("steps.answer"), [work for work in answered if not work.trace.calls]
    yield _Line(
        Step("reply", sheet.counted(text, len(answered), len(flow.basis)), StepKind.REPLY), answered, flow.basis
    )
