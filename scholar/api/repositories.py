"""The route that gives a project a folder with its code, as the console does."""

import asyncio
import os
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter
from pydantic import AfterValidator

from activities.portable.inspection.commands import PYTHON
from activities.study.pinning import AgentSetup, pin_study
from activities.study.study_file import read_study
from domain.core.errors import Code, ScholarError
from domain.core.fields import Name, Paths, Prose
from domain.installation.registry import require_owner
from domain.process.commands import SubmitStudy
from domain.process.project import Project
from domain.study.experiments import Experiment, Resources
from domain.study.study_file import STUDY_FILE, Engineer, Idea, Study
from domain.study.submissions import Submission
from scholar.api.service import Call, Caller, RequestBody
from scholar.api.status import Status, status_of
from scholar.api.studies import AbsolutePath

router = APIRouter(tags=["studies"])


class GivenCode(RequestBody):
    folder: Annotated[AbsolutePath, AfterValidator(lambda path: path.resolve())]
    program: Name | None = None
    """A name on the stack's PATH, or a path, such as `.venv/bin/python`. Default: that of the
    folder's study.toml, else `python`."""
    data: Paths = ()
    """Data paths, added to those of the folder's study.toml."""
    protected: Paths = ()
    """Patterns of protected files, added to those of the folder's study.toml."""
    hypothesis: Prose = ""
    """The hypothesis to test. Default: the idea that the PI chose."""


@router.post("/projects/{project}/code")
async def give_code(call: Caller, project: str, given: GivenCode) -> Status:
    """Pins a folder of this machine for a project that has no contract yet. The experiment is that
    of its study.toml, if it has one, and else the engineer builds it. The brief stays as it is."""
    p = await asyncio.to_thread(call.project, project, "draft")
    require_owner(call.actor, "name a folder on this machine")
    await call.send(p.id, p.name, SubmitStudy(study=await asyncio.to_thread(_pin, call, p, given)))
    return await asyncio.to_thread(status_of, call, p.id)


def _pin(call: Call, p: Project, given: GivenCode) -> Submission:
    if p.draft is None or p.contracts:
        raise ScholarError(
            Code.WRONG_STATE, "code is given once the brief is confirmed, and before any contract."
        )
    if not given.folder.is_dir():
        raise ScholarError(Code.FILE_MISSING, "that is no folder of the stack's machine.")
    study = Study(name=p.name, brief=p.study.brief)
    if (given.folder / STUDY_FILE).exists():
        study = read_study(given.folder, call.service.settings.study)
    study = with_terms(study, given)
    if any(experiment.secrets for experiment in study.all_experiments.values()):
        raise ScholarError(Code.SECRET_MISSING, "a study with secrets is run with `scholar run`.")
    study = study.but(
        name=p.name,
        project=None,
        mode="gate-only",
        brief=p.study.brief,
        idea=Idea(hypothesis=given.hypothesis) if given.hypothesis else p.study.idea or study.idea,
        literature=study.literature.but(sources=p.study.sources or ()),
        budget=study.budget.but(**p.limits.model_dump(exclude_none=True)),
        models=p.study.staff.models | study.models,
    )
    agents = AgentSetup(call.service.services(), None)
    search_path = os.environ.get("PATH", os.defpath)
    return pin_study(call.installation, p, given.folder, study, search_path, agents)


def with_terms(study: Study, given: GivenCode) -> Study:
    """The study with the given data and protected files added, and the given program as its own."""
    # Of patterns that disagree the last holds, so no `!` in the file undoes a given one.
    kept = (pattern for pattern in study.protected if pattern not in given.protected)
    study = study.but(protected=(*kept, *given.protected))
    if study.experiment:
        return study.but(experiment=_with_terms(study.experiment, given))
    if study.experiments:
        return study.but(
            experiments={name: _with_terms(x, given) for name, x in study.experiments.items()}
        )
    terms = study.engineer or Engineer()
    program = given.program or terms.program
    return study.but(engineer=terms.but(program=program, data=_data(terms, given)))


def _with_terms(experiment: Experiment, given: GivenCode) -> Experiment:
    program, *arguments = experiment.command
    if given.program not in (None, program) and not PYTHON.fullmatch(Path(program).name):
        raise ScholarError(
            Code.INVALID_STUDY,
            f"the folder's study.toml runs `{program}`, which `{given.program}` cannot replace. "
            "Give no Python here, or change `command` there.",
        )
    return experiment.but(
        command=(given.program or program, *arguments), data=_data(experiment, given)
    )


def _data(means: Resources, given: GivenCode) -> tuple[str, ...]:
    known = set(map(Path, means.data))
    return (*means.data, *(path for path in given.data if Path(path) not in known))
