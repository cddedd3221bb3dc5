"""Floors under the figures of benchmarks/routing.py, on a part of its cases."""

import gzip
import json
from statistics import fmean

import pytest

from skillmine.model.skill import Package, Skill
from skillmine.routing import Router
from skillmine.settings import Workspace


@pytest.fixture(scope="module")
def measure(shared, tmp_path_factory):
    clinc = json.loads(gzip.decompress((shared / "logs/clinc.routing.json.gz").read_bytes()))
    workspace = Workspace.open(tmp_path_factory.mktemp("clinc"))

    def shares(size, case_step):
        names = list(clinc["skills"])[:: 150 // size][:size]
        library = [Package(Skill(name, name.replace("_", " ")), tuple(clinc["skills"][name])) for name in names]
        matched = [case for case in clinc["cases"] if case["expected_skill"] in names][::case_step]
        unmatched = [case["input"] for case in clinc["cases"] if not case["expected_skill"]][::6]
        router = Router(workspace, library)
        routes = list(zip(router.route_batch([case["input"] for case in matched]), matched, strict=True))
        return (
            fmean(route.candidates[0].name == case["expected_skill"] for route, case in routes),
            fmean(route.skill == case["expected_skill"] for route, case in routes),
            fmean(route.skill is None for route in router.route_batch(unmatched)),
        )

    return shares


@pytest.mark.parametrize(("size", "case_step"), [(150, 5), (20, 5), (3, 1)])
def test_the_default_threshold_suits_any_size(measure, size, case_step):
    first, right, declined = measure(size, case_step)
    assert first >= 0.92
    assert right >= 0.82
    assert declined >= 0.80
