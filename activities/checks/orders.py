"""An order is all that a run needs, fixed when it is queued. It is a blob, as it holds paths."""

import uuid
from dataclasses import replace
from typing import Literal

from activities.checks.equipment import Equipment
from activities.installation import Installation
from activities.runners.surroundings import Surroundings
from domain.checks.options import Options
from domain.checks.planning import CheckPlan
from domain.checks.runs import CHECKS, CheckCommand, Repository, Request, Step
from domain.checks.tasks import ROOT, Task
from domain.people import SYSTEM, Actor
from domain.places import Site, Toolchain
from domain.plans import Design
from domain.values import Blob, File, Value

_VARIABLES = {
    "CI": "true",
    "NO_COLOR": "1",
    "npm_config_update_notifier": "false",
    "UV_NO_SYNC": "1",  # The environment is read-only.
}


class Order(Value):
    format: Literal[1] = 1
    plan: CheckPlan
    source: Blob
    """A `Tree`."""
    options: Options
    timeout: float
    site: Site
    toolchain: Toolchain
    design: Design | None = None
    network: bool
    label: str
    links: tuple[File, ...] = ()
    environments: dict[str, str] = {}

    @property
    def surroundings(self) -> Surroundings:
        if self.design:
            return replace(Surroundings.of(self.design, self.site), toolchain=self.toolchain)
        return Surroundings(self.site, self.toolchain, network=self.network, label=self.label)

    def variables(self, task: Task) -> dict[str, str]:
        own = {}
        if environment := self.environments.get(task.workspace) or self.environments.get(ROOT):
            own = {"VIRTUAL_ENV": environment, "PATH": f"{environment}/bin:{self.site.search_path}"}
        return {**_VARIABLES, **own, **self.options.env}


def order_of(
    plan: CheckPlan, source: Blob, options: Options, around: Surroundings, equipment: Equipment
) -> Order:
    installation, toolchain = equipment.installation, around.toolchain
    links = (
        File(path=path, **dict(installation.blobs.put(target.encode())), link=target)
        for path, target in equipment.links.items()
    )
    return Order(
        plan=plan,
        source=source,
        options=options,
        timeout=installation.settings.checks.timeout,
        site=around.site.but(search_path=equipment.search_path),
        toolchain=toolchain.but(
            roots=(*toolchain.roots, *equipment.shown),
            variables={**equipment.variables, **toolchain.variables},
        ),
        design=around.design,
        network=around.network,
        label=around.label,
        links=tuple(links),
        environments=equipment.environments,
    )


def request_of(installation: Installation, order: Order, key: str, *, attended: bool) -> Request:
    assert order.plan.source is not None, "a plan with no digest is never run"
    return Request(
        key=key,
        order=installation.blobs.put_value(order),
        source=order.plan.source,
        steps=tuple(Step(task=task.id, needs=task.needs) for task in order.plan.tasks),
        attended=attended,
    )


def repository(installation: Installation, id: str) -> Repository:
    return installation.record.load(CHECKS, id).state


def tell(installation: Installation, id: str, command: CheckCommand, actor: Actor = SYSTEM) -> None:
    installation.record.commit(CHECKS, id, command, actor=actor, command_id=uuid.uuid4().hex)
