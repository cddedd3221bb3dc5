"""`execution_flow`: the calls, with the asking, checking, confirming and replying around them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from skillmine.mining.drafting.dialogue import (
    USUAL_SHARE,
    Line,
    ask_steps,
    check_step,
    choice_steps,
    confirm_steps,
    first_look_steps,
    reply_steps,
    trial_steps,
)
from skillmine.mining.drafting.flow import Flow, Node
from skillmine.mining.drafting.origins import Argument, sentences
from skillmine.mining.drafting.outputs import Ending
from skillmine.mining.drafting.preconditions import Precondition
from skillmine.mining.drafting.sheet import Sheet
from skillmine.mining.drafting.tokens import tool_words
from skillmine.mining.drafting.wording import wording
from skillmine.mining.drafting.work import Action, Work
from skillmine.model.skill import Step, StepKind
from skillmine.redaction.values import MASK
from skillmine.skillfile import code

SECTION = "execution_flow"
FIXED_SHARE = 0.5


def write_steps(
    sheet: Sheet,
    flow: Flow,
    arguments: Sequence[Sequence[Argument]],
    checked: Sequence[Precondition],
    endings: Sequence[Ending],
    descriptions: Mapping[str, str],
) -> list[Step]:
    lines: list[Line] = []
    taking = [[work for work in flow.basis if work.accepted_of(node.actions)] for node in flow.nodes]
    known: set[str] = set()
    for at, node in enumerate(flow.nodes):
        if node is flow.main:
            # A state is checked as soon as the step that reads it is done, before the user is troubled further.
            for precondition in checked:
                read = [i for i, line in enumerate(lines) if precondition.tool in line.step.tools]
                lines.insert(read[-1] + 1 if read else len(lines), check_step(sheet, precondition))
        lines += first_look_steps(sheet, flow, at)
        lines += trial_steps(sheet, flow, at, taking[at])
        served, wanted = _wanted(flow, arguments, at)
        lines += ask_steps(sheet, flow.nodes[served], [a for a in wanted if a.name not in known], taking[served])
        if not flow.nodes[served].optional and len(flow.nodes[served].actions) == 1:
            known.update(argument.name for argument in wanted)
        lines += choice_steps(sheet, node, [a for a in arguments[at] if a.name not in known], taking[at])
        if not node.optional and len(node.actions) == 1:
            known.update(argument.name for argument in arguments[at])
        if node.changes_data and (node.is_goal or not node.optional):
            lines += confirm_steps(sheet, flow, node, taking[at])
        step = _call(sheet, node, arguments[at], taking[at], len(flow.basis), descriptions)
        if supplied := [a.name for a in wanted if any(tool in step.tools for tool, _ in a.sources)]:
            when = sheet.say("steps.when_missing", names=sheet.names(supplied, "or"))
            step = replace(step, description=sheet.sentences(step.description, when))
        lines.append(Line(step, taking[at], flow.basis, at))
    lines += reply_steps(sheet, flow, endings)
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


def _numbered(sheet: Sheet, flow: Flow, lines: Sequence[Line]) -> list[Step]:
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
    return first > 1 and not work.events[first - 1].accepted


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
