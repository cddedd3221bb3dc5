"""Where each span stands in its trace."""

from bisect import bisect_left
from datetime import UTC, datetime
from itertools import accumulate

from skillmine.readers.span import Kind, Span

UNDATED = datetime(1970, 1, 1, tzinfo=UTC)


class Tree:
    def __init__(self, spans: list[Span]) -> None:
        self._by_id = {span.id: span for span in spans}
        self._starts: dict[str, datetime] = {}
        latest = UNDATED
        for span in spans:  # one without a time stays behind the one that the file has before it
            self._starts[span.id] = latest = span.start or latest
        self.top_down = self._top_down(spans)
        rank = {span.id: number for number, span in enumerate(self.top_down)}
        self.in_order = sorted(spans, key=lambda span: (self.start(span), rank[span.id]))

    def parent(self, span: Span) -> Span | None:
        return self._by_id.get(span.parent or "")

    def start(self, span: Span) -> datetime:
        return self._starts[span.id]

    def end(self, span: Span) -> datetime:
        return max(span.end or UNDATED, self.start(span))

    def _top_down(self, spans: list[Span]) -> list[Span]:
        """Parents before children, and otherwise the file's order. Spans in a cycle come last."""
        children: dict[str | None, list[Span]] = {}
        for span in spans:
            children.setdefault(span.parent if self.parent(span) else None, []).append(span)
        ordered, stack = [], children.pop(None, [])[::-1]
        while stack:
            ordered.append(span := stack.pop())
            stack += reversed(children.pop(span.id, []))
        return ordered + [span for cycle in children.values() for span in cycle]

    def below(self, ids: set[str]) -> set[str]:
        """The descendants of these spans."""
        found: set[str] = set()
        for span in self.top_down:
            if span.parent in ids or span.parent in found:
                found.add(span.id)
        return found

    def above(self, spans: list[Span]) -> set[str]:
        """The ancestors that were still running when these spans began."""
        found: set[str] = set()
        for span in spans:
            parent = self.parent(span)
            while parent and parent.id not in found and (not parent.end or self.start(span) < parent.end):
                found.add(parent.id)
                parent = self.parent(parent)
        return found

    def delegated(self) -> set[str]:
        """Spans that ran for a tool. A sub-agent's need not be the tool's children, but they lie within its time."""
        tools = [span for span in self.in_order if span.kind is Kind.TOOL]
        starts = [self.start(tool) for tool in tools]
        ends = list(accumulate(map(self.end, tools), max))
        within = {
            span.id
            for span in self.in_order
            if span.start and (n := bisect_left(starts, span.start)) and span.start < ends[n - 1] >= self.end(span)
        }
        return within | self.below({tool.id for tool in tools})
