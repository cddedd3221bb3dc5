"""The approved skills, and what people decided about them and about drafts, all as plain files."""

from skillmine.library.catalog import add_cases, find_skill, load_skills

__all__ = ["add_cases", "find_skill", "load_skills"]
