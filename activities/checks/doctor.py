"""Says which of a folder's tasks can run. None is run for that, so much stays `unknown`."""

import os
import shutil
from pathlib import Path
from typing import Literal

from activities.checks.environments import CheckEnvironment
from activities.checks.scans import PACKAGES, SourceScan
from activities.checks.sources import PinnedSource
from activities.execution.environments import ExecutionEnvironment
from domain.checks.runs import CheckedRepository
from domain.checks.tasks import ROOT, CheckTask
from domain.core.errors import ScholarError
from domain.core.values import Value


class DoctorFinding(Value):
    name: str
    status: Literal["ok", "unknown", "failed"]
    detail: str


class Diagnosis(Value):
    can_run: bool
    """False if something has `failed`. True promises nothing about what is `unknown`."""
    checks: tuple[DoctorFinding, ...]


def diagnose(
    scan: SourceScan,
    source: PinnedSource,
    equipment: CheckEnvironment,
    repository: CheckedRepository,
) -> Diagnosis:
    found = [_sandbox(equipment)]
    found += (
        DoctorFinding(name=p.code, status="failed", detail=p.message)
        for p in source.listing.problems
    )
    if source.contents is not None:
        detail = f"{len(source.contents):,} files, with the digest {source.plan().source:.12}"
        found.append(DoctorFinding(name="source", status="ok", detail=detail))
    if not source.listing.problems and not source.plan().tasks:
        detail = "no task verifies anything, so the gate cannot pass. See `scholar check list`."
        found.append(DoctorFinding(name="plan", status="failed", detail=detail))
    found += (_task(t, scan, equipment, repository) for t in source.plan("all").tasks)
    return Diagnosis(can_run=all(one.status != "failed" for one in found), checks=tuple(found))


def _sandbox(equipment: CheckEnvironment) -> DoctorFinding:
    installation = equipment.installation
    try:
        installation.runner.prove(ExecutionEnvironment.plain(equipment.folder, os.defpath))
    except ScholarError as error:
        return DoctorFinding(name="sandbox", status="failed", detail=error.message)
    network = "the network" if installation.settings.checks.network else "no network"
    return DoctorFinding(name="sandbox", status="ok", detail=f"it starts. Tasks have {network}.")


def _task(
    task: CheckTask, scan: SourceScan, equipment: CheckEnvironment, repository: CheckedRepository
) -> DoctorFinding:
    environments, name = equipment.environments, task.command[0]
    environment = environments.get(task.workspace) or environments.get(ROOT)
    own = environment and shutil.which(name, path=f"{environment}/bin")
    if not (program := own or equipment.find(name)):
        where = " nor in the folder's environment" if environment else ""
        detail = f"`{name}` is {'neither' if where else 'not'} on your PATH{where}. Install it."
        return DoctorFinding(name=task.id, status="failed", detail=detail)
    if task.command[1:3] == ("-m", "pytest") and not _has_pytest(environment, equipment):
        detail = f"pytest is not installed for {program}. Install it."
        return DoctorFinding(name=task.id, status="failed", detail=detail)
    attempt = repository.latest(task.id)
    if attempt and attempt.status == "passed":
        detail = f"it has passed in the sandbox, in run {attempt.run}."
        return DoctorFinding(name=task.id, status="ok", detail=detail)
    detail = f"{program} is there, but its latest attempt has not passed."
    if attempt is None:
        detail = f"{program} is there, but the task has never run."
    if task.id.startswith("npm:") and not any(p.endswith(PACKAGES) for p in scan.installed):
        detail += f" There is no {PACKAGES}: if it needs packages, install them first."
    return DoctorFinding(name=task.id, status="unknown", detail=detail)


def _has_pytest(environment: str | None, equipment: CheckEnvironment) -> bool:
    places = [Path(environment)] if environment else equipment.roots
    is_open = environment and "= true" in _read(Path(environment) / "pyvenv.cfg")
    patterns = ("pytest", "lib*/*/site-packages/pytest")
    return bool(is_open) or any(any(p.glob(pattern)) for p in places for pattern in patterns)


def _read(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""
