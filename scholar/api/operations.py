"""Routes for whoever operates an installation: health, metrics, and the hosts of a lab."""

import asyncio
from collections.abc import Awaitable

from fastapi import APIRouter, Request, Response
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.service import RPCError

from activities.installation.hosts import HostView, list_lab_hosts, set_admitted
from domain.core.errors import ScholarError
from domain.core.values import Value
from domain.installation.registry import require_owner
from scholar.api.service import Caller, Service

router = APIRouter(tags=["operations"])
probes = APIRouter(tags=["operations"])
"""The health routes. They need no token, and so say only whether each part answers."""

_PROBE_SECONDS = 3


class Readiness(Value):
    record: bool
    blobs: bool
    temporal: bool


@probes.get("/healthz")
async def live() -> dict[str, bool]:
    return {"live": True}


@probes.get("/readyz")
async def ready(request: Request, response: Response) -> Readiness:
    """Whether the record, the blobs and Temporal answer. The status is 503 unless all do."""
    service: Service = request.state.service
    installation, client = service.installation, service.messenger.client
    service.authenticator.count(None)
    namespace = DescribeNamespaceRequest(namespace=client.namespace)
    record, blobs, temporal = await asyncio.gather(
        _answers(asyncio.to_thread(installation.record.head)),
        _answers(asyncio.to_thread(lambda: installation.blobs.prove())),
        _answers(client.workflow_service.describe_namespace(namespace)),
    )
    response.status_code = 200 if record and blobs and temporal else 503
    return Readiness(record=record, blobs=blobs, temporal=temporal)


@router.get("/metrics", response_class=Response)
def metrics(call: Caller) -> Response:
    """The installation's metrics, for Prometheus. A token of the owner's agent will do."""
    from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

    from workers.metrics import Metrics

    require_owner(call.actor.but(kind="person"), "read its metrics")
    return Response(generate_latest(Metrics(call.installation)), media_type=CONTENT_TYPE_LATEST)


@router.get("/hosts")
def hosts(call: Caller) -> list[HostView]:
    require_owner(call.actor, "list its hosts")
    return list_lab_hosts(call.installation)


@router.put("/hosts/{id}/admission")
def admit(call: Caller, id: str) -> HostView:
    """Admits a lab host by signing its key, so that the manifests which it signs verify."""
    require_owner(call.actor, "admit a host")
    return set_admitted(call.installation, id, True, call.actor)


@router.delete("/hosts/{id}/admission")
def dismiss(call: Caller, id: str) -> HostView:
    """Dismisses a lab host. Its running jobs start again elsewhere, and finished ones stand."""
    require_owner(call.actor, "dismiss a host")
    return set_admitted(call.installation, id, False, call.actor)


async def _answers(question: Awaitable[object]) -> bool:
    try:
        await asyncio.wait_for(question, _PROBE_SECONDS)
    except (ScholarError, RPCError, OSError):
        return False
    return True
