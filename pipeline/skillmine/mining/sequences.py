"""Topics that follow each other in one conversation."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from skillmine.model.topic import Topic

MAX_LENGTH = 4
# A longer sequence replaces a part of itself when it makes up this share of the part's conversations.
ABSORBING_SHARE = 0.8


@dataclass(frozen=True, slots=True)
class ChainProposal:
    skills: tuple[str, ...]
    count: int  # conversations in which these succeeded one right after the other
    of: int  # conversations in which the first succeeded
    draft: str | None = None  # its file, relative to the workspace

    @property
    def name(self) -> str:
        return "-then-".join(self.skills)

    @property
    def share(self) -> float:
        return self.count / self.of


def find_sequences(
    topics: Sequence[Topic], skills: Mapping[str, str], *, min_conversations: int, min_share: float
) -> list[ChainProposal]:
    """The most frequent first. `skills` names the skill or draft of each topic id that has one."""
    conversations: dict[str, dict[int, str]] = defaultdict(dict)
    for topic in topics:
        if skill := skills.get(topic.id):
            for member in topic.members:
                if member.succeeded:
                    conversations[member.conversation_id][member.position] = skill
    counts = Counter(sequence for steps in conversations.values() for sequence in set(_sequences(steps)))
    frequent = {
        sequence: count
        for sequence, count in counts.items()
        if len(sequence) > 1 and count >= min_conversations and count / counts[sequence[:1]] >= min_share
    }
    absorbed = {
        part
        for sequence, count in frequent.items()
        for part in (sequence[1:], sequence[:-1])
        if count >= ABSORBING_SHARE * counts[part]
    }
    proposals = [ChainProposal(s, count, counts[s[:1]]) for s, count in frequent.items() if s not in absorbed]
    return sorted(proposals, key=lambda proposal: (-proposal.count, proposal.skills))


def _sequences(steps: dict[int, str]) -> Iterator[tuple[str, ...]]:
    """Runs of different skills. Asking for one thing twice in a row is one step; any other request ends a run."""
    runs: list[list[str]] = []
    for position, skill in sorted(steps.items()):
        if position - 1 not in steps:
            runs.append([])
        if runs[-1][-1:] != [skill]:
            runs[-1].append(skill)
    for run in runs:
        for start in range(len(run)):
            for end in range(start + 1, min(start + MAX_LENGTH, len(run)) + 1):
                if len(set(run[start:end])) == end - start:
                    yield tuple(run[start:end])
