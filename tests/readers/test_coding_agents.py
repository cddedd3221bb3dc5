import json
from itertools import count

from skillmine.model.conversation import Signal, Traffic
from tests.readers.support import at, read, signals, story

SECONDS = count()


def line(kind, content, reply=None, **more):
    second = next(SECONDS)
    message = {"role": kind, "content": content, "id": reply}
    return {"type": kind, "sessionId": "s1", "uuid": f"u{second}", "timestamp": at(second), "message": message, **more}


def use(tool, call_id, **arguments):
    return [{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}]


def result(call_id, text, **more):
    return [{"type": "tool_result", "tool_use_id": call_id, "content": text, **more}]


def test_claude_code_counts_split_replies_once_and_leaves_out_what_nobody_typed(only):
    c = only(
        {"type": "summary", "summary": "Earlier work", "leafUuid": "x"},
        line("user", "<command-name>/model</command-name>"),
        line("user", "<local-command-stdout>Set</local-command-stdout>"),
        line("user", "Fix the build"),
        line("assistant", "Looking", "m1"),
        line("assistant", use("Bash", "t1"), "m1"),
        line("assistant", use("Bash", "t1") + use("Read", "t2"), "m1"),
        {"type": "progress", "data": {"message": line("assistant", use("Copy", "t9"))}},
        line("user", result("t2", "text")),
        line("user", result("t1", "boom", is_error=True)),
        {
            "type": "attachment",
            "sessionId": "s1",
            "attachment": {"type": "queued_command", "prompt": "Lint too", "commandMode": "prompt"},
        },
        line("user", "The story so far", isCompactSummary=True),
        line("user", "A job ended", origin={"kind": "task-notification"}),
        line("assistant", "Done", "m2"),
    )
    assert story(c) == ["U: Fix the build", "A: Looking", "Bash -> error", "Read -> ok", "U: Lint too", "A: Done"]
    assert (c.id, c.traffic) == ("s1", Traffic.HUMAN)


def test_claude_code_records_skills_refusals_and_interruptions(only):
    c = only(
        line(
            "user",
            "<command-message>x</command-message><command-name>/deploy</command-name><command-args>now</command-args>",
        ),
        line("user", [{"type": "text", "text": "Base directory for this skill: /x"}], isMeta=True),
        line("assistant", use("Bash", "t1")),
        line("user", result("t1", "The user doesn't want to proceed with this tool use.", is_error=True)),
        line("user", "[Request interrupted by user for tool use]"),
        line("user", "Read the PDF"),
        line("assistant", use("Skill", "t2", skill="pdf")),
        line("user", "[Request interrupted by user]"),
    )
    assert story(c) == ["U: /deploy now", "Bash -> error", "U: Read the PDF", "Skill -> unknown"]
    assert [turn.skill for turn in c.turns if turn.skill] == ["deploy", "pdf"]
    assert signals(c) == [Signal.REFUSED, Signal.INTERRUPTED]


def test_a_resumed_session_and_its_sub_agent_are_one_conversation(log):
    original = [line("user", "Audit it"), line("assistant", use("Task", "t1"), "m1")]
    side = {"isSidechain": True, "agentId": "a7"}
    agent = [
        line("user", "List files", **side),
        line("assistant", use("Glob", "t2"), **side),
        line("user", result("t2", "a"), **side),
    ]
    original += [line("user", result("t1", "a")), line("assistant", "Fine", "m2")]
    resumed = [
        entry | {"sessionId": "s2"} for entry in [*original, line("user", "Audit it"), line("assistant", "Fine", "m3")]
    ]
    [c] = read(log(*resumed), log(*agent), log(*original))
    assert (c.id, story(c)) == ("s1", ["U: Audit it", "Task -> ok", "Glob -> ok", "A: Fine", "U: Audit it", "A: Fine"])
    [alone] = read(log(*agent))
    assert (alone.id, alone.traffic, story(alone)) == ("s1/a7", Traffic.SUB_AGENT, ["Glob -> ok"])


def rollout(kind, **payload):
    return {"timestamp": at(next(SECONDS)), "type": kind, "payload": payload}


def item(role, *texts):
    return rollout(
        "response_item", type="message", role=role, content=[{"type": "input_text", "text": t} for t in texts]
    )


def shell(call_id, command, output):
    return [
        rollout(
            "response_item", type="function_call", name="shell", call_id=call_id, arguments=json.dumps({"cmd": command})
        ),
        rollout("response_item", type="function_call_output", call_id=call_id, output=output),
    ]


def test_codex_counts_mirrored_lines_once(only):
    typed = {"type": "UserMessage", "content": [{"type": "text", "text": "Ship it"}]}
    c = only(
        rollout("session_meta", id="r1"),
        item("developer", "Rules"),
        item("user", "Some new kind of injected notice"),
        item("user", "Ship it"),
        rollout("event_msg", type="item_completed", item=typed),
        item("user", "<skill>\n<name>release</name><path>x</path></skill>"),
        *shell("1", "cat .agents/skills/notes/SKILL.md", "text"),
        *shell("2", "make", "no"),
        rollout("event_msg", type="exec_command_end", call_id="2", exit_code="2"),
        rollout("event_msg", type="agent_message", message="It broke"),
        item("assistant", "It broke"),
        rollout("event_msg", type="turn_aborted", reason="interrupted"),
    )
    assert (c.id, story(c)) == ("r1", ["U: Ship it", "shell -> ok", "shell -> error", "A: It broke"])
    assert ([turn.skill for turn in c.turns if turn.skill], signals(c)) == (["release", "notes"], [Signal.INTERRUPTED])


def test_a_codex_fork_adds_only_what_is_new_and_a_sub_agent_has_no_request(log):
    parent = [
        rollout("session_meta", id="r1"),
        item("user", "<environment_context>x</environment_context>", "Test it"),
        *shell("1", "make", "ok"),
    ]
    fork = [
        rollout("session_meta", id="r2", forked_from_id="r1"),
        *parent,
        item("user", "Again"),
        *shell("2", "make", "ok"),
    ]
    child = [
        rollout("session_meta", id="r3", source={"subagent": {"thread_spawn": {}}}),
        item("user", "Look"),
        *shell("3", "ls", "a"),
    ]
    main, side = read(log(*parent), log(*fork), log(*child))
    assert (main.id, story(main)) == ("r1", ["U: Test it", "shell -> ok", "U: Again", "shell -> ok"])
    assert (side.traffic, story(side)) == (Traffic.SUB_AGENT, ["shell -> ok"])


def test_the_oldest_codex_files_have_no_envelope(only):
    header = {"id": "r0", "timestamp": at(0), "instructions": None}
    c = only(
        header,
        {"record_type": "state"},
        item("user", "Hi")["payload"],
        *(entry["payload"] for entry in shell("1", "ls", "a")),
    )
    assert (c.id, story(c)) == ("r0", ["U: Hi", "shell -> ok"])
