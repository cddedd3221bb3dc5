import pytest

from skillmine.mining.sequences import find_sequences
from skillmine.model.topic import Topic
from skillmine.model.trajectory import Basis, Outcome, Trajectory, Verdict


def topics_of(conversations):
    """A letter is a request of that topic: a capital one failed, and `-` has no topic."""
    members = {}
    for number, letters in enumerate(conversations):
        for position, letter in enumerate(letters):
            verdict = Verdict(Outcome.FAILED if letter.isupper() else Outcome.SUCCESSFUL, Basis.LABEL, "")
            member = Trajectory(f"{number}#{position}", str(number), position, "2025-W02", "", verdict, ())
            members.setdefault(letter.lower(), []).append(member)
    return tuple(Topic(name, name, tuple(some)) for name, some in members.items() if name != "-")


@pytest.mark.parametrize(
    ("conversations", "expected"),
    [
        (["ab"] * 10 + ["a"] * 40, [("ab", 10, 50)]),
        (["ab"] * 10 + ["a"] * 41, []),
        (["ab"] * 9, []),
        (["aab"] * 10, [("ab", 10, 10)]),
        (["abab"] * 9, []),
        (["a-b"] * 10 + ["aB"] * 10 + ["Ab"] * 10, []),
        (["ab"] * 10 + ["ba"] * 11, [("ba", 11, 21), ("ab", 10, 21)]),
        (["abc"] * 10 + ["ab"] * 2, [("abc", 10, 12)]),
        (["abc"] * 10 + ["ab"] * 3, [("ab", 13, 13), ("abc", 10, 13)]),
    ],
)
def test_sequences_and_their_counts(conversations, expected):
    topics = topics_of(conversations)
    found = find_sequences(topics, {topic.id: topic.name for topic in topics}, min_conversations=10, min_share=0.2)
    assert [("".join(proposal.skills), proposal.count, proposal.of) for proposal in found] == expected
