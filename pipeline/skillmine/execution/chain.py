"""The steps of a chain, parsed from its file. Every key that a step reads is checked here."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillmine.errors import InputError
from skillmine.execution.answers import Code, Failure
from skillmine.execution.conditions import Condition, Field, fields_of, parse_condition
from skillmine.library.chains import read_chain

PARAMS = "params"  # the key under which steps and conditions find the chain's own parameters
MAX_STEPS = 200
DEFAULT_LIMIT = 4
MAX_LIMIT = 32

_FILE_KEYS = ("chain", "name", "description", "format")


@dataclass(frozen=True)
class SkillStep:
    place: str  # such as "2.then.1"
    skill: str
    key: str
    sources: tuple[Field, ...]  # objects whose fields become parameters; later ones win
    picks: dict[str, Field]  # single parameters
    fixed: dict[str, Any]


@dataclass(frozen=True)
class Branch:
    place: str
    condition: Condition
    then: tuple["ChainStep", ...]
    otherwise: tuple["ChainStep", ...]


@dataclass(frozen=True)
class Parallel:
    place: str
    lanes: tuple[tuple["ChainStep", ...], ...]
    limit: int
    key: str | None  # of the gathered result


ChainStep = SkillStep | Branch | Parallel


@dataclass(frozen=True)
class _Keys:
    """The output keys at some point of a chain."""

    sure: frozenset[str] = frozenset({PARAMS})
    possible: frozenset[str] = frozenset({PARAMS})  # with those that only one side of an `if` gives
    leading: bool = True  # no skill comes before this point

    def plus(self, key: str) -> "_Keys":
        if key in self.possible:
            cause = "is kept for the chain's parameters" if key == PARAMS else "is taken by another step"
            raise ValueError(f"the output key {key!r} {cause}. Give this step an output_key of its own")
        return _Keys(self.sure | {key}, self.possible | {key}, leading=False)


def load_chain(path: Path) -> tuple[ChainStep, ...]:
    try:
        document = read_chain(path)
    except InputError as error:
        raise _bad_chain(str(error)) from error
    if unknown := [key for key in document if key not in _FILE_KEYS]:
        raise _bad_chain(f"{path} has the unknown key {unknown[0]!r}. Its keys can be {', '.join(_FILE_KEYS)}.")
    if not document["chain"]:
        raise _bad_chain(f"{path} has no steps.")
    steps, _ = _sequence(document["chain"], "", _Keys())
    if sum(1 for _ in skill_steps(steps)) > MAX_STEPS:
        raise _bad_chain(f"{path} has over {MAX_STEPS} skill steps, the limit for a chain.")
    return steps


def skill_steps(steps: tuple[ChainStep, ...], *, always: bool = True) -> Iterator[tuple[SkillStep, bool]]:
    """In the file's order, each with whether it runs whatever the conditions say."""
    for step in steps:
        if isinstance(step, SkillStep):
            yield step, always
        elif isinstance(step, Branch):
            yield from skill_steps(step.then + step.otherwise, always=False)
        else:
            for lane in step.lanes:
                yield from skill_steps(lane, always=always)


def at_step(step: ChainStep, failure: Failure) -> Failure:
    skill = {"skill": step.skill} if isinstance(step, SkillStep) else {}
    title = f"Step {step.place} ({step.skill})" if isinstance(step, SkillStep) else f"Step {step.place}"
    return Failure(failure.code, f"{title}: {failure.message}", step=step.place, **skill, **failure.details)


def _sequence(source: object, prefix: str, keys: _Keys) -> tuple[tuple[ChainStep, ...], _Keys]:
    steps = []
    for number, item in enumerate(source if isinstance(source, list) else [source], 1):
        step, keys = _step(item, f"{prefix}{number}", keys)
        steps.append(step)
    return tuple(steps), keys


def _step(source: object, place: str, keys: _Keys) -> tuple[ChainStep, _Keys]:
    try:
        if isinstance(source, dict) and "skill" in source:
            return _skill_step(source, place, keys)
        if isinstance(source, dict) and "if" in source:
            return _branch(source, place, keys)
        if isinstance(source, dict) and "parallel" in source:
            return _parallel(source, place, keys)
        raise ValueError("a step needs one of the keys skill, if or parallel")
    except ValueError as error:
        named = f" ({source['skill']})" if isinstance(source, dict) and isinstance(source.get("skill"), str) else ""
        raise _bad_chain(f"Step {place}{named}: {error}.", step=place) from None


