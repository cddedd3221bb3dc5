"""When to use a skill and when not: its description, conditions, tags and kind."""

import re
from collections import Counter
from collections.abc import Sequence

from skillmine.language import HAN, word_list
from skillmine.mining.drafting.flow import Flow
from skillmine.mining.drafting.gist import Gist, Mood, is_content, stem, stems_of
from skillmine.mining.drafting.material import Neighbour
from skillmine.mining.drafting.origins import sentences, stems
from skillmine.mining.drafting.preconditions import Precondition
from skillmine.mining.drafting.requests import Request, marking_stems
from skillmine.mining.drafting.sheet import Sheet, wording
from skillmine.mining.drafting.work import Work
from skillmine.model.skill import SkillKind
from skillmine.redaction.values import MASK
from skillmine.skillfile import code, escape

MAX_DESCRIPTION_CHARS = 1024
MAX_PHRASES = 3
PHRASE_CANDIDATES = 40
MIN_PHRASE_WIDTH, MAX_PHRASE_WIDTH = 12, 90
MIN_TAGS, MAX_TAGS = 3, 5
SHOWN_TERMS = 5
COMPANION_SHARE = 0.1

_OPENER = re.compile(
    r"^(?:(?:hi|hello|hey|um|uh|oh|ok|okay|well|so|yes|yeah|sure|actually|also|and|there|你好|您好|好的|好|嗯)(?:[\s,，!！.。]+|$))+",
    re.I,
)


def need(sheet: Sheet, gist: Gist) -> str:
    """A clause such as "wants to cancel an order", in plain text."""
    if not gist.phrase:
        return sheet.say("needs.unknown")
    spoken = [wording("en")["third_person"].get(word, word) for word in gist.phrase]
    phrase = "".join(spoken) if HAN.search(spoken[-1]) else " ".join(spoken)
    return sheet.say(f"needs.{gist.mood}", phrase=sheet.masker.mask(phrase))


def typical_phrases(requests: Sequence[Request], gist: Gist) -> list[str]:
    """Short sentences of users that state the need, each unlike the others."""
    marks = marking_stems(gist)
    core = {stem(word) for word in (*gist.phrase, gist.verb) if is_content(word)} & marks
    ranked = []
    for rank, request in enumerate(requests[:PHRASE_CANDIDATES]):
        for sentence in sentences(request.text):
            text = _OPENER.sub("", sentence).rstrip(".。!！")
            width = len(text) + len(HAN.findall(text))
            if MIN_PHRASE_WIDTH <= width <= MAX_PHRASE_WIDTH and not re.search(r'[<>"“”]', text):
                held = stems_of(text)
                if held & marks:
                    ranked.append((len(MASK.findall(text)), -min(len(held & core), 2), rank, text, held))
    chosen: dict[str, frozenset[str]] = {}
    for *_, text, held in sorted(ranked, key=lambda entry: entry[:4]):
        if len(chosen) < MAX_PHRASES and all(len(held & other) < 0.7 * len(held | other) for other in chosen.values()):
            chosen[text] = held
    return list(chosen)


def describe(
    sheet: Sheet, gist: Gist, phrases: Sequence[str], neighbours: Sequence[Neighbour], backed: Sequence[Precondition]
) -> str:
    quoted = sheet.join((sheet.say("description.phrase", text=text) for text in phrases), "or")
    use = sheet.say("description.use_as_in" if phrases else "description.use", need=need(sheet, gist), phrases=quoted)
    states = [_plain_state(sheet, precondition) for precondition in backed[:2]]
    only = sheet.say("description.only_if", states=sheet.join(states)) if states else ""
    others = [
        sheet.say("description.see" if n.flagged else "description.other", need=need(sheet, n.gist), name=n.topic.name)
        for n in neighbours[:2]
    ]
    avoid = sheet.say("description.avoid", needs=sheet.join(others, "or")) if others else sheet.say("description.alone")
    full = sheet.sentences(use, only, avoid)
    if len(full) > MAX_DESCRIPTION_CHARS and phrases:
        return describe(sheet, gist, phrases[:-1], neighbours, backed)
    return full[:MAX_DESCRIPTION_CHARS]


