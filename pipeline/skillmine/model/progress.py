"""How long steps tell their caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with the step's title, the items done, and their total where it is known."""


def silent(step: str, done: int, total: int | None) -> None:
    """Report nothing."""
