import pytest

from skillmine.execution.advice import matching_rule
from skillmine.execution.answers import Code
from skillmine.model.skill import ErrorRule, Skill

CONDITIONS = [
    "not found",
    "The order is not found",
    "`get_user` returns `user {user_id} not found`",
    "OUT_OF_STOCK",
    "订单不存在",
    "zip is missing",
    "missing_parameter",
    "Invalid date",
    "The API times out",
    "没有权限",
    "Any other error",
]
SKILL = Skill("s", "", error_rules=tuple(ErrorRule(condition, "act") for condition in CONDITIONS))


@pytest.mark.parametrize(
    ("code", "cause", "parameters", "expected"),
    [
        (Code.FAILED, "Order A17 not found", [], "The order is not found"),
        (Code.FAILED, "LookupError: user 9 not found", [], CONDITIONS[2]),
        (Code.FAILED, "coupon not found", [], "not found"),
        (Code.FAILED, "item is out of stock", [], "OUT_OF_STOCK"),
        (Code.FAILED, "订单 A17 不存在", [], "订单不存在"),
        (Code.FAILED, "the order is late", [], "Any other error"),
        (Code.MISSING_PARAMETER, "", ["zip"], "zip is missing"),
        (Code.MISSING_PARAMETER, "", ["name"], "missing_parameter"),
        (Code.INVALID_PARAMETER, "", ["date"], "Invalid date"),
        (Code.INVALID_PARAMETER, "", ["zip"], None),
        (Code.TIMEOUT, "", [], "The API times out"),
        (Code.FORBIDDEN, "", [], "没有权限"),
    ],
)
def test_a_failure_gets_the_most_specific_rule(code, cause, parameters, expected):
    rule = matching_rule(SKILL, code, cause, parameters)
    assert (rule and rule.condition) == expected


def test_a_near_miss_gets_no_rule():
    skill = Skill("s", "", error_rules=(ErrorRule("order not found", "Ask for the order's number."),))
    assert matching_rule(skill, Code.FAILED, "user not found", []) is None
