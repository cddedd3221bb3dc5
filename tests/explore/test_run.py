import io
import warnings

import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.text import Text

from skillmine import explore
from skillmine.errors import InputError
from skillmine.explore import plots
from tests.support import skillmine


@pytest.fixture(scope="module")
def run(sample_run):
    return explore.load(sample_run[0])


def doing(run, word):
    """The name of the topic whose goal tool has the word."""
    return next(name for name, tools in run.topics().goal_tools.items() if word in "".join(tools))


def test_the_tables_agree_with_the_run(run, sample_run):
    topics, result = run.topics(), sample_run[1]
    assert topics.weekly_count.to_dict() == {topic["name"]: topic["weekly_count"] for topic in result["topics"]}
    assert list(topics[topics.flagged].id) == [topic["id"] for topic in result["topics"] if topic["flagged"]]
    assert run.weekly_counts().loc[run.week].to_dict() == topics.weekly_count.to_dict()
    everything = pd.concat([run.unassigned(limit=None), *(run.members(name, limit=None) for name in topics.index)])
    outcomes = everything[everything.week == run.week].outcome.value_counts()
    assert outcomes.sum() == result["funnel"]["trajectories"]
    assert outcomes["failed"] == result["funnel"]["failed"]


def test_a_topic_s_flow_errors_and_traces(run):
    name = doing(run, "cancel")
    flow, members = run.flow(name), run.members(name)
    assert 50 < flow.loc["cancel_order", "supporting"] <= len(members)
    assert (run.errors(name).supporting > 0).any()
    trajectory = members[members.tools.str.contains("cancel_order")].index[0]
    trace = run.trace(trajectory)
    assert " → ".join(trace[trace.role == "tool"].tool) == members.tools[trajectory]
    assert '"{order_id}"' in trace[trace.tool == "cancel_order"].text.iloc[0]


def test_a_variant_changes_the_answer_and_no_file(run, sample_run):
    def files():
        return {path: path.read_bytes() for path in sample_run[0].rglob("*") if path.is_file()}

    before = files()
    lower = run.variant(threshold=20).topics()
    assert list(lower.flagged) == list(run.topics().weekly_count > 20)
    coarse = run.variant(method="kmeans", k=2)
    assert not coarse.topics().id.equals(run.topics().id)
    assert run.compare(coarse).groupby("topic").share.sum().round(6).eq(1).all()
    assert (same := run.compare(run)).topic.equals(same.other_topic)
    assert files() == before


def test_merges_and_renames_are_applied(run, own_copy, monkeypatch):
    cancel, returns, track = (doing(run, word) for word in ("cancel", "return", "track"))
    for decision in (("rename", track, "find-parcel"), ("merge", cancel, returns)):
        assert skillmine(*decision, "--workspace", own_copy).status == 0
    monkeypatch.setenv("SKILLMINE_WORKSPACE", str(own_copy))
    before, after = run.topics().weekly_count, explore.load().topics().weekly_count
    assert after["find-parcel"] == before[track]
    assert after.max() == before[cancel] + before[returns] and len(after) == len(before) - 1


def test_mistakes_get_the_way_out(run, sample_run, tmp_path):
    name = run.topics().index[0]
    for mistake, advice in [
        (lambda: explore.load(tmp_path), "skillmine demo"),
        (lambda: explore.load(sample_run[0], week="2020w1"), run.week),
        (lambda: explore.load(sample_run[0], week="May"), "ISO week"),
        (lambda: run.members(name[:-1]), f"Did you mean {name}"),
        (lambda: run.trace("nothing"), "members"),
        (lambda: run.variant(method="magic"), "topics.method"),
    ]:
        with pytest.raises(InputError, match=advice):
            mistake()
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not any("CJK" in path for path in font_manager.findSystemFonts()), reason="no CJK font")
def test_chinese_labels_have_glyphs_and_dollars_stay_text(run):
    steps = run.flow(doing(run, "cancel")).head(1).assign(tools=[(r"查询订单 $\no$",)])
    for figure, label in [(run.plot_map(), "发票"), (plots.flow(steps, "退款"), "查询订单")]:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Glyph")
            figure.savefig(io.BytesIO(), format="png")
        assert any(label in text.get_text() for text in figure.findobj(Text))
