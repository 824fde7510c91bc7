"""Chooses the tasks that a goal and some changed files call for, and puts them in order."""

import posixpath
from collections.abc import Collection, Sequence
from typing import Literal

from domain.checks.listing import TaskListing
from domain.checks.manifests import reachable_from, topological_order
from domain.checks.tasks import ROOT, CheckTask, Purpose
from domain.core.errors import Code, ScholarError
from domain.core.values import Problem, Sha256, Value, digest

Goal = Literal["verify", "build", "all"]

_CHECKS: tuple[Purpose, ...] = ("format", "lint", "typecheck", "test")
_ORDER: tuple[Purpose, ...] = ("build", *_CHECKS, "other")
_WANTED: dict[Goal, tuple[Purpose, ...]] = {"verify": _CHECKS, "build": ("build",), "all": _ORDER}


class CheckPlan(Value):
    goal: Goal
    changed: tuple[str, ...] = ()
    tasks: tuple[CheckTask, ...] = ()
    """The tasks to run, each after those that it needs."""
    source: Sha256 | None = None
    """The source's digest. An unreadable or oversized tree has none."""
    digest: Sha256 | None = None
    """The digest of the tasks and the source together."""
    problems: tuple[Problem, ...] = ()


def plan_checks(
    listing: TaskListing,
    source: str | None,
    goal: Goal = "verify",
    changed: Collection[str] = (),
    named: Sequence[str] = (),
) -> CheckPlan:
    """Plans the `named` tasks, else the goal's. An empty `changed` counts every file as changed."""
    paths = sorted(set(map(_relative_path, changed)))
    plan = CheckPlan(goal=goal, changed=tuple(paths), source=source, problems=listing.problems)
    if any(problem.code is Code.TASK_CYCLE for problem in listing.problems):
        return plan
    affected = _affected(listing, paths)
    chosen = [listing.find(id).id for id in named] or [
        task.id
        for task in listing.tasks
        if task.automatic and task.purpose in _WANTED[goal] and task.workspace in affected
    ]
    wanted = reachable_from(chosen, {task.id: task.needs for task in listing.tasks})
    place = {workspace: number for number, workspace in enumerate(listing.workspaces)}
    picked = [task for task in listing.tasks if task.id in wanted]
    picked.sort(key=lambda task: (place[task.workspace], _ORDER.index(task.purpose), task.id))
    by_id = {task.id: task for task in picked}
    ordered = topological_order({task.id: task.needs for task in picked}, "what the tasks need")
    tasks = tuple(by_id[id] for id in ordered)
    return plan.but(tasks=tasks, digest=source and digest([source, tasks]))


def _relative_path(path: str) -> str:
    normal = posixpath.normpath(path.replace("\\", "/"))
    if normal.split("/")[0] in ("", ".."):
        raise ScholarError(
            Code.INVALID_REQUEST,
            f"the changed file {path!r:.200} is outside the folder. Give its path from the folder.",
        )
    return normal


def _affected(listing: TaskListing, changed: Collection[str]) -> set[str]:
    """The workspaces that changed files affect. One in none, such as a lock file, affects all."""
    workspaces = listing.workspaces
    holders = [
        {w for w in workspaces if f"{path}/".startswith(f"{w}/")} - {ROOT} for path in changed
    ]
    if not holders or not all(holders):
        return set(workspaces)
    dependents = {w: [other for other in workspaces if w in workspaces[other]] for w in workspaces}
    return reachable_from(set().union(*holders), dependents) | {ROOT}