def when_to_use(sheet: Sheet, gist: Gist, flow: Flow, successes: Sequence[Work]) -> list[str]:
    lines = []
    held = {work: stems_of(work.trace.trajectory.request) for work in successes}
    terms = [term for term in gist.terms if sheet.masker.mask(term) == term][:SHOWN_TERMS]
    counts = {term: sum(stem(term) in found for found in held.values()) for term in terms}
    if counts:
        listed = (sheet.share(sheet.quote(t), counts[t], len(held)) for t in sorted(counts, key=lambda t: -counts[t]))
        using = [work for work, found in held.items() if found.intersection(map(stem, terms))]
        lines.append(
            sheet.claim("when_to_use", sheet.say("triggers.words", words=sheet.join(listed)), using, successes)
        )
    if (main := flow.main) and main.is_goal:
        text = sheet.say("triggers.goal", tool=sheet.action(main.actions[0]))
        lines.append(sheet.tally("when_to_use", text, [w for w in successes if w.accepted_of(main.actions)], successes))
    companions = Counter(goal for work in successes for goal in set(work.trace.trajectory.other_goals))
    for goal in sorted(companions, key=lambda goal: (-companions[goal], goal))[:2]:
        if companions[goal] >= max(2, COMPANION_SHARE * len(successes)):
            both = [work for work in successes if goal in work.trace.trajectory.other_goals]
            lines.append(sheet.tally("when_to_use", sheet.say("triggers.companion", tool=code(goal)), both, successes))
    return lines


def required_conditions(sheet: Sheet, gist: Gist, backed: Sequence[Precondition]) -> list[str]:
    states = [sheet.sentence(state_clause(sheet, precondition)) for precondition in backed]
    return [sheet.say("triggers.user", need=escape(need(sheet, gist))), *states]


def forbidden_conditions(sheet: Sheet, neighbours: Sequence[Neighbour], backed: Sequence[Precondition]) -> list[str]:
    lines = []
    for precondition in backed:
        counts = Counter(sighting.state for sighting in precondition.rejected)
        states = sheet.join((sheet.value(s) for s in sorted(counts, key=lambda s: (-counts[s], str(s)))[:4]), "or")
        lines.append(sheet.sentence(state_clause(sheet, precondition, states)))
    for neighbour in neighbours:
        key = "triggers.user_see" if neighbour.flagged else "triggers.user"
        lines.append(sheet.say(key, need=escape(need(sheet, neighbour.gist)), name=code(neighbour.topic.name)))
    return lines or [sheet.say("triggers.anything_else")]


def state_clause(sheet: Sheet, precondition: Precondition, state: str | None = None) -> str:
    """Such as: the order's `status` is "delivered"."""
    shown = state or sheet.value(precondition.state)
    return sheet.say(
        "triggers.state", record=escape(_record(sheet, precondition)), field=code(precondition.name), state=shown
    )


def kind_of(gist: Gist, flow: Flow) -> SkillKind:
    if any(node.changes_data and (node.is_goal or not node.optional) for node in flow.nodes):
        return SkillKind.TASK_EXECUTION
    if gist.verb in word_list("analysis_verbs"):
        return SkillKind.ANALYSIS
    acts = not flow.nodes and gist.mood is Mood.COMMAND and gist.verb not in word_list("asking_verbs")
    return SkillKind.TASK_EXECUTION if acts or any(n.changes_data for n in flow.nodes) else SkillKind.QUESTION_ANSWERING


def tags_of(sheet: Sheet, name: str, gist: Gist, kind: SkillKind) -> list[str]:
    tags: dict[str, str] = {}
    for word in (gist.verb, *reversed(gist.subject), *gist.terms):
        if is_content(word) and word.isalpha() and sheet.masker.mask(word) == word:
            tags.setdefault(stem(word), word)
    for word in (kind.value, name.split("-")[0], gist.mood.value, "skill"):
        if len(tags) < MIN_TAGS:
            tags.setdefault(word, word)
    return list(tags.values())[:MAX_TAGS]


def _plain_state(sheet: Sheet, precondition: Precondition) -> str:
    state = sheet.masker.mask(str(precondition.state)) if isinstance(precondition.state, str) else None
    shown = sheet.say("description.phrase", text=state) if state else str(precondition.state).lower()
    return sheet.say("triggers.state", record=_record(sheet, precondition), field=precondition.name, state=shown)


def _record(sheet: Sheet, precondition: Precondition) -> str:
    """What an id names: `new_item_ids` names the new item."""
    parts = [
        w
        for w in re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", precondition.argument)
        if w and not stems(w) & word_list("id_fields")
    ]
    glossary = wording(sheet.language)["nouns"]
    if parts and all(part.lower() in glossary for part in parts):
        return "".join(glossary[part.lower()] for part in parts)
    return " ".join(parts).lower() or sheet.say("triggers.record")
