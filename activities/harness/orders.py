"""Plans, starts, resumes and cancels harness runs. Every refusal comes before any model call."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import Field

from activities.agents.harness_folders import pin_inputs, read_harness
from activities.harness.dsh.requirements import messages_url, runtime_program
from activities.installation.installation import Installation
from activities.models.routing import DEFAULT, Model, has_model, require_price, route
from activities.roles import HARNESS_ROLES
from activities.settings.services import ExternalServices
from activities.workspaces.environments import environment_of
from domain.core.durations import Seconds
from domain.core.errors import Code, ScholarError
from domain.core.fields import Name, Prose, Seed, Text
from domain.core.people import Actor
from domain.core.spending import Limits, worst_case
from domain.core.values import Tree, Value
from domain.harness.files import Harness
from domain.harness.library import Access
from domain.harness.runs import HarnessRequest, Mode, tree_of
from domain.sessions.commands import CloseAssignment, RequestTask
from domain.sessions.standalone import StandaloneTask, consent_needed
from domain.study.workspace import Workspace


class RunLimits(Value):
    tokens: int | None = Field(default=None, ge=0, lt=2**53)
    """The most that the run may use in all. Default: the profile's limit."""
    usd: float | None = Field(default=None, ge=0)
    seconds: Seconds | None = None
    """The time limit, from now."""


class TreeOptions(RunLimits):
    k: int = 1
    """The width of a parallel run, or the depth of a sequential one."""
    mode: Mode = "parallel"
    library: Access = "off"
    model: Name | None = None
    """The id of one of the profile's models, for the rollouts and every other role."""
    editor_model: Name | None = None
    """Another, for the editors and the selector."""
    substrate: Literal["native", "dsh"] = "native"
    """What runs the rollouts: Scholar's own agents, or DeepSeek Harness."""

    @property
    def models(self) -> dict[str, str]:
        ids = {DEFAULT: self.model, "editor": self.editor_model, "selector": self.editor_model}
        return {role: id for role, id in ids.items() if id}


class HarnessOrder(TreeOptions):
    task: Text
    scripts: bool = False
    """Whether a harness may hold Python scripts, which run in the sandbox."""
    domain: Prose = Field(default="", max_length=300)
    """The field of the task, which chooses the library's shelf."""
    seed: Seed = 0
    """The same request is never paid for twice. Another seed buys a fresh run."""


class RunEstimate(Value):
    mode: Mode
    k: int
    max_k: int
    rollouts: int
    edit_stages: int
    selectors: int
    reflectors: int
    stages_in_a_row: int
    """The longest chain of nodes."""
    models: dict[str, str]
    """By role. Empty until one is set up."""
    max_tokens: int
    max_usd: float | None
    """If every token had the dearest price. None if a price is unknown."""


def plan(
    installation: Installation, services: ExternalServices, options: TreeOptions
) -> RunEstimate:
    most = _check_k(installation, options)
    nodes = tree_of(options.mode, options.k, reflects=options.library == "read-write")
    depth: dict[str, int] = {}
    if options.k == 1:
        nodes = [node for node in nodes if node.kind != "selector"]
    for node in nodes:
        depth[node.name] = 1 + max((depth.get(name, 0) for name in node.needs), default=0)
    is_set_up = options.models or all(has_model(services, role, {}) for role in HARNESS_ROLES)
    models = _routed(services, options.models, options.usd) if is_set_up else {}
    _check_substrate(options.substrate, models)
    tokens = installation.settings.agents.tokens if options.tokens is None else options.tokens
    costs = [
        worst_case(*split, m.price).cost
        for m in models.values()
        for split in ((tokens, 0), (0, tokens))
    ]
    dearest = max(filter(None, costs), default=0) if costs and None not in costs else None
    kinds: list[str] = [node.kind for node in nodes]
    return RunEstimate(
        mode=options.mode,
        k=options.k,
        max_k=most,
        rollouts=kinds.count("rollout"),
        edit_stages=sum(map(kinds.count, ("inv", "dom", "composer"))),
        selectors=kinds.count("selector"),
        reflectors=kinds.count("reflector"),
        stages_in_a_row=max(depth.values()),
        models={role: model.name for role, model in models.items()},
        max_tokens=tokens,
        max_usd=min((bound for bound in (options.usd, dearest) if bound is not None), default=None),
    )


