from skillmine.settings.section import Section


class HealthSettings(Section):
    """The `[health]` table."""
