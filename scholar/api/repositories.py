"""The route that gives a project its code without a study.toml, as the console does."""

import asyncio
import os
from typing import Annotated

from fastapi import APIRouter
from pydantic import AfterValidator

from activities.studies import AgentMeans, pin_study
from activities.study_file import read_study
from domain.commands import SubmitStudy
from domain.errors import Code, ScholarError
from domain.fields import Name, Paths, Prose
from domain.project import Project
from domain.registry import require_owner
from domain.study import STUDY_FILE, Engineer, Idea, Study
from domain.submissions import Submission
from scholar.api.service import Call, Caller, RequestBody
from scholar.api.status import Status, status_of
from scholar.api.studies import AbsolutePath

router = APIRouter(tags=["studies"])


class GivenCode(RequestBody):
    folder: Annotated[AbsolutePath, AfterValidator(lambda path: path.resolve())]
    program: Name = "python"
    """A name on the stack's PATH, or a path, such as `.venv/bin/python`."""
    data: Paths = ()
    protected: Paths = ()
    hypothesis: Prose = ""
    """Default: the idea that the PI chose."""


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
    engineer = Engineer(program=given.program, data=given.data)
    study = Study(name=p.name, brief=p.study.brief, engineer=engineer, protected=given.protected)
    if (given.folder / STUDY_FILE).exists():
        study = read_study(given.folder, call.service.settings.study)
    if any(experiment.secrets for experiment in study.all_experiments.values()):
        raise ScholarError(Code.SECRET_MISSING, "a study with secrets is run with `scholar run`.")
    study = study.but(
        name=p.name,
        mode="gate-only",
        brief=p.study.brief,
        idea=Idea(hypothesis=given.hypothesis) if given.hypothesis else p.study.idea or study.idea,
        literature=study.literature.but(sources=p.study.sources or ()),
        budget=study.budget.but(**p.limits.model_dump(exclude_none=True)),
        models=p.study.staff.models | study.models,
    )
    agents = AgentMeans(call.service.outside(), None)
    search_path = os.environ.get("PATH", os.defpath)
    return pin_study(call.installation, p, given.folder, study, search_path, agents)
