"""Discovery F1 of each method on the labelled logs, through `skillmine run --json` and ../shared/score.py.

Usage: python benchmarks/topics.py [methods] [same_tool] [stability] [beside] [redrawn] [--keep FOLDER]
A kept folder spares the next call the embedding.
"""

import argparse
import gzip
import json
import random
import runpy
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import duckdb

SHARED = Path(__file__).parents[2] / "shared"
TEXT_LOGS = ("clinc", "banking", "sgd_openings", "crosswoz")
DRAWS, DRAWN_SHARE = 5, 0.97
discovery = runpy.run_path(str(SHARED / "score.py"))["discovery"]


def truth(log: str) -> Any:
    return json.loads(gzip.decompress((SHARED / "logs" / f"{log}.labels.json.gz").read_bytes()))


def records(log: str) -> list[Any]:
    return list(map(json.loads, gzip.decompress((SHARED / "logs" / f"{log}.jsonl.gz").read_bytes()).splitlines()))


def skillmine(workspace: Path, *arguments: object) -> Any:
    command = [sys.executable, "-m", "skillmine", *map(str, arguments), "--json", "--workspace", str(workspace)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def run(kept: Path, log: str, *options: object, changed: list[Any] | None = None, weeks: tuple[str, ...] = ()) -> Any:
    """The week's flagged topics in a new workspace, which borrows only the vectors of the log's first run."""
    source, first = SHARED / "logs" / f"{log}.jsonl.gz", kept / log
    if not first.exists():
        skillmine(first, "run", source, "--week", truth(log)["week"])
    with tempfile.TemporaryDirectory() as scratch:
        if changed is not None:
            source = Path(scratch) / "log.jsonl"
            source.write_text("\n".join(map(json.dumps, changed)))
        workspace = Path(scratch) / "workspace"
        skillmine(workspace, "ingest", source)
        shutil.copy(first / "data/skillmine.duckdb", Path(scratch) / "first.duckdb")
        with duckdb.connect(workspace / "data/skillmine.duckdb") as database:
            database.execute(f"ATTACH '{scratch}/first.duckdb'; INSERT INTO vectors FROM first.vectors")
        runs = [skillmine(workspace, "run", "--week", week, *options) for week in weeks or [truth(log)["week"]]]
    flagged = [[topic for topic in each["topics"] if topic["flagged"]] for each in runs]
    return flagged if weeks else flagged[0]


def f1(log: str, flagged: list[Any], among: list[Any] | None = None) -> float:
    labels = truth(log)["labels"]
    if among is not None:
        labels = {record["id"]: labels[record["id"]] for record in among if record["id"] in labels}
    return discovery(labels, [topic["conversation_ids"] for topic in flagged])["f1"]


def methods(kept: Path) -> None:
    print("| Method |", " | ".join([*TEXT_LOGS, "mean", "star", "retail"]), "|")
    for method in "graph", "hdbscan", "kmeans":
        scores = [f1(log, run(kept, log, "--method", method)) for log in (*TEXT_LOGS, "star", "retail")]
        scores.insert(len(TEXT_LOGS), statistics.mean(scores[: len(TEXT_LOGS)]))
        print(f"| {method} |", " | ".join(f"{score:.2f}" for score in scores), "|")


def same_tool(kept: Path) -> None:
    for tool in "search", "assistant_gateway", "submit_ticket":
        changed = [record | {"tool_called": tool} for record in records("clinc")]
        print(f"clinc, every record calling {tool}: {f1('clinc', run(kept, 'clinc', changed=changed)):.2f}")


def stability(kept: Path) -> None:
    """Only 2020-W21 has labels, so topics are paired by their goal tool, or else their first keyword."""
    weeks = run(kept, "star", weeks=("2020-W20", "2020-W21"))
    before, after = ({tuple(t["goal_tools"] or t["keywords"][:1]): t["id"] for t in week} for week in weeks)
    both = before.keys() & after.keys()
    print(f"star: {sum(before[key] == after[key] for key in both)} of {len(both)} topics flagged in both keep their id")


def beside(kept: Path) -> None:
    """A large intent of real wordings beside 80 requests of another."""
    labels = truth("sgd_openings")["labels"]
    intents = [intent for intent, _ in Counter(own[0] for own in labels.values()).most_common()]
    of = {intent: [r for r in records("sgd_openings") if labels[r["id"]] == [intent]] for intent in intents}
    for large, small in zip(intents[:4], intents[8:], strict=False):
        flagged = run(kept, "sgd_openings", changed=of[large] + of[small][:80])
        shown = [dict(Counter(labels[key][0] for key in topic["conversation_ids"]).most_common(2)) for topic in flagged]
        print(f"{len(of[large]):,} {large} and 80 {small}: {shown}")


def redrawn(kept: Path) -> None:
    """How much of a figure is the luck of one week."""
    for log in "clinc", "banking":
        everything = records(log)
        draws = [random.Random(seed).sample(everything, int(DRAWN_SHARE * len(everything))) for seed in range(DRAWS)]
        scores = sorted(f1(log, run(kept, log, changed=draw), draw) for draw in draws)
        print(f"{log}, {DRAWS} draws: {statistics.mean(scores):.2f} ({scores[0]:.2f} to {scores[-1]:.2f})")


PARTS = {part.__name__: part for part in (methods, same_tool, stability, beside, redrawn)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parts or PARTS:
            PARTS[name](arguments.keep or Path(folder))
