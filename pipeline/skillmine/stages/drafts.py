"""Places a run's drafts in `skills_drafts/`."""

from pathlib import Path

from skillmine.disk import write_atomically
from skillmine.model.progress import Progress, silent
from skillmine.model.topic import Discovery, DraftState, Placement, Topic
from skillmine.settings import Workspace
from skillmine.skillfile import package_files


def apply_decisions(workspace: Workspace, discovery: Discovery) -> Discovery:
    return discovery


def write_drafts(workspace: Workspace, discovery: Discovery, progress: Progress = silent) -> dict[str, Placement]:
    from skillmine.stages.drafting import build_packages

    placements = {}
    for topic_id, package in build_packages(workspace, discovery, discovery.flagged, progress).items():
        for path, content in package_files(package).items():
            write_atomically(workspace.drafts_dir / package.skill.name / path, content)
        placements[topic_id] = Placement(DraftState.NEW, f"skills_drafts/{package.skill.name}")
    return placements


def remove_sample_drafts(workspace: Workspace) -> None:
    pass


def untouched_files(workspace: Workspace) -> list[Path]:
    return []


def topic_of(workspace: Workspace, discovery: Discovery, name: str) -> Topic | None:
    return next((topic for topic in discovery.topics if topic.name == name), None)
