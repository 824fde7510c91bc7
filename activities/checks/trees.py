"""Checks code that lies in no folder, such as an agent's, in the surroundings of an experiment."""

import time
from collections.abc import Callable
from pathlib import Path

from activities.checks.environments import CheckEnvironment
from activities.checks.orders import commit_check_command, load_repository, order_of, request_of
from activities.checks.runner import POLL_SECONDS, CheckRunner
from activities.checks.scans import PACKAGES
from activities.checks.sources import PinnedSource, read_tree
from activities.checks.verdicts import checks_verdict
from activities.execution.environments import ExecutionEnvironment
from activities.installation.installation import Installation
from domain.checks.planning import CheckPlan
from domain.checks.runs import CancelRun, CheckRun, QueueRun, ResumeRun
from domain.checks.verdict import ChecksVerdict, weakenings
from domain.core.values import Blob, Tree, digest
from domain.study.plans import Design
from domain.study.sites import Site


class TreeVerdict(ChecksVerdict):
    weakened: tuple[str, ...] = ()
    """Tasks of the starting tree's plan that are gone or have changed. Each is named in `reasons`.
    They leave the verdict as it is, since a check can also be changed for good cause."""


def check_tree(
    installation: Installation,
    scope: str,
    tree: Blob,
    design: Design,
    site: Site,
    *,
    manifests_from: Blob,
    is_wanted: Callable[[], bool],
) -> TreeVerdict:
    """Runs the `verify` plan of a `Tree`, and judges it. Receipts are bound to `scope`.

    Called again, it repeats no finished task and attaches to a running one. Once `is_wanted` is
    False, the tasks are cancelled and the verdict is `pending`; a later call runs them. If it
    raises, they run on. A sandbox that cannot run is a `ScholarError`.
    """
    blobs = installation.blobs
    source, code = read_tree(installation, blobs.read_value(tree, Tree))
    start, _ = read_tree(installation, blobs.read_value(manifests_from, Tree))
    plan, key, run = source.plan(), digest([tree, design, site]), None
    if plan.tasks and not plan.problems:
        if (run := load_repository(installation, scope).keyed(key)) is None:
            run = _queue(
                installation, scope, key, source, plan, code, ExecutionEnvironment.of(design, site)
            )
        run = _run_to_end(CheckRunner(installation, scope, run.number), is_wanted)
    attempts = run.attempts if run else {}
    found = checks_verdict(
        installation, load_repository(installation, scope), source, plan, attempts.get
    )
    weakened = weakenings(start.plan(), plan)
    reasons = (*found.reasons, *weakened.values())
    return TreeVerdict(**dict(found.but(reasons=reasons)), weakened=tuple(weakened))


def _queue(
    installation: Installation,
    scope: str,
    key: str,
    source: PinnedSource,
    plan: CheckPlan,
    code: Tree,
    around: ExecutionEnvironment,
) -> CheckRun:
    equipment = CheckEnvironment(installation, Path(around.site.folder), around.site.search_path)
    equipment.add_installed(f"{workspace}/{PACKAGES}" for workspace in source.listing.workspaces)
    if around.toolchain.python is None:
        equipment.add_python()
    # The agent writes these scripts, so they do not get to choose what the sandbox shows.
    equipment.add_programs([task.but(script="") for task in plan.tasks])
    order = order_of(plan, installation.blobs.put_value(code), source.options, around, equipment)
    commit_check_command(
        installation, scope, QueueRun(request=request_of(installation, order, key, attended=True))
    )
    run = load_repository(installation, scope).keyed(key)
    assert run is not None, "it has just been queued"
    return run


def _run_to_end(driver: CheckRunner, is_wanted: Callable[[], bool]) -> CheckRun:
    while driver.run.cancelling and not driver.advance():  # An earlier caller's cancel.
        time.sleep(POLL_SECONDS)
    commit_check_command(driver.installation, driver.id, ResumeRun(run=driver.number))
    while True:
        if not is_wanted():
            commit_check_command(driver.installation, driver.id, CancelRun(run=driver.number))
        if driver.advance():
            return driver.run
        time.sleep(POLL_SECONDS)
