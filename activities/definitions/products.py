"""What each step makes. A step imports its heavy libraries itself, so that a worker need not."""

import functools
import io
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from activities.core.messages import StepRef
from activities.execution.used_data import unread_edits
from activities.installation.folder_notes import current_site
from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.settings.work import WorkSettings
from activities.study.history import history_of
from domain.core.errors import Code, ScholarError
from domain.core.signatures import Signed
from domain.literature.works import Corpus, FrozenCorpus
from domain.process.commands import Preflight, Product
from domain.process.decide import PROJECTS
from domain.process.phases import due_step
from domain.process.project import Project
from domain.study.claims import Analysis
from domain.study.papers import Bundle, Manuscript, Review
from domain.study.sites import without_paths
from domain.study.states import Step
from outbox.disk import reporting_full_disk


def make_product(installation: Installation, ref: StepRef) -> Product | None:
    """None if the step is no longer due."""
    p = installation.project(ref.project)
    if (due_step(p), p.epoch) != (ref.step, ref.epoch):
        return None
    with reporting_full_disk():
        return _MAKERS[ref.step](installation, p)


def make_product_aside(home: Home, settings: WorkSettings, ref: StepRef) -> Product | None:
    return make_product(_opened(home, settings), ref)


def export_aside(home: Home, settings: WorkSettings, project: str) -> bytes:
    """The exported results, as a zip."""
    from activities.manuscript.export import export_results

    installation, packed = _opened(home, settings), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in export_results(
            installation.project(project), installation.blobs
        ).items():
            archive.writestr(name, content)
    return packed.getvalue()


@functools.cache
def _opened(home: Home, settings: WorkSettings) -> Installation:
    return Installation(home, settings)


def _survey(installation: Installation, p: Project) -> FrozenCorpus:
    corpus = installation.blobs.read_value(p.study.corpus, Corpus)
    return FrozenCorpus(corpus=p.study.corpus, references=len(corpus.references))


def _preflight(installation: Installation, p: Project) -> Preflight:
    from activities.manuscript.build import check_typesetter

    plan, site = p.study.plan, p.study.site
    assert plan is not None and site is not None
    where = current_site(installation, p.id, site)
    checks: list[str] = []
    for design in plan.experiments:
        if installation.is_shared and design.queue != plan.trial_queue:
            checks.append(f"{design.name} was not tried, since other hosts run it")
            continue
        secrets = installation.secrets(p.id, design.secrets)
        checks += installation.runner.preflight(design, plan.code, where, secrets)
    checks.append(check_typesetter(p.study.writing, installation.settings.manuscript))
    unread = unread_edits(p, plan, installation.blobs)
    return Preflight(checks=tuple(dict.fromkeys(map(without_paths, checks))), unread=unread)


def _analyse(installation: Installation, p: Project) -> Analysis:
    from domain.analysis.evidence import accept_evidence, cited_jobs
    from domain.analysis.verdicts import analyse

    results = {id: p.jobs[id].result for id in cited_jobs(p)}
    manifests = {
        id: installation.blobs.read_value(result.manifest, Signed)
        for id, result in results.items()
        if result
    }
    evidence = accept_evidence(p, manifests, installation.key.public_key())
    return analyse(p, evidence, history_of(installation.record, installation.blobs, p))


def _write(installation: Installation, p: Project) -> Manuscript:
    from activities.manuscript.build import build_manuscript

    return build_manuscript(p, installation.blobs, installation.settings.manuscript)


def _review(installation: Installation, p: Project) -> Review:
    from activities.manuscript.review import review_manuscript

    return review_manuscript(p, installation.blobs)


def _bundle(installation: Installation, p: Project) -> Bundle:
    from activities.bundles.verify import verify_bundle
    from activities.bundles.write import write_bundle
    from domain.process.reruns import replications

    # The bundle's log and its files must tell the same story, whatever is committed meanwhile.
    entries = installation.record.entries(PROJECTS.stream(p.id))
    p = PROJECTS.fold(Project(p.id), entries)
    if due_step(p) != "bundle" or p.contract is None:
        raise ScholarError(Code.CONFLICT, "the study changed while its bundle was being made.")
    blobs, settings = installation.blobs, installation.settings.bundle
    installation.home.cache.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=installation.home.cache) as fresh:
        path = Path(fresh) / "bundle.zip"
        site = current_site(installation, p.id, p.contract.site)
        names = [name for c in p.contracts for d in c.plan.experiments for name in d.secrets]
        secrets = installation.secrets(p.id, names).values()
        write_bundle(
            path,
            p,
            entries,
            blobs=blobs,
            key=installation.key,
            site=site,
            settings=settings,
            secrets=secrets,
        )
        verification = verify_bundle(path, settings)
        if not verification.ok or verification.key is None:
            failures = " ".join(verification.failures[:5])
            raise ScholarError(Code.VERIFY_FAILED, f"the new bundle does not verify: {failures}")
        return Bundle(file=blobs.put_file(path), key=verification.key, replications=replications(p))


_MAKERS: dict[Step, Callable[[Installation, Project], Product]] = {
    "survey": _survey,
    "preflight": _preflight,
    "analyse": _analyse,
    "write": _write,
    "review": _review,
    "bundle": _bundle,
}
