from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from skillmine.sample import sample_records
from skillmine.settings import Workspace
from skillmine.stages.results import run_weeks, stored_weeks
from skillmine.stages.weekly import run_week
from tests.support import files_in, skillmine, write_log


def requests(count, text="Please cancel my order", **fields):
    return [{"user_query": text, "tool_called": "cancel_order", "success": True} | fields] * count


@pytest.fixture
def run(workspace, tmp_path):
    def run(records, *options):
        return skillmine("run", write_log(tmp_path / "log.jsonl", records), *options, "--workspace", workspace.root)

    return run


@pytest.mark.parametrize(("count", "flagged"), [(50, False), (51, True)])
def test_51_equal_requests_are_flagged_and_50_are_not(run, count, flagged):
    [topic] = run(requests(count), "--json").json["topics"]
    assert (topic["weekly_count"], topic["flagged"], bool(topic["draft"])) == (count, flagged, flagged)


@pytest.mark.parametrize("count", [0, 1, 5])
def test_a_tiny_log_ends_with_the_reason(run, count):
    ran = run(requests(count))
    assert (ran.status, "Nothing is flagged: " in ran.out) == (0, True)


def test_a_second_run_changes_nothing(run, workspace):
    def products():
        return files_in(workspace.drafts_dir), files_in(workspace.reports_dir)

    log = list(islice(sample_records(), 150))
    first, written = run(log, "--threshold", 10, "--json").json, products()
    assert all(written)
    assert run(log, "--threshold", 10, "--json").json == first
    assert products() == written


def test_undated_files_are_never_added_together(run):
    run(requests(30))
    second = run(requests(31, "Cancel my order please"), "--json").json
    assert (second["week"], second["funnel"]["conversations"]) == ("undated", 31)


def test_the_default_week_is_the_newest_that_has_ended(run):
    now = datetime.now(UTC)
    earlier = now - timedelta(weeks=2)
    log = requests(2, timestamp=earlier.isoformat()) + requests(3, timestamp=(now + timedelta(hours=1)).isoformat())
    assert run(log, "--json").json["week"] == f"{earlier:%G-W%V}"


def test_the_sample_goes_at_the_first_real_ingest_and_never_comes_back(workspace, tmp_path):
    sample = write_log(tmp_path / "sample.jsonl", islice(sample_records(), 150))
    run_week(Workspace.open(workspace.root, {"topics": {"threshold": 10}}), [sample], sample=True)
    edited, *untouched = sorted(workspace.drafts_dir.glob("*/SKILL.md"))
    assert untouched
    edited.write_text(edited.read_text(encoding="utf-8") + "\nMy note.\n", encoding="utf-8")

    (tmp_path / "bad.jsonl").write_text("{Dear diary\n", encoding="utf-8")
    assert skillmine("ingest", tmp_path / "bad.jsonl", "--workspace", workspace.root).status == 2
    assert all(path.exists() for path in untouched)

    real = write_log(tmp_path / "real.jsonl", requests(2, timestamp="2026-05-19T10:00:00Z"))
    assert "Removed the sample" in skillmine("ingest", real, "--workspace", workspace.root).err
    assert (stored_weeks(workspace), run_weeks(workspace)) == ({"2026-W21": 2}, [])
    assert list(workspace.drafts_dir.iterdir()) == [edited.parent]
    assert not files_in(workspace.reports_dir)
    refused = skillmine("demo", "--workspace", workspace.root)
    assert (refused.status, "holds real logs" in refused.err) == (2, True)
