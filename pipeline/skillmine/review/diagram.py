"""The flow as rows of a diagram. Steps whose order is free share a row, and errors hang from their step."""

import re
from dataclasses import dataclass

from skillmine.model.skill import ErrorRule, Skill, Step
from skillmine.review.claims import Link, Links

_STEP_NUMBER = re.compile(r"\bstep (\d+)|第 ?(\d+) ?步", re.IGNORECASE)


@dataclass(frozen=True)
class Node:
    number: int
    step: Step
    link: Link | None
    may_precede: tuple[int, ...]  # earlier steps, outside its row
    errors: tuple[tuple[ErrorRule, Link | None], ...]


def diagram_rows(skill: Skill, links: Links) -> list[list[Node]]:
    sources = [(_source(rule, skill), rule) for rule in skill.error_rules]
    rows: list[list[Node]] = []
    for number, step in enumerate(skill.steps, 1):
        errors = tuple((rule, links.find("error_handling", rule.condition)) for at, rule in sources if at == number)
        if not rows or any(other.step.id not in step.any_order_with for other in rows[-1]):
            rows.append([])
        earlier = tuple(other.number for row in rows[:-1] for other in row if other.step.id in step.any_order_with)
        rows[-1].append(Node(number, step, links.find("execution_flow", step.id), earlier, errors))
    return rows


def _source(rule: ErrorRule, skill: Skill) -> int | None:
    """The number of the step that the condition names, by a tool that only it calls or else by its number."""
    callers = [n for n, step in enumerate(skill.steps, 1) if any(f"`{tool}`" in rule.condition for tool in step.tools)]
    if len(callers) != 1 and (named := _STEP_NUMBER.search(rule.condition)):
        return int(named[1] or named[2])
    return callers[-1] if callers else None
