"""Pick the skill for a request, or decline."""

from skillmine.routing.result import Candidate, Route
from skillmine.routing.router import Router

__all__ = ["Candidate", "Route", "Router"]
