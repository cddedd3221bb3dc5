from skillmine.settings.section import Section


class RoutingSettings(Section):
    """The `[routing]` table."""
