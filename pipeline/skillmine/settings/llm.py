from skillmine.settings.section import Section


class LlmSettings(Section):
    """The `[llm]` table."""
