"""Routes that take in a study folder on this machine: to run it, to pilot it, or as a fixture."""

import asyncio
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter
from pydantic import AfterValidator, Field, SecretStr

from activities.execution.used_data import unread_edits
from activities.study.history import refuse_seeds_piloted_before
from activities.study.pinning import AgentSetup, pin_study
from activities.study.study_file import read_study
from activities.study.study_folders import (
    check_join,
    join,
    joined_project,
    project_ids,
    remember_folder,
)
from domain.core.errors import Code, ScholarError
from domain.core.values import Value
from domain.installation.registry import RegisterFixture, require_owner
from domain.process import commands as c
from domain.process.project import Project
from domain.process.rules.studies import with_agents_work
from domain.study.changes import join_words, plan_changes
from domain.study.other_study import signs_of_another_study
from domain.study.placeholders import check_edited
from domain.study.states import State
from domain.study.study_file import Mode, Study
from domain.study.submissions import Submission, draft_of, fixture_hash
from scholar.api.lookup import find_joined
from scholar.api.service import Call, Caller, RequestBody
from scholar.api.status import Status, status_of
from workers.profiles import profile_secrets

router = APIRouter(tags=["studies"])

_AFRESH = "To start this folder afresh, remove the `project` line from its study.toml."


def _absolute(path: Path) -> Path:
    if not path.is_absolute() or "\0" in str(path):
        raise ValueError("give an absolute path")
    return path


AbsolutePath = Annotated[Path, AfterValidator(_absolute)]


class Folder(RequestBody):
    folder: Annotated[AbsolutePath, AfterValidator(lambda path: path.resolve())]
    search_path: str
    """The PATH on which to find the study's program."""
    git_variables: dict[str, str] | None = None
    """The caller's `HOME`, `XDG_CONFIG_HOME` and `GIT_CONFIG_*`, by which git finds what it is to
    ignore. Default: the stack's."""
    secrets: dict[str, SecretStr] = {}
    """Values for the study's `secrets`. They are kept in the home, outside the record."""


class RunRequest(Folder):
    approve: bool = False
    amend: bool = False
    keep_runs: bool = False
    """With `amend` and `reason`: keep finished runs, if one seed of each arm repeats its values."""
    new: bool = False
    panels: bool = False
    dsh_home: AbsolutePath | None = None
    """The caller's `DSH_HOME`, whose teams may review the paper."""
    mode: Mode | None = None
    reason: c.Reason = ""


class PilotRequest(Folder):
    seeds: int = Field(default=2, ge=1, le=100)
    experiments: tuple[str, ...] = ()
    arms: tuple[str, ...] = ()


class Submitted(Value):
    status: Status
    notes: tuple[str, ...] = ()
    pilot: int | None = None


class Fixture(Value):
    fixture: str
    name: str


@router.post("/studies")
async def run(call: Caller, request: RunRequest) -> Submitted:
    """Creates the folder's project, or brings it the folder's edits."""
    if request.keep_runs and not (request.amend and request.reason):
        raise ScholarError(
            Code.INVALID_REQUEST,
            "`--keep-runs` goes with `--amend`, and with a `--reason` that says why the edits "
            "change no result. The paper prints it.",
        )
    p = await asyncio.to_thread(_project_of, call, request, new=request.new)
    agents = AgentSetup(await asyncio.to_thread(call.service.services), request.dsh_home)
    submission, notes = None, list[str]()
    if p.ending or p.archived:
        joined = await asyncio.to_thread(joined_project, call.installation, request.folder)
        notes = [_AFRESH if joined else "`scholar run --new` starts this folder afresh."]
    elif p.is_agreed and not request.amend:
        submission, notes = await asyncio.to_thread(_prose_only, call, p, request, agents)
    else:
        submission = await asyncio.to_thread(_pin, call, p, request, agents)
        submission = submission.but(mode=request.mode or submission.mode)
        submission = await asyncio.to_thread(_with_rereadings, call, p, submission)
        if p.is_agreed and not _edits(p, submission):
            notes = ["Nothing differs from the approved contract, so there is nothing to amend."]
        elif p.contracts and submission.plan:
            blobs = call.installation.blobs
            submission = submission.but(
                unread=await asyncio.to_thread(unread_edits, p, submission.plan, blobs),
                keep_runs=request.reason if request.keep_runs else None,
            )
    if submission:
        fixture = fixture_hash(submission)
        command = c.SubmitStudy(
            study=submission,
            approve=request.approve,
            amend=request.amend,
            reason=request.reason,
            panels=request.panels or None,
            fixture=fixture if fixture in call.service.authenticator.registry.fixtures else None,
        )
        await asyncio.to_thread(remember_folder, call.installation, p.id, request.folder)
        await call.send(p.id, submission.name, command)
    return Submitted(status=await asyncio.to_thread(status_of, call, p.id), notes=tuple(notes))


