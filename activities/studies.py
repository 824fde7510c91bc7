"""Reads a study folder into a submission, and knows which project is the folder's."""

import hashlib
import itertools
import os
from pathlib import Path

from activities.capture.plans import capture_plan
from activities.installation import Installation
from activities.literature.bibliography import read_bibliography
from activities.manuscript.sources import pin_writing
from domain.literature import Corpus
from domain.study import Study
from domain.submissions import Submission
from domain.values import slug
from outbox.disk import reporting_full_disk, require_space


def project_ids(installation: Installation, folder: Path) -> tuple[str | None, str]:
    """The folder's latest project, if it has one, and the id that its next would get.

    An id follows from the folder's path, so two commands that race name the same project. It is
    keyed, so that a published id does not give the path away.
    """
    latest = None
    for generation in itertools.count():
        mark = installation.key.sign(b"folder %d " % generation + os.fsencode(folder))
        id = f"{slug(folder.name, 'study')}-{hashlib.sha256(mark).hexdigest()[:8]}"
        if not installation.project(id).exists:
            break
        latest = id
    return latest, id


def pin_study(
    installation: Installation, folder: Path, study: Study, search_path: str | None
) -> Submission:
    """Stores what the study refers to. With no `search_path`, only its prose and bibliography."""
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
        )
        if search_path is None or not study.all_experiments:
            return submission
        plan, site = capture_plan(
            folder,
            study,
            search_path=search_path,
            pinned_apart=apart,
            home=installation.home,
            blobs=blobs,
            settings=settings.snapshot,
        )
        return submission.but(plan=plan, site=blobs.put_value(site))
