import random

import pytest

from skillmine.errors import InputError
from skillmine.routing.proposals import propose_rules
from skillmine.routing.rules import RULES_FILE, Rule, append_rules, read_rules
from tests.routing.shop import REFUND, TRACK, changed, remembering, router

RULES = """
# The help desk's shorthand.
[[rule]]
skill = "refund_order"
keywords = ["charge back", "退款"]
precision = 0.75

[[rule]]
skill = "track-parcel"
regex = '\\bZX\\d{4}\\b'

[[rule]]
skill = "retired"
keywords = ["parcel"]
"""


@pytest.fixture
def root(tmp_path):
    (tmp_path / RULES_FILE).write_text(RULES, encoding="utf-8-sig", newline="\r\n")
    return tmp_path


def test_rules_decide_without_the_encoder(root):
    remembering().asked.clear()
    routes = router(root).route_batch(["Charge-back, now!", "我要退款", "单号zx1234呢"])
    assert [(route.skill, route.confidence, route.stage) for route in routes] == [
        ("refund-order", 0.75, "rule"),
        ("refund-order", 0.75, "rule"),
        ("track-parcel", 1, "rule"),
    ]
    assert remembering().asked == []


@pytest.mark.parametrize("text", ["recharge backup", "charge back ZX1234", "where is my parcel"])
def test_part_of_a_word_a_conflict_or_an_absent_skill_leaves_it_to_recall(root, text):
    assert router(root).route(text).stage != "rule"


@pytest.mark.parametrize("fields", [{"allowed_roles": ("support",)}, {"forbidden": ("gift card",)}])
def test_a_rule_yields_to_roles_and_forbidden_phrases(root, fields):
    assert router(root, TRACK, changed(REFUND, **fields)).route("charge back my gift card").skill is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[rule]]\nskill = "a"', "needs keywords"),
        ('[[rule]]\nskill = "a"\nregex = "("', "not valid RE2"),
        ('[[rule]]\nskill = "a"\nregex = "x*"', "empty request"),
        ('[[rule]]\nskill = "a"\nkeywords = ["?"]', "letter or a digit"),
        ('[[rule]]\nskill = "a"\nkeyword = ["x"]', "no such key"),
        ('[[rule]]\nskill = "a"\nkeywords = "x"', "array"),
        ('[[rule]]\nskill = "a"\nregex = "\\d"', "single quotes"),
        ('[[rules]]\nskill = "a"', "only tables"),
        ("format = 2", "newer"),
    ],
)
def test_a_bad_rule_names_its_cause(tmp_path, text, cause):
    (tmp_path / RULES_FILE).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        read_rules(tmp_path)


def test_added_rules_keep_the_file_and_read_back(root):
    rule = Rule('say "hi"', ("it's", "发票"), precision=0.9)
    append_rules(root, [rule])
    assert read_rules(root)[3:] == [rule]
    assert "shorthand" in (root / RULES_FILE).read_text(encoding="utf-8")


def requests(opening, skill, count):
    rng = random.Random(opening)
    return [(f"{opening} {''.join(rng.choices('bcdfghk', k=8))}", skill) for _ in range(count)]


def test_a_chinese_keyword_covers_the_longer_words_that_hold_it():
    labelled = [*requests("要发票", "invoice", 60), *requests("开发票", "invoice", 60), *requests("要退货", None, 60)]
    (proposal,) = propose_rules(labelled, skills=1, precision=0.95)
    assert (proposal.rule.keywords, proposal.right) == (("发票",), proposal.requests)


def test_proposals_take_precise_phrases_and_are_measured_on_other_requests():
    labelled = [
        *requests("cancel order", "cancel", 200),
        *requests("cancel order", None, 4),
        *requests("cancel newsletter", None, 100),
        *requests("order", "vague", 150),
        *requests("order", None, 150),
        *requests("请开发票", "invoice", 60),
        *requests("rare", "rare", 9),
    ]
    cancel, invoice = proposals = propose_rules(labelled, skills=4, precision=0.95)
    assert (cancel.rule.keywords, invoice.rule.skill) == (("cancel order",), "invoice")
    assert cancel.right == cancel.requests < cancel.matched < 130
    assert cancel.rule.precision < cancel.right / cancel.matched
    assert propose_rules(labelled[::-1], skills=4, precision=0.95) == proposals
    assert propose_rules(labelled, skills=1, precision=0.95) == [cancel]
    assert propose_rules(labelled, skills=4, precision=1) == [invoice]
