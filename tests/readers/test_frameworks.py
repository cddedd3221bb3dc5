"""The habits of particular frameworks and benchmarks, inside formats that they share."""

import json

import pytest

from skillmine.model.conversation import Traffic
from tests.readers.support import at, calling, read, returned, said, story

WEATHER = ["U: Weather in Oslo?", "weather -> ok", "A: Rain"]
REQUEST, ARGUMENTS = "Weather in Oslo?", {"city": "Oslo"}


def span(name, kind, start, parent=None, events=(), **attributes):
    return {
        "trace_id": "t",
        "span_id": f"{name}{start}",
        "parent_span_id": parent,
        "name": name,
        "start_time": at(start),
        "end_time": at(start + 1 if parent else 9),
        "attributes": {"openinference.span.kind": kind} | {k.replace("__", "."): v for k, v in attributes.items()},
        "events": list(events),
    }


def model(start, sent, reply):
    return span("chat", "LLM", start, "agent0", input__value=json.dumps(sent), output__value=json.dumps(reply))


@pytest.mark.parametrize(
    "outer",
    [
        {"args": ["<Agent object at 0x7f>", REQUEST], "kwargs": {}},
        {"args": ["user-123", REQUEST], "kwargs": {}},
        {"messages": [f"content={REQUEST!r} additional_kwargs={{}}"]},
    ],
)
def test_a_traced_functions_other_arguments_and_reprs_are_not_the_request(outer, only):
    root = span("agent", "CHAIN", 0, input__value=json.dumps(outer))
    assert story(only(root, model(1, [said("user", REQUEST)], "Rain"))) == [f"U: {REQUEST}", "A: Rain"]


@pytest.mark.parametrize(
    "prompt",
    [
        f"\nCurrent Task: {REQUEST}\n\nThis is the expected criteria for your final answer: a forecast",
        f"New task:\n{REQUEST}",
    ],
)
def test_a_request_is_taken_out_of_a_frameworks_template(prompt, only):
    assert story(only({"messages": [said("user", prompt)]})) == [f"U: {REQUEST}"]


def moved(sent, received):
    return {"input": {"messages": [said("user", sent)]}, "output": {"messages": [said("assistant", received)]}}


@pytest.mark.parametrize("as_log_records", [False, True])
def test_content_that_aws_moved_out_of_its_span(as_log_records, only):
    spans = [span("agent", "AGENT", 0), span("weather", "TOOL", 2, "agent0")]
    bodies = [
        moved({"content": json.dumps([{"text": REQUEST}])}, {"message": "Rain", "finish_reason": "end_turn"}),
        moved(json.dumps(ARGUMENTS), "wet"),
    ]
    pairs = list(zip(spans, bodies, strict=True))
    if as_log_records:
        c = only(*spans, *({"traceId": "t", "spanId": held["span_id"], "body": body} for held, body in pairs))
    else:
        c = only(*(held | {"events": [{"body": body}]} for held, body in pairs))
    assert (story(c), c.calls[0].arguments, c.calls[0].result) == (WEATHER, ARGUMENTS, "wet")


FAILURE = {"type": "tool", "content": "no such city", "status": "error", "tool_call_id": "c"}


@pytest.mark.parametrize("output", [{"output": FAILURE, "kwargs": {}}, {"update": {"messages": [FAILURE]}, "goto": []}])
def test_langchains_wrappers_hide_neither_arguments_nor_failure(output, only):
    given = {"input_str": repr(ARGUMENTS), "tags": [], "kwargs": {"name": None}}
    c = only(
        span("agent", "AGENT", 0, input__value=REQUEST, traceloop__association__properties__thread_id="s"),
        span("weather", "TOOL", 2, "agent0", input__value=json.dumps(given), output__value=json.dumps(output)),
    )
    [call] = c.calls
    assert (c.id, call.arguments, call.result, call.status) == ("s", ARGUMENTS, "no such city", "error")


