"""Plans, starts, resumes and cancels runs. All that can be refused is, before any model call."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import Field

from activities.dsh.needs import messages_url, runtime_program
from activities.harness.folders import pin_inputs, read_harness
from activities.installation import Installation
from activities.models.routing import DEFAULT, HARNESS_ROLES, Model, has_model, require_price, route
from activities.outside import Outside
from activities.workspaces.surroundings import surroundings_of
from domain.errors import Code, ScholarError
from domain.fields import Name, Prose, Seed, Text
from domain.harness.library import Access
from domain.harness.runs import Mode, Request, tree_of
from domain.harness.trees import Harness
from domain.people import Actor
from domain.sessions.commands import CloseAssignment, GiveErrand
from domain.sessions.errands import Errand, consent_needed
from domain.spending import Limits, worst_case
from domain.units import Seconds
from domain.values import Tree, Value
from domain.workspaces.workspace import Workspace


class Allowance(Value):
    tokens: int | None = Field(default=None, ge=0, lt=2**53)
    """The most that the run may use in all. Default: the profile's limit."""
    usd: float | None = Field(default=None, ge=0)
    seconds: Seconds | None = None
    """The time limit, from now."""


class Shape(Allowance):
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


class Order(Shape):
    task: Text
    scripts: bool = False
    """Whether a harness may hold Python scripts, which run in the sandbox."""
    domain: Prose = Field(default="", max_length=300)
    """The field of the task, which chooses the library's shelf."""
    seed: Seed = 0
    """The same request is never paid for twice. Another seed buys a fresh run."""


class Estimate(Value):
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


def plan(installation: Installation, outside: Outside, shape: Shape) -> Estimate:
    most = _check_k(installation, shape)
    nodes, depth = (
        tree_of(shape.mode, shape.k, reflects=shape.library == "read-write"),
        dict[str, int](),
    )
    if shape.k == 1:
        nodes = [node for node in nodes if node.kind != "selector"]
    for node in nodes:
        depth[node.name] = 1 + max((depth.get(name, 0) for name in node.needs), default=0)
    is_set_up = shape.models or all(has_model(outside, role, {}) for role in HARNESS_ROLES)
    models = _routed(outside, shape.models, shape.usd) if is_set_up else {}
    _check_substrate(shape.substrate, models)
    tokens = installation.settings.agents.tokens if shape.tokens is None else shape.tokens
    costs = [
        worst_case(*split, m.price).cost
        for m in models.values()
        for split in ((tokens, 0), (0, tokens))
    ]
    bounds = [
        shape.usd,
        max(filter(None, costs), default=0) if costs and None not in costs else None,
    ]
    kinds: list[str] = [node.kind for node in nodes]
    return Estimate(
        mode=shape.mode,
        k=shape.k,
        max_k=most,
        rollouts=kinds.count("rollout"),
        edit_stages=sum(map(kinds.count, ("inv", "dom", "composer"))),
        selectors=kinds.count("selector"),
        reflectors=kinds.count("reflector"),
        stages_in_a_row=max(depth.values()),
        models={role: model.name for role, model in models.items()},
        max_tokens=tokens,
        max_usd=min((bound for bound in bounds if bound is not None), default=None),
    )


def give(
    installation: Installation,
    outside: Outside,
    order: Order,
    actor: Actor,
    *,
    inputs: Path | None,
    base: Path | None,
    project: str,
) -> str:
    """Returns the run's id. One that an agent orders waits for its person's consent."""
    settings, blobs = installation.settings.harness, installation.blobs
    _check_k(installation, order)
    if len(order.task.encode(errors="replace")) > settings.max_task_size:
        raise ScholarError(
            Code.LIMIT_EXCEEDED,
            "the task is past `harness.max_task_size`. Move its material into the inputs.",
        )
    harness = read_harness(base, settings, scripts=order.scripts) if base else Harness()
    routed = _routed(outside, order.models, order.usd)
    _check_substrate(order.substrate, routed)
    models = {role: model.id for role, model in routed.items()}
    request = Request(
        **order.model_dump(include={"k", "mode", "library", "scripts", "domain", "seed"}),
        task=order.task.replace("\r\n", "\n"),
        inputs=blobs.put_value(pin_inputs(installation, inputs) if inputs else Tree(files=())),
        base=blobs.put_value(harness),
        models=models,
        model_names=tuple(outside.models[id].name for id in models.values()),
        tenant=actor.name,
        project=project,
        substrate=None if order.substrate == "native" else order.substrate,
    )
    errand = installation.session(request.id).errand or Errand(
        kind="harness",
        label=f"Harness², {request.mode}, k = {request.k}",
        by=actor.name,
        request=blobs.put_value(request),
        limits=Limits(),
        models=models,
    )
    _give(installation, request.id, errand, order, actor)
    return request.id


def resume(
    installation: Installation, outside: Outside, id: str, allowance: Allowance, actor: Actor
) -> None:
    errand = installation.session(id).errand
    assert errand is not None, "the run has been given"
    models = _routed(outside, errand.models or {}, errand.limits.usd or allowance.usd)
    _check_substrate(installation.blobs.read_value(errand.request, Request).substrate, models)
    _give(installation, id, errand, allowance, actor)


def cancel(installation: Installation, id: str, actor: Actor) -> None:
    """Commands are ended from here too, since the worker that waits for one may be dead."""
    installation.tell_session(id, CloseAssignment(assignment=id, status="cancelled"), actor)
    for folder in (installation.home.steps / id).glob("*/*/*/"):
        installation.chores.cancel(folder)


def _give(
    installation: Installation, id: str, errand: Errand, allowance: Allowance, actor: Actor
) -> None:
    """A limit on spending that is not given again stays as it was."""
    installation.registry.require_spender(actor.name)
    empty = installation.blobs.put_value(Tree(files=()))
    installation.runner.prove(surroundings_of(installation, Workspace(base=empty)))
    limits = errand.limits.but(**allowance.model_dump(include={"tokens", "usd"}, exclude_none=True))
    deadline = allowance.seconds and datetime.now(UTC) + timedelta(seconds=allowance.seconds)
    awaits = consent_needed(actor, f"scholar harness resume {id}")
    command = GiveErrand(errand=errand.but(limits=limits, deadline=deadline), awaits=awaits)
    installation.tell_session(id, command, actor)


def _check_k(installation: Installation, shape: Shape) -> int:
    """Returns the most that it may be."""
    setting = "max_n" if shape.mode == "best-of-n" else "max_k"
    most: int = getattr(installation.settings.harness, setting)
    if not 1 <= shape.k <= most:
        raise ScholarError(
            Code.INVALID_REQUEST, f"`k` must be from 1 to {most} (setting `harness.{setting}`)."
        )
    return most


def _check_substrate(substrate: str | None, models: dict[str, Model]) -> None:
    if substrate == "dsh":
        runtime_program()
        if models:
            messages_url(models["rollout"])


def _routed(outside: Outside, ids: dict[str, str], usd: float | None) -> dict[str, Model]:
    models = {role: route(outside, role, ids) for role in HARNESS_ROLES}
    for model in models.values():
        require_price(model, usd)
    return models
