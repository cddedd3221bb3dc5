"""Which claim stands behind which line. A line that a person rewrote keeps its claim only by a step's id."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillmine.model.skill import Claim
from skillmine.skillfile import one_line, quote


@dataclass(frozen=True)
class Link:
    """A claim, and the address of its conversations."""

    number: int
    claim: Claim
    address: str

    @property
    def share(self) -> float:
        return len(self.claim.supporting) / max(len(self.claim.supporting) + len(self.claim.contradicting), 1)


class Links:
    def __init__(self, claims: Sequence[Claim], draft_path: str) -> None:
        self.all = [
            Link(number, claim, f"{draft_path}/evidence/{number}")
            for number, claim in enumerate(claims)
            if claim.supporting or claim.contradicting
        ]
        self._known = {
            (link.claim.section, one_line(handle)): link
            for link in reversed(self.all)
            for handle in (link.claim.text, link.claim.key)
        }

    def find(self, section: str, key_or_text: str) -> Link | None:
        """An example's claim holds the request, which its line quotes."""
        line = one_line(key_or_text)
        quoted = (
            link for link in self.all if link.claim.section == section and line.startswith(quote(link.claim.text))
        )
        return self._known.get((section, line)) or next(quoted, None)
