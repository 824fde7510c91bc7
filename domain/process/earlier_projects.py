"""Tells which of a researcher's other projects bear on this one."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath

from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, Tree
from domain.credentials.files import is_source
from domain.process.contract_results import arm_keys
from domain.process.project import Project
from domain.study.history import ContractResults
from domain.study.plans import Plan

_DOCUMENTS = frozenset({".md", ".rst", ".tex", ".bib", ".pdf", ".log"})
_LAYOUT = re.compile(rb"""(?:^|\s)(?:#|//).*|[\s"',]""")
"""Comments, and what a formatter changes in a line."""


def have_one_researcher(one: Project, other: Project) -> bool:
    """Whether someone leads both projects, or approved a contract in each."""
    return bool(_researchers(one) & _researchers(other))


def is_same_program(one: Tree, other: Tree) -> bool:
    """Whether two snapshots differ only in documents, and in files that one of them lacks."""
    ours, theirs = (
        {f.path: f.sha256 for f in tree.files if PurePosixPath(f.path).suffix not in _DOCUMENTS}
        for tree in (one, other)
    )
    shared = ours.keys() & theirs.keys()
    return ours == theirs or (bool(shared) and all(ours[p] == theirs[p] for p in shared))


def is_mostly_same_program(one: Tree, other: Tree, read: Callable[[Blob], bytes]) -> bool:
    """Whether half of the smaller snapshot's source code is in the other, line for line."""
    ours, theirs = (
        {f.blob for f in tree.files if is_source(f.path, b"") and not f.link}
        for tree in (one, other)
    )
    our_lines, their_lines = (
        Counter(_LAYOUT.sub(b"", line) for blob in changed for line in read(blob).splitlines())
        for changed in (ours - theirs, theirs - ours)
    )

    def size(lines: Counter[bytes]) -> int:
        unchanged = sum(blob.size for blob in ours & theirs)
        return unchanged + sum(len(line) * times for line, times in lines.items())

    return 2 * size(our_lines & their_lines) >= max(1, min(size(our_lines), size(their_lines)))


def shares_runs(plan: Plan, other: Plan) -> bool:
    """Whether `other` has, by data and arguments, both arms of one of the plan's comparisons.

    For a reproduction, the one arm of a reported number is enough.
    """
    ours, theirs = arm_keys(plan), set(arm_keys(other).values())
    groups = [
        [(design.name, condition.label, arm) for arm in pair]
        for design in plan.experiments
        for condition in design.conditions
        for pair in design.compare
    ]
    groups += [[t.place[:3]] for t in (plan.original.targets if plan.original else ())]
    return any(all(ours[arm] in theirs for arm in group) for group in groups)


def shares_results(ours: Iterable[ContractResults], theirs: Sequence[ContractResults]) -> bool:
    """Whether both arms of a comparison repeat the other project's values, seed for seed."""
    old = [arm for contract in theirs for arm in contract.arms]
    return any(
        all(any(arm.repeats(side) for arm in old) for side in contract.sides(comparison))
        for contract in ours
        for comparison in contract.comparisons
    )


def asks_the_same(id: str, plan: Plan, other_id: str, other: Plan) -> bool:
    """Whether two projects state one hypothesis, in folders of one name or with the same runs."""
    is_same_folder = id.rpartition("-")[0] == other_id.rpartition("-")[0]
    is_same_hypothesis = plan.hypothesis.casefold().split() == other.hypothesis.casefold().split()
    return is_same_folder + is_same_hypothesis + shares_runs(plan, other) >= 2


def refuse_piloted_seeds(plan: Plan, p: Project, *, is_another: bool = False) -> None:
    """A seed that one of the project's pilots has used is no longer fresh."""
    if used := plan.seeds & {job.spec.seed for job in p.jobs.values() if job.spec.pilot}:
        pilot = f"a pilot of your earlier project {p.id}" if is_another else "a pilot"
        raise ScholarError(
            Code.INVALID_STUDY,
            f"study.toml: seed {min(used)} was used by {pilot}, so its result is already known. "
            "Choose another.",
        )


def _researchers(p: Project) -> set[str]:
    leads = {name for name, role in p.members.items() if role == "pi"}
    return leads | ({contract.approved_by for contract in p.contracts} - {"policy"})
