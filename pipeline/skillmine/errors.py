"""Errors that a user can act on. Their messages name the cause and the way out, and never quote a conversation."""


class SkillmineError(Exception):
    """The work could not be done, or a check failed."""

    exit_status = 1


class InputError(SkillmineError):
    """Bad usage, settings or input."""

    exit_status = 2
