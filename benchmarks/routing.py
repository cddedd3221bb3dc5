"""Routing accuracy beside two baselines, the default threshold on other libraries, and the cost of a route."""

import random
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from routing_libraries import CachedEncoder, Corpus, draw, labelled_log, parser, routing_set

from skillmine.disk import write_atomically
from skillmine.embedding import load_encoder
from skillmine.routing import Router
from skillmine.settings import Workspace
from skillmine.skillfile import package_files

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
PARTS = ("accuracy", "libraries", "encoders", "speed", "reranker")
ENCODERS = ("sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2")


def print_table(headers, rows):
    for row in (headers, ["---"] * len(headers), *rows):
        print("|", " | ".join(f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)
    print()


def routes_of(packages, cases, encoder, **settings):
    with tempfile.TemporaryDirectory() as folder:
        router = Router(Workspace.open(folder, {"routing": settings}), packages, encoder=encoder)
        return router.route_batch([text for text, _ in cases])


def shares(routes, cases):
    """Right skill first, routed right, and unmatched declined."""
    matched = [(route, label) for route, (_, label) in zip(routes, cases, strict=True) if label]
    declined = [route.skill is None for route, (_, label) in zip(routes, cases, strict=True) if not label]
    return (
        statistics.fmean(route.candidates[0].name == label for route, label in matched),
        statistics.fmean(route.skill == label for route, label in matched),
        statistics.fmean(declined) if declined else np.nan,
    )


def nearest(texts, owners, cases, encoder):
    """How often the closest text is the right skill's."""
    queries, labels = zip(*(case for case in cases if case[1]), strict=True)
    closest = (encoder.encode(queries) @ encoder.encode(texts).T).argmax(axis=1)
    return float(np.mean(np.array(owners)[closest] == np.array(labels)))


def accuracy(corpus, encoder):
    rows, out_of_scope = [], [case for case in corpus.cases if not case[1]]
    for size, draws in ((20, 5), (50, 5), (150, 1)):
        figures = []
        for seed in range(draws):
            packages, cases = draw(corpus, size, "mined", random.Random(seed))
            cases = [case for case in cases if case[1]] + out_of_scope
            examples = [(request, package.skill.name) for package in packages for request in package.requests]
            descriptions = [(package.skill.description, package.skill.name) for package in packages]
            baselines = (nearest(*zip(*texts, strict=True), cases, encoder) for texts in (descriptions, examples))
            routes = routes_of(packages, cases, encoder)
            figures.append((*baselines, *shares(routes, cases)))
        rows.append((size, *np.mean(figures, axis=0).tolist()))
    print_table(("Skills", "Description only", "Nearest example", "Right first", "Routed right", "Declined"), rows)

    confidence = np.array([route.confidence for route in routes])
    right = np.array([route.candidates[0].name == label for route, (_, label) in zip(routes, cases, strict=True)])
    bands = np.digitize(confidence, (0.2, 0.4, 0.6, 0.8, 0.95))
    rows = [(int(sum(bands == b)), confidence[bands == b].mean(), right[bands == b].mean()) for b in np.unique(bands)]
    print_table(("Cases", "Mean confidence", "First candidate right"), rows)


def libraries(corpora, encoder):
    """Unmatched cases are the other labels' requests, which look much like the library's, and out-of-scope ones."""
    rows = []
    for corpus, sizes in corpora:
        for size in sizes:
            cells = []
            for style in ("mined", "described", "mixed"):
                figures = []
                for seed in range(max(1, 24 // (size + 1)) + (size < len(corpus.requests))):
                    rng = random.Random(seed)
                    packages, cases = draw(corpus, size, style, rng)
                    groups = ([case for case in cases if bool(case[1]) == matched] for matched in (True, False))
                    cases = [case for group in groups for case in rng.sample(group, min(len(group), 200 + 10 * size))]
                    figures.append(shares(routes_of(packages, cases, encoder), cases))
                cells.append(cell_of(figures))
            rows.append((corpus.name, len(packages), *cells[:2], cells[2] if size > 1 else ""))
    print_table(("Labels", "Skills", "With requests", "Description only", "Half and half"), rows)


def encoders(corpus, models, cache):
    """The same weights and threshold under encoders that had no part in fitting them. Uses every third case."""
    rows, corpus = [], replace(corpus, cases=corpus.cases[::3])
    for model in models:
        encoder, cells = CachedEncoder(model, cache), []
        for size, style, draws in ((3, "mined", 8), (20, "described", 2), (150, "mined", 1)):
            figures = []
            for seed in range(draws):
                packages, cases = draw(corpus, size, style, random.Random(seed))
                cases = [case for case, (_, label) in zip(cases, corpus.cases, strict=True) if case[1] or not label]
                figures.append(shares(routes_of(packages, cases, encoder), cases))
            cells.append(cell_of(figures))
        rows.append((model.rpartition("/")[2], *cells))
    print_table(("Encoder", "3 skills", "20, description only", "150 skills"), rows)


def cell_of(figures):
    return " / ".join("-" if np.isnan(share) else f"{100 * share:.0f}" for share in np.mean(figures, axis=0))


def together(corpora):
    """One library of all labels. Some of them overlap, as the skills of a large library do."""
    requests = {label: texts for corpus in corpora for label, texts in corpus.requests.items()}
    return Corpus("all four", requests, [case for corpus in corpora for case in corpus.cases])


def speed(corpus, model):
    """In processor time, through skill folders and the real encoder, from an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        write_atomically(Path(folder, "skillmine.toml"), f"[embedding]\nmodel = '{model}'\n")
        for label in corpus.requests:
            package = corpus.package(label)
            package = replace(package, skill=replace(package.skill, name=label.replace("_", "-")))
            for path, content in package_files(package).items():
                write_atomically(Path(folder, "skills", package.skill.name, path), content)
        encoder = load_encoder(Workspace.open(folder).settings.embedding)
        texts = [text for text, _ in corpus.cases]
        first, cached = (seconds(lambda: Router.load(folder).route("hello")) for _ in range(2))
        router = Router.load(folder)
        batch = seconds(router.route_batch, texts)
        # In turns of 100, not one by one: threads that spin after a route must not count towards the next embedding.
        turns = [texts[start::55] for start in range(5)]
        pairs = [(each(lambda text: encoder.encode([text]), turn), each(router.route, turn)) for turn in turns]
    embedding, route = np.median(pairs, axis=0) * 1000
    print(f"First load: {first:.1f} s. Cached load: {cached:.2f} s. A batch of {len(texts):,}: {batch:.1f} s.")
    print(f"Warm route: {route:.2f} ms; its embedding: {embedding:.2f} ms; ratio {route / embedding:.2f}.\n")


def each(function, texts):
    time.sleep(0.5)
    return seconds(lambda: [function(text) for text in texts]) / len(texts)


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def reranker(corpora, encoder):
    rows = []
    for corpus, size, style in corpora:
        packages, cases = draw(corpus, size, style, random.Random(0))
        groups = ([case for case in cases if bool(case[1]) == matched] for matched in (True, False))
        cases = [
            case
            for group, most in zip(groups, (600, 100), strict=True)
            for case in group[:: -(-len(group) // most) or 1]
        ]
        for model in (None, RERANKER):
            figures = shares(routes_of(packages, cases, encoder, reranker=model), cases)
            rows.append((corpus.name, len(packages), style, len(cases), "on" if model else "off", *figures[:2]))
    print_table(("Labels", "Skills", "Style", "Cases", "Reranker", "Right first", "Routed right"), rows)


def main():
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = options.parse_args()
    encoder, clinc = CachedEncoder(arguments.model, arguments.cache), routing_set(arguments.logs)
    banking, sgd, crosswoz = (
        labelled_log(arguments.logs, *log) for log in (("banking", 15), ("sgd_openings", 30), ("crosswoz", 100))
    )
    if "accuracy" in arguments.parts:
        accuracy(clinc, encoder)
    if "libraries" in arguments.parts:
        sizes = [(clinc, (1, 3, 20, 150)), (banking, (1, 3, 20, 74)), (sgd, (3, 18)), (crosswoz, (1, 3, 5))]
        libraries([*sizes, (together([clinc, banking, sgd, crosswoz]), (300,))], encoder)
    if "encoders" in arguments.parts:
        encoders(clinc, (arguments.model, *ENCODERS), arguments.cache)
    if "speed" in arguments.parts:
        speed(clinc, arguments.model)
    if "reranker" in arguments.parts:
        reranker([(clinc, 150, "mined"), (clinc, 48, "described"), (banking, 74, "mined")], encoder)


if __name__ == "__main__":
    main()
