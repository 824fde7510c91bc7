"""The inner checks: that each part of a bundle follows from the part before it.

They compare stored numbers and hashes, and no wording, so that a bundle outlives its release.
"""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from activities.bundles.archive import Archive, DamagedBundle
from activities.bundles.history import attempt_faults
from activities.bundles.scores import StoredRun, earlier_rules_notices
from activities.bundles.seal import Seal, unrecorded
from activities.bundles.unread import omission_faults, reuse_faults
from activities.bundles.withholding import withholding_faults
from activities.manuscript.audit import audit_manuscript
from domain.analysis.evidence import accept_evidence, check_manifest, cited_jobs
from domain.analysis.verdicts import analyse
from domain.bundles import layout
from domain.core.errors import ScholarError
from domain.core.log import Entry
from domain.core.signatures import Signed
from domain.core.values import Blob, Value, digest
from domain.process import events as e
from domain.process.decide import PROJECTS
from domain.process.project import Project
from domain.process.reruns import replications
from domain.study.claims import Analysis
from domain.study.contracts import Contract
from domain.study.jobs import Job
from domain.study.runs import Manifest

_ROUNDING = 1e-9
_NAMES = ("experiment", "condition", "arm", "metric")
_REPRODUCED = (*_NAMES, "value", "tolerance", "verdict", "n", "mean", "ci_low", "ci_high")
_SUMMARY = (*_NAMES, "n", "mean", "sd")
_CLAIM = (
    *_NAMES, "against", "id", "contract", "better", "unit", "alpha", "margin", "confirmatory",
    "pairs", "n", "effect", "ci_low", "ci_high", "p", "p_adjusted", "p_exact", "p_equivalence",
    "p_equivalence_adjusted", "verdict", "project", "replicates",
)  # fmt: skip


@dataclass(frozen=True)
class BundleAudit:
    """The checks of a bundle's contents. Each public method yields one kind of fault or notice."""

    archive: Archive
    seal: Seal
    entries: Sequence[Entry]

    @cached_property
    def project(self) -> Project:
        return PROJECTS.fold(Project(self.seal.listing.project), self.entries)

    def read(self, path: str, blob: Blob) -> bytes | None:
        """The file, if it is that blob. When it is not, `contents` or the listing says so."""
        try:
            content = self.archive.read(path)
        except DamagedBundle:
            return None
        return content if hashlib.sha256(content).hexdigest() == blob.sha256 else None

    def contents(self) -> Iterator[str]:
        project, listed = self.project, self.seal.listing.files
        recorded = (
            layout.recorded_files(project, self.read, self.seal.listing.format) | self._data()
        )
        yield from withholding_faults(self.seal.listing, recorded)
        unread = self.seal.listing.unread or {}
        yield from omission_faults(project, self.read_blob, unread) if unread else ()
        withheld = {*(self.seal.listing.withheld or ()), *(unread.keys() - listed.keys())}
        recorded = {path: blob for path, blob in recorded.items() if path not in withheld}
        yield from unrecorded(listed, recorded)
        copies = layout.readable_copies(self.entries)
        for path, copy in copies.items():
            if not self._is_json_of(path, copy):
                yield f"{path} is not what the event log recorded."
        plans = (layout.plan_path(contract.version) for contract in project.contracts)
        own = (layout.README, layout.CRATE, layout.KEY, layout.EVENTS, layout.REPLICATIONS)
        yield from (f"{path} is missing." for path in own if path not in listed)
        optional = {layout.STUDY, *layout.requirements_paths(project)}
        # A manifest or tree that has changed no longer vouches for the files that it names.
        if all(listed.get(path) == blob for path, blob in recorded.items()):
            for path in sorted(
                listed.keys() - optional - {*recorded, *withheld, *copies, *plans, *own}
            ):
                yield f"{path} was added: the event log does not account for it."

    def contracts(self) -> Iterator[str]:
        plans = layout.stored_plans(self.entries)
        for number, (contract, plan) in enumerate(
            zip(self.project.contracts, plans, strict=True), 1
        ):
            path = layout.plan_path(number)
            if (contract.version, contract.digest) != (number, digest(plan)):
                yield f"{layout.EVENTS}: contract {number} does not hold the plan that it names."
            if hashlib.sha256(self.archive.read(path)).hexdigest() != contract.digest:
                yield f"{path} is not the plan that was approved as contract {number}."
        yield from self._order_of_approval()
        yield from reuse_faults(self.project, self.read_blob, self.seal.listing.files)

    def runs(self) -> Iterator[str]:
        for job in layout.bundled_jobs(self.project):
            try:
                yield from self._run(job)
            except DamagedBundle as damage:
                yield str(damage)
        if self.seal.listing.format >= 3:
            yield from attempt_faults(self.project, self.archive, self.seal.key)

    def analysis(self) -> Iterator[str]:
        project = self.project
        if project.analysis is None or project.contract is None:
            yield f"{layout.EVENTS} ends with no analysis."
            return
        manifests = {id: self._manifest(project.jobs[id]) for id in cited_jobs(project)}
        evidence = accept_evidence(project, manifests, self.seal.key)
        anew = analyse(project, evidence, project.analysis.history)
        yield from (
            f"{layout.ANALYSIS}: {fault}." for fault in _differences(project.analysis, anew)
        )

    def reruns(self) -> Iterator[str]:
        if not self._is_json_of(
            layout.REPLICATIONS, layout.Replications(replications=replications(self.project))
        ):
            yield f"{layout.REPLICATIONS} does not follow from the reruns."

    def manuscript(self) -> Iterator[str]:
        if self.project.manuscript is None:
            yield f"{layout.EVENTS} ends with no manuscript."
            return
        paths = (file.path for file in self.project.manuscript.files)
        files = {path: self.archive.read(layout.MANUSCRIPT + path) for path in paths}
        yield from (layout.MANUSCRIPT + fault for fault in audit_manuscript(self.project, files))

    def score_notices(self) -> Iterator[str]:
        """What today's rules make of scores that earlier rules read. Only once all checks pass."""
        project = self.project
        yield from earlier_rules_notices(
            StoredRun(
                self.archive, project, job, Manifest.model_validate(self._manifest(job).body).run
            )
            for job in layout.bundled_jobs(project)
            if job.status == "succeeded" and not job.readings
        )

    @cached_property
    def _paths(self) -> dict[Blob, str]:
        return {blob: path for path, blob in self.seal.listing.files.items()}

    def read_blob(self, blob: Blob) -> bytes | None:
        """The content of a blob, wherever the bundle has it."""
        return self.read(self._paths[blob], blob) if blob in self._paths else None

    def _data(self) -> dict[str, Blob]:
        """The data files that the bundle must hold. Data may be left out, but only whole."""
        listed, found = self.seal.listing.files, {}
        for pin in layout.data_pins(self.project):
            if pin.listing and layout.data_listing_path(pin) in listed:
                found[layout.data_listing_path(pin)] = pin.listing
            if (files := layout.data_files(pin, self.read)).keys() & listed.keys():
                found |= files
        return found

    def _order_of_approval(self) -> Iterator[str]:
        frozen, previous = 0, None
        under: dict[str, int] = {}
        for event in map(PROJECTS.event_of, self.entries):
            match event:
                case e.ContractApproved(contract=contract):
                    frozen += 1
                    if not (
                        isinstance(previous, e.GateApproved) and self._approves(previous, contract)
                    ):
                        yield f"{layout.EVENTS}: contract {frozen} was not approved at a gate."
                case e.JobsQueued():
                    under |= {spec.id: spec.contract or 0 for spec in event.jobs}
                case e.AttemptStarted() if under[event.job] > frozen:
                    yield f"{layout.EVENTS}: job {event.job} began before its contract's approval."
            previous = event

    def _approves(self, approval: e.GateApproved, contract: Contract) -> bool:
        gate = self.project.gates[approval.gate]
        return (gate.kind, gate.target, approval.by, approval.at) == (
            "contract",
            contract.digest,
            contract.approved_by,
            contract.approved_at,
        )

    def _run(self, job: Job) -> Iterator[str]:
        try:
            run = check_manifest(self.project, job, self._manifest(job), self.seal.key).run
        except ScholarError as error:
            yield f"{layout.run_path(job, 'manifest.json')}: {error.message}"
            return
        if run.outcome == "succeeded":
            stored = StoredRun(self.archive, self.project, job, run)
            yield from (*stored.faults(), *stored.rereading_faults())

    def _manifest(self, job: Job) -> Signed:
        path = layout.run_path(job, "manifest.json")
        try:
            return Signed.model_validate_json(self.archive.read(path))
        except ValueError:
            raise DamagedBundle(f"{path} is not a signed manifest.") from None

    def _is_json_of(self, path: str, value: object) -> bool:
        try:
            return digest(json.loads(self.archive.read(path))) == digest(value)
        except (ValueError, RecursionError):
            return False


