"""Predict what approving or changing skills would do to routing."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from skillmine.embedding import load_encoder
from skillmine.embedding.encoder import Vectors
from skillmine.library import load_skills
from skillmine.library.chains import load_chains
from skillmine.library.names import same_form
from skillmine.model.skill import Package
from skillmine.model.trajectory import Trajectory
from skillmine.model.week import week_label
from skillmine.quality.evaluation import Tally, evaluate, for_any_role
from skillmine.quality.gate import Impact, Move, key_of, losses, moves, passing
from skillmine.routing import Router
from skillmine.routing.cache import Cache
from skillmine.settings import Workspace
from skillmine.stages import results
from skillmine.stages.masking import quotable_requests

MAX_REQUESTS = 1500
MASKING_SAMPLE = 100

__all__ = ["Impact", "predict_impact"]


def predict_impact(workspace: Workspace, *packages: Package) -> Impact:
    """Each package joins the library, in place of any skill of its name. Nothing but caches is written."""
    library = load_skills(workspace.skills_dir)
    week, trajectories = _last_week(workspace)
    requests = [trajectory.request for trajectory in trajectories]
    if not (requests or any(package.cases for package in library)):
        return Impact()
    changed = {same_form(package.skill.name): package for package in packages}
    proposed = list(({same_form(package.skill.name): package for package in library} | changed).values())
    old, new = (_router(workspace, skills) for skills in (library, proposed))

    # The proposed cases on both sides, so that a changed skill is held to the cases that it keeps.
    known = {same_form(package.skill.name) for package in library}
    chains = [file.name for file in load_chains(workspace.skills_dir)]
    before = evaluate(old, [package for package in proposed if same_form(package.skill.name) in known], chains)
    after = evaluate(new, proposed, chains)
    passed, failed = passing(before), {key_of(trial) for trial in before.misses}
    sample = random.Random(0).sample(requests, min(len(requests), MAX_REQUESTS))
    routes = ([route.skill for route in router.route_batch(sample)] for router in (old, new))
    return Impact(
        losses=tuple(losses(passed, after, workspace.settings.routing.tolerance)),
        gained=tuple(trial for trial in after.trials if trial.passed and key_of(trial) in failed),
        own_cases=Tally.of([trial.passed for trial in after.trials if same_form(trial.owner) in changed]),
        compared_cases=len(passed),
        week=week if requests else None,
        compared_requests=len(sample),
        week_requests=len(requests),
        moves=_masked(workspace, moves(sample, *routes), trajectories),
    )


def _masked(workspace: Workspace, found: Sequence[Move], trajectories: Sequence[Trajectory]) -> tuple[Move, ...]:
    """The examples are shown and may be recorded, so they lose their names and ids."""
    if not found:
        return ()
    asked = {trajectory.request: trajectory for trajectory in trajectories}
    # Some other conversations too, since they show which fields hold ids.
    others = random.Random(0).sample(trajectories, min(len(trajectories), MASKING_SAMPLE))
    texts = quotable_requests(workspace, [*(asked[move.example] for move in found), *others])
    return tuple(replace(move, example=texts.get(asked[move.example].id, "")) for move in found)


def _last_week(workspace: Workspace) -> tuple[str | None, list[Trajectory]]:
    """The trajectories of the latest run's week, in an order that does not depend on the logs'."""
    discovery = results.load_discovery(workspace)
    if discovery is None:
        return None, []
    trajectories = chain(discovery.unassigned, *(topic.members for topic in discovery.topics))
    of_week = (trajectory for trajectory in trajectories if trajectory.week == discovery.week)
    return week_label(discovery.week), sorted(of_week, key=lambda t: (t.request, t.id))


def _router(workspace: Workspace, packages: Sequence[Package]) -> Router:
    """Without the reranker and the LLM: the gate must be quick, and give the same answer twice."""
    routing = workspace.settings.routing.model_copy(update={"reranker": None, "llm": False})
    local = Workspace(workspace.root, workspace.settings.model_copy(update={"routing": routing}))
    return Router(local, for_any_role(packages), encode=partial(_vectors, workspace))


def _vectors(workspace: Workspace, texts: Sequence[str]) -> Vectors:
    encoder = load_encoder(workspace.settings.embedding)
    return Cache(workspace.cache_dir, encoder, partial(results.load_vectors, workspace)).vectors(texts)
