"""Reads a study folder into a submission."""

from pathlib import Path

from activities.capture.plans import capture_plan
from activities.installation import Installation
from activities.literature.bibliography import read_bibliography
from activities.manuscript.sources import pin_writing
from activities.outside import Outside
from domain.literature import Corpus
from domain.project import Project
from domain.rules.studies import hypothesis_for
from domain.spending import Limits
from domain.study import Study
from domain.submissions import Staffing, Submission
from outbox.disk import reporting_full_disk, require_space


def pin_study(
    installation: Installation,
    p: Project,
    folder: Path,
    study: Study,
    search_path: str | None,
    outside: Outside | None = None,
) -> Submission:
    """Stores what the study refers to.

    With no `search_path`, its experiments are left out. With no `outside`, its agents are: a pilot
    or a fixture gives them no work.
    """
    settings, blobs = installation.settings, installation.blobs
    require_space(installation.home.root, settings.jobs.min_free_space)
    with reporting_full_disk():
        writing, apart = pin_writing(folder, study.manuscript, blobs, settings.manuscript)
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
        )
        if outside:
            staffing = _staffing(installation, outside, folder, study, submission)
            submission = submission.but(staffing=None if staffing == Staffing() else staffing)
        if search_path is None or not study.all_experiments:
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
        )
        return submission.but(idea=idea, plan=plan, site=blobs.put_value(site))


def _staffing(
    installation: Installation, outside: Outside, folder: Path, study: Study, pinned: Submission
) -> Staffing:
    """A role with no model gets no work, so a study with its idea written needs none."""
    limits = Limits(tokens=study.budget.tokens, usd=study.budget.usd)
    return Staffing(limits=limits, models=study.models)
