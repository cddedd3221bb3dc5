"""Stored conversations, and the skill selections in them."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

import msgspec

from skillmine.model.conversation import Conversation
from skillmine.model.trajectory import Usage
from skillmine.model.week import is_undated, week_bounds, week_of
from skillmine.store.columns import insert, offered, texts
from skillmine.store.database import Connection, from_stored, to_stored

_FETCH_ROWS = 1024
_decode = msgspec.json.Decoder(Conversation).decode


@dataclass(slots=True)
class Row:
    """A masked conversation, ready to store."""

    log_id: str
    opening: str  # tells a conversation that has grown from another one that reuses its id
    size: int  # only grows as a conversation goes on and is rated
    digest: str
    first_at: datetime | None
    last_at: datetime | None
    placed_in: str | None  # the week of a conversation without times
    user_id: str | None
    body: str
    usage: tuple[Usage, ...]

    @classmethod
    def of(cls, conversation: Conversation, *, opening: str, undated_week: str, usage: Sequence[Usage]) -> "Row":
        body = msgspec.json.encode(conversation)
        times = conversation.times
        return cls(
            log_id=conversation.id,
            opening=_digest(opening.encode()),
            size=_size(conversation),
            digest=_digest(body),
            first_at=to_stored(min(times, default=None)),
            last_at=to_stored(max(times, default=None)),
            placed_in=None if times else undated_week,
            user_id=conversation.user_id,
            body=body.decode(),
            usage=tuple(usage),
        )

    def is_older_than(self, size: int, last_at: datetime | None) -> bool:
        """Of two copies that neither size nor time tells apart, the one read later stands."""
        if self.size != size or not self.last_at or not last_at:
            return self.size < size
        return self.last_at < last_at


@dataclass
class Changes:
    added: int = 0
    replaced: int = 0
    reused_ids: int = 0


def add(connection: Connection, rows: Sequence[Row], changes: Changes, *, is_sample: bool) -> list[str]:
    """Store what is new or has grown, and return the weeks that now hold the undated rows."""
    newest: dict[tuple[str, str], Row] = {}
    for row in rows:
        rival = newest.setdefault((row.log_id, row.opening), row)
        if not row.is_older_than(rival.size, rival.last_at):
            del newest[row.log_id, row.opening]  # so that undated weeks keep the order of their logs
            newest[row.log_id, row.opening] = row
    with offered(connection, log_id=texts([log_id for log_id, _ in newest])):
        found = connection.execute(
            "SELECT log_id, opening, id, size, last_at, digest, placed_in "
            "FROM conversations SEMI JOIN offered USING (log_id)"
        ).fetchall()
    stored = {(log_id, opening): rest for log_id, opening, *rest in found}
    taken = {log_id for log_id, _ in stored}
    fresh: dict[str, Row] = {}
    outdated = []
    for key, row in newest.items():
        if key in stored:
            stored_id, size, last_at, digest, placed_in = stored[key]
            if placed_in and row.placed_in and is_undated(row.placed_in) and not is_undated(placed_in):
                row.placed_in = placed_in  # a week that the user named stands
            if row.is_older_than(size, last_at) or (digest, placed_in) == (row.digest, row.placed_in):
                continue
            outdated.append(stored_id)
            fresh[stored_id] = row
            changes.replaced += digest != row.digest
        else:
            fresh[f"{row.log_id}~{row.opening[:8]}" if row.log_id in taken else row.log_id] = row
            changes.added += 1
            changes.reused_ids += row.log_id in taken
            taken.add(row.log_id)
    if outdated:
        with offered(connection, id=texts(outdated)):
            connection.execute("DELETE FROM conversations WHERE id IN (FROM offered)")
            connection.execute("DELETE FROM usage WHERE conversation_id IN (FROM offered)")
    weeks = list(dict.fromkeys(row.placed_in for row in newest.values() if row.placed_in))
    if fresh:
        # By id, so that the order of a log's records changes nothing; but undated weeks stay in order of arrival.
        arrival = {week: number for number, week in enumerate([None, *weeks])}
        in_order = sorted(fresh.items(), key=lambda entry: (arrival[entry[1].placed_in], entry[0]))
        _insert(connection, dict(in_order), is_sample)
    return weeks


def _insert(connection: Connection, rows: dict[str, Row], is_sample: bool) -> None:
    names = [name for name in Row.__slots__ if name != "usage"]
    columns = {name: [getattr(row, name) for row in rows.values()] for name in names}
    insert(connection, "conversations", {"id": list(rows), "is_sample": [is_sample] * len(rows), **columns})
    uses = [(stored_id, use) for stored_id, row in rows.items() for use in row.usage]
    if uses:
        names = ["skill", "completed", "misrouted", "duration_ms", "request"]
        columns = {name: [getattr(use, name) for _, use in uses] for name in names}
        columns["used_at"] = [to_stored(use.at) for _, use in uses]
        columns["placed_in"] = [rows[stored_id].placed_in for stored_id, _ in uses]
        insert(connection, "usage", {"conversation_id": [stored_id for stored_id, _ in uses], **columns})


def sources_read(connection: Connection) -> dict[str, tuple[int, int]]:
    """The conversations and bad records of each source that was ingested whole, by its digest."""
    rows = connection.execute("SELECT digest, conversations, rejected FROM sources").fetchall()
    return {digest: (held, rejected) for digest, held, rejected in rows}


def mark_read(connection: Connection, sources: Mapping[str, tuple[int, int]]) -> None:
    if sources:
        held, rejected = zip(*sources.values(), strict=True)
        insert(connection, "sources", {"digest": list(sources), "conversations": held, "rejected": rejected})


def holds(connection: Connection, *, sample: bool) -> bool:
    return bool(connection.execute("SELECT 1 FROM conversations WHERE is_sample = ? LIMIT 1", [sample]).fetchone())


def in_weeks(connection: Connection, weeks: Sequence[str], zone: tzinfo) -> Iterator[tuple[Conversation, str | None]]:
    """Conversations that may have turns in the weeks, each with the week it was placed in if it has no times."""
    # Apart, each query can skip the blocks of other weeks.
    if bounds := [moment for week in weeks if not is_undated(week) for moment in week_bounds(week, zone)]:
        yield from stream(connection, "last_at >= ? AND first_at < ?", [to_stored(min(bounds)), to_stored(max(bounds))])
    yield from stream(connection, "placed_in IN ?", [list(weeks)])


def stream(
    connection: Connection, condition: str, values: Sequence[object]
) -> Iterator[tuple[Conversation, str | None]]:
    connection.execute(f"SELECT id, body, placed_in FROM conversations WHERE {condition}", values)
    while rows := connection.fetchmany(_FETCH_ROWS):
        yield from ((_conversation(stored_id, body), placed_in) for stored_id, body, placed_in in rows)


def by_ids(connection: Connection, ids: Sequence[str], at: Sequence[datetime | None] = ()) -> dict[str, Conversation]:
    """`at` gives a moment of each, which spares reading the other weeks."""
    query, bounds = "SELECT id, body FROM conversations SEMI JOIN offered USING (id)", []
    if (moments := [moment for moment in at if moment]) and len(moments) == len(ids):
        query += " WHERE last_at >= ? AND first_at <= ?"
        bounds = [to_stored(min(moments)), to_stored(max(moments))]
    with offered(connection, id=texts(ids)):
        rows = connection.execute(query, bounds).fetchall()
    return {stored_id: _conversation(stored_id, body) for stored_id, body in rows}


def count_unknown(connection: Connection, log_ids: Sequence[str]) -> int:
    with offered(connection, log_id=texts(log_ids)):
        [(count,)] = connection.execute(
            "SELECT count(*) FROM offered ANTI JOIN conversations USING (log_id)"
        ).fetchall()
    return int(count)


def count_by_week(connection: Connection, zone: tzinfo) -> dict[str, int]:
    """By each conversation's start. Dated weeks come first, oldest first; undated ones follow in order of arrival."""
    counts: Counter[str] = Counter()
    # No zone's midnight falls inside a quarter of an hour.
    quarters = "SELECT time_bucket(INTERVAL 15 MINUTE, first_at), placed_in, count(*) FROM conversations GROUP BY 1, 2"
    for quarter, placed_in, count in connection.execute(f"{quarters} ORDER BY max(rowid)").fetchall():
        counts[placed_in or week_of(quarter.replace(tzinfo=UTC), zone)] += count
    return dict(sorted(counts.items(), key=lambda entry: "~" if is_undated(entry[0]) else entry[0]))


