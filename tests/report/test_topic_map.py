from dataclasses import replace
from itertools import combinations
from math import dist

import numpy as np
import pytest

from skillmine.report.layout import place_discs
from skillmine.report.topic_map import HEIGHT, WIDTH, map_topics
from tests.report.made_up import discovery, members, topic
from tests.support import WordEncoder


def mapped(*topics, **rest):
    return map_topics(discovery(*topics, **rest), WordEncoder().encode)


@pytest.mark.parametrize("text", [None, "all say the same"])
@pytest.mark.parametrize("sizes", [[1], [900, 2], [5, 5, 5], [3000] + [3] * 40, range(150, 0, -1)], ids=len)
def test_discs_keep_apart_and_hold_their_own_dots_alone(sizes, text):
    topics = [topic(f"ask-{n}a", size, text=text) for n, size in enumerate(sizes)]
    drawn = mapped(*topics, unassigned=members("odd #", successful=300))
    assert len(drawn.discs) == len(topics) and drawn.strays
    for a, b in combinations(drawn.discs, 2):
        assert dist((a.x, a.y), (b.x, b.y)) > a.radius + b.radius
    for disc in drawn.discs:
        assert disc.radius < disc.x < WIDTH - disc.radius and disc.radius < disc.y < HEIGHT - disc.radius
        assert disc.radius > 3
        assert len({(dot.x, dot.y) for dot in disc.dots}) == len(disc.dots) > 0
        assert all(dist((dot.x, dot.y), (disc.x, disc.y)) < disc.radius for dot in disc.dots)
        assert all(dist((dot.x, dot.y), (disc.x, disc.y)) > disc.radius for dot in drawn.strays)


def test_a_topic_s_nearest_disc_is_of_its_own_family():
    random = np.random.default_rng(0)
    families = np.arange(150) % 10
    centres = random.normal(size=(10, 64))[families] + random.normal(size=(150, 64))
    positions = place_discs(centres / np.linalg.norm(centres, axis=1, keepdims=True), np.ones(150))
    nearest = np.linalg.norm(positions[:, None] - positions, axis=2).argsort(axis=1)[:, 1]
    assert np.mean(families[nearest] == families) > 0.8


def test_a_disc_s_area_follows_the_week_s_requests():
    large, small = mapped(topic("track-order", 60, failed=40), topic("cancel-order", 25, earlier=500)).discs
    assert large.radius == pytest.approx(2 * small.radius)


def test_two_wordings_in_a_topic_make_two_clumps():
    mixed = topic("order", 30, text="cancel my order")
    [disc] = mapped(replace(mixed, members=mixed.members + members("where is the parcel", successful=30))).discs
    one, other = sorted(sorted(dot.x for dot in dots) for dots in (disc.dots[:30], disc.dots[30:]))
    assert one[24] < other[5]


def test_nothing_is_embedded_when_nothing_can_be_drawn():
    wordless = replace(topic("quiet", 0), members=members("", successful=3))
    assert not map_topics(discovery(topic("gone", 0, earlier=9), wordless), pytest.fail).discs
