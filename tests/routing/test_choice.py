import json

import pytest

from skillmine.errors import InputError
from skillmine.routing.rules import Rule, append_rules
from tests.llm.fake_endpoint import Raw, fake_endpoint
from tests.routing.shop import REFUND, TRACK, changed, router


def ask(root, text, reply, *packages):
    with fake_endpoint(reply) as server:
        return router(root, *packages, routing={"llm": True}, **server.settings).route(text), server.received


def refund(quotes=None, **parameters):
    return {"skill": "refund-order", "reason": "They want money.", "parameters": parameters, "quotes": quotes or {}}


def test_the_model_settles_a_close_call(tmp_path):
    text = "my package has not arrived, can I get my money back"
    assert router(tmp_path).route(text).skill is None
    route, _ = ask(tmp_path, text, refund())
    assert (route.skill, route.stage, route.reason) == ("refund-order", "llm", "They want money.")
    assert (route.candidates[0].name, route.ask) == ("refund-order", {"order_id": "The order's number."})


def test_it_may_decline_but_cannot_force_an_unlikely_route(tmp_path):
    declined, _ = ask(tmp_path, "refund me", {"skill": None, "reason": "Unclear."})
    forced, _ = ask(tmp_path, "sing me a song", refund())
    assert (declined.skill, declined.stage) == (None, "llm")
    assert (forced.skill, forced.stage, forced.parameters) == (None, "threshold", None)


def test_it_sees_masks_and_the_caller_gets_the_values(tmp_path):
    reply = refund(order_id="A17", email="{email_1}", amount=20.5, reason="damaged", quotes={"reason": "it is broken"})
    described = changed(REFUND, when_to_use=("Escalate to boss@corp.io",))
    route, received = ask(tmp_path, "refund 20.50 for order A17, it is broken. ann@corp.io", reply, TRACK, described)
    assert route.parameters == {"order_id": "A17", "email": "ann@corp.io", "amount": 20.5, "reason": "damaged"}
    assert route.ask == {}
    assert "corp.io" not in json.dumps(received[0].body)


@pytest.mark.parametrize(
    "parameters",
    [
        {"order_id": "A1"},
        {"order_id": ""},
        {"order_id": None},
        {"order_id": 900},
        {"email": "{email_7}"},
        {"amount": 90},
        {"amount": 900},
        {"reason": "unwanted"},
        {"reason": "unwanted", "quotes": {"reason": "I changed my mind"}},
        {"colour": "order"},
    ],
)
def test_an_invented_or_invalid_parameter_is_dropped(tmp_path, parameters):
    route, _ = ask(tmp_path, "please refund 900 for my order A17", refund(**parameters))
    assert (route.skill, route.parameters, list(route.ask)) == ("refund-order", {}, ["order_id"])


@pytest.mark.parametrize("reply", ["no idea", {"skill": "drop-tables", "reason": ""}, Raw(400)])
def test_a_failure_gives_the_result_without_a_model(tmp_path, reply):
    assert ask(tmp_path, "refund me", reply)[0] == router(tmp_path).route("refund me")


def test_after_a_rule_it_only_reads_the_parameters(tmp_path):
    append_rules(tmp_path, [Rule("refund-order", ("chargeback",))])
    route, received = ask(tmp_path, "chargeback A17", refund(order_id="A17"))
    assert (route.stage, route.parameters) == ("rule", {"order_id": "A17"})
    assert len(json.loads(received[0].user)["skills"]) == 1


def test_it_needs_both_an_endpoint_and_its_own_switch(tmp_path):
    with fake_endpoint(refund()) as server:
        router(tmp_path, **server.settings).route("refund me")
    assert server.received == []
    with pytest.raises(InputError, match="base_url"):
        router(tmp_path, routing={"llm": True})
