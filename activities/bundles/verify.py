"""Checks a bundle with nothing but the bundle: no stack, home or network."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from pydantic import computed_field

from activities.bundles.archive import Archive, DamagedBundle, open_archive
from activities.bundles.audit import BundleAudit
from activities.bundles.history import history_notices
from activities.bundles.notices import caution_notices, clock_notices, typed_notices
from activities.bundles.seal import changed_files, read_entries, read_seal, signature_faults
from activities.bundles.withholding import withholding_notices
from activities.settings.bundles import BundleSettings
from domain.bundles import layout
from domain.bundles.anonymous import ANONYMOUS_COPY
from domain.core.errors import ScholarError
from domain.core.signatures import fingerprint
from domain.core.values import Value
from domain.process.reruns import replications
from domain.study.papers import Check, Replication


class Verification(Value):
    key: str | None = None
    """The fingerprint of the key that signed the bundle. None without a valid signature."""
    project: str | None = None
    title: str | None = None
    checks: tuple[Check, ...] = ()
    """Those that could be made: some need an earlier one to pass."""
    failures: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    """What a reader should know about the record, though it is no fault of the bundle."""
    rerun: tuple[Replication, ...] | None = None
    """What came of running the jobs again, when that was asked for."""
    could_not_rerun: str | None = None
    """What this machine lacks for that. It is no fault of the bundle."""
    anonymous: bool = False
    """Whether it is a copy for blind review."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return not self.failures

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["verified", "failed"]:
        return "verified" if self.ok else "failed"

    def with_notices(self, notices: Iterable[str]) -> "Verification":
        return self.but(notices=tuple(dict.fromkeys([*self.notices, *notices])))

    def with_check(self, name: str, faults: Iterable[str], success: str) -> "Verification":
        found = list(dict.fromkeys(faults))
        detail = success if not found else "1 fault" if len(found) == 1 else f"{len(found)} faults"
        return self.but(
            checks=(*self.checks, Check(name=name, passed=not found, detail=detail)),
            failures=tuple(dict.fromkeys([*self.failures, *found])),
        )


def verify_bundle(path: Path, settings: BundleSettings, *, key: str | None = None) -> Verification:
    """Checks the bundle at a path.

    `key` is the fingerprint to insist on. What is no bundle at all raises a `ScholarError`.
    """
    with open_archive(path, settings) as archive:
        return examine(archive, key)[0]


def examine(archive: Archive, key: str | None) -> tuple[Verification, BundleAudit | None]:
    """Runs every check. Gives the outcome and, if the bundle verifies, a way to read it."""
    result = Verification()
    try:
        seal = read_seal(archive)
    except DamagedBundle as damage:
        return result.with_check("signature", [str(damage)], ""), None
    listing = seal.listing
    result = result.but(
        key=fingerprint(seal.key) if seal.is_authentic else None, project=listing.project
    )
    if listing.anonymous and seal.is_authentic:
        result = result.but(anonymous=True).with_notices([" ".join(ANONYMOUS_COPY.split())])
    signer = "the key that `--key` names" if key else "the bundle's own key"
    result = result.with_check("signature", signature_faults(seal, key), f"made by {signer}")
    changed = changed_files(archive, listing)
    result = result.with_check("files", changed.values(), f"{len(listing.files):,} as signed")
    try:
        audit = BundleAudit(archive, seal, read_entries(archive, listing))
    except DamagedBundle as damage:
        return result.with_check("events", [str(damage)], ""), None
    unread = _faults(lambda: [] if audit.project.exists else [f"{layout.EVENTS} has no project."])
    chain = f"{len(audit.entries):,} in an unbroken chain; dates are by the authors' clock"
    result = result.with_check("events", unread, chain)
    if unread:
        return result, None

    project = audit.project
    result = result.but(title=project.name).with_notices(withholding_notices(listing))
    runs = len(layout.bundled_jobs(project))
    claims = len(project.analysis.claims) if project.analysis else 0
    if project.analysis and project.analysis.reproduction:
        claims += len(project.analysis.reproduction.numbers)
    for name, check, success in (
        ("contents", audit.contents, "each file is the one that the event log recorded"),
        (
            "contracts",
            audit.contracts,
            f"{len(project.contracts)} approved at a gate before running",
        ),
        ("runs", audit.runs, f"{runs:,} signed, with the values of their metrics files and logs"),
        ("analysis", audit.analysis, f"{claims:,} claim{'s' * (claims != 1)} computed again"),
        (
            "manuscript",
            audit.manuscript,
            "its computed results are those of the analysis; typed numbers are not checked",
        ),
    ):
        result = result.with_check(name, _faults(check), success)
    faults = _faults(audit.reruns)
    result = result.with_check("replications", faults, "" if faults else _repeats(audit))
    if not result.ok:
        return result, None
    for notices in (
        caution_notices(audit),
        history_notices(project),
        audit.score_notices(),
        typed_notices(audit),
        clock_notices(audit),
    ):
        result = result.with_notices(notices)
    return result, audit


def _repeats(audit: BundleAudit) -> str:
    """Says how many reruns matched. One that differed is a finding, and no fault of the bundle."""
    matches = [replication.matches for replication in replications(audit.project)]
    if not matches:
        return "the authors repeated no run"
    return f"{sum(matches)} of {len(matches)} values within tolerance when the authors ran again"


def _faults(check: Callable[[], Iterable[str]]) -> list[str]:
    found: list[str] = []
    try:
        for fault in check():
            found.append(fault)
    except DamagedBundle as damage:
        found.append(str(damage))
    except ScholarError as error:
        if error.code.refuses_input:
            raise
        found.append(error.message)
    except Exception as error:
        # A forger can sign a log that no project could have written, so any rule may trip on it.
        said = " ".join(str(error).split())[:200]
        found.append(f"{layout.EVENTS} cannot be followed ({type(error).__name__}: {said}).")
    return found
