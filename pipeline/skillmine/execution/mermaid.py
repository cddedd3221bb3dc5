"""A chain as a Mermaid flowchart."""

import re

from skillmine.execution.chain import Branch, ChainStep, SkillStep

# Mermaid reads `#35;` as a character, which keeps any text inside its label.
_SPECIAL = re.compile(r"[^\w .,:=!?()/+-]")

_Exit = tuple[str, str]  # a node, and the label of the arrow that leaves it


def to_mermaid(steps: tuple[ChainStep, ...]) -> str:
    lines = ["flowchart TD", '    start(["params"])']
    exits = _draw(steps, [("start", "")], lines)
    _add_node("done", '(["result"])', exits, lines)
    return "\n".join(lines)


def _draw(steps: tuple[ChainStep, ...], exits: list[_Exit], lines: list[str]) -> list[_Exit]:
    for step in steps:
        node = f"s{step.place.replace('.', '_')}"
        if isinstance(step, SkillStep):
            label = step.skill if step.key == step.skill else f"{step.key} = {step.skill}"
            exits = _add_node(node, f"[{_label(label)}]", exits, lines)
        elif isinstance(step, Branch):
            _add_node(node, f"{{{_label(step.condition.text)}}}", exits, lines)
            exits = _draw(step.then, [(node, "yes")], lines) + _draw(step.otherwise, [(node, "no")], lines)
        else:
            fork = _add_node(node, f"[/{_label(f'in parallel, at most {step.limit}')}\\]", exits, lines)
            ends = [end for lane in step.lanes for end in _draw(lane, fork, lines)]
            exits = _add_node(f"{node}_joined", f"[\\{_label(step.key or 'all done')}/]", ends, lines)
    return exits


def _add_node(node: str, shape: str, exits: list[_Exit], lines: list[str]) -> list[_Exit]:
    lines.append(f"    {node}{shape}")
    lines += [f"    {origin} -->{f'|{label}|' if label else ''} {node}" for origin, label in exits]
    return [(node, "")]


def _label(text: str) -> str:
    return '"' + _SPECIAL.sub(lambda special: f"#{ord(special[0])};", text) + '"'
