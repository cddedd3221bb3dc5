"""Stages as Prefect tasks.

Prefect stores a task's parameters, result and error, so a task here has no parameters or result, and an error that
might quote a conversation reaches Prefect as its type alone.
"""

import errno
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State

from skillmine.errors import InputError, SkillmineError

Result = TypeVar("Result")

_LASTING_FAULTS = {
    errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EISDIR,
}  # fmt: skip


def is_curable(error: BaseException) -> bool:
    """Whether the same work might succeed a little later."""
    if isinstance(error, InputError):
        return False
    if isinstance(error, SkillmineError):
        # Ours is a verdict, unless it passes on a fault of the network or the system.
        return isinstance(error.__cause__, OSError) and is_curable(error.__cause__)
    return not (isinstance(error, OSError) and error.errno in _LASTING_FAULTS)


def for_the_record(error: Exception) -> SkillmineError:
    """The error as Prefect may store it. Raise it outside the `except` block, or the original is chained to it."""
    if isinstance(error, SkillmineError):
        return SkillmineError(str(error))
    cause = errno.errorcode.get(error.errno or 0) if isinstance(error, OSError) else None
    name = type(error).__name__ + (f" ({cause})" if cause else "")
    return SkillmineError(f"{name}. Its message is on the process's standard error only, as it may quote a log.")


@dataclass(frozen=True)
class AsTasks:
    """A StageRunner."""

    retries: int
    retry_delay_s: float

    def __call__(self, name: str, stage: Callable[[], Result]) -> Result:
        results: list[Result] = []
        errors: list[Exception] = []

        def attempt() -> None:
            try:
                results.append(stage())
            except Exception as error:
                errors.append(error)
            if not results:
                raise for_the_record(errors[-1])

        def should_retry(task: Any, task_run: Any, state: State[Any]) -> bool:
            return bool(errors) and is_curable(errors[-1])

        state = task(
            name=name,
            task_run_name=name,
            retries=self.retries,
            retry_delay_seconds=[self.retry_delay_s * 2**retry for retry in range(self.retries)] or None,
            retry_condition_fn=should_retry,
            cache_policy=NO_CACHE,
            persist_result=False,
        )(attempt)(return_state=True)
        if results:
            return results[0]
        raise errors[-1] if errors else SkillmineError(f"Prefect did not run the {name} stage: {state.name}.")