def order_run(
    installation: Installation,
    services: ExternalServices,
    order: HarnessOrder,
    actor: Actor,
    *,
    inputs: Path | None,
    base: Path | None,
    project: str,
) -> str:
    """Starts a run and returns its id. One that an agent orders waits for its person's consent."""
    settings, blobs = installation.settings.harness, installation.blobs
    _check_k(installation, order)
    if len(order.task.encode(errors="replace")) > settings.max_task_size:
        raise ScholarError(
            Code.LIMIT_EXCEEDED,
            "the task is past `harness.max_task_size`. Move its material into the inputs.",
        )
    harness = read_harness(base, settings, scripts=order.scripts) if base else Harness()
    routed = _routed(services, order.models, order.usd)
    _check_substrate(order.substrate, routed)
    models = {role: model.id for role, model in routed.items()}
    request = HarnessRequest(
        **order.model_dump(include={"k", "mode", "library", "scripts", "domain", "seed"}),
        task=order.task.replace("\r\n", "\n"),
        inputs=blobs.put_value(pin_inputs(installation, inputs) if inputs else Tree(files=())),
        base=blobs.put_value(harness),
        models=models,
        model_names=tuple(services.models[id].name for id in models.values()),
        tenant=actor.name,
        project=project,
        substrate=None if order.substrate == "native" else order.substrate,
    )
    standalone = installation.session(request.id).standalone or StandaloneTask(
        kind="harness",
        label=f"Harness², {request.mode}, k = {request.k}",
        by=actor.name,
        request=blobs.put_value(request),
        limits=Limits(),
        models=models,
    )
    _request_run(installation, request.id, standalone, order, actor)
    return request.id


def resume(
    installation: Installation,
    services: ExternalServices,
    id: str,
    allowance: RunLimits,
    actor: Actor,
) -> None:
    standalone = installation.session(id).standalone
    assert standalone is not None, "the run has been given"
    models = _routed(services, standalone.models or {}, standalone.limits.usd or allowance.usd)
    request = installation.blobs.read_value(standalone.request, HarnessRequest)
    _check_substrate(request.substrate, models)
    _request_run(installation, id, standalone, allowance, actor)


def cancel(installation: Installation, id: str, actor: Actor) -> None:
    """Cancels a run, and ends its commands here since the worker that waits may be dead."""
    installation.tell_session(id, CloseAssignment(assignment=id, status="cancelled"), actor)
    for folder in (installation.home.steps / id).glob("*/*/*/"):
        installation.commands.cancel(folder)


def _request_run(
    installation: Installation,
    id: str,
    standalone: StandaloneTask,
    allowance: RunLimits,
    actor: Actor,
) -> None:
    """Records the request to start or resume a run. Spending limits not given again stay."""
    installation.registry.require_spender(actor.name)
    empty = installation.blobs.put_value(Tree(files=()))
    installation.runner.prove(environment_of(installation, Workspace(base=empty)))
    limits = standalone.limits.but(
        **allowance.model_dump(include={"tokens", "usd"}, exclude_none=True)
    )
    deadline = allowance.seconds and datetime.now(UTC) + timedelta(seconds=allowance.seconds)
    awaits = consent_needed(actor, f"scholar harness resume {id}")
    command = RequestTask(
        standalone=standalone.but(limits=limits, deadline=deadline), awaits=awaits
    )
    installation.tell_session(id, command, actor)


def _check_k(installation: Installation, options: TreeOptions) -> int:
    """Refuses a `k` that is out of range, and returns the largest that is allowed."""
    setting = "max_n" if options.mode == "best-of-n" else "max_k"
    most: int = getattr(installation.settings.harness, setting)
    if not 1 <= options.k <= most:
        raise ScholarError(
            Code.INVALID_REQUEST, f"`k` must be from 1 to {most} (setting `harness.{setting}`)."
        )
    return most


def _check_substrate(substrate: str | None, models: dict[str, Model]) -> None:
    if substrate == "dsh":
        runtime_program()
        if models:
            messages_url(models["rollout"])


def _routed(services: ExternalServices, ids: dict[str, str], usd: float | None) -> dict[str, Model]:
    models = {role: route(services, role, ids) for role in HARNESS_ROLES}
    for model in models.values():
        require_price(model, usd)
    return models
