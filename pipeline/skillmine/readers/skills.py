"""Which skill a call loaded."""

import re

from skillmine.model.conversation import ToolCall
from skillmine.readers.values import first, label

_LOADERS = frozenset(["skill", "skills", "skill_view", "load_skill", "use_skill", "activate_skill", "invoke_skill"])
_FILE_READERS = frozenset(["read", "read_file", "view", "file_read"])
_SKILL_FILE = re.compile(r"skills[/\\](?:\.system[/\\])?([\w.-]{1,64})[/\\]SKILL\.md")
_SHELL_READ = re.compile(r"(?:^|[\s'\"])(?:cat|sed -n|head|less|type|Get-Content)\s[^>|;&\n]{0,400}")


def skill_of_call(call: ToolCall) -> str | None:
    tool, arguments = call.tool.lower(), call.arguments
    if tool in _LOADERS:
        return label(first(arguments, "skill", "skill_name", "name", "command"))
    if tool in _FILE_READERS:
        paths = [str(first(arguments, "file_path", "path"))]
    elif command := first(arguments, "cmd", "command"):
        text = " ".join(map(str, command)) if isinstance(command, list) else str(command)
        paths = _SHELL_READ.findall(text) if "SKILL.md" in text else []
    else:
        return None
    return next((found[1] for path in paths if (found := _SKILL_FILE.search(path))), None)
