"""Where each file of a bundle lies. The writer and the verifier both go by this."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

from pydantic import JsonValue

from domain.core.log import Entry
from domain.core.signatures import Signed
from domain.core.values import Blob, Sha256, Tree, Value
from domain.manuscript.ledger import drafted_path
from domain.manuscript.sections import writers_sections
from domain.process.events import ContractApproved, EvidenceAnalysed
from domain.process.project import Project
from domain.study.jobs import FailedAttempt, Job, JobResult
from domain.study.papers import Replication
from domain.study.plans import DataPin
from domain.study.runs import Run
from domain.study.study_file import STUDY_FILE

FORMAT = 3
"""The bundle format. It goes up when an earlier verifier would take new content for damage."""

LISTING = "listing.json"
KEY = "signing-key.pem"
EVENTS = "events.jsonl"
ANALYSIS = "analysis.json"
REPLICATIONS = "replications.json"
CORPUS = "corpus.json"
REVIEW = "review.md"
README = "README.md"
CRATE = "ro-crate-metadata.json"
SERIES = "series.npz"
STUDY = STUDY_FILE
REQUIREMENTS = "requirements.txt"
MANUSCRIPT = "manuscript/"
READS = "reads.json"

BlobReader = Callable[[str, Blob], bytes | None]
"""Gives the bytes of the blob that belongs at a path, or None if they are not to be had."""


class WithheldFile(Value):
    """A recorded file that held a credential. A masked copy may stand at its path."""

    file: Blob
    reason: str


class BundleListing(Value):
    """Every file of a bundle but the listing itself, which is signed."""

    format: int = FORMAT
    project: str
    head: Sha256
    """The hash of the last event."""
    files: dict[str, Blob]
    withheld: dict[str, WithheldFile] | None = None
    data_left_out: dict[str, str] | None = None
    """Why each data path is only listed by hash, by its name in the plan."""
    unread: dict[str, Blob] | None = None
    """Large binary files of the code that no run read, and that are only listed by hash."""
    anonymous: bool | None = None
    """Whether it is a copy for blind review, derived from the authors' record."""


class Replications(Value):
    replications: tuple[Replication, ...]


def plan_path(version: int) -> str:
    return f"contracts/{version}/plan.json"


def code_folder(project: Project, code: Blob) -> str:
    """The bundle's folder for a code snapshot, named for the first contract that used it."""
    return f"code/{next(c.version for c in project.contracts if c.plan.code == code)}"


def environment_path(description: Blob) -> str:
    return f"environments/{description.sha256[:12]}.json"


def requirements_paths(project: Project) -> dict[str, Blob]:
    """Where the last contract's environments are listed for pip. The first is at the top."""
    designs = (d for contract in project.contracts[-1:] for d in contract.plan.experiments)
    blobs = dict.fromkeys(design.environment.description for design in designs)
    return {
        f"environments/{blob.sha256[:12]}-{REQUIREMENTS}" if number else REQUIREMENTS: blob
        for number, blob in enumerate(blobs)
    }


def run_path(job: Job, name: str) -> str:
    return f"runs/{job.spec.id}/{name}"


def attempt_folder(attempt: FailedAttempt) -> str:
    """The bundle's folder for an attempt that gave no result. It exists from format 3 on."""
    return f"runs/{attempt.id}/"


def data_path(pin: DataPin) -> str:
    """Where pinned data lies in a bundle. It keeps its name, which a script may rely on."""
    name = re.sub(r"^\{@|\}$", "", pin.path) if pin.path.startswith("{@") else pin.path
    return f"data/{pin.sha256[:12]}/{PurePosixPath(name).name.strip('.') or 'data'}"


def data_listing_path(pin: DataPin) -> str:
    return f"data/{pin.sha256[:12]}.json"


def bundled_jobs(project: Project) -> list[Job]:
    """Every formal run and rerun that has a manifest, whatever became of it or of its contract."""
    return [job for job in project.jobs.values() if job.result and not job.spec.pilot]


def data_pins(project: Project) -> list[DataPin]:
    """The pinned data of every contract, each once, the latest contract's first."""
    designs = (d for contract in reversed(project.contracts) for d in contract.plan.experiments)
    return list(dict.fromkeys(pin for design in designs for pin in design.data))


def recorded_files(project: Project, read: BlobReader, format: int = FORMAT) -> dict[str, Blob]:
    """The files whose hashes the event log holds, itself or through a manifest or a code tree."""
    files: dict[str, Blob] = {}
    if project.manuscript:
        files |= {MANUSCRIPT + file.path: file.blob for file in project.manuscript.files}
        files |= {MANUSCRIPT + drafted_path(n): b for n, b in writers_sections(project).items()}
    if project.critique:
        files[REVIEW] = project.critique.report
    if project.corpus:
        files[CORPUS] = project.corpus.corpus
    for plan in (contract.plan for contract in project.contracts):
        files |= dict(_code(code_folder(project, plan.code), plan.code, read))
        for description in (design.environment.description for design in plan.experiments):
            files[environment_path(description)] = description
    for job in bundled_jobs(project):
        assert job.result is not None
        files |= dict(_run(run_path(job, ""), job.result, read))
    for attempt in project.failed_attempts if format >= 3 else ():
        if attempt.result:
            files |= dict(_run(attempt_folder(attempt), attempt.result, read))
        elif attempt.log:
            files[f"{attempt_folder(attempt)}log.txt"] = attempt.log
    return files


def data_files(pin: DataPin, read: BlobReader) -> dict[str, Blob]:
    """The files of pinned data by their paths in a bundle, for when the data is included."""
    if pin.listing is None:
        return {data_path(pin): Blob(sha256=pin.sha256, size=pin.size)}
    listing = read(data_listing_path(pin), pin.listing)
    files = Tree.model_validate_json(listing).files if listing else ()
    return {f"{data_path(pin)}/{file.path}": file.blob for file in files}


def readable_copies(entries: Sequence[Entry]) -> dict[str, JsonValue]:
    """Parts of events that also stand as files of their own, for people to read."""
    contracts = (e.payload["contract"] for e in entries if e.type == ContractApproved.__name__)
    analyses = [e.payload["analysis"] for e in entries if e.type == EvidenceAnalysed.__name__]
    copies = {f"contracts/{n}/contract.json": c for n, c in enumerate(contracts, start=1)}
    return copies | ({ANALYSIS: analyses[-1]} if analyses else {})


def stored_plans(entries: Sequence[Entry]) -> list[JsonValue]:
    """Each contract's plan as its event has it, which no later schema can change."""
    contracts = (e.payload["contract"] for e in entries if e.type == ContractApproved.__name__)
    return [contract["plan"] for contract in contracts if isinstance(contract, dict)]


def _code(folder: str, code: Blob, read: BlobReader) -> Iterator[tuple[str, Blob]]:
    yield f"{folder}.json", code
    if tree := read(f"{folder}.json", code):
        yield from ((f"{folder}/{f.path}", f.blob) for f in Tree.model_validate_json(tree).files)


def _run(folder: str, result: JobResult, read: BlobReader) -> Iterator[tuple[str, Blob]]:
    yield f"{folder}manifest.json", result.manifest
    yield f"{folder}log.txt", result.log
    if result.footprint:
        yield f"{folder}{READS}", result.footprint
    if manifest := read(f"{folder}manifest.json", result.manifest):
        run = Run.model_validate(Signed.model_validate_json(manifest).body["run"])
        named = {"metrics.json": run.metrics, "outputs.json": run.outputs, SERIES: run.series}
        for name, blob in named.items():
            if blob:
                yield folder + name, blob
