"""Floors under the discovery F1, with room for another processor's rounding."""

import runpy

import pytest
from skills_ref import validate

from tests.support import skillmine


@pytest.mark.parametrize(("log", "floor"), [("clinc", 0.72), ("crosswoz", 0.9), ("retail", 0.8)])
def test_a_run_finds_the_frequent_intents_and_writes_valid_drafts(shared, tmp_path, log, floor):
    logs = shared / "logs"
    run = skillmine("run", logs / f"{log}.jsonl.gz", "--workspace", tmp_path, "--json").json
    assert runpy.run_path(str(shared / "score.py"))["score_run"](logs / f"{log}.labels.json.gz", run)["f1"] >= floor
    drafts = [tmp_path / topic["draft"] for topic in run["topics"] if topic["flagged"]]
    assert [problem for draft in drafts for problem in validate(draft)] == []
