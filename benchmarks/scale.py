"""How time, memory and disk grow with the logs. Each figure is of a whole `skillmine` process on synthetic logs.

Usage: python benchmarks/scale.py [distinct] [ingest] [weeks] [million] [--share 0.1] [--keep FOLDER]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import scale_logs as logs

FEW_WEEKS, MANY_WEEKS = 4, 52

# In a process of its own, because a child's peak memory starts at its parent's.
_FILL_VECTORS = """
import sys, numpy as np
from skillmine.embedding import load_encoder
from skillmine.settings import Workspace
from skillmine.store import database, vectors
workspace, total = Workspace.open(sys.argv[1]), int(sys.argv[2])
made = np.random.default_rng(0).random((total, 384), dtype=np.float32)
with database.writing(workspace.database) as connection:
    vectors.add(connection, load_encoder(workspace.settings.embedding).key, list(map(str, range(total))), made)
"""


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float
    result: Any

    def __str__(self) -> str:
        return f"{self.wall_s:.1f} s ({self.cpu_s:.1f} s of CPU), peak {self.peak_mb:,.0f} MB"


def skillmine(workspace: Path, *arguments: object) -> Cost:
    command = [sys.executable, "-m", "skillmine", *map(str, arguments), "--json", "--workspace", str(workspace)]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        started_s = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=out, stderr=err).pid, 0)
        wall_s = time.perf_counter() - started_s
        out.seek(0), err.seek(0)
        if status:
            sys.exit(f"{arguments[0]} failed:\n{err.read().decode()}")
        peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Cost(wall_s, usage.ru_utime + usage.ru_stime, peak_mb, json.load(out))


def megabytes(path: Path) -> str:
    return f"{sum(each.stat().st_size for each in (path, *path.rglob('*')) if each.is_file()) / 1e6:,.0f} MB"


def ratio(larger: Cost, smaller: Cost) -> str:
    return f"{larger.wall_s / smaller.wall_s:.2f} times the time, {larger.cpu_s / smaller.cpu_s:.2f} times the CPU"


def best_topic(run: Any, intent: str, size: int) -> str:
    members = [Counter(key.partition("/")[0] for key in topic["conversation_ids"]) for topic in run["topics"]]
    best = max(members, key=lambda counts: counts[intent])
    spread = sum(counts[intent] > counts.total() / 2 for counts in members)
    return (
        f"intent of {size:,}: {best[intent] / size:.1%} of it in one topic, which is {best[intent] / best.total():.1%} "
        f"pure; it leads {spread} topic(s)"
    )


def distinct(folder: Path, share: float) -> None:
    costs = []
    for total in 10_000, max(10_001, round(100_000 * share)):
        cost = skillmine(folder / str(total), "run", logs.write(folder / f"{total}.jsonl", logs.distinct(total)))
        print(f"{total:,} distinct requests: {cost}, {len(cost.result['topics'])} topics")
        for intent, size in (logs.LARGE, logs.LARGE_SIZE), (logs.SMALL, logs.SMALL_SIZE):
            print(f"  {best_topic(cost.result, intent, size)}")
        costs.append(cost)
    print(f"Ratio: {ratio(costs[1], costs[0])} (target at full size: at most 12, within 4,000 MB)")


def ingest(folder: Path, share: float) -> None:
    log = logs.write(folder / "log.jsonl", logs.long_conversations(round(1e9 * share)))
    first, again = (skillmine(folder / "workspace", "ingest", log) for _ in range(2))
    print(f"{megabytes(log)}, {first.result['added']:,} conversations: {first} (target: within 1,000 MB)")
    print(f"  database {megabytes(folder / 'workspace')}; the same file again: {again}")


def weeks(folder: Path, share: float) -> None:
    """Both workspaces have run last week, and then get the whole folder of logs with one week more."""
    weekly, costs = round(4000 * share), []
    files = [logs.write(folder / f"{week}.jsonl", logs.repeating(weekly, week)) for week in range(MANY_WEEKS + 1)]
    for stored in FEW_WEEKS, MANY_WEEKS:
        workspace, earlier = folder / f"{stored}-weeks", files[-1 - stored : -1]
        skillmine(workspace, "run", *earlier)
        # Stand-ins for the vectors that each earlier run would have left.
        subprocess.run([sys.executable, "-c", _FILL_VECTORS, workspace, str(stored * weekly // 5)], check=True)
        costs.append(skillmine(workspace, "run", *earlier, files[-1]))
        print(f"A new week of {weekly:,} conversations after {stored} ({megabytes(workspace)}): {costs[-1]}")
    print(f"Ratio: {ratio(costs[1], costs[0])}")


def million(folder: Path, share: float) -> None:
    total, requests = round(1_000_000 * share), set()
    log = logs.write(folder / "log.jsonl", logs.repeating(total))
    with log.open(encoding="utf-8") as lines:
        requests.update(line.partition('"content": "')[2].partition('"')[0] for line in lines)
    cost = skillmine(folder / "workspace", "run", log)
    flagged = sum(topic["flagged"] for topic in cost.result["topics"])
    print(f"{total:,} conversations, {len(requests):,} distinct requests, {megabytes(log)}: {cost}")
    print(f"  {flagged} flagged topics; workspace {megabytes(folder / 'workspace')}")


PARTS = {part.__name__: part for part in (distinct, ingest, weeks, million)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--share", type=float, default=1, help="of the full sizes")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the logs and workspaces")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists, and a used workspace would make the figures too good")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:  # so that no part pays for the model's download and export
        skillmine(Path(scratch), "run", logs.write(Path(scratch) / "log.jsonl", logs.repeating(20)))
    for name in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"\n{name}")
            PARTS[name]((options.keep or Path(scratch)) / name, options.share)
