"""Text as HTML. Nothing that a log or a skill says can become an element, a link or an image."""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from skillmine.redaction.values import MASK

# A link stays as it was typed, so that the reviewer sees where it would lead an agent.
MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["link", "image", "autolink", "reference"])


def inline_markdown(text: str) -> Markup:
    return Markup(MARKDOWN.renderInline(text))


def plain_text(markdown: str) -> str:
    return "".join(token.content for token in MARKDOWN.parseInline(markdown)[0].children or [])


def with_masks(text: str) -> Markup:
    return Markup(MASK.sub(r'<span class="mask">\g<0></span>', escape(text)))


def diff_lines(diff: str) -> Iterator[tuple[str, str]]:
    """Each line of a unified diff with its class."""
    for line in diff.splitlines():
        is_header = line.startswith(("--- ", "+++ ", "@@"))
        yield "plain" if is_header else {"+": "added", "-": "removed"}.get(line[:1], ""), line