def _skill_step(source: dict[str, Any], place: str, keys: _Keys) -> tuple[SkillStep, _Keys]:
    fixed = dict(source)
    skill = _text(fixed.pop("skill"), "skill")
    key = _text(fixed.pop("output_key", skill), "output_key")
    if "if" in fixed:
        # Taken as a parameter, it would run a step that its author meant to guard.
        raise ValueError("`if` is a step of its own. Put this skill under its `then`")
    given = fixed.pop("input_from", [])
    listed = given if isinstance(given, list) else [given]
    sources = [Field((PARAMS,))] if keys.leading else []
    sources += [_source(item, keys) for item in listed if not isinstance(item, dict)]
    picks = {name: _source(text, keys) for item in listed if isinstance(item, dict) for name, text in item.items()}
    return SkillStep(place, skill, key, tuple(dict.fromkeys(sources)), picks, fixed), keys.plus(key)


def _branch(source: dict[str, Any], place: str, keys: _Keys) -> tuple[Branch, _Keys]:
    _allow_only(source, "if", "then", "else")
    if not source.get("then"):
        raise ValueError("`if` needs a `then` with at least one step")
    condition = parse_condition(source["if"])
    for field in fields_of(condition):
        _require(field, keys.possible)
    then, left = _sequence(source["then"], f"{place}.then.", keys)
    otherwise, right = _sequence(source.get("else") or [], f"{place}.else.", keys)
    after = _Keys(left.sure & right.sure, left.possible | right.possible, leading=False)
    return Branch(place, condition, then, otherwise), after


def _parallel(source: dict[str, Any], place: str, keys: _Keys) -> tuple[Parallel, _Keys]:
    _allow_only(source, "parallel", "limit", "output_key")
    limit = source.get("limit", DEFAULT_LIMIT)
    if type(limit) is not int or not 1 <= limit <= MAX_LIMIT:
        raise ValueError(f"limit must be a whole number from 1 to {MAX_LIMIT}")
    if not isinstance(source["parallel"], list) or not source["parallel"]:
        raise ValueError("`parallel` needs a list of steps")
    lanes, after = [], keys
    for number, item in enumerate(source["parallel"], 1):
        if isinstance(item, list):
            lane, own = _sequence(item, f"{place}.{number}.", keys)
        else:
            only, own = _step(item, f"{place}.{number}", keys)
            lane = (only,)
        if shared := sorted((own.possible - keys.possible) & after.possible):
            raise ValueError(f"two parallel steps have the output key {shared[0]!r}. Give each an output_key")
        after = _Keys(after.sure | own.sure, after.possible | own.possible, leading=False)
        lanes.append(lane)
    key = _text(source["output_key"], "output_key") if "output_key" in source else None
    return Parallel(place, tuple(lanes), limit, key), after.plus(key) if key else after


def _source(text: object, keys: _Keys) -> Field:
    # A key may be any text, dots and spaces too, as long as it is used whole.
    field = Field((text,)) if isinstance(text, str) and text in keys.possible else Field.parse(text)
    _require(field, keys.possible)
    if field.path[0] not in keys.sure:
        raise ValueError(f"only one side of an `if` gives {field.path[0]!r}. Give both sides that output_key")
    return field


def _require(field: Field, keys: frozenset[str]) -> None:
    if field.path[0] not in keys:
        raise ValueError(f"no earlier step has the output key {field.path[0]!r}. Known here: {', '.join(sorted(keys))}")


def _allow_only(source: dict[str, Any], *allowed: str) -> None:
    if unknown := [key for key in source if key not in allowed]:
        raise ValueError(f"unknown key {unknown[0]!r}. This step's keys can be {', '.join(allowed)}")


def _text(value: object, key: str) -> str:
    if type(value) not in (str, int) or not str(value).strip():
        raise ValueError(f"{key} must be a name")
    return str(value).strip()


def _bad_chain(message: str, **details: str) -> Failure:
    return Failure(Code.INVALID_PARAMETER, message, **details, action="Nothing ran. Correct the chain's file.")
