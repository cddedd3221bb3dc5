from skillmine.settings.section import Section


class PrivacySettings(Section):
    """The `[privacy]` table."""
