"""Which calls do a request's job, and which only prepare or follow it. Learned from the order of calls in the logs."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import combinations, dropwhile, pairwise
from typing import TypeVar

from skillmine.language import changes_data, name_words, word_list, words
from skillmine.mining.requests import awaits_answer, invites_request, statement
from skillmine.mining.vocabulary import Vocabulary
from skillmine.model.conversation import Conversation, Role, Status, ToolCall, Turn

ENDS_SHARE = 0.2  # a tool that changes nothing is a goal if it ends this share of the conversations that use it
PREPARES_SHARE = 0.6  # and not where it comes before a goal that it precedes this often
FOLLOWS_SHARE = 0.9  # a tool that comes after another one's change this often only finishes that job
MIN_FOLLOWS = 10
# A lookup is a goal too if some conversations need nothing else, and the agent's next words are mostly an answer.
ALONE_SHARE, MIN_ALONE, ANSWERS_SHARE = 0.05, 5, 2 / 3

_Order = tuple[str, ...]
_Picked = TypeVar("_Picked")


@lru_cache(maxsize=4096)
def is_general(tool: str) -> bool:
    """A shell, a search or a file editor says nothing of what was asked, and neither does an unnamed call."""
    plain = word_list("general_words") | word_list("read_verbs") | word_list("write_verbs")
    parts = words(" ".join(name_words(tool)))
    names_a_job = not set(parts) & word_list("general_words") and _changes(tool) and len(parts) > 1
    return not names_a_job and all(part in plain for part in parts)


@dataclass(frozen=True)
class Goals:
    tools: frozenset[str] = frozenset()
    prepares: frozenset[tuple[str, str]] = frozenset()  # (tool, the goal that it usually comes before)
    vocabulary: Vocabulary = field(default_factory=Vocabulary)

    @classmethod
    def learn(cls, conversations: Iterable[Conversation]) -> "Goals":
        openings: Counter[tuple[_Order, str]] = Counter()
        answers: Counter[str] = Counter()
        for conversation in conversations:
            if order := _last_uses(conversation.calls):
                answers.update(_answering_tools(conversation.turns))
                said = (statement(turn.text) for turn in conversation.turns if turn.role is Role.USER)
                openings[order, next(filter(None, said), "")] += 1
        orders: Counter[_Order] = Counter()
        for (order, _), count in openings.items():
            orders[order] += count
        uses = _count(orders, lambda order: order)
        tools = _goal_tools(orders, uses, answers)
        before = _count(orders, lambda order: combinations([tool for tool in order if tool in tools], 2))
        prepares = {p for p, count in before.items() if count >= PREPARES_SHARE * uses[p[1]] and not _changes(p[0])}
        goals = cls(frozenset(tools), frozenset(prepares))
        first = {order: goals.of([ToolCall(tool) for tool in order])[:1] for order in orders}
        return replace(goals, vocabulary=Vocabulary.learn((g, text) for order, text in openings for g in first[order]))

    def of(self, calls: Sequence[ToolCall]) -> list[str]:
        """The jobs that the calls did or tried, by each one's first call."""
        tried = [call for call in calls if call.tool in self.tools]
        done = {call.tool for call in tried if call.status is not Status.ERROR}
        last = {call.tool: position for position, call in enumerate(tried)}

        def is_job(tool: str) -> bool:
            later = [other for other in last if last[other] > last[tool]]
            rerouted = tool not in done and any(other in done for other in later)
            return not rerouted and not any((tool, other) in self.prepares for other in later)

        return [tool for tool in last if is_job(tool)]


def _goal_tools(orders: Counter[_Order], uses: Counter[str], answers: Counter[str]) -> set[str]:
    follows = _count(orders, lambda order: list(dropwhile(lambda tool: not _changes(tool), order))[1:])
    finishing = {tool for tool, count in follows.items() if count >= max(FOLLOWS_SHARE * uses[tool], MIN_FOLLOWS)}
    ends = _count(orders, lambda order: [tool for tool in order if tool not in finishing][-1:])

    def is_goal(tool: str) -> bool:
        stands_alone = orders[tool,] >= max(ALONE_SHARE * uses[tool], MIN_ALONE)
        answers_alone = stands_alone and answers[tool] >= ANSWERS_SHARE * uses[tool]
        return _changes(tool) or ends[tool] >= ENDS_SHARE * uses[tool] or answers_alone

    return set(filter(is_goal, uses.keys() - finishing))


def _answering_tools(turns: Sequence[Turn]) -> set[str]:
    """The tools after whose call the agent replies, and asks nothing."""
    return {
        turn.calls[-1].tool
        for turn, reply in pairwise(turns)
        if turn.calls and reply.role is Role.ASSISTANT and not reply.calls
        if not awaits_answer(reply.text) and not invites_request(reply.text)
    }


def _count(orders: Counter[_Order], pick: Callable[[_Order], Iterable[_Picked]]) -> Counter[_Picked]:
    counts: Counter[_Picked] = Counter()
    for order, count in orders.items():
        counts.update(dict.fromkeys(pick(order), count))
    return counts


def _last_uses(calls: Sequence[ToolCall]) -> _Order:
    """Each particular tool once, in the order of its last call."""
    return tuple(reversed(dict.fromkeys(call.tool for call in reversed(calls) if not is_general(call.tool))))


@lru_cache(maxsize=4096)
def _changes(tool: str) -> bool:
    return bool(changes_data(tool))
