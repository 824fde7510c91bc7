"""Reads a study folder into a submission."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from activities.files.credentials.events import screen_study
from activities.files.credentials.files import CredentialScreen, refusal
from activities.installation.installation import Installation
from activities.literature.bibliography import read_bibliography
from activities.literature.search import check_sources
from activities.manuscript.sources import pin_writing
from activities.models.routing import check_study_models, has_model
from activities.settings.services import ExternalServices
from activities.study.plans import capture_plan
from activities.study.repositories import pin_repository
from activities.teams.discovery import pin_team
from domain.core.errors import Code, ScholarError
from domain.core.spending import Limits
from domain.core.values import Tree
from domain.literature.works import Corpus
from domain.manuscript.sections import sections_for_writer
from domain.process.project import Project
from domain.process.rules.studies import hypothesis_for
from domain.study.labels import labels_of
from domain.study.plans import Plan
from domain.study.sites import Site
from domain.study.study_file import STUDY_FILE, Study
from domain.study.submissions import AuthorProse, Staffing, Submission
from outbox.blobs import Blobs
from outbox.disk import reporting_full_disk, require_space


@dataclass(frozen=True)
class AgentSetup:
    """The models, literature sources and DSH home that a study's agents can be given."""

    services: ExternalServices
    dsh_home: Path | None


def pin_study(
    installation: Installation,
    p: Project,
    folder: Path,
    study: Study,
    search_path: str | None,
    agents: AgentSetup | None = None,
    git_variables: Mapping[str, str] | None = None,
) -> Submission:
    """Stores all that a study refers to, and returns it as a submission.

    With no `search_path`, its experiments are left out. With no `agents`, its staffing is: a pilot
    or a fixture gives agents no work.
    """
    settings, blobs = installation.settings, installation.blobs
    require_space(installation.home.root, settings.jobs.min_free_space)
    file = folder / STUDY_FILE
    not_secret = screen_study(study, file.read_bytes() if file.is_file() else b"")
    with reporting_full_disk():
        writing, apart = pin_writing(folder, study.manuscript, blobs, settings.manuscript)
        if study.manuscript.deviations == "appendix":
            writing = writing.but(deviations_in_appendix=True)
        _screen_writing(writing, blobs, CredentialScreen(not_secret))
        corpus = Corpus()
        if name := study.literature.bibliography:
            path = folder / Path(name).expanduser()
            corpus = read_bibliography(path, name, settings.manuscript)
            apart = (*apart, path)
        submission = Submission(
            name=study.name,
            mode=study.mode,
            brief=study.brief,
            idea=study.idea,
            corpus=blobs.put_value(corpus),
            writing=writing,
            sources=tuple(dict.fromkeys(study.literature.sources)) or None,
            not_secret=not_secret or None,
        )
        if agents:
            check_sources(agents.services, study.literature.sources)
            staffing = _staffing(installation, agents, folder, study, writing)
            submission = submission.but(staffing=staffing)
        if search_path is None:
            return submission
        if not study.all_experiments:
            if study.engineer or study.reproduction or submission.staff.engineer:
                _check_still_protected(installation, p, study)
                repository = pin_repository(
                    installation,
                    folder,
                    study,
                    search_path,
                    apart,
                    git_variables,
                    _recorded(p, blobs),
                )
                return submission.but(repository=repository)
            return submission
        idea = hypothesis_for(p, submission)
        plan, site = capture_plan(
            folder,
            study.but(idea=idea),
            search_path=search_path,
            pinned_apart=apart,
            home=installation.home,
            blobs=blobs,
            settings=settings.snapshot,
            jobs=settings.jobs,
            runners=settings.runners,
            git_variables=git_variables,
            recorded=_recorded(p, blobs),
        )
        plan, site = _as_first_pinned(p, plan, site, blobs)
        submission = submission.but(labels=labels_of(study, plan))
        return submission.but(idea=idea, plan=plan, site=blobs.put_value(site))


def _check_still_protected(installation: Installation, p: Project, study: Study) -> None:
    """Refuses a study.toml that, in joining a project, would drop what the console protected."""
    is_joining = study.project and not (installation.home.joined / p.id).exists()
    given = p.study.repository.protected if is_joining and p.draft and p.study.repository else ()
    if dropped := [line for line in given if line not in study.protected]:
        raise ScholarError(
            Code.INVALID_STUDY,
            f"study.toml: `protected` lacks {', '.join(dropped)}, which this project protects. "
            "Add that for this run. A later run may drop it.",
        )


def _as_first_pinned(p: Project, plan: Plan, site: Site, blobs: Blobs) -> tuple[Plan, Site]:
    """Keeps a snapshot that an earlier release took without file times, until the folder changes.

    Its jobs go on without those times too, so that they stay like the ones that have run.
    """
    now = blobs.read_value(plan.code, Tree)
    if not (now.older and site.facts and p.draft and p.study.plan and p.study.site):
        return plan, site
    facts = blobs.read_value(p.study.site, Site).facts
    has_same_files = blobs.read_value(p.study.plan.code, Tree) == now.but(older=None)
    if not has_same_files or (facts and facts.unpinned_order != now.older):
        return plan, site
    timeless = site.facts.but(modified={}, unpinned_order=now.older)
    return plan.but(code=p.study.plan.code), site.but(facts=timeless)


def _screen_writing(writing: AuthorProse, blobs: Blobs, screen: CredentialScreen) -> None:
    files = blobs.read_value(writing.files, Tree).files if writing.files else ()
    found = (screen.objection(file.path, blobs.read(file.blob)) for file in files)
    if objections := [objection for objection in found if objection]:
        raise refusal(objections)


def _recorded(p: Project, blobs: Blobs) -> Tree | None:
    """The project's last snapshot, unless `not_secret` may be what let a file into it."""
    pinned = p.draft and not p.study.not_secret and (p.study.repository or p.study.plan)
    return blobs.read_value(pinned.code, Tree) if pinned else None


def _staffing(
    installation: Installation, agents: AgentSetup, folder: Path, study: Study, writing: AuthorProse
) -> Staffing | None:
    """The agents' work for a study. A role with no model gets none, so no model is required."""
    services, wanted = agents.services, study.agents
    limits = Limits(tokens=study.budget.tokens, usd=study.budget.usd)
    check_study_models(services, study.models, limits)
    staffing = Staffing(limits=limits, models=study.models)
    builds = all(has_model(services, role, study.models) for role in ("engineer", "architect"))
    if wanted.engineer and builds and not study.all_experiments:
        staffing = staffing.but(engineer=True)
    if wanted.write and has_model(services, "writer", study.models):
        staffing = staffing.but(sections=sections_for_writer(writing))
    if wanted.review and has_model(services, "reviewer", study.models):
        settings, blobs = installation.settings.teams, installation.blobs
        team = pin_team(wanted.team, folder, settings, blobs, agents.dsh_home)
        staffing = staffing.but(team=team, revisions=wanted.revisions)
    return None if staffing == Staffing() else staffing
