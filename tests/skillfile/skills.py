"""Skills that the tests write and read."""

from skillmine.disk import write_atomically
from skillmine.model.skill import ErrorRule, Example, Metrics, Skill, SkillKind, Step, StepKind
from skillmine.skillfile import package_files

RENEW = Skill(
    "renew-loan",
    'Use when a reader asks to keep a book longer: "renew my loan". Do not use to reserve a book.',
    tags=("renew", "loan", "book"),
    kind=SkillKind.TASK_EXECUTION,
    when_to_use=('The reader says "renew" (70/80).',),
    required=("The loan is open.",),
    forbidden=("The reader wants to reserve a book.",),
    input_schema={
        "type": "object",
        "properties": {"loan_id": {"type": "string"}, "weeks": {"type": "integer", "enum": [1, 2]}},
        "required": ["loan_id"],
    },
    input_notes=("`loan_id` came from `list_loans` (80/80).",),
    output_format=("A JSON object with `due`.",),
    steps=(
        Step("ask_card", "Ask the reader for a card number (80/80).", StepKind.ASK),
        Step("sign_in", "Finds the reader (80/80).", StepKind.CALL, ("find_by_card", "find_by_email")),
        Step("list_loans", "Call `list_loans` (80/80).", StepKind.CALL, ("list_loans",), repeats=True),
        Step("fines", "Lists fines (9/80).", StepKind.CALL, ("fines",), optional=True, any_order_with=("list_loans",)),
        Step("confirm", "Ask for confirmation and wait for a yes (78/80).", StepKind.CONFIRM),
        Step("renew_loan", "Extends the loan (80/80).", StepKind.CALL, ("renew_loan",), changes_data=True),
        Step("reply", "Tell the reader the new date (80/80).", StepKind.REPLY),
    ),
    flow_notes=("Counts are conversations.",),
    error_rules=(ErrorRule("`reader not found` (12 times)", "Ask again | try `find_by_email` (11/12)."),),
    examples=(Example("Can I keep this book another week?", "→ `renew_loan`"),),
    negative_examples=(Example("Reserve the new atlas for me"),),
    constraints=("Backed by rejections:", "`status` must be open.", "Only observed:", "At most two weeks."),
    metrics=Metrics(success_rate=0.875),
    evidence=("80 of 91 conversations succeeded.",),
    questions=("Should the confirmation be mandatory?",),
)

WEATHER = Skill(
    "query-weather",
    "用户询问某地天气时使用，例如“明天北京下雨吗”。不用于查询航班。",
    language="zh",
    tags=("天气", "预报"),
    kind=SkillKind.QUESTION_ANSWERING,
    required=("用户给出了城市。",),
    steps=(
        Step("ask", "询问城市（12/60）。", StepKind.ASK, optional=True),
        Step("查询天气", "查询预报（60/60）。", StepKind.CALL, ("查询天气",), repeats=True, any_order_with=("ask",)),
        Step("reply", "把预报告诉用户（60/60）。", StepKind.REPLY),
    ),
    error_rules=(ErrorRule("`城市不存在`", "请用户换一个城市。"),),
    examples=(Example("明天北京下雨吗？"),),
    evidence=("60 段对话成功。",),
    questions=("是否必须先问城市？",),
)


def write_package(parent, package):
    folder = parent / package.skill.name
    for name, content in package_files(package).items():
        write_atomically(folder / name, content)
    return folder
