"""What was true of a record whenever the tool accepted a call about it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from skillmine.language import word_list
from skillmine.mining.drafting.flow import Node
from skillmine.mining.drafting.origins import stems
from skillmine.mining.drafting.work import Event, Work
from skillmine.redaction.values import MASK, Leaf, leaves, parse_result, private_kind

HOLDS_SHARE = 0.97
KNOWN_SHARE = 0.5
REJECTED_SHARE = 0.8
MIN_ACCEPTED = 10
MIN_REJECTED = 2
MIN_RECORDS = 4
MAX_STATES = 12
MAX_STATE_CHARS = 40

State = str | bool


@dataclass(frozen=True, slots=True)
class Sighting:
    """A call, and the value that a field had when the agent last saw the call's record."""

    work: Work
    state: State
    tool: str
    record: str
    accepted: bool


@dataclass
class Precondition:
    argument: str  # the argument that names the record
    name: str
    sightings: list[Sighting] = field(default_factory=list)

    @property
    def accepted(self) -> list[Sighting]:
        return [sighting for sighting in self.sightings if sighting.accepted]

    @property
    def state(self) -> State:
        return Counter(sighting.state for sighting in self.accepted).most_common(1)[0][0]

    @property
    def tool(self) -> str:
        return Counter(sighting.tool for sighting in self.accepted).most_common(1)[0][0]

    @property
    def others(self) -> list[Sighting]:
        usual = self.state
        return [sighting for sighting in self.sightings if sighting.state != usual]

    @property
    def rejected(self) -> list[Sighting]:
        return [sighting for sighting in self.others if not sighting.accepted]

    @property
    def backed(self) -> bool:
        """The tool rejected calls that broke it."""
        return len(self.rejected) >= max(MIN_REJECTED, REJECTED_SHARE * len(self.others))


def find_preconditions(node: Node, works: Sequence[Work]) -> list[Precondition]:
    found: dict[tuple[str, str], Precondition] = {}
    accepted_calls = 0
    results = set()
    for work in works:
        for at, event in enumerate(work.events):
            results.add(event.call.result)
            if event.action in node.actions:
                accepted_calls += event.accepted
                for argument, name, sighting in _sightings(work, at):
                    found.setdefault((argument, name), Precondition(argument, name)).sightings.append(sighting)
    states = defaultdict(set)
    for result in results:
        for _, record in _records(result).values():
            for name, state in record.items():
                states[name].add(state)
    floor = max(MIN_ACCEPTED, KNOWN_SHARE * accepted_calls)
    held = [
        candidate
        for _, candidate in sorted(found.items())
        if len(candidate.accepted) >= floor and _holds(candidate) and 1 < len(states[candidate.name]) <= MAX_STATES
    ]
    return sorted(held, key=lambda precondition: not precondition.backed)


def _holds(candidate: Precondition) -> bool:
    broken = sum(sighting.accepted for sighting in candidate.others)
    records = {sighting.record for sighting in candidate.accepted}
    return broken <= (1 - HOLDS_SHARE) * len(candidate.accepted) and (candidate.backed or len(records) >= MIN_RECORDS)


def _sightings(work: Work, at: int) -> Iterator[tuple[str, str, Sighting]]:
    event = work.events[at]
    earlier = [other for other in reversed(work.events[:at]) if other.accepted]
    for argument, given in event.call.arguments.items():
        states: dict[str, list[Sighting]] = defaultdict(list)
        for leaf in leaves(given):
            for other in earlier if isinstance(leaf.value, str | int) else ():
                if (record := _record_named(other, argument, leaf.value)) is not None:
                    for name, state in record.items():
                        states[name].append(Sighting(work, state, other.action.tool, str(leaf.value), event.accepted))
                    break
        for name, seen in states.items():
            # A list of records counts once: as its odd one out, if they differ.
            counts = Counter(sighting.state for sighting in seen)
            yield argument, name, min(seen, key=lambda s: (counts[s.state], s.state is not False))


def _record_named(event: Event, argument: str, value: Any) -> Mapping[str, State] | None:
    records = _records(event.call.result)
    key, record = records.get(str(value), ("", None))
    if record is not None and stems(key) <= stems(argument):
        return record
    asked_for_it = event.call.arguments.get(argument) == value and _is_id(argument)
    return records[""][1] if asked_for_it and "" in records else None


@lru_cache(maxsize=4096)
def _is_id(key: str) -> bool:
    return bool(stems(key) & word_list("id_fields"))


@lru_cache(maxsize=4096)
def _records(result: str | None) -> Mapping[str, tuple[str, Mapping[str, State]]]:
    """The states in each object of a result, with the key of the id that names it. The outermost goes under ""."""
    data = parse_result(result)
    records: dict[str, tuple[str, Mapping[str, State]]] = {}
    if isinstance(data, dict):
        records[""] = ("", _states(data))
    named = set()
    for leaf in leaves(data):
        # An object's first id is its own; later ones point at other records.
        if leaf.path and leaf.path[-1] in leaf.holder and _is_id(leaf.path[-1]):
            own = id(leaf.holder) not in named or len(leaf.path) > 1
            named.add(id(leaf.holder))
            if own and (states := _states(leaf.holder)):
                records.setdefault(str(leaf.value), (leaf.path[-1], states))
    return records


def _states(record: Mapping[str, Any]) -> dict[str, State]:
    return {
        name: value
        for name, value in record.items()
        if isinstance(value, bool) or (isinstance(value, str) and len(value) <= MAX_STATE_CHARS)
        if not private_kind(Leaf((name,), value, record)) and "name" not in stems(name) and not MASK.search(str(value))
    }
