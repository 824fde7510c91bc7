"""Runs a verified bundle's jobs again.

The plan is a stranger's. It gets the sandbox, and no network, secret or folder of this machine,
unless the person who checks it says otherwise.
"""

import asyncio
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from activities.bundles import staging
from activities.bundles.audit import BundleAudit
from activities.bundles.missing_packages import package_to_install
from activities.execution.attempts import Attempt
from activities.execution.folders import AttemptState, remove_tree
from activities.execution.runner import Runner
from activities.files.checks import check_data
from activities.portable.home import Home
from activities.settings.work import WorkSettings
from domain.core.errors import Code, ScholarError
from domain.process.project import Project
from domain.process.reruns import compare_reruns
from domain.study.changes import join_words
from domain.study.contracts import Cell, Contract
from domain.study.papers import Replication
from domain.study.plans import Design, Plan
from domain.study.runs import Run
from domain.study.sites import Site
from outbox.blobs import Blobs

_POLL = 0.5
_LOG_LINES = 5
_NAMED = 6

Tell = Callable[[str], None]


@dataclass(frozen=True)
class RerunOptions:
    """What the person who checks a bundle asks for, and allows."""

    runner: str | None = None
    """Default: the sandbox, or a container for jobs that ran in an image."""
    python: Path | None = None
    data: tuple[str, ...] = ()
    """Each as NAME=PATH."""
    all_seeds: bool = False
    network: bool = False
    secrets: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Repeat:
    replications: tuple[Replication, ...]
    faults: tuple[str, ...]
    lacking: str | None = None
    """What to install, if a job ended for want of one of the authors' packages."""


def rerun(audit: BundleAudit, choices: RerunOptions, settings: WorkSettings, tell: Tell) -> Repeat:
    """Runs a bundle's jobs again. `tell` gets progress, and how they differ from the authors'."""
    project, contract = audit.project, audit.project.contract
    assert contract is not None, "a bundle that verifies has a contract in force"
    scratch = Path(tempfile.mkdtemp(prefix="scholar-rerun-")).resolve()
    try:
        home = Home(scratch / "home")
        blobs = Blobs(home.blobs)
        runner = Runner(home, blobs, settings.jobs, settings.programs)
        plan, site, differences = _stage(audit, contract.plan, choices, scratch, home, blobs, tell)
        for design in plan.experiments:
            _preflight(runner, design, plan, site, choices)
        attempts = {
            id: Attempt(
                folder=home.jobs / str(number) / "attempt",
                checkpoint=home.jobs / str(number) / "checkpoint",
                design=plan.design(cell.experiment),
                code=plan.code,
                site=site,
                condition=cell.condition,
                arm=cell.arm,
                seed=seed,
                secrets=choices.secrets,
            )
            for number, (id, cell, seed) in enumerate(_chosen(project, contract, choices))
        }
        runs = asyncio.run(_run_all(runner, attempts, tell))
        logs = {id: blobs.read(run.log) for id, run in runs.items() if run.problem}
        lacks = {id: package_to_install(log, differences) for id, log in logs.items()}
        runs = {id: run for id, run in runs.items() if not lacks.get(id)}
        lacking = next(filter(None, lacks.values()), None)
        found = compare_reruns(project, {id: run.values for id, run in runs.items()})
        return Repeat(found, (*_failures(runs, blobs), *_mismatches(found)), lacking)
    finally:
        remove_tree(scratch)


def _stage(
    audit: BundleAudit,
    plan: Plan,
    choices: RerunOptions,
    scratch: Path,
    home: Home,
    blobs: Blobs,
    tell: Tell,
) -> tuple[Plan, Site, list[str]]:
    plan = staging.store_run_inputs(audit, plan, blobs)
    data = staging.place_data(audit, plan, choices.data, scratch)
    tamed = plan.but(experiments=tuple(_tamed(d, choices) for d in plan.experiments))
    site, differences = staging.find_site(tamed, blobs, scratch / "study", choices.python, data)
    for design in tamed.experiments:
        try:
            check_data(design, site, home, blobs)
        except ScholarError as error:
            advice = "Give `--data` the authors' version."
            raise ScholarError(error.code, error.cause, advice) from None
    if differences:
        tell(
            f"This environment is not the authors': {join_words(differences, _NAMED)}. "
            "See `--python`."
        )
    for withheld in dict.fromkeys(w for d in plan.experiments for w in _withheld(d, choices, data)):
        tell(f"The authors' jobs had {withheld}.")
    if any(design.within for design in plan.experiments):
        tell("The authors' jobs ran through Slurm. These run on this machine.")
    return tamed, site, differences


