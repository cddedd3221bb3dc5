import json
from pathlib import Path
from typing import Any

GROUPS = ("finance_group", "directors")
OUTBOX = Path(__file__).parents[2] / "data" / "outbox.jsonl"


def run(params: dict[str, Any]) -> dict[str, Any]:
    if params["recipient"] not in GROUPS:
        return {"error": f"unknown recipient {params['recipient']}"}
    message = {"sent_to": params["recipient"], "text": params["summary"]}
    OUTBOX.parent.mkdir(exist_ok=True)
    with OUTBOX.open("a", encoding="utf-8") as file:
        file.write(json.dumps(message, ensure_ascii=False) + "\n")
    return message
