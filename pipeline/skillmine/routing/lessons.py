"""The texts that the router learns a skill from. Test cases are never among them."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from skillmine.errors import InputError
from skillmine.language import HAN, name_words, words
from skillmine.model.skill import Package
from skillmine.routing.wording import any_entry

MAX_TEXT_CHARS = 1000
MAX_SKILLS = 2000
# Fitting takes memory by the square of this, and time by its cube.
MAX_TEXTS = 9000
MAX_NEGATIVES = 40
TAG_WEIGHTS = (0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6, 0.55)
CLAUSE_WEIGHT = 0.9

_EXCLUSION = re.compile(any_entry("exclusions"), re.IGNORECASE)
_PREAMBLE = re.compile(rf"(?:(?:{any_entry('preambles')})[\s:：,，]*)+", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?;](?:\s+|$)|[。！？；\n]")
_CLAUSE_END = re.compile(r"[,:](?:\s+(?:or|and))?\s|[，、：]")
_QUOTED = re.compile(r'["“「]([^"“”「」]{2,200})["”」]')
_COUNTS = re.compile(r"[(（][^()（）]{0,80}\d/\d[^()（）]{0,80}[)）]")


@dataclass(frozen=True, slots=True)
class Lesson:
    name: str
    statements: tuple[tuple[str, float], ...]  # what the skill says about itself, each with a weight up to 1
    requests: tuple[str, ...]
    conditions: tuple[str, ...]  # when not to use it
    negative_examples: tuple[str, ...]

    @property
    def negatives(self) -> tuple[str, ...]:
        return self.conditions + self.negative_examples

    @property
    def texts(self) -> list[tuple[str, float]]:
        return [*self.statements, *((request, 1.0) for request in self.requests)]


def lessons_of(packages: Sequence[Package]) -> list[Lesson]:
    """Where the library holds too many texts, the skills with the most give some up."""
    if len(packages) > MAX_SKILLS:
        raise InputError(f"One router takes at most {MAX_SKILLS:,} skills. Give each agent a profile with its own.")
    lessons = [_lesson(package) for package in packages]
    sizes = [len(lesson.texts) for lesson in lessons]
    share = bisect_right(range(1, MAX_TEXTS + 1), MAX_TEXTS, key=lambda cap: sum(min(cap, size) for size in sizes))
    return [_trimmed(lesson, share) for lesson in lessons]


def _lesson(package: Package) -> Lesson:
    skill = package.skill
    uses: list[str] = []
    conditions: list[str] = []
    for prose in (skill.description, *skill.when_to_use, *skill.required):
        for sentence in _SENTENCE_END.split(_COUNTS.sub("", prose[:MAX_TEXT_CHARS])):
            use, *exclusions = _EXCLUSION.split(sentence)
            if exclusions and not any(map(str.isalnum, _gist(exclusions[-1]))):  # "For images, do not use it"
                use, exclusions = "", [use, *exclusions]
            uses.append(use)
            conditions += [part for exclusion in exclusions for part in _phrases(exclusion)]
    conditions += [part for condition in skill.forbidden for part in _phrases(condition[:MAX_TEXT_CHARS])]

    statements = dict.fromkeys(_distinct([*map(_gist, uses), " ".join(name_words(skill.name))]), 1.0)
    for tag, weight in zip(_distinct(skill.tags), TAG_WEIGHTS, strict=False):
        statements.setdefault(tag, weight)
    for phrase in _distinct(part for use in uses for part in _phrases(use)):
        statements.setdefault(phrase, CLAUSE_WEIGHT)
    requests = _distinct([*(example.request for example in skill.examples), *package.requests])
    return Lesson(
        skill.name,
        tuple(statements.items()) or ((skill.name, 1.0),),
        requests,
        _distinct(conditions)[:MAX_NEGATIVES],
        _distinct(example.request for example in skill.negative_examples)[:MAX_NEGATIVES],
    )


def _gist(sentence: str) -> str:
    """A sentence without its "Use when the user asks to", which would make all descriptions alike."""
    text = sentence.strip()
    preamble = _PREAMBLE.match(text)
    return text[preamble.end() :] if preamble else text


def _phrases(sentence: str) -> list[str]:
    """The sentence, what it quotes, and the items that it lists. A request matches one item, seldom all."""
    gist = _gist(_COUNTS.sub("", sentence))
    clauses = [_gist(clause) for clause in _CLAUSE_END.split(_QUOTED.sub("", gist))]
    listed = [clause for clause in clauses if len(clauses) > 1 and (HAN.search(clause) or len(words(clause)) > 1)]
    return [gist, *_QUOTED.findall(gist), *listed]


def calm(text: str) -> str:
    """A cased encoder takes shouting, or a capital on every word, for a different request."""
    return text.lower() if text.isupper() or (text.istitle() and " " in text) else text


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    tidy = (calm(" ".join(text[:MAX_TEXT_CHARS].split())) for text in texts)
    return tuple({text.casefold(): text for text in tidy if any(map(str.isalnum, text))}.values())


def _trimmed(lesson: Lesson, share: int) -> Lesson:
    statements = lesson.statements[: max(share // 4, share - len(lesson.requests))]
    requests, room = lesson.requests, share - len(statements)
    if len(requests) > room:  # a person adds theirs at the end
        requests = requests[: room - room // 2] + requests[len(requests) - room // 2 :]
    return replace(lesson, statements=statements, requests=requests)
