from pathlib import Path
from typing import Literal

from skillmine.settings.section import Section


class DraftSettings(Section):
    """The `[drafts]` table."""

    language: Literal["en", "zh"] | None = None  # None follows each topic's requests
    chinese_title: bool = False
    template: Path | None = None  # relative to the workspace
