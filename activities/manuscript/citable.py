"""The works that a project's manuscript may cite."""

from domain.literature.works import Corpus
from domain.process.project import Project
from outbox.blobs import Blobs


def citable_works(project: Project, blobs: Blobs) -> Corpus:
    """The frozen corpus and the PI's own works. One that has two keys answers to both."""
    own = blobs.read_value(project.study.corpus, Corpus)
    if project.corpus is None or project.corpus.search is None:
        return own
    frozen = blobs.read_value(project.corpus.corpus, Corpus).references
    keys = {work.key for work in frozen}
    return Corpus(references=(*frozen, *(w for w in own.references if w.key not in keys)))
