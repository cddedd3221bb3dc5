import json
import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "gbk", "utf-8"])
def test_chinese_survives_any_output_encoding(tmp_path, encoding):
    (tmp_path / "SKILL.md").write_text("---\nname: leave\ndescription: 查询年假 🙂\n---\n", encoding="utf-8")
    command, env = [sys.executable, "-m", "skillmine", "show", tmp_path], os.environ | {"PYTHONIOENCODING": encoding}

    assert b"name: leave" in subprocess.check_output(command, env=env)
    assert json.loads(subprocess.check_output([*command, "--json"], env=env))["description"] == "查询年假 🙂"
