import pytest

from skillmine.model.conversation import Conversation
from skillmine.redaction.values import ValueMasker
from tests.support import assistant, call


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("my son, born 12 March 1984, is ill", "my son, born {date_of_birth}, is ill"),
        ("DOB: 1984-03-12", "DOB: {date_of_birth}"),
        ("my date of birth is March 3rd, 1984", "my date of birth is {date_of_birth}"),
        ("我的生日是1984年3月12日", "我的生日是{date_of_birth}"),
        ("my laptop at 10.2.22.7.", "my laptop at {ip_address}."),
        ("地址：北京市朝阳区建国路88号3单元502，谢谢", "地址：{address}，谢谢"),
    ],
)
def test_a_value_that_no_tool_saw_is_masked_by_its_form(text, masked):
    assert ValueMasker.learn([]).mask(text) == masked


@pytest.mark.parametrize("text", ["fly on 12 March 2026", "pin lib==1.2.3.4 or v1.2.3.4", "在南京东路2号线换乘"])
def test_what_only_resembles_one_stays(text):
    assert ValueMasker.learn([]).mask(text) == text


@pytest.mark.parametrize(
    ("arguments", "text", "masked"),
    [
        ({"patient": "Mia Okafor"}, "for okafor", "for {patient}"),
        ({"manager": "Olu Brennan"}, "told Olu Brennan", "told {manager}"),
        ({"收件人": "欧阳娜", "新地址": "幸福小区东门"}, "欧阳娜在幸福小区东门", "{name}在{address}"),
    ],
)
def test_a_mask_says_what_kind_of_value_a_tool_took(arguments, text, masked):
    conversation = Conversation("c", (assistant("", call("act", **arguments)),))
    assert ValueMasker.learn([conversation]).mask(text) == masked