@router.post("/pilots")
async def pilot(call: Caller, request: PilotRequest) -> Submitted:
    """Runs the folder as it is, on seeds that no contract uses."""
    p = await asyncio.to_thread(_project_of, call, request)
    study = await asyncio.to_thread(_pin, call, p, request)
    if study.plan:
        cells = sum(len(d.conditions) * len(d.arms) for d in study.plan.experiments)
        if cells * request.seeds > (most := call.service.settings.study.max_jobs):
            raise ScholarError(
                Code.LIMIT_EXCEEDED, f"this pilot passes {most:,} jobs (setting `study.max_jobs`)."
            )
    command = c.RequestPilot(
        study=study, seeds=request.seeds, experiments=request.experiments, arms=request.arms
    )
    await asyncio.to_thread(remember_folder, call.installation, p.id, request.folder)
    await call.send(p.id, study.name, command)
    number = max(x.number for x in call.project(p.id).pilots if x.plan == study.plan)
    return Submitted(status=await asyncio.to_thread(status_of, call, p.id), pilot=number)


@router.post("/fixtures")
def register_fixture(call: Caller, request: Folder) -> Fixture:
    """Allows `full-auto` for this exact code, data, command and limits."""
    require_owner(call.actor, "register a fixture")
    study = read_study(request.folder, call.service.settings.study)
    p = _project_of(call, request)
    agents = None if study.all_experiments else AgentSetup(call.service.services(), None)
    if (fixture := fixture_hash(_pinned(call, p, study, request, agents))) is None:
        raise ScholarError(
            Code.INVALID_STUDY, "study.toml: a fixture needs `[experiment]` or `[engineer]`."
        )
    command = RegisterFixture(fixture=fixture, name=study.name)
    call.service.authenticator.change(command, call.actor)
    return Fixture(fixture=command.fixture, name=command.name)


@router.get("/fixtures")
def fixtures(call: Caller) -> list[Fixture]:
    require_owner(call.actor, "list fixtures")
    registered = call.service.authenticator.registry.fixtures
    return [Fixture(fixture=fixture, name=name) for fixture, name in registered.items()]


def _project_of(call: Call, request: Folder, *, new: bool = False) -> Project:
    folder = request.folder
    # The stack reads the folder, and starts its interpreter, as the user who owns the home.
    require_owner(call.actor, "name a folder on this machine")
    if named := joined_project(call.installation, folder):
        p = call.project(find_joined(call, named).id, "draft")
        if new:
            raise ScholarError(
                Code.INVALID_REQUEST, f"`--new` cannot be used in a folder of {p.id}. {_AFRESH}"
            )
        check_join(call.installation, p, folder)
        return p
    latest, following = project_ids(call.installation, folder)
    if latest is None:
        return Project(following)
    p = call.project(latest, "draft")
    is_over = p.ending or p.archived or p.state is State.RELEASED
    if new and not is_over and not _holds_another_study(call, p, request):
        raise ScholarError(
            Code.WRONG_STATE,
            f"this folder's project, {p.id}, is still going. `scholar stop` ends it, and "
            "`scholar run --amend` changes its plan.",
        )
    return Project(following) if new else p


def _pin(call: Call, p: Project, request: Folder, agents: AgentSetup | None = None) -> Submission:
    study = read_study(request.folder, call.service.settings.study)
    if isinstance(request, RunRequest) and not p.is_agreed:
        check_edited(study)
    secrets = _secrets(call, p, study, request)
    installation, submission = call.installation, _pinned(call, p, study, request, agents)
    if submission.plan and isinstance(request, RunRequest):
        refuse_seeds_piloted_before(installation.record, p.id, submission.plan)
    installation.keep_secrets(p.id, secrets)
    if study.project:
        join(installation, p.id, request.folder)
    return submission