def _differences(stored: Analysis, anew: Analysis) -> Iterator[str]:
    yield from _fields("the analysis", stored, anew, ("contract", "family", "tries"))
    if set(stored.evidence) != set(anew.evidence):
        yield "its evidence is not the runs of its contracts"
    said, found = (analysis.reproduction for analysis in (stored, anew))
    if (said and (said.paper, said.verdict)) != (found and (found.paper, found.verdict)):
        yield "its verdict on the reproduction is not that of the runs"
    numbers = (said.numbers if said else ()), (found.numbers if found else ())
    kinds: dict[str, tuple[Sequence[Value], Sequence[Value], Sequence[str]]] = {
        "claims": (stored.claims, anew.claims, _CLAIM),
        "earlier results": (stored.earlier or (), anew.earlier or (), _CLAIM),
        "arms": (stored.arms, anew.arms, _SUMMARY),
        "reported numbers": (*numbers, _REPRODUCED),
    }
    for kind, (rows, expected, fields) in kinds.items():
        if len(rows) != len(expected):
            yield f"it has {len(rows)} {kind}, and the contracts call for {len(expected)}"
            continue
        for row, other in zip(rows, expected, strict=True):
            subject = ", ".join(filter(None, (getattr(row, name) for name in _NAMES)))
            yield from _fields(subject, row, other, fields)


def _fields(subject: str, stored: Value, anew: Value, fields: Sequence[str]) -> Iterator[str]:
    for field in fields:
        said, found = getattr(stored, field), getattr(anew, field)
        if isinstance(said, float) and isinstance(found, float):
            # An end of the interval may cancel to near zero, so it takes the effect's scale.
            scale = abs(getattr(anew, "effect", None) or 0) if field.startswith("ci_") else 0
            if math.isclose(said, found, rel_tol=_ROUNDING, abs_tol=_ROUNDING * scale):
                continue
        if said != found and field == "pairs":
            yield f"the pairs of {subject} are not the runs' values"
        elif said != found:
            yield f"`{field}` of {subject} is {said}, but the runs give {found}"
