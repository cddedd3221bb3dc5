import csv
from pathlib import Path
from typing import Any

LEDGER = Path(__file__).with_name("expenses.csv")


def run(params: dict[str, Any]) -> dict[str, Any]:
    month, region = params["month"], params.get("region")
    with LEDGER.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["date"].startswith(month)]
    amounts = [int(row["euros"]) for row in rows if region in (None, row["region"])]
    if not amounts:
        return {"error": f"no expenses recorded in {month}"}
    return {"total": sum(amounts), "summary": f"{month}, {region or 'all regions'}: {sum(amounts)} euros"}
