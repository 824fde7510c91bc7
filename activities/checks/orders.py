"""All that a run of checks needs, fixed when it is queued. It is a blob, as it holds paths."""

import uuid
from dataclasses import replace
from typing import Literal

from activities.checks.environments import CheckEnvironment
from activities.execution.environments import ExecutionEnvironment
from activities.installation.installation import Installation
from domain.checks.options import ChecksFile
from domain.checks.planning import CheckPlan
from domain.checks.runs import CHECKS, CheckCommand, CheckedRepository, CheckRequest, PlannedTask
from domain.checks.tasks import ROOT, CheckTask
from domain.core.people import SYSTEM, Actor
from domain.core.values import Blob, File, Value
from domain.study.plans import Design
from domain.study.sites import Site, Toolchain

_VARIABLES = {
    "CI": "true",
    "NO_COLOR": "1",
    "npm_config_update_notifier": "false",
    "UV_NO_SYNC": "1",  # The environment is read-only.
}


class CheckOrder(Value):
    format: Literal[1] = 1
    plan: CheckPlan
    source: Blob
    """The `Tree` to check."""
    options: ChecksFile
    timeout: float
    site: Site
    toolchain: Toolchain
    design: Design | None = None
    network: bool
    label: str
    links: tuple[File, ...] = ()
    environments: dict[str, str] = {}

    @property
    def environment(self) -> ExecutionEnvironment:
        if self.design:
            return replace(
                ExecutionEnvironment.of(self.design, self.site), toolchain=self.toolchain
            )
        return ExecutionEnvironment(
            self.site, self.toolchain, network=self.network, label=self.label
        )

    def variables(self, task: CheckTask) -> dict[str, str]:
        own = {}
        if environment := self.environments.get(task.workspace) or self.environments.get(ROOT):
            own = {"VIRTUAL_ENV": environment, "PATH": f"{environment}/bin:{self.site.search_path}"}
        return {**_VARIABLES, **own, **self.options.env}


def order_of(
    plan: CheckPlan,
    source: Blob,
    options: ChecksFile,
    around: ExecutionEnvironment,
    equipment: CheckEnvironment,
) -> CheckOrder:
    installation, toolchain = equipment.installation, around.toolchain
    links = (
        File(path=path, **dict(installation.blobs.put(target.encode())), link=target)
        for path, target in equipment.links.items()
    )
    return CheckOrder(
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


def request_of(
    installation: Installation, order: CheckOrder, key: str, *, attended: bool
) -> CheckRequest:
    assert order.plan.source is not None, "a plan with no digest is never run"
    return CheckRequest(
        key=key,
        order=installation.blobs.put_value(order),
        source=order.plan.source,
        steps=tuple(PlannedTask(task=task.id, needs=task.needs) for task in order.plan.tasks),
        attended=attended,
    )


def load_repository(installation: Installation, id: str) -> CheckedRepository:
    return installation.record.load(CHECKS, id).state


def commit_check_command(
    installation: Installation, id: str, command: CheckCommand, actor: Actor = SYSTEM
) -> None:
    installation.record.commit(CHECKS, id, command, actor=actor, command_id=uuid.uuid4().hex)
