"""`execution_flow`: the calls, with the asking, checking, confirming and replying around them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from statistics import median

from skillmine.language import phrase_pattern, word_list
from skillmine.mining.drafting.flow import Flow, Node
from skillmine.mining.drafting.gist import tool_words, verb_phrase
from skillmine.mining.drafting.origins import Argument, sentences
from skillmine.mining.drafting.outputs import Ending, told_fields
from skillmine.mining.drafting.preconditions import Precondition
from skillmine.mining.drafting.sheet import Sheet, wording
from skillmine.mining.drafting.triggers import state_clause
from skillmine.mining.drafting.work import Action, Work
from skillmine.model.conversation import Role
from skillmine.model.skill import Step, StepKind
from skillmine.redaction.values import MASK
from skillmine.skillfile import code, escape

SECTION = "execution_flow"
ASK_SHARE = 0.1
DETAIL_SHARE = 0.2
CONFIRM_SHARE = 0.3
USUAL_SHARE = 0.7
REPLY_SHARE = 0.3
FIXED_SHARE = 0.5
CONFIRMING_EXCHANGES = 3
MAX_ANSWER_CHARS = 300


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
    backed: Sequence[Precondition],
    endings: Sequence[Ending],
    descriptions: Mapping[str, str],
) -> list[Step]:
    lines: list[_Line] = []
    known: set[str] = set()
    for at, node in enumerate(flow.nodes):
        taking = [work for work in flow.basis if work.accepted_of(node.actions)]
        if node is flow.main:
            # A state is checked as soon as the step that reads it is done, before the user is troubled further.
            for precondition in backed:
                read = [i for i, line in enumerate(lines) if precondition.tool in line.step.tools]
                lines.insert(read[-1] + 1 if read else len(lines), _check(sheet, precondition))
        lines += _trial(sheet, flow, at, taking)
        lines += _ask(sheet, node, [a for a in arguments[at] if a.from_user and a.name not in known], taking)
        if not node.optional:
            known.update(argument.name for argument in arguments[at])
        if node.changes_data and (node.is_goal or not node.optional):
            lines += _confirm(sheet, node, taking, is_main=node is flow.main)
        step = _call(sheet, node, arguments[at], taking, len(flow.basis), descriptions)
        lines.append(_Line(step, taking, flow.basis, at))
    lines += _reply(sheet, flow, endings)
    return _numbered(sheet, flow, lines)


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
    purpose = _purpose(sheet, node.actions)
    key = ("steps.run" if first.is_command else "steps.call") + ("_to" if purpose else "")
    parts = [sheet.counted(sheet.say(key, tools=tools, purpose=purpose), len(taking), total)]
    if len(node.actions) > 1:
        used = [
            sheet.share(sheet.action(a), sum(bool(w.accepted_of([a])) for w in taking), len(taking))
            for a in node.actions
        ]
        parts.append(sheet.say("steps.alternatives", tools=sheet.join(used, "or")))
    elif described := sentences(descriptions.get(first.tool, "")):
        parts.append(sheet.say("steps.described", text=sheet.quote(described[0])))
    parts += _usual_values(sheet, node, arguments, taking)
    if node.repeats:
        times = [count for work in taking if (count := len(work.accepted_of(node.actions))) > 1]
        parts.append(sheet.say("steps.repeated", count=len(times), usual=round(median(times)), most=max(times)))
    names = tuple(dict.fromkeys(action.tool for action in node.actions))
    return Step(
        first.tool, sheet.sentences(*parts), StepKind.CALL, names, node.optional, node.repeats, node.changes_data
    )


def _purpose(sheet: Sheet, actions: Sequence[Action]) -> str:
    """What the name says that the step does: "get the order details". Empty when it says nothing."""
    glossary = wording(sheet.language)
    if actions[0].is_command:
        purposes = {glossary["commands"].get(action.tool, "") for action in actions}
        return str(purposes.pop()) if len(purposes) == 1 else ""
    if actions[0].mode:
        return ""
    named = [(verb, *rest) for verb, rest in (tool_words(action.tool) for action in actions)]
    verb, *rest = [same[0] for same in takewhile(lambda w: len(set(w)) == 1, zip(*named, strict=False))] or [""]
    while rest and rest[-1] in word_list("stop_words") - word_list("id_fields"):
        rest.pop()
    if not verb or not rest:
        return ""
    if not glossary["nouns"]:
        return escape(" ".join(verb_phrase(verb, tuple(rest), "the")))
    translated = [
        glossary["verbs"].get(verb),
        *(glossary["nouns"].get(w) or glossary["nouns"].get(w.removesuffix("s")) for w in rest),
    ]
    return "".join(translated) if all(translated) else ""


def _usual_values(sheet: Sheet, node: Node, arguments: Sequence[Argument], taking: Sequence[Work]) -> Iterator[str]:
    """What the step is given: earlier results, and the values and command lines that seldom change."""
    passed = []
    for argument in arguments if not node.is_goal else ():
        (source, count), *_ = sorted(argument.results.items(), key=lambda pair: (-pair[1], pair[0])) or [(None, 0)]
        if source and count >= FIXED_SHARE * len(argument.uses) and argument.required:
            passed.append(sheet.say("steps.taken", name=code(argument.name), field=sheet.result_field(*source)))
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


def _check(sheet: Sheet, precondition: Precondition) -> _Line:
    state = precondition.state
    holding = [sighting.work for sighting in precondition.accepted if sighting.state == state]
    text = sheet.say(
        "steps.check", state=state_clause(sheet, precondition), count=len(holding), total=len(precondition.accepted)
    )
    return _Line(Step("check", text, StepKind.CHECK), holding, [sighting.work for sighting in precondition.accepted])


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


def _confirm(sheet: Sheet, node: Node, taking: Sequence[Work], *, is_main: bool) -> Iterator[_Line]:
    spoken = [work for work in taking if any(turn.role is Role.ASSISTANT and turn.text for turn in work.turns)]
    confirmed = [work for work in spoken if _was_confirmed(work, node)]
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
    elif is_main:
        sheet.ask("unconfirmed", tool=tool)


def _was_confirmed(work: Work, node: Node) -> bool:
    first = next(event for event in work.events if node.matches(event))
    return any(
        phrase_pattern("confirmation_requests").search(phrase_pattern("offers_of_help").sub("", said[-2000:]))
        and phrase_pattern("agreement").search(answer[:MAX_ANSWER_CHARS])
        for said, answer in work.exchanges(0, first.turn)[: -CONFIRMING_EXCHANGES - 1 : -1]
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
