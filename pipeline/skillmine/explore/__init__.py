"""A stored run as pandas DataFrames and matplotlib figures, for notebooks. Nothing here changes the workspace."""

from skillmine.explore.run import Run, load

__all__ = ["Run", "load"]
