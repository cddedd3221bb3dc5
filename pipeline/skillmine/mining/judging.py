"""A trajectory's outcome. The log's label wins, then the user's feedback, then what the trace shows."""

from collections.abc import Sequence
from functools import lru_cache

from skillmine.mining import requests
from skillmine.model.conversation import Conversation, Role, Signal, Status, ToolCall, Turn
from skillmine.model.trajectory import Basis, Outcome, Verdict

_verdict = lru_cache(maxsize=None)(Verdict)  # there are few, and a million trajectories share them

_BAD_SIGNALS = {
    Signal.RATED_DOWN: "the user rated the reply down",
    Signal.INTERRUPTED: "the user interrupted the work",
    Signal.REFUSED: "the user declined a call",
}


def judge(conversation: Conversation, turns: Sequence[Turn], reaction: str, goal: str = "") -> Verdict:
    """`reaction` is what the user said after the work, which may be the start of the next request."""
    calls = [call for turn in turns for call in turn.calls]
    stumbled = any(call.status is Status.ERROR for call in calls)
    success = Outcome.RECOVERED if stumbled else Outcome.SUCCESSFUL
    signal = _standing_signal(turns)
    satisfied = conversation.user_satisfied
    if satisfied is None and signal in (Signal.RATED_UP, Signal.RATED_DOWN):
        satisfied = signal is Signal.RATED_UP

    if conversation.success:
        reason = "a tool failed, and the log says success" if stumbled else "the log says success"
        return _verdict(success, Basis.LABEL, reason, bool(satisfied))
    if conversation.success is False:
        if satisfied and calls:
            return _verdict(Outcome.RECOVERED, Basis.LABEL, "a tool failed, yet the user was satisfied", True)
        return _verdict(Outcome.FAILED, Basis.LABEL, "the log says failure")
    if satisfied:
        reason = "a tool failed, yet the user was satisfied" if stumbled else "the user was satisfied"
        return _verdict(success, Basis.FEEDBACK, reason, True)
    if satisfied is False:
        return _verdict(Outcome.FAILED, Basis.FEEDBACK, "the user was not satisfied")
    if signal in _BAD_SIGNALS:
        return _verdict(Outcome.FAILED, Basis.FEEDBACK, _BAD_SIGNALS[signal])
    if requests.says(reaction, "complaints"):
        return _verdict(Outcome.FAILED, Basis.FEEDBACK, "the user complained at the end")
    return _judge_trace(turns, calls, reaction, goal, success)


def _standing_signal(turns: Sequence[Turn]) -> Signal | None:
    """The last rating stands. An interruption or a refusal stands only if no reply came after it."""
    replied = False
    for turn in reversed(turns):
        if turn.signal in (Signal.RATED_UP, Signal.RATED_DOWN) or (turn.signal and not replied):
            return turn.signal
        replied = replied or (turn.role is Role.ASSISTANT and bool(turn.text))
    return None


def _judge_trace(turns: Sequence[Turn], calls: list[ToolCall], reaction: str, goal: str, success: Outcome) -> Verdict:
    # Thanks are often mere politeness, so they confirm a clean trace but do not count as feedback.
    thanked = requests.says(reaction, "thanks") and not requests.opens_with(reaction, "declining")
    deciding = next((call for call in reversed(calls) if call.tool == goal), calls[-1] if calls else None)
    replies = _replies_after_work(turns)
    if deciding and deciding.status is Status.ERROR:
        if thanked:
            return _verdict(Outcome.RECOVERED, Basis.TRACE, "a tool failed, yet the user gave thanks", True)
        return _verdict(Outcome.FAILED, Basis.TRACE, "the last attempt returned an error")
    done = bool(goal) and deciding is not None and deciding.status is Status.OK
    if not done and any(requests.says(reply, "giving_up") for reply in replies):
        return _verdict(Outcome.FAILED, Basis.TRACE, "the agent said that it could not do it")
    if thanked:
        seen = "a tool failed, a later call worked" if success is Outcome.RECOVERED else "no visible failure"
        return _verdict(success, Basis.TRACE, f"{seen}, and the user gave thanks", True)
    if deciding and deciding.status is Status.UNKNOWN:
        return _verdict(Outcome.UNKNOWN, Basis.TRACE, "the log has no label, and no result for the last call")
    if not done and not replies:
        return _verdict(Outcome.UNKNOWN, Basis.TRACE, "the log has no label and no final reply")
    if not calls and all(map(requests.awaits_answer, replies)):
        return _verdict(Outcome.UNKNOWN, Basis.TRACE, "the user left at the agent's question")
    reason = "a tool failed, and a later call worked" if success is Outcome.RECOVERED else "no visible failure"
    return _verdict(success, Basis.TRACE, reason)


def _replies_after_work(turns: Sequence[Turn]) -> list[str]:
    replies = []
    for turn in reversed(turns):
        if turn.calls:
            break
        if turn.role is Role.ASSISTANT and turn.text.strip():
            replies.append(turn.text)
    return replies
