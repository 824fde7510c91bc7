"""Real projects, taken as far as their manuscript."""

import random
import re
import subprocess
from dataclasses import replace
from datetime import timedelta

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from activities.manuscript.build import build_manuscript
from activities.manuscript.pdfs import pages_of
from activities.manuscript.review import review_manuscript
from activities.manuscript.sources import pin_writing
from activities.manuscript.typesetting import write_files
from activities.settings.manuscript import ManuscriptSettings
from domain.analysis.verdicts import analyse
from domain.core.signatures import sign
from domain.literature.works import Author, Corpus, Reference
from domain.process import commands as c
from domain.study.claims import Evidence
from domain.study.jobs import JobResult
from domain.study.runs import Hardware, Manifest, Run
from domain.study.study_file import ManuscriptFiles
from domain.study.submissions import fixture_hash
from outbox.blobs import Blobs
from tests.domain.stories import Story, submission
from tests.programs import needs_working

SETTINGS = ManuscriptSettings()
_PAGE = (
    r"\documentclass{article}\usepackage{amsmath,amssymb,graphicx}"
    r"\begin{document}$\mathbb{R}$\textquotesingle\end{document}"
)
needs_tex = needs_working(
    "TeX",
    ["latexmk", "-version"],
    ["bibtex", "--version"],
    ["kpsewhich", "plain.bst", "unsrt.bst"],
    ["pdflatex", "-interaction=nonstopmode", _PAGE],
)
WORKS = (
    Reference(
        key="lovelace1843",
        kind="article",
        title="Notes on shifted copies",
        authors=(Author(family="Lovelace", given="Ada"), Author(family="Gödel", given="Kurt")),
        year=1843,
        venue="Journal of Examples",
        volume="3",
        pages="666–731",
        doi="10.0000/example_1",
    ),
    Reference(key="survey", title="A survey", authors=(Author(family="The Digits Group"),)),
)
_KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
_MACHINE = Hardware(system="Linux", machine="x86_64", processor="Test CPU", cpus=2, memory=2**33)


def noise(*names):
    return random.Random(repr(names)).gauss(0, 1)


def gaining(spec):
    gain = 0.02 * (spec.arm != "baseline")
    return {"accuracy": 0.9 + gain + noise(spec.seed) / 100 + noise(spec.arm, spec.seed) / 500}


class Paper(Story):
    """A story whose blobs are real, in `folder / "blobs"`. Its study is in `folder / "study"`."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.blobs = folder / "study", Blobs(folder / "blobs")
        self.folder.mkdir(exist_ok=True)

    def write(self, files):
        write_files(
            self.folder, {p: x.encode() if isinstance(x, str) else x for p, x in files.items()}
        )
        return self

    def pin(self, **manuscript):
        return pin_writing(self.folder, ManuscriptFiles(**manuscript), self.blobs, SETTINGS)

    def propose(self, works=(), manuscript=None, reason="", staff=None, **study):
        pinned = submission(**study).but(
            corpus=self.blobs.put_value(Corpus(references=works)),
            writing=self.pin(**manuscript or {})[0],
            **staff or {},
        )
        fixture, amend = fixture_hash(pinned), bool(self.project.contracts)
        self.submit(
            pinned, approve=pinned.mode != "full-auto", amend=amend, reason=reason, fixture=fixture
        )
        while self.action.step in ("survey", "preflight"):
            self.finish_step()
        return self

    def run(self, values=gaining):
        """Runs what is left, and analyses it."""
        self.work(values, until="analyse")
        jobs = [job for job in self.project.jobs.values() if job.values and not job.spec.pilot]
        evidence = (Evidence(job=j.spec.id, manifest=j.result.manifest.sha256) for j in jobs)
        self.finish_step(analyse(self.project, tuple(evidence)))
        return self

    def succeed(self, id, values=None, seconds=1.0):
        job, log = self.project.jobs[id], self.blobs.put(b"")
        plan, _ = self.project.origin(job.spec)
        run = Run(
            outcome="succeeded",
            started_at=self.now,
            ended_at=self.now + timedelta(seconds=seconds),
            isolation=("no network",),
            hardware=_MACHINE,
            values=values,
            log=log,
        )
        manifest = Manifest(
            **job.spec.model_dump(exclude={"id", "pilot", "original"}),
            **dict.fromkeys(["plan", "code", "environment"], plan.code.sha256),
            project=self.project.id,
            job=id,
            attempt=job.attempt,
            data={},
            command=("python",),
            runner="sandbox",
            run=run,
        )
        signed = self.blobs.put_value(sign("manifest", manifest, _KEY))
        result = JobResult(manifest=signed, log=log, values=values, seconds=seconds)
        return self.do(c.EndJob(job=id, attempt=job.attempt, outcome="succeeded", result=result))

    def build(self, settings=SETTINGS):
        self.manuscript = build_manuscript(self.project, self.blobs, settings)
        self.files = {file.path: self.blobs.read(file.blob) for file in self.manuscript.files}
        return self

    @property
    def text(self):
        return text_of(self.files["manuscript.pdf"])

    def failures(self, **changes):
        """The checks that review fails, with their details."""
        project = replace(self.project, **{"manuscript": self.manuscript, **changes})
        return {x.name: x.detail for x in review_manuscript(project, self.blobs).failures}


def text_of(pdf):
    return " ".join(" ".join(pages_of(pdf)).split())


def squeezed(text):
    return re.sub(r"\s", "", text)


def pdflatex(folder, files, main, bibtex=False, options=()):
    """Builds as a stranger would, with nothing of ours. Gives the process and the PDF's text."""
    write_files(folder, files)
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", *options, main]
    for command in [latex, ["bibtex", main], latex] if bibtex else [latex]:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            return done, ""
    return done, text_of((folder / f"{main}.pdf").read_bytes())
