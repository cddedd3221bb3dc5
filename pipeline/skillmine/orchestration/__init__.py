"""The weekly run as a Prefect flow."""

import os

# Prefect reads these as it is imported.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")

from skillmine.orchestration.flow import headline, run_flow, weekly
from skillmine.orchestration.serving import Serving, serve

__all__ = ["Serving", "headline", "run_flow", "serve", "weekly"]
