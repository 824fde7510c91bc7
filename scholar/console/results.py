"""The results, the runs behind each number, and the manuscript."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from activities.manuscript.previews import page_count, page_picture
from domain.core.errors import Code, ScholarError
from domain.manuscript.results import Results
from scholar.api.service import Call, Caller
from scholar.console.pages import Visitor
from scholar.console.plots import Axis

router = APIRouter()


@router.get("/projects/{project}/results")
def results(visit: Visitor, project: str) -> Response:
    p = visit.project(project)
    found = Results(p) if p.analysis else None
    return visit.show(
        "results", axis=Axis.over, printed=found and found.texts, shown=found and found.shown
    )


@router.get("/projects/{project}/runs")
def runs(
    visit: Visitor,
    project: str,
    contract: Annotated[int, Query(ge=1)],
    experiment: str,
    arm: str,
    metric: str,
    condition: str = "",
    against: str | None = None,
) -> Response:
    p = visit.project(project)
    cells = {
        cell.arm: [p.jobs[id] for id in cell.jobs]
        for held in p.contracts[contract - 1 : contract]
        for cell in held.cells
        if (cell.experiment, cell.condition) == (experiment, condition)
        and cell.arm in (arm, against)
    }
    arms = [name for name in (arm, against) if name is not None]
    if not cells.keys() >= set(arms):
        raise ScholarError(Code.NOT_FOUND, "the contract has no such runs.")
    rows = list(zip(*(cells[name] for name in arms), strict=True))
    values = [[job.values.get(metric) for job in row] for row in rows]
    differences = [None if a is None or b is None else a - b for a, b in values] if arms[1:] else []
    labels = p.labels_in(contract)
    return visit.show(
        "runs",
        arms=[labels.arm(experiment, name) for name in arms],
        quantity=labels.metric(experiment, metric),
        rows=rows,
        values=[value for row in values for value in row],
        differences=differences,
        metric=metric,
        condition=labels.condition(experiment, condition),
        contract=contract,
    )


@router.get("/projects/{project}/manuscript")
def manuscript(visit: Visitor, project: str) -> Response:
    p, call = visit.project(project), visit.call
    blobs = call.installation.blobs
    reads_all = call.may(p, "read_all")
    pdf = p.manuscript.pdf if p.manuscript and p.is_written else None
    return visit.show(
        "manuscript",
        pdf=pdf,
        pages=page_count(blobs.read(pdf)) if pdf else 0,
        report=blobs.read(p.critique.report).decode() if p.critique and reads_all else "",
    )


@router.get("/projects/{project}/manuscript/{sha256}/{page}.png")
async def page(
    call: Caller, project: str, sha256: str, page: Annotated[int, Path(ge=1)]
) -> Response:
    """A PDF page as a picture, which shows on a phone and runs nothing in our origin."""
    pdf = await asyncio.to_thread(_pdf, call, project, sha256, page)
    picture = await call.service.side.call(page_picture, pdf, page)
    headers = {"Cache-Control": "private, max-age=86400, immutable"}
    return Response(picture, media_type="image/png", headers=headers)


def _pdf(call: Call, project: str, sha256: str, page: int) -> bytes:
    manuscript = call.project(project).manuscript
    if manuscript and manuscript.pdf.sha256 == sha256:
        pdf = call.installation.blobs.read(manuscript.pdf)
        if page <= page_count(pdf):
            return pdf
    raise ScholarError(Code.NOT_FOUND, "the manuscript has no such page.")
