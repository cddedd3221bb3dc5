"""Runs approved skills and chains of them. Needs neither DuckDB nor Prefect."""

from skillmine.execution.executor import Executor
from skillmine.execution.model_steps import Handler, ModelStep

__all__ = ["Executor", "Handler", "ModelStep"]
