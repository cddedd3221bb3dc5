from typing import Any


def budget_check(total: float, budget: float) -> dict[str, Any]:
    excess = total - budget
    return {"excess": excess, "summary": f"{abs(excess)} euros {'over' if excess > 0 else 'under'} budget"}