CALL_AS_TEXT = json.dumps([{"function": {"name": "weather", "arguments": "{}"}, "id": "c1", "type": "function"}])
XML_CALL = "<tool_call>\n<function=weather>\n<parameter=city>\nOslo\n</parameter>\n</function>\n</tool_call>"


@pytest.mark.parametrize(
    "steps",
    [
        [said("assistant", CALL_AS_TEXT), returned("wet")],
        [said("tool", CALL_AS_TEXT), said("tool", "wet")],
        [said("assistant", XML_CALL), said("user", "<tool_response>\nwet\n</tool_response>")],
        [said("assistant", '<tool_call>{"name": "weather", "arguments": {"ci</tool_call>'), said("tool", "wet")],
        [calling("weather"), said("tool", '[{"toolResult": {"toolUseId": "c1", "content": [{"text": "wet"}]}}]')],
    ],
)
def test_calls_and_results_written_as_text(steps, only):
    c = only({"messages": [said("user", REQUEST), *steps, said("assistant", "Rain")]})
    assert (story(c), c.calls[0].result) == (WEATHER, "wet")


def test_a_result_that_lists_phone_calls_is_only_a_result(only):
    listing = said("tool", [{"type": "phone_call", "minutes": 3}])
    assert story(only({"messages": [said("user", "Who rang?"), calling("log"), listing]}))[1:] == ["log -> ok"]


def test_built_in_tools_report_exit_codes_and_leave_no_picture(only):
    c = only(
        {
            "input": [
                said("user", "Look"),
                {"type": "shell_call", "call_id": "s", "action": {"commands": ["ls"]}},
                {"type": "shell_call_output", "call_id": "s", "output": [{"outcome": {"exit_code": 2}}]},
                {"type": "computer_call", "call_id": "c", "action": {"type": "click"}},
                {"type": "computer_call_output", "call_id": "c", "output": {"type": "input_image", "image_url": "AA"}},
            ]
        }
    )
    assert (story(c)[1:], c.calls[1].result) == (["shell -> error", "computer -> ok"], "")


def test_benchmark_results_and_batch_requests_are_unwrapped(only):
    messages = [said("user", REQUEST)]
    assert only({"tasks": [], "simulations": [{"reward_info": {"reward": 0.0}, "messages": messages}]}).success is False
    assert story(only({"custom_id": "1", "params": {"model": "claude", "messages": messages}})) == WEATHER[:1]


def test_phoenix_writes_its_messages_to_csv_as_reprs(only):
    sent = repr([{"message.role": "user", "message.content": REQUEST}])
    assert story(only(span("chat", "LLM", 0, llm__input_messages=sent))) == WEATHER[:1]


def test_langfuses_own_judges_are_no_users(only):
    def trace(name, environment, text):
        return {"id": name, "timestamp": at(0), "name": "chat", "environment": environment, "input": text}

    assert only(trace("a", "langfuse-llm-as-a-judge", "Rate this answer"), trace("b", "default", REQUEST)).id == "b"


def test_a_codex_sub_agent_does_not_own_the_history_that_it_was_given(log):
    lines = [
        ("session_meta", {"id": "child", "thread_source": "subagent", "subagent_history_start_ordinal": 4}),
        ("session_meta", {"id": "parent", "thread_source": "user"}),
        ("event_msg", {"type": "user_message", "message": "Ask a helper"}),
        ("response_item", {"type": "function_call", "name": "spawn_agent", "call_id": "a"}),
        ("event_msg", {"type": "user_message", "message": "List the files"}),
        ("response_item", {"type": "function_call", "name": "ls", "call_id": "b"}),
    ]
    [c] = read(log(*({"ordinal": n, "type": kind, "payload": payload} for n, (kind, payload) in enumerate(lines))))
    assert (c.id, c.traffic, story(c)) == ("child", Traffic.SUB_AGENT, ["ls -> unknown"])
