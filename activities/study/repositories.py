"""Pins a study folder that has no experiment yet."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from activities.installation.installation import Installation
from activities.study.plans import capture_plan
from domain.core.errors import Code, ScholarError
from domain.core.values import Tree
from domain.study.experiments import BASELINE, ArmEntry, Experiment, Resources
from domain.study.metrics import Metric
from domain.study.repositories import Repository
from domain.study.study_file import Engineer, Idea, Study


def pin_repository(
    installation: Installation,
    folder: Path,
    study: Study,
    search_path: str,
    apart: Collection[Path],
    git_variables: Mapping[str, str] | None = None,
    recorded: Tree | None = None,
) -> Repository | None:
    """Pins a folder for the engineer. None if it has no code and there is no `[engineer]`."""
    terms, blobs = study.engineer or Engineer(), installation.blobs
    frame = Experiment(
        **{name: getattr(terms, name) for name in Resources.model_fields},
        command=(terms.program,),
        seeds=(1, 2),
        arms={BASELINE: ArmEntry(), "treatment": ArmEntry()},
        metrics=(Metric(name="score", better="higher"),),
    )
    try:
        plan, site = capture_plan(
            folder,
            study.but(experiment=frame, idea=Idea(hypothesis="Not known."), reproduction=None),
            search_path=search_path,
            pinned_apart=apart,
            home=installation.home,
            blobs=blobs,
            settings=installation.settings.snapshot,
            git_variables=git_variables,
            recorded=recorded,
        )
    except ScholarError as error:
        if error.code is Code.DISK_FULL:
            raise
        raise ScholarError(
            error.code,
            f"{error.message} This folder is read for the engineer, whose `program` and `data` go "
            "under `[engineer]`. `engineer = false` under `[agents]` leaves the experiment to you.",
        ) from None
    if study.engineer is None and not blobs.read_value(plan.code, Tree).files:
        return None
    return Repository(
        code=plan.code,
        frame=plan.experiments[0],
        site=blobs.put_value(site),
        protected=tuple(_from_top(pattern, folder) for pattern in study.protected),
        exclude=study.exclude,
        rounds=terms.rounds,
        pilot_seeds=terms.pilot_seeds,
        max_seeds=terms.max_seeds,
        budget=study.budget,
        release=study.release,
        reproduction=study.reproduction,
    )


def _from_top(pattern: str, folder: Path) -> str:
    """Spells a full path into the folder as a pattern, since as it is it would match nothing."""
    path = Path(os.path.expanduser(pattern))  # noqa: PTH111 (it never raises)
    for above in path.parents if path.is_absolute() else ():
        if Path(os.path.realpath(above)) == folder:
            return f"/{path.relative_to(above)}"
    return pattern
