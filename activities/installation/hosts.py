"""The hosts of a lab as its owner sees them, and admitting or dismissing one."""

from typing import Literal

from activities.installation.installation import Installation
from domain.core.errors import Code, ScholarError
from domain.core.people import Actor
from domain.core.signatures import EndorsedKey, sign
from domain.core.values import Value
from domain.installation.hosts import host_queue_suffix
from domain.installation.registry import SetHost
from outbox.leases import seconds_since_renewal


class HostView(Value):
    id: str
    name: str
    queues: tuple[str, ...]
    standing: Literal["trusted", "admitted", "waiting"]
    """A trusted host has the installation's key. A waiting one gets no job."""
    silent_for: float | None
    """Seconds since it renewed its lease."""


def list_lab_hosts(installation: Installation) -> list[HostView]:
    heard = seconds_since_renewal(installation.record.database) if installation.is_shared else {}
    return [
        HostView(
            id=id,
            name=host.name,
            queues=host.queues,
            standing=("admitted" if host.endorsement else "waiting")
            if host.is_runner
            else "trusted",
            silent_for=heard.get(host_queue_suffix(id)),
        )
        for id, host in installation.registry.hosts.items()
    ]


def set_admitted(installation: Installation, id: str, admitted: bool, actor: Actor) -> HostView:
    """Admits or dismisses a lab host, named by its id since a host chooses its own name."""
    if (host := installation.registry.hosts.get(id)) is None:
        raise ScholarError(Code.NOT_FOUND, f"no host has the id {id}. See `scholar host list`.")
    if not host.is_runner:
        raise ScholarError(
            Code.INVALID_REQUEST,
            f"{host.name} has the installation's key, so it is trusted. To give it no jobs, set "
            "`host.queues = []` there.",
        )
    endorsement = sign("host", EndorsedKey(key=host.key), installation.key) if admitted else None
    installation.tell_registry(SetHost(host=host.but(endorsement=endorsement)), actor)
    return next(view for view in list_lab_hosts(installation) if view.id == id)
