"""Harness runs: the tree, each edit's diff, and the deliverables side by side."""

from fastapi import APIRouter, Response

from activities.harness.evidence import deliverable
from activities.harness.store import StoredHarnessRun
from activities.harness.views import detail_of, view_of
from domain.core.clipping import clipped
from outbox.nodes import standalone_tasks_of
from scholar.api import harness
from scholar.console.pages import Visitor

router = APIRouter()

_SHOWN = 20_000


@router.get("/harness")
def runs(visit: Visitor) -> Response:
    visit.watch(None)
    call = visit.call
    tasks = standalone_tasks_of(call.installation.record.database, call.actor.name)
    reviews = [node for node in tasks if node.id.startswith("review-")]
    return visit.show("harness-runs", runs=harness.list_runs(call)[::-1], reviews=reviews[::-1])


@router.get("/harness/{run}")
def one_run(visit: Visitor, run: str) -> Response:
    visit.watch(id := harness.find_run(visit.call, run))
    found = StoredHarnessRun(visit.call.installation, id)
    done = [node for node in found.nodes if node.name in found.results]
    compared = (n for n in done if n.kind == "rollout" and (n.is_final or n.edit is None))
    return visit.show(
        "harness",
        run=view_of(found),
        request=found.request,
        inputs=found.inputs.files,
        edits=[detail_of(found, node) for node in done if node.kind in ("inv", "dom", "composer")],
        deliverables={
            node.name: clipped(deliverable(found, node.name), _SHOWN) for node in compared
        },
    )
