from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillmine.execution.conditions import holds, parse_condition

RESULTS = {"my-check": {"n": 1, "ok": True, "state": "已发货", "tags": ["late"], "none": None, "rows": [{"a": 2.5}]}}


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("my-check.n > 1", False),
        ("my-check.n>=1", True),
        ("my-check.n == 1.0", True),
        ("my-check.n == true", False),
        ('my-check.n != "1"', True),
        ("my-check.ok == True", True),
        ("my-check.ok", True),
        ("my-check.none", False),
        ("my-check.none == null", True),
        ("my-check.none exists", True),
        ("my-check.rows.1 exists", False),
        ("my-check.rows.0.a < 3", True),
        ("my-check.state == 已发货", True),
        ("my-check.state in ['a', '已发货']", True),
        ("my-check.state contains 发货", True),
        ("my-check.tags contains lat", False),
        ({"all": ["my-check.gone exists", "my-check.gone > 1"]}, False),
        ({"any": ["my-check.n < 0", {"not": "my-check.none"}]}, True),
        ({"not": "my-check.ok"}, False),
    ],
)
def test_conditions(condition, expected):
    assert holds(parse_condition(condition), RESULTS) is expected


@pytest.mark.parametrize(
    "condition",
    ["len(a) > 1", "a.b == print(1)", "a > 1 and b > 2", "a = 1", "a ==", "a in 3", "a < null", "", True, {"all": []}],
)
def test_anything_else_is_refused(condition):
    with pytest.raises(ValueError, match=r"Write FIELD|needs a"):
        parse_condition(condition)


@pytest.mark.parametrize("condition", ["my-check.typo == 1", "my-check.state > 1", "my-check.n.__class__"])
def test_a_test_that_cannot_be_made_chooses_no_branch(condition):
    with pytest.raises((LookupError, TypeError)):
        holds(parse_condition(condition), RESULTS)


@given(st.lists(st.sampled_from(["my-check", ".n", ".tags", " ", "==", "<", " in ", "[", "]", "1", "'", "exists"])))
def test_any_text_gives_a_truth_or_a_named_error(pieces):
    with suppress(ValueError, LookupError, TypeError):
        assert holds(parse_condition("".join(pieces)), RESULTS) in (True, False)
