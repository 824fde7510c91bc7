"""What the contract gate says of changed packages, and of the earlier runs that an edit costs."""

import json
from collections.abc import Callable, Iterator

from domain.briefings.details import LISTED, Detail, detail
from domain.core.values import Blob
from domain.process.edits import EditJudge
from domain.process.freezing import ContractLayout
from domain.process.keeping import tolerance_for
from domain.process.project import Project
from domain.study.changes import join_words
from domain.study.plans import Plan

_MOST_NAMED = 8


def reuse(
    p: Project, plan: Plan, layout: ContractLayout, read: Callable[[Blob], bytes]
) -> Iterator[Detail]:
    if p.contracts:
        changes = dict.fromkeys(_package_changes(p.contracts[-1].plan, plan, read))
        yield detail("Package changes", *changes, most=4 * LISTED)
        yield detail("Earlier runs", *_earlier_runs(p, plan, layout, read))


def _package_changes(before: Plan, after: Plan, read: Callable[[Blob], bytes]) -> Iterator[str]:
    def packages(description: Blob) -> dict[str, dict[str, object]]:
        installed = json.loads(read(description))["installed"]
        python = {"Python": {"version": installed["python"]}} if "python" in installed else {}
        return {**python, **installed.get("conda", {}), **installed.get("packages", {})}

    earlier = {design.name: design.environment.description for design in before.experiments}
    for design in after.experiments:
        now = design.environment.description
        if (then := earlier.get(design.name, now)) == now:
            continue
        old, new = packages(then), packages(now)
        for name in sorted(n for n in old.keys() | new.keys() if old.get(n) != new.get(n)):
            was, version = (side[name]["version"] if name in side else None for side in (old, new))
            if was is None or version is None:
                yield f"{'added' if was is None else 'removed'} {name} {was or version}"
            else:
                yield f"changed {name} {was}" + (f" to {version}" if was != version else ": files")


def _earlier_runs(
    p: Project, plan: Plan, layout: ContractLayout, read: Callable[[Blob], bytes]
) -> Iterator[str]:
    last, cited = p.contracts[-1], {id for cell in layout.cells for id in cell.jobs}
    if layout.checks:
        originals = (check.original or "" for check in layout.checks)
        least = min(tolerance_for(p, id, last.version + 1) for id in originals)
        yield (
            f"{len(layout.kept)} are kept if {len(layout.checks)} checks, one seed of each arm, "
            f"give the same values {f'within {least:g}' if least else 'exactly'}. If one does not, "
            "all run again, and comparisons on seeds that were seen are exploratory."
        )
    elif p.study.keep_runs:
        yield "`--keep-runs` has none to keep: it covers changes to code, data and packages."
    if last.plan.code == plan.code:
        return
    done = [p.jobs[id] for id in last.jobs if p.jobs[id].values]
    if standing := sum(job.spec.id in cited and job.spec.id not in layout.kept for job in done):
        yield f"{standing} read no file that changed, and are reused."
    judge = EditJudge(read)
    lost = {
        (job.spec.contract or 0, job.spec.experiment, job.result.footprint): None
        for job in done
        if job.result and job.spec.id not in cited
    }
    used: dict[str, None] = {}
    for version, experiment, blob in lost:
        if footprint := judge.footprint(blob):
            then = p.contracts[version - 1].plan
            used |= dict.fromkeys(judge.noticed(then, experiment, footprint, plan))
    if used:
        yield f"Runs that used {join_words(list(used), _MOST_NAMED)} are not reused."
    if any(blob is None for _, _, blob in lost):
        yield "What some runs read was not observed, so every file counts as read."
    if lost and not p.study.keep_runs:
        yield "If the edits change no result, add `--keep-runs --reason ...` to `--amend`."
