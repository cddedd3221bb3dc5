import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from skillmine.errors import InputError
from skillmine.execution import Executor
from skillmine.execution.records import load_calls
from tests.execution.library import ECHO, answer_of, write_skill

ORDER = {
    "type": "object",
    "properties": {
        "order_id": {"type": "string", "description": "The order's number."},
        "speed": {"enum": ["slow", "fast"]},
        "address": {"type": "object", "required": ["zip"]},
    },
    "required": ["order_id"],
}


def run(root, code, params=None, **skill):
    write_skill(root, "do-it", code, **skill)
    return Executor.load(root).run("do-it", params)


def wait_until(condition):
    for _ in range(1500):
        if condition():
            return True
        time.sleep(0.02)
    return False


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    "code",
    [
        "def run(params): return {'sum': params['a'] + params['b']}",
        "def do_it(values): return {'sum': values['a'] + values['b']}",
        "def do_it(a, b): return {'sum': a + b}",
        "def do_it(a): return {'sum': a + 2}",
        "def do_it(**given): return {'sum': given['a'] + given['b']}",
        "def do_it(): return {'sum': 3}",
        "async def run(params): return {'sum': params['a'] + params['b']}",
        "from subprocess import run\ndef do_it(params): return {'sum': 3}",
        "def run(params): return {'sum': 3}\ndef do_it(params): return {}",
    ],
)
def test_runs_run_or_the_function_named_after_the_skill(tmp_path, code):
    assert run(tmp_path, code, {"a": 1, "b": 2}) == {"ok": True, "result": {"sum": 3}}


@pytest.mark.parametrize(
    ("arguments", "missing"),
    [("a, b", "b"), ("b: int", "b"), ("b: 'str', c=1", "b"), ("order_id", "order_id"), ("city, date=None", "city")],
)
def test_a_functions_own_arguments_are_asked_for(tmp_path, arguments, missing):
    error = run(tmp_path, f"def do_it({arguments}): return {{}}", {"a": 1})["error"]
    assert (error["code"], error["parameters"]) == ("missing_parameter", [missing])


def test_a_mistyped_workspace_is_named_as_the_cause(tmp_path):
    assert "no workspace" in answer_of(tmp_path / "typo", "exec", "do-it")[1]["error"]["action"]


def test_a_folder_with_only_code_runs_and_imports_its_neighbours_without_leaving_files(tmp_path):
    folder = write_skill(tmp_path, "my_tool", "import answers\ndef run(params): return answers.VALUE")
    (folder / "SKILL.md").unlink()
    (folder / "answers.py").write_text("VALUE = {'词': '好'}", encoding="utf-8")
    assert answer_of(tmp_path, "exec", "My-Tool") == (0, {"ok": True, "result": {"词": "好"}})
    assert sorted(path.name for path in folder.iterdir()) == ["answers.py", "main.py"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("sys.exit(0)", "exit(0)"),
        ("os._exit(3)", "status 3"),
        ("os.kill(os.getpid(), 9)", "signal 9"),
        ("return input()", "EOFError"),
        ("return {'a': {1}}", "not JSON"),
        ("return {'a': float('nan')}", "not JSON"),
        ("return 'x' * (17 << 20)", "over 16 MiB"),
        ("return json.loads('[' * 150 + ']' * 150)", "nested over 100"),
        ("return {'error': 'out of stock'}", "out of stock"),
        ("return {'error': {'code': 'E7', 'message': 'no seat'}}", "E7: no seat"),
        ("return (", "SyntaxError"),
    ],
)
def test_a_skill_that_goes_wrong_gives_clean_json(tmp_path, body, cause):
    write_skill(tmp_path, "do-it", f"import json, os, sys\ndef run(params):\n    {body}\n")
    status, answer = answer_of(tmp_path, "exec", "do-it")
    assert (status, answer["ok"], answer["error"]["code"]) == (1, False, "failed")
    assert cause in answer["error"]["message"]
    assert answer["error"]["action"]


def test_main_without_an_entry_point_names_the_functions_it_could_define(tmp_path):
    assert "run, do_it" in run(tmp_path, "x = 1")["error"]["message"]


def test_a_null_error_is_no_failure_and_half_an_emoji_survives(tmp_path):
    write_skill(tmp_path, "do-it", "def run(params): return {'error': None, 'text': '\\ud83d'}")
    assert answer_of(tmp_path, "exec", "do-it") == (0, {"ok": True, "result": {"error": None, "text": "\ud83d"}})


