"""Jobs as arms by seeds, and one job with its log, manifest and outputs."""

import json
import os
from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Query, Response

from activities.installation.outputs import open_log
from domain.process.rules.jobs import find
from domain.study.jobs import Job
from domain.study.runs import Manifest
from scholar.api import jobs
from scholar.console.pages import Visitor

router = APIRouter()

_LOG_TAIL, _SEEDS_SHOWN = 256 * 1024, 100
Grid = dict[tuple[str, str], dict[int, Job]]
"""Jobs by condition and arm, then by seed."""


@router.get("/projects/{project}/jobs")
def grid(visit: Visitor, project: str, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
    p = visit.project(project)
    grids: defaultdict[tuple[str, int, str], Grid] = defaultdict(lambda: defaultdict(dict))
    for contract in p.contracts[-1:]:
        for cell in contract.cells:
            for job in (p.jobs[id] for id in cell.jobs):
                row = cell.condition, cell.arm
                grids["Contract {}", contract.version, cell.experiment][row][job.spec.seed] = job
                if rerun := p.jobs.get(f"{job.spec.id}-rerun"):
                    grids["Reruns", 0, cell.experiment][row][job.spec.seed] = rerun
    for pilot in reversed(p.pilots):
        for job in (p.jobs[id] for id in pilot.jobs):
            spec, row = job.spec, (job.spec.condition, job.spec.arm)
            grids["Pilot {}", pilot.number, spec.experiment][row][spec.seed] = job
    seeds = {
        key: list({seed: 0 for row in one.values() for seed in row}) for key, one in grids.items()
    }
    return visit.show(
        "jobs",
        grids=grids,
        seeds={key: each[skip : skip + _SEEDS_SHOWN] for key, each in seeds.items()},
        later=skip + _SEEDS_SHOWN
        if any(len(s) > skip + _SEEDS_SHOWN for s in seeds.values())
        else None,
    )


@router.get("/projects/{project}/jobs/{job}")
def one_job(visit: Visitor, project: str, job: str) -> Response:
    call, p = visit.call, visit.project(project)
    found = find(p, job)
    with open_log(call.installation, p.id, found) as log:
        offset = max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL)
    signed = jobs.manifest(call, p.id, job) if found.result and call.may(p, "read_all") else None
    has_outputs = found.result and call.may(p, "read_logs")
    return visit.show(
        "job",
        job=found,
        offset=offset,
        manifest=signed and Manifest.model_validate(signed.body),
        signed=signed and json.dumps(signed.model_dump(mode="json"), indent=2, ensure_ascii=False),
        outputs=jobs.outputs(call, p.id, job).files if has_outputs else (),
    )
