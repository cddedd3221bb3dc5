from skillmine.errors import InputError


class SkillFileError(InputError):
    """A file that cannot be read as part of a skill."""

    def __init__(self, source: str, line: int, cause: str) -> None:
        super().__init__(source, line, cause)
        self.source, self.line, self.cause = source, line, cause

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: {self.cause}"