def _tamed(design: Design, choices: RerunOptions) -> Design:
    if choices.runner == "container" and not design.image:
        raise ScholarError(
            Code.INVALID_REQUEST,
            f"`{design.name}` ran in no image, so `--runner container` has none.",
        )
    runner = choices.runner or ("container" if design.image else "sandbox")
    return design.but(
        runner=runner,
        within=None,
        image=design.image if runner == "container" else None,
        network=design.network and choices.network,
        secrets=tuple(name for name in design.secrets if name in choices.secrets),
    )


def _withheld(design: Design, choices: RerunOptions, data: Mapping[str, Path]) -> Iterator[str]:
    if design.network and not choices.network and choices.runner != "process":
        yield "the network. These do not, unless you add `--network`"
    for name in (name for name in design.secrets if name not in choices.secrets):
        yield f"the secret {name}. These do not, unless you add `--secret {name}`"
    for name in (name for name in design.mounts if name not in data):
        yield f"the folder {name}. Here it is empty, unless you add `--data '{name}=PATH'`"


def _preflight(
    runner: Runner, design: Design, plan: Plan, site: Site, choices: RerunOptions
) -> None:
    try:
        runner.preflight(design, plan.code, site, choices.secrets)
    except ScholarError as error:
        if design.image and error.code in (Code.RUNNER_UNAVAILABLE, Code.IMAGE_MISSING):
            advice = "Or `--runner sandbox` runs them in an environment of yours (see `--python`)."
            raise ScholarError(error.code, f"{error.message} {advice}") from None
        if error.code is not Code.RUNNER_UNAVAILABLE or design.gpus:
            raise
        # The runner's own advice is to edit study.toml, which a bundle's reader does not have.
        advice = "`--runner process` runs the bundle's code with no isolation, if you trust it."
        raise ScholarError(error.code, error.cause, advice) from None


def _chosen(
    project: Project, contract: Contract, choices: RerunOptions
) -> list[tuple[str, Cell, int]]:
    """The jobs to run again: each arm's first seed with a result, by condition, or every one."""
    chosen: dict[str, tuple[str, Cell, int]] = {}
    for cell in contract.cells:
        seeds = zip(cell.jobs, contract.plan.design(cell.experiment).seeds, strict=True)
        done = [(id, cell, seed) for id, seed in seeds if project.jobs[id].status == "succeeded"]
        chosen |= {job[0]: job for job in (done if choices.all_seeds else done[:1])}
    return list(chosen.values())


async def _run_all(runner: Runner, attempts: Mapping[str, Attempt], tell: Tell) -> dict[str, Run]:
    """A job that fails ends the rerun early, since the cause is seldom its seed."""
    runs: dict[str, Run] = {}
    waiting = iter(attempts.items())

    async def take_turns() -> None:
        for id, attempt in waiting:
            if any(run.problem for run in runs.values()):
                return
            runs[id] = await _run(runner, attempt)
            tell(
                f"[{len(runs)}/{len(attempts)}] {id} {runs[id].outcome} in {runs[id].seconds:.1f} s"
            )

    tell(f"Running {len(attempts)} jobs again.")
    parallel = min((attempt.design.parallel for attempt in attempts.values()), default=1)
    await asyncio.gather(*(take_turns() for _ in range(min(parallel, len(attempts)))))
    return runs


async def _run(runner: Runner, attempt: Attempt) -> Run:
    while (slot := runner.reserve(attempt.design)) is None:  # noqa: ASYNC110
        await asyncio.sleep(_POLL)
    try:
        runner.start(attempt, slot)
        while await runner.wait(attempt.folder, _POLL) is AttemptState.RUNNING:
            pass
    finally:
        # A job is made to outlive whoever started it, but nobody would come back for this one.
        runner.cancel(attempt.folder)
        while await runner.wait(attempt.folder, _POLL) is AttemptState.RUNNING:
            pass
    run = runner.collect(attempt)
    remove_tree(attempt.folder.parent)
    return run


def _failures(runs: Mapping[str, Run], blobs: Blobs) -> Iterator[str]:
    for id, run in runs.items():
        if run.problem:
            end = blobs.read(run.log).decode(errors="replace").splitlines()[-_LOG_LINES:]
            quoted = "".join(f"\n    {line[:300]}" for line in end)
            yield f"The rerun of {id} gave no result: {run.problem.message}{quoted}"


def _mismatches(found: tuple[Replication, ...]) -> Iterator[str]:
    for r in found:
        if r.rerun is not None and not r.matches:
            original, again, tolerance = r.printed
            yield (
                f"The rerun of {r.job} gives {again} for `{r.metric}`. The bundle has "
                f"{original}, and allows a difference of {tolerance}."
            )
