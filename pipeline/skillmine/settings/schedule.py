from skillmine.settings.section import Section


class ScheduleSettings(Section):
    """The `[schedule]` table."""