def count_between(connection: Connection, start: datetime, end: datetime, zone: tzinfo) -> int:
    query = "SELECT placed_in, count(*) FROM conversations WHERE first_at IS NULL OR (first_at >= ? AND first_at < ?)"
    counts = connection.execute(f"{query} GROUP BY 1", [to_stored(start), to_stored(end)]).fetchall()
    return sum(
        count
        for week, count in counts
        if week is None or (not is_undated(week) and start <= week_bounds(week, zone)[0] < end)
    )


def usage_between(connection: Connection, start: datetime | None, end: datetime | None, zone: tzinfo) -> list[Usage]:
    rows = connection.execute(
        "SELECT skill, used_at, placed_in, completed, misrouted, duration_ms, request, conversation_id FROM usage "
        "WHERE ($1::TIMESTAMP IS NULL OR used_at >= $1) AND ($2::TIMESTAMP IS NULL OR used_at < $2) "
        "ORDER BY used_at, conversation_id, skill",
        [to_stored(start), to_stored(end)],
    ).fetchall()
    found = []
    for skill, stored_at, placed_in, completed, misrouted, duration_ms, request, conversation_id in rows:
        at = from_stored(stored_at)
        week = week_of(at, zone) if at else placed_in
        found.append(Usage(skill, at, completed, misrouted, duration_ms, request, conversation_id, week))
    return found


def _conversation(stored_id: str, body: str) -> Conversation:
    conversation = _decode(body)
    return conversation if conversation.id == stored_id else replace(conversation, id=stored_id)


def _size(conversation: Conversation) -> int:
    ratings = (conversation.success, conversation.user_satisfied, conversation.misrouted)
    extras = (*ratings, *(turn.signal for turn in conversation.turns), *(call.result for call in conversation.calls))
    return len(conversation.turns) + len(conversation.calls) + sum(extra is not None for extra in extras)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
