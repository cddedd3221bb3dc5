from datetime import datetime

import pytest

from skillmine.sample import sample_records
from tests.readers.support import as_claude_code, as_langfuse, as_otlp, read, story
from tests.support import skillmine, write_log


def write_otlp(folder, records):
    documents = [as_otlp(record) for record in records]
    write_log(folder / "a.jsonl", documents[::2])
    write_log(folder / "b.jsonl", documents[1::2])


def write_langfuse(folder, records):
    exported = [as_langfuse(record) for record in records]
    write_log(folder / "traces" / "1.jsonl", [row for traces, _ in exported for row in traces])
    write_log(folder / "observations" / "1.jsonl", [row for _, rows in exported for row in rows][::-1])


def write_claude_code(folder, records):
    for record in records:
        write_log(folder / "project" / f"{record['id']}.jsonl", as_claude_code(record))


@pytest.fixture(scope="module")
def week():
    """The sample's last week, without the labels that only the plain format can carry."""
    records = [{key: r[key] for key in ("id", "timestamp", "user_id", "messages")} for r in sample_records()]
    weeks = [datetime.fromisoformat(record["timestamp"]).isocalendar()[:2] for record in records]
    return [record for record, number in zip(records, weeks, strict=True) if number == max(weeks)]


def flagged(log, workspace):
    topics = skillmine("run", log, "--workspace", workspace, "--json").json["topics"]
    return {(t["name"], t["weekly_count"], frozenset(t["conversation_ids"])) for t in topics if t["flagged"]}


@pytest.fixture(scope="module")
def plain(week, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    log = write_log(folder / "week.jsonl", week)
    return {c.id: story(c) for c in read(log)}, flagged(log, folder / "workspace")


@pytest.mark.parametrize("write", [write_otlp, write_langfuse, write_claude_code])
def test_the_sample_week_gives_the_same_dialogues_and_flags_the_same_topics(write, week, plain, tmp_path):
    stories, topics = plain
    write(tmp_path / "logs", week)
    assert {c.id: story(c) for c in read(tmp_path / "logs")} == stories
    assert len(topics) >= 3
    assert flagged(tmp_path / "logs", tmp_path / "workspace") == topics
