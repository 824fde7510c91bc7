"""What a bundle does with the files that its runs did not read, and the checks of that."""

from collections.abc import Callable, Iterator, Mapping

from domain.bundles import layout
from domain.core.values import Blob, Tree
from domain.credentials.files import is_binary
from domain.process.edits import EditJudge
from domain.process.project import Project
from domain.study.changes import join_words
from domain.study.contracts import Contract
from domain.study.plans import Plan

Reader = Callable[[Blob], bytes | None]
_NAMED = 8


def unread_binaries(project: Project, read: Reader, largest: int) -> dict[str, Blob]:
    """The binary code files above that size which no run needs, by their paths in a bundle."""
    judge, found = EditJudge(read), dict[str, Blob]()
    for code in dict.fromkeys(contract.plan.code for contract in project.contracts):
        tree = Tree.model_validate_json(read(code) or b"")
        large = {f.path: f.blob for f in tree.files if f.size > largest and not f.link}
        needed = _needed(project, judge, code, tree, set(large)) if large else set()
        folder = layout.code_folder(project, code)
        found |= {
            f"{folder}/{path}": blob
            for path, blob in large.items()
            if path not in needed and is_binary(read(blob) or b"")
        }
    return found


def omission_faults(project: Project, read: Reader, unread: Mapping[str, Blob]) -> Iterator[str]:
    """Files that a bundle lists by hash as unread, though a run needs them or they are no code."""
    judge, left = EditJudge(read), dict(unread)
    for code in dict.fromkeys(contract.plan.code for contract in project.contracts):
        if (content := read(code)) is None:
            return  # `contents` names the listing.
        tree, folder = Tree.model_validate_json(content), layout.code_folder(project, code)
        gone = {f.path for f in tree.files if left.get(f"{folder}/{f.path}") == f.blob}
        for path in gone:
            del left[f"{folder}/{path}"]
        for path in sorted(_needed(project, judge, code, tree, gone)) if gone else ():
            yield f"{folder}/{path} is listed as unread, but a run may have used it."
    yield from (f"{path} is listed as unread, but is no such file of the code." for path in left)


def reuse_faults(project: Project, read: Reader, files: Mapping[str, Blob]) -> Iterator[str]:
    """Each edit that a contract calls unread, though a run's own footprint says otherwise."""
    judge, by_hash = EditJudge(read), {blob.sha256: blob for blob in files.values()}
    for contract in project.contracts:
        for claim in contract.unread or ():
            then = project.contracts[claim.contract - 1].plan
            footprint = judge.footprint(by_hash.get(claim.footprint))
            now = _without_unlisted_data(then, contract, by_hash)
            if noticed := list(judge.noticed(then, claim.experiment, footprint, now)):
                yield (
                    f"contract {contract.version} reuses runs of contract {claim.contract}, which "
                    f"its edits affect: {join_words(noticed, _NAMED)}."
                )


def _without_unlisted_data(then: Plan, contract: Contract, at_hand: Mapping[str, Blob]) -> Plan:
    """The contract's plan, less data folders whose listings the authors did not publish."""
    pins = (pin for plan in (then, contract.plan) for d in plan.experiments for pin in d.data)
    unlisted = {pin.path for pin in pins if pin.listing and pin.listing.sha256 not in at_hand}
    designs = (
        design.but(data=tuple(pin for pin in design.data if pin.path not in unlisted))
        for design in contract.plan.experiments
    )
    return contract.plan.but(experiments=tuple(designs))


def _needed(
    project: Project, judge: EditJudge, code: Blob, tree: Tree, paths: set[str]
) -> set[str]:
    """Those of the paths whose absence any run of a contract with this code could notice."""
    contracts = [contract for contract in project.contracts if contract.plan.code == code]
    jobs = [project.jobs[id] for c in contracts for id in (*c.jobs, *_checks(c))]
    if any(design.mounts for contract in contracts for design in contract.plan.experiments):
        # A run may have found in a mount what any earlier one had made of these files.
        jobs = list(project.jobs.values())
    runs = {
        (job.result.footprint, job.spec.contract, job.spec.experiment): job.spec
        for job in jobs
        if job.result and job.values
    }
    without = tree.but(files=tuple(file for file in tree.files if file.path not in paths))
    needed = set[str]()
    for (blob, *_), spec in runs.items():
        if footprint := judge.footprint(blob):
            needed.update(judge.noticed_in_code(code, project.design_of(spec), footprint, without))
        elif not (blob and spec.pilot):  # A bundle lacks its pilots' footprints.
            return paths
    return needed


def _checks(contract: Contract) -> tuple[str, ...]:
    return contract.keeping.checks if contract.keeping else ()
