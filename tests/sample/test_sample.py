import json
import os
import re
import subprocess
import sys
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from skillmine.sample import sample_records, write_sample


@pytest.fixture(scope="module")
def records():
    return list(sample_records())


def week_of(record, zone="UTC"):
    return datetime.fromisoformat(record["timestamp"]).astimezone(ZoneInfo(zone)).strftime("%G-W%V")


def tools_of(record):
    return [call["function"]["name"] for message in record["messages"] for call in message.get("tool_calls", ())]


def test_another_process_writes_the_same_bytes(tmp_path):
    script = "import sys, pathlib, skillmine.sample as s; s.write_sample(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", script, tmp_path / "b"], check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert write_sample(tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_the_three_weeks_are_the_same_in_every_zone(records, zone):
    assert Counter(week_of(record, zone) for record in records) == {"2025-W36": 383, "2025-W37": 458, "2025-W38": 674}


def test_ids_are_unique_and_wording_is_varied_and_complete(records):
    assert len({record["id"] for record in records}) == len(records)
    assert len({record["messages"][0]["content"] for record in records}) > 0.7 * len(records)
    spoken = [m["content"] for record in records for m in record["messages"] if m["role"] != "tool" and m["content"]]
    assert not [text for text in spoken if re.search(r"[\[\]{}|]", text)]


def test_every_call_has_a_result_and_a_description(records):
    for record in records:
        asked = [call["id"] for message in record["messages"] for call in message.get("tool_calls", ())]
        assert asked == [message["tool_call_id"] for message in record["messages"] if message["role"] == "tool"]
        assert set(tools_of(record)) == {tool["function"]["name"] for tool in record.get("tools", ())}


def test_topics_rise_appear_fail_and_stay_under_the_threshold(records):
    def weekly(tool, success=(True, None)):
        found = Counter(week_of(r) for r in records if tool in tools_of(r) and r.get("success") in success)
        return [found[f"2025-W{week}"] for week in (36, 37, 38)]

    rising = weekly("update_delivery_address")
    assert rising[0] < rising[1] <= 50 < rising[2]
    assert weekly("book_repair")[:2] == [0, 0]
    assert weekly("book_repair")[2] > 50
    assert 40 < weekly("send_password_reset")[2] <= 50
    assert weekly("apply_promo_code", [False])[2] > 2 * weekly("apply_promo_code", [True])[2]
    assert min(weekly("send_invoice")) > 50


def test_a_failure_shows_in_the_trace_and_some_errors_are_recovered(records):
    with_error = Counter((record.get("success"), "Error: " in json.dumps(record["messages"])) for record in records)
    assert with_error[False, False] == 0
    assert with_error[True, True] > 100
