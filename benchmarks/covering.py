"""How often a skill or a decision finds its own topic by meaning, and how often it takes a neighbour's.

Topics are the logs' labelled intents. Each frequent intent is looked for twice: with its topic present, where it
alone should be found, and with its topic removed, where anything found is a neighbour swallowed.

    python benchmarks/covering.py [LOGS]
"""

import gzip
import json
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from skillmine.embedding import load_encoder
from skillmine.language import name_words
from skillmine.library.anchor import REQUESTS_KEPT, SAMPLE_SIZE, Anchor
from skillmine.library.matching import TopicFinder
from skillmine.model.skill import Package, Skill
from skillmine.model.topic import Discovery, Funnel, Topic
from skillmine.model.trajectory import Basis, Outcome, Trajectory, Verdict
from skillmine.settings.mining import EmbeddingSettings

LOGS = ("clinc", "banking", "sgd_openings", "crosswoz")
THRESHOLD = 50
WEEK = "2026-W21"


def requests_by_intent(folder, log):
    with gzip.open(folder / f"{log}.labels.json.gz") as file:
        labels = json.load(file)["labels"]
    intents = defaultdict(list)
    with gzip.open(folder / f"{log}.jsonl.gz") as file:
        for record in map(json.loads, file):
            if len(labels.get(record["id"], [])) == 1:
                intents[labels[record["id"]][0]].append(record["user_query"])
    return intents


def topic_of(intent, requests):
    verdict = Verdict(Outcome.SUCCESSFUL, Basis.LABEL, "labelled")
    members = (
        Trajectory(f"{intent}{n}#0", f"{intent}{n}", 0, WEEK, text, verdict, ()) for n, text in enumerate(requests)
    )
    return Topic(intent, "", tuple(members))


def by_requests(finder, intent, requests):
    return [match.topic for match in finder.find(Anchor(WEEK, requests=tuple(requests)), intent)]


def by_description(finder, intent, requests):
    if intent.isascii():
        skill = Skill("-".join(name_words(intent)), f"Use when the user asks about {' '.join(name_words(intent))}.")
    else:
        skill = Skill("skill", f"当用户询问{intent}时使用。", language="zh")
    return finder.covered_by(Package(skill), skill.description)


def main(folder):
    encoder, known = load_encoder(EmbeddingSettings()), {}

    def embed(texts):
        if missing := sorted(set(texts) - known.keys()):
            known.update(zip(missing, encoder.encode(missing), strict=True))
        return np.stack([known[text] for text in texts])

    print("| Log | Intents | By 25 requests: found | swallowed | By a description: found | swallowed |")
    print("|---|---|---|---|---|---|")
    for log in LOGS:
        intents = requests_by_intent(folder, log)
        # The requests that look for a topic are not among its members.
        held_out = {intent: texts[:REQUESTS_KEPT] for intent, texts in intents.items() if len(texts) > THRESHOLD}
        rest = {intent: texts[len(held_out.get(intent, ())) :][:SAMPLE_SIZE] for intent, texts in intents.items()}
        topics = tuple(topic_of(intent, texts) for intent, texts in rest.items() if len(texts) >= 10)
        whole = Discovery(WEEK, (WEEK,), THRESHOLD, Funnel(), topics, ())
        counts = []
        for look in (by_requests, by_description):
            found, swallowed, finder = 0, 0, TopicFinder(whole, embed)
            for intent, requests in held_out.items():
                without = replace(whole, topics=tuple(topic for topic in topics if topic.id != intent))
                own = look(finder, intent, requests)
                found += [topic.id for topic in own] == [intent]
                swallowed += bool(look(TopicFinder(without, embed), intent, requests))
            counts += [found, swallowed]
        print(f"| `{log}` | {len(held_out)} | {' | '.join(map(str, counts))} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/logs"))
