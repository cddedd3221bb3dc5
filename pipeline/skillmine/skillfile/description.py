"""The description stands twice: in the front matter for agents, and in a section for registries.

A draft notes a digest of the generated one, so whichever copy a person edits wins. Otherwise the front matter does.
"""

import hashlib
from string import ascii_lowercase

from skillmine.skillfile.document import Document, Shape
from skillmine.skillfile.quoting import one_line, unescape


def generated_note(description: str) -> str:
    # Letters only, so that no scan takes it for a number or a key.
    digest = "".join(ascii_lowercase[byte % 26] for byte in hashlib.sha256(description.encode()).digest()[:8])
    return f"<!-- generated description: {digest} -->"


def copies(document: Document) -> tuple[str, str]:
    """The front matter's and the section's; empty where there is none."""
    entry = document.front.get("description")
    if entry and entry.text is None:
        raise document.fault(entry.start, "`description` must be text; put it in quotation marks")
    section = " ".join(block.text for block in document.blocks("description"))
    return one_line(entry.text or "") if entry else "", one_line(unescape(section))


def is_generated(document: Document, description: str) -> bool:
    comments = (block for section in document.sections for block in section.blocks if block.shape is Shape.COMMENT)
    return any(block.text == generated_note(description) for block in comments)


def read_description(document: Document) -> str:
    front, section = copies(document)
    if front != section and section and (not front or is_generated(document, front)):
        return section
    opening = (block.text for block in document.sections[0].blocks if block.shape is Shape.PARAGRAPH)
    return front or one_line(next(opening, ""))
