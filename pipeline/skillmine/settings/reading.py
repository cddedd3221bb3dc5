from skillmine.settings.section import Section


class ReadingSettings(Section):
    """The `[reading]` table."""

    format: str | None = None
    encoding: str = "utf-8-sig"