def _with_rereadings(call: Call, p: Project, study: Submission) -> Submission:
    """The submission with what finished jobs give by its rules, so that they need not run again."""
    if study.plan is None or not p.contracts:
        return study
    plans = [study.plan, *(contract.plan for contract in p.contracts)]
    if not any(m.file or m.has_rule for x in plans for d in x.experiments for m in d.metrics):
        return study
    from activities.execution.series.recorded import rereadings_for  # It imports numpy.

    found = dict.fromkeys(rereadings_for(p, study.plan, call.installation.blobs))
    return study.but(rereadings=tuple(found) or None)


def _pinned(
    call: Call, p: Project, study: Study, request: Folder, agents: AgentSetup | None = None
) -> Submission:
    """Pins the study with the PATH and the git settings of the caller's shell."""
    search_path, variables = request.search_path, request.git_variables
    return pin_study(call.installation, p, request.folder, study, search_path, agents, variables)


def _secrets(call: Call, p: Project, study: Study, request: Folder) -> dict[str, str]:
    names = [name for x in study.all_experiments.values() for name in x.secrets]
    known = call.installation.secrets(p.id, names)
    if names:
        known |= profile_secrets(call.installation.home, call.service.settings.profile)
    known |= {name: value.get_secret_value() for name, value in request.secrets.items()}
    if unset := [name for name in names if not known.get(name)]:
        raise ScholarError(
            Code.SECRET_MISSING,
            f"study.toml names the secret {unset[0]}, which is not set. Export it before you run "
            "the study, or put it in the profile's `.env`.",
        )
    return {name: known[name] for name in names}


def _holds_another_study(call: Call, p: Project, request: Folder) -> bool:
    if not p.is_agreed:
        return False
    study = read_study(request.folder, call.service.settings.study)
    plan = _pinned(call, p, study, request).plan
    return bool(signs_of_another_study(p.study, study, plan, call.installation.blobs.read))


def _prose_only(
    call: Call, p: Project, request: Folder, agents: AgentSetup
) -> tuple[Submission | None, list[str]]:
    """What to take in from the folder of an approved project, and what to say of its edits.

    A folder that is broken does not stop the project being followed. One that holds a different
    study lends it neither its title nor its prose.
    """
    following = f"Following contract {len(p.contracts)} as it was approved."
    notes = list[str]()
    try:
        submission = _pin(call, p, request, agents)
    except ScholarError as error:
        if error.code is Code.DISK_FULL:
            raise
        notes = [f"The folder cannot be taken in as it is now: {error.message}", following]
    try:
        study = read_study(request.folder, call.service.settings.study)
        if notes:
            submission = pin_study(call.installation, p, request.folder, study, None, agents)
    except ScholarError:
        return None, notes
    signs = signs_of_another_study(p.study, study, submission.plan, call.installation.blobs.read)
    if "title" in signs:
        raise ScholarError(
            Code.CONFLICT,
            f"this folder's project, {p.id}, ran “{p.name}”, and the folder now has another "
            f"{join_words(signs)}. `scholar run --new` starts it as a study of its own, and "
            "`scholar run --amend` makes it that project's next contract.",
        )
    if notes:
        return None if signs else submission, notes
    edits = _edits(p, submission)
    rewritten = p.study.with_prose_of(submission).but(staffing=p.study.staffing)
    if p.state is State.RELEASED and rewritten != p.study:
        edits.append("The prose of the released manuscript changed.")
    advice = f"{following} `scholar run --amend` proposes these edits."
    notes = ["The folder has changed since it was approved.", *edits, advice] if edits else []
    return None if signs else submission, notes


def _edits(p: Project, submission: Submission) -> list[str]:
    assert p.draft is not None and p.contract is not None
    submission = with_agents_work(p, submission)
    targets = draft_of(submission).targets
    edits = list[str]()
    if submission.sources != p.study.sources:
        edits.append("The literature sources changed.")
    if draft_of(submission.but(sources=p.study.sources)).targets.scope != p.draft.targets.scope:
        edits.append("The brief changed.")
    if submission.plan is None and submission.repository:
        edits.append("What the experiment was built on changed, so agents would build it again.")
    elif submission.plan is None:
        edits.append("The experiment was removed.")
    elif targets.contract != p.contract.digest:
        edits += plan_changes(p.contract.plan, submission.plan) or ["The plan changed."]
    return edits
