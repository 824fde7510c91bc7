"""A project that begins as a name: its interview, its material and its notes."""

from collections.abc import Iterator

from domain.core.errors import Code, ScholarError
from domain.core.log import Context
from domain.process import commands as c
from domain.process import events as e
from domain.process.project import Project
from domain.process.rules.guards import refuse_unknown
from domain.study.intake import StudyOutline, brief_of
from domain.study.states import State
from domain.study.submissions import ProjectOpening, Submission, draft_of

MOST_NOTES = 10_000


def open_project(p: Project, command: c.OpenProject, context: Context) -> Iterator[e.ProjectEvent]:
    if p.exists:
        raise ScholarError(Code.CONFLICT, f"there is already a project {p.id}.")
    yield e.ProjectCreated(name=command.opening.name, pi=context.actor.name, at=context.now)
    yield e.InterviewOpened(opening=command.opening)


def answer(p: Project, command: c.AnswerQuestion) -> Iterator[e.ProjectEvent]:
    """Records an interview answer. It changes no gate until the brief is confirmed."""
    _require_interview(p)
    if command.topic == "problem" and not command.answer:
        raise ScholarError(
            Code.INVALID_REQUEST, "the problem cannot be skipped. A sentence will do."
        )
    text = command.answer.replace("\r\n", "\n") or None
    if command.topic not in p.answers or p.answers[command.topic] != text:
        yield e.QuestionAnswered(topic=command.topic, answer=text)


def confirm(p: Project, context: Context) -> Iterator[e.ProjectEvent]:
    study = interviewed_study(p)
    if study is None:
        raise ScholarError(
            Code.WRONG_STATE, f"the brief has no problem yet. Run `scholar interview {p.id}`."
        )
    draft = draft_of(study)
    if p.draft is None or draft.targets.scope != p.draft.targets.scope:
        yield e.BriefConfirmed(by=context.actor.name)
        yield e.StudySubmitted(draft=draft)


def interviewed_study(p: Project) -> Submission | None:
    """What confirming the answers so far would submit."""
    opening = _require_interview(p)
    if not p.answers.get("problem"):
        return None
    return Submission(
        name=opening.name,
        mode="gate-only",
        brief=brief_of(p.answers, opening.domain, opening.venue),
        corpus=opening.corpus,
        sources=opening.sources or None,
        staffing=opening.staffing,
    )


def outline_of(p: Project) -> StudyOutline:
    """The brief as it was confirmed, else as far as it has been answered.

    It outlasts the interview, so that a study.toml that was lost can be written again.
    """
    if p.draft and p.answers:
        study = p.study
        brief, sources, limits, idea = study.brief, study.sources or (), p.limits, study.idea
        return StudyOutline(
            project=p.id, name=p.name, brief=brief, sources=sources, limits=limits, idea=idea
        )
    opening, so_far = _require_interview(p), interviewed_study(p)
    return StudyOutline(
        project=p.id,
        name=p.name,
        brief=so_far.brief if so_far else None,
        sources=opening.sources,
        limits=opening.staffing.limits,
        idea=None,
    )


def import_material(p: Project, command: c.ImportMaterial) -> Iterator[e.ProjectEvent]:
    if command.material.id not in p.materials:
        yield e.MaterialImported(material=command.material.but(adopted_by=None))


def adopt(p: Project, command: c.AdoptMaterial, context: Context) -> Iterator[e.ProjectEvent]:
    refuse_unknown("material", [command.material], list(p.materials))
    if p.state is State.RELEASED:
        raise ScholarError(Code.WRONG_STATE, f"{p.id} is released, so its corpus is final.")
    if not p.materials[command.material].adopted_by:
        yield e.MaterialAdopted(material=command.material, by=context.actor.name)


def keep_note(p: Project, command: c.KeepNote) -> Iterator[e.ProjectEvent]:
    if len(p.notes) >= MOST_NOTES:
        raise ScholarError(Code.LIMIT_EXCEEDED, f"{p.id} already has {MOST_NOTES:,} notes.")
    if command.note not in p.notes:
        yield e.NoteKept(note=command.note)


def _require_interview(p: Project) -> ProjectOpening:
    if p.opening is None:
        raise ScholarError(
            Code.WRONG_STATE,
            f"the brief of {p.id} is in its study.toml. Edit it, and `scholar run`.",
        )
    return p.opening
