"""Hand-written skills for the tests of the executor and of health."""

import json
from textwrap import dedent

from tests.support import skillmine

ECHO = "def run(params): return params"


def write_skill(root, name, code=None, *, schema=None, errors=(), folder="skills", description=None, **metadata):
    path = root / folder / name
    path.mkdir(parents=True)
    text = f"---\nname: {name}\ndescription: {description or f'Use when the user wants {name}.'}\n"
    if metadata:
        text += "metadata:\n" + "".join(f'  {key}: "{value}"\n' for key, value in metadata.items())
    text += f"---\n# Skill: {name}\n"
    if schema:
        text += f"\n## input_format\n```json\n{json.dumps(schema)}\n```\n"
    if errors:
        text += "\n## error_handling\n" + "".join(f"- {condition} → {action}\n" for condition, action in errors)
    (path / "SKILL.md").write_text(text, encoding="utf-8")
    if code is not None:
        (path / "main.py").write_text(dedent(code), encoding="utf-8")
    return path


def answer_of(root, *arguments):
    """The exit status and the one line of JSON."""
    result = skillmine(*arguments, "--workspace", root)
    assert result.out.count("\n") == 1, result
    return result.status, json.loads(result.out)