def test_what_a_skill_prints_goes_to_standard_error_and_nothing_heavy_is_imported(tmp_path):
    code = """
        import os, sys
        print('{"ok": false}')
        def run(params):
            print("x" * 1_000_000)
            os.system("echo from a child")
            return params | {"stdin": sys.stdin.read()}
    """
    write_skill(tmp_path, "do-it", code)
    command = [sys.executable, "-X", "importtime", "-m", "skillmine", "exec", "do-it", "--params", "-"]
    done = subprocess.run(command, input='{"a": 1}', capture_output=True, text=True, cwd=tmp_path, check=True)
    assert json.loads(done.stdout) == {"ok": True, "result": {"a": 1, "stdin": ""}}
    assert "from a child" in done.stderr
    assert "x" * 10_000 not in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "skillmine.execution" in imported
    assert not imported & {"duckdb", "prefect", "numpy", "torch"}


HANGS = """
    import os, signal, subprocess, time
    def run(params):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        pids = [os.getpid(), subprocess.Popen(["sleep", "60"]).pid]
        if params["detach"]:
            pids.append(subprocess.Popen(["sleep", "60"], start_new_session=True).pid)
            orphan = "sleep 60 >/dev/null & echo $!"
            pids.append(int(subprocess.check_output(orphan, shell=True, start_new_session=True)))
        with open(params["file"] + "~", "w") as file:
            file.write(repr(pids))
        os.rename(params["file"] + "~", params["file"])
        time.sleep(60)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the worker")
def test_a_hanging_skill_is_stopped_with_every_process_it_started(tmp_path):
    pids = tmp_path / "pids"
    write_skill(tmp_path, "do-it", HANGS, timeout_s=2, errors=[("the call times out", "Offer to call back.")])
    status, answer = answer_of(tmp_path, "exec", "do-it", "--params", json.dumps({"file": str(pids), "detach": True}))
    assert (status, answer["error"]["code"], answer["error"]["action"]) == (1, "timeout", "Offer to call back.")
    started = json.loads(pids.read_text())
    assert len(started) == 4
    assert wait_until(lambda: all(map(has_ended, started)))


def test_a_skill_does_not_outlive_a_killed_caller(tmp_path):
    pids = tmp_path / "pids"
    write_skill(tmp_path, "do-it", HANGS, timeout_s=60)
    params = json.dumps({"file": str(pids), "detach": False})
    command = [sys.executable, "-m", "skillmine", "exec", "do-it", "--params", params]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}) as caller:
        assert wait_until(pids.exists)
        caller.kill()
    assert wait_until(lambda: all(map(has_ended, json.loads(pids.read_text()))))


def test_a_result_is_not_held_up_by_what_the_skill_left_running(tmp_path):
    code = """
        import subprocess, threading, time
        def run(params):
            threading.Thread(target=time.sleep, args=(600,)).start()
            return {"child": subprocess.Popen(["sleep", "60"]).pid}
    """
    answer = run(tmp_path, code, timeout_s=600)
    assert wait_until(lambda: has_ended(answer["result"]["child"]))


@pytest.mark.parametrize(
    "name", ["../x", "../skills_drafts/drafted", "drafted", "linked", "/tmp", ".", "..", "", "a\0"]
)
def test_nothing_outside_the_library_runs(tmp_path, name):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\n{ECHO}"
    write_skill(tmp_path, "real", ECHO)
    write_skill(tmp_path, "x", code, folder=".")
    (tmp_path / "skills/linked").symlink_to(write_skill(tmp_path, "drafted", code, folder="skills_drafts"))
    status, answer = answer_of(tmp_path, "exec", name)
    assert (status, answer["error"]["code"]) == (2, "unknown_skill")
    assert not (tmp_path / "ran").exists()


def test_an_unknown_name_gets_the_nearest_one(tmp_path):
    write_skill(tmp_path, "cancel-order", ECHO)
    assert Executor.load(tmp_path).run("cancel-ordre")["error"]["action"] == "Did you mean cancel-order?"


@pytest.mark.parametrize(
    ("role", "status"), [([], 1), (["--role", "guest"], 1), (["--role", "fin"], 1), (["--role", "Finance"], 0)]
)
def test_roles_are_enforced(tmp_path, role, status):
    write_skill(tmp_path, "pay", ECHO, allowed_roles="finance, admin")
    found, answer = answer_of(tmp_path, "exec", "pay", *role)
    assert (found, answer.get("error", {}).get("code")) == (status, "forbidden" if status else None)


@pytest.mark.parametrize(
    ("params", "code", "names", "ask"),
    [
        ({}, "missing_parameter", ["order_id"], "Please give order_id (The order's number)."),
        ({"order_id": "A", "address": {}}, "missing_parameter", ["address.zip"], "Please give address.zip."),
        ({"order_id": 7}, "invalid_parameter", ["order_id"], "Please give order_id (The order's number)."),
        ({"order_id": "A", "speed": "x"}, "invalid_parameter", ["speed"], "Please give speed (slow / fast)."),
    ],
)
def test_parameters_are_validated_before_any_code_runs(tmp_path, params, code, names, ask):
    write_skill(tmp_path, "ship", "raise SystemExit", schema=ORDER)
    status, answer = answer_of(tmp_path, "exec", "ship", "--params", json.dumps(params))
    assert (status, *map(answer["error"].get, ("code", "parameters", "ask"))) == (2, code, names, ask)


def test_a_chinese_skill_asks_in_chinese(tmp_path):
    schema = {"properties": {"order_id": {"description": "订单号"}}, "required": ["order_id"]}
    error = run(tmp_path, ECHO, schema=schema, description="查询订单", errors=[("缺少订单号", "请用户提供")])["error"]
    assert (error["ask"], error["action"]) == ("请提供：order_id（订单号）。", "请用户提供")


@pytest.mark.parametrize("schema", [{"properties": {"a": {"$ref": "other.json"}}}, {"type": "object", "$ref": "#"}])
def test_an_unusable_schema_is_the_skills_failure(tmp_path, schema):
    error = run(tmp_path, ECHO, {"a": 1}, schema=schema)["error"]
    assert (error["code"], "not a usable JSON Schema" in error["message"]) == ("failed", True)


@pytest.mark.parametrize("command", ["exec", "chain"])
@pytest.mark.parametrize(
    "arguments",
    [
        ["do-it", "--params", "{oops"],
        ["do-it", "--params", "[1]"],
        ["do-it", "--params", '{"a": NaN}'],
        ["do-it", "--params", '{"a": 1e999}'],
        ["do-it", "--params", "[" * 100_000],
        ["do-it", "--no-such-flag"],
        [],
    ],
)
def test_bad_usage_is_json_too(tmp_path, command, arguments):
    status, answer = answer_of(tmp_path, command, *arguments)
    assert (status, answer["error"]["code"]) == (2, "invalid_parameter")


def test_bad_settings_and_a_broken_skill_are_json_too(tmp_path):
    write_skill(tmp_path, "do-it", ECHO, timeout_s="soon")
    status, answer = answer_of(tmp_path, "exec", "do-it")
    assert (status, "timeout_s" in answer["error"]["message"]) == (1, True)
    (tmp_path / "skillmine.toml").write_text("[health]\nbogus = 1\n")
    status, answer = answer_of(tmp_path, "exec", "do-it")
    assert (status, "bogus" in answer["error"]["message"]) == (2, True)


def test_a_skill_without_code_is_handed_back(tmp_path):
    answer = run(tmp_path, None, {"order_id": "A1"}, schema=ORDER)
    text = (tmp_path / "skills/do-it/SKILL.md").read_text()
    handed = {"executed": False, "skill": "do-it", "instructions": text, "params": {"order_id": "A1"}}
    assert answer == {"ok": True, "executed": False, "result": handed}
    assert Executor.load(tmp_path).run("do-it")["error"]["code"] == "missing_parameter"
    assert [call.completed for call in load_calls(tmp_path / "data")] == [None]


def test_every_call_is_recorded_without_its_values(tmp_path):
    write_skill(tmp_path, "ship", "def run(p): return {'error': p['order_id']} if 'speed' in p else p", schema=ORDER)
    calls = [{"order_id": "PRIVATE"}] * 3 + [{"order_id": "PRIVATE", "speed": "slow"}, {"speed": "PRIVATE"}]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda params: Executor.load(tmp_path).run("ship", params), calls))
    recorded = load_calls(tmp_path / "data")
    assert sorted(call.completed for call in recorded) == [False, True, True, True]
    assert all(call.duration_ms > 0 for call in recorded)
    assert not any(b"PRIVATE" in path.read_bytes() for path in tmp_path.glob("data/**/*.*"))


def test_a_torn_record_loses_nothing_else_and_a_newer_one_is_refused(tmp_path):
    run(tmp_path, None)
    [path] = tmp_path.glob("data/usage/*.jsonl")
    path.write_bytes(path.read_bytes() + b'{"format": 1, "ski')
    Executor.load(tmp_path).run("do-it")
    assert len(load_calls(tmp_path / "data")) == 2
    path.write_text('{"format": 2}\n')
    with pytest.raises(InputError, match="newer skillmine"):
        load_calls(tmp_path / "data")


def test_a_call_that_cannot_be_recorded_still_answers(tmp_path):
    (tmp_path / "data").write_text("a file in the folder's place")
    assert run(tmp_path, ECHO, {"a": 1}) == {"ok": True, "result": {"a": 1}}
