"""Submits attempts to the profile's clusters, and follows all those of one cluster together."""

import asyncio
import json
import math
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import structlog

from activities.execution.attempts import Attempt
from activities.execution.environments import ExecutionEnvironment
from activities.execution.executor import ExecutorContext
from activities.execution.folders import AttemptState, LostAttempt, attempt_state
from activities.execution.launches import Launch, masks
from activities.execution.local.slots import Slot
from activities.execution.preflight import check_program
from activities.execution.slurm import mirrors
from activities.execution.slurm.connection import ClusterConnection
from activities.execution.slurm.mirrors import ClusterPlacement
from activities.files.blob_store import blob_json
from activities.files.checks import approved_inputs
from activities.portable.slurm.messages import AttemptReport, JobRequest, StatusReply, empty_report
from activities.settings.slurm import SlurmSettings, slurm_runner
from domain.core.errors import Code, ScholarError, without_paths
from domain.core.values import canonical_json
from domain.study.plans import SLURM, Design
from domain.study.sites import Cluster
from outbox.disk import reporting_full_disk, write_atomically

_READS_A_POLL = 6
_POLL_SECONDS = 0.5
_SUBMISSIONS = 4
"""The most submissions at once. One connection makes them in turn, so more only hold threads."""

log = structlog.get_logger()


class SlurmExecutor:
    def __init__(self, context: ExecutorContext) -> None:
        self._home, self._blobs, self._jobs = context.home, context.blobs, context.jobs
        self._context = context
        self._pollers: dict[str, _ClusterPoller] = {}

    def holds(self, folder: Path) -> bool:
        return mirrors.is_placed(folder)

    def preflight(self, trial: Attempt) -> Iterator[str]:
        yield from check_program(trial, partial(self._rehearse, trial))
        yield "Slurm would take a job with these requests"

    def reserve(self, needs: Design | ExecutionEnvironment) -> Slot | None:
        """Takes a slot, which is held only while the attempt is being submitted."""
        return Slot.take(self._home.run / "slots" / SLURM, _SUBMISSIONS, (), 0)

    def _rehearse(self, trial: Attempt) -> str | None:
        """Asks whether Slurm would take it, and returns why its program does not start."""
        link = self._poller(_cluster(trial).runner).link
        with _publishable(link):
            fault = self._send("rehearse", trial, link)
        return link.publishable(fault) if fault else None

    def start(self, launch: Launch, slot: Slot, lock: int) -> None:
        """Submits the attempt. After CLUSTER_UNREACHABLE that is in doubt, so call it again."""
        assert isinstance(launch, Attempt), "only jobs run on a cluster"
        attempt = launch
        folder, runner = attempt.folder, _cluster(attempt).runner
        try:
            poller = self._poller(runner)
            poller.refuse_if_resting()
            there = self._on_cluster(attempt)
            placed = ClusterPlacement(
                runner=runner, folder=str(there.folder), checkpoint=str(there.checkpoint)
            )
            write_atomically(folder / "placed", canonical_json(placed))
            with poller.submitting(), _publishable(poller.link):
                self._send("submit", attempt, poller.link)
        except ScholarError as error:
            mirrors.leave_note(folder, error.message)
            raise
        mirrors.leave_note(folder, "pending in Slurm's queue.")
        mirrors.mark_started(folder)

    def cancel(self, folder: Path) -> None:
        """Cancels the attempt. If the cluster cannot be told now, each later poll tells it."""
        if not (folder / "unwanted").exists():
            placed = ClusterPlacement.of(folder)
            write_atomically(folder / "unwanted", b"")
            with suppress(ScholarError):
                self._poller(placed.runner).link.ask("cancel", folder=placed.folder)
        mirrors.mark_started(folder)

    async def wait(self, folder: Path, timeout: float) -> AttemptState:
        deadline = time.monotonic() + timeout
        try:
            poller = self._poller(ClusterPlacement.of(folder).runner)
        except ScholarError as error:
            mirrors.leave_note(folder, error.message)
            await asyncio.sleep(timeout)
            return attempt_state(folder)
        while (state := attempt_state(folder)) is AttemptState.RUNNING:
            if poller.takes_turn(folder):
                await asyncio.to_thread(poller.poll)
            elif (left := deadline - time.monotonic()) > 0:
                await asyncio.sleep(min(left, _POLL_SECONDS, poller.pause))
            else:
                break
        return state

    def clear_lost(self, folder: Path) -> LostAttempt:
        return LostAttempt.model_validate_json((folder / "lost").read_bytes())

    def report(self, attempt: Attempt) -> AttemptReport:
        try:
            report: AttemptReport = json.loads((attempt.folder / "report").read_bytes())
        except FileNotFoundError:
            return empty_report()  # It was cancelled before Slurm heard of it.
        return report

    def free(
        self, attempts: Mapping[Path, bool], least: int, dry_run: bool
    ) -> Iterator[tuple[Path, str, int]]:
        by_cluster: dict[str, dict[str, Path]] = {}
        for folder, with_checkpoint in attempts.items():
            placed = ClusterPlacement.of(folder)
            there = [f"{placed.folder}/output", *[placed.checkpoint] * with_checkpoint]
            by_cluster.setdefault(placed.runner, {}).update(dict.fromkeys(there, folder))
        for runner, places in by_cluster.items():
            try:
                link = self._poller(runner).link
                found = link.ask("free", folders=list(places), least=least, dry_run=dry_run)
            except ScholarError as error:  # This disk may be full, and must still be freed.
                log.warning("a cluster's files were left", runner=runner, reason=error.message)
                continue
            for (place, folder), files in zip(places.items(), found, strict=True):
                yield from ((folder, f"{runner}:{place}/{name}", size) for name, size in files)

    def _poller(self, runner: str) -> "_ClusterPoller":
        if runner not in self._pollers:
            if (settings := slurm_runner(self._context.clusters, runner)) is None:
                raise ScholarError(
                    Code.CLUSTER_UNREACHABLE,
                    f"the profile has no `[runners.{runner}]`, which this study runs on.",
                )
            self._pollers.setdefault(
                runner, _ClusterPoller(ClusterConnection(settings, self._blobs))
            )
        return self._pollers[runner]

    def _on_cluster(self, attempt: Attempt) -> Attempt:
        root, ours = Path(_cluster(attempt).root), self._home.root
        folder, kept = (root / p.relative_to(ours) for p in (attempt.folder, attempt.checkpoint))
        return replace(attempt, folder=folder, checkpoint=kept)

    def _send(self, request: str, attempt: Attempt, link: ClusterConnection) -> str | None:
        there, design, jobs = self._on_cluster(attempt), attempt.design, self._jobs
        is_here, environment = not link.settings.ssh, there.environment
        layout = replace(there.layout, hidden=[self._home.root] * is_here)
        view, root = self._context.isolations[design.isolation].view(layout), _cluster(attempt).root
        command = there.command(view, ())
        bwrap = (
            self._context.sandbox.located() if is_here and design.within == "sandbox" else "bwrap"
        )
        hidden = masks(there, self._home)
        ticket = JobRequest(
            root=root,
            layout=json.loads(json.dumps(asdict(layout), default=str)),
            argv=list(command.argv),
            env=dict(command.env),
            secrets=dict(command.secrets),
            variables={},
            python=environment.toolchain.python,
            means=link.means(design.isolation, jobs.preflight_timeout, bwrap),
            approved=approved_inputs(design, environment.site),
            code=blob_json(attempt.code),
            hook=there.startup_code(view),
            masks=[(text.decode("latin-1"), marker.decode("latin-1")) for text, marker in hidden],
            gpus=design.gpus,
            timeout=design.timeout,
            grace=jobs.grace,
            log_limit=jobs.max_log_size,
            most_files=jobs.max_output_files,
            metrics_size=jobs.max_metrics_size,
        )
        said: str | None = link.ask(
            request, root, ticket=ticket, requests=_requests(design, link.settings)
        )
        return said


class _ClusterPoller:
    """Polls one cluster for all its attempts. Whichever waiter finds a poll due makes it."""

    def __init__(self, link: ClusterConnection) -> None:
        self.link, self.pause = link, link.settings.poll / _READS_A_POLL
        self._folders: set[Path] = set()
        self._polling = threading.Lock()
        self._read_at = self._ask_at = self._submit_at = 0.0
        self._refusal = ""

    def refuse_if_resting(self) -> None:
        self.link.refuse_if_resting()
        if time.monotonic() < self._submit_at:
            raise ScholarError(Code.CLUSTER_UNREACHABLE, self._refusal)

    @contextmanager
    def submitting(self) -> Iterator[None]:
        try:
            yield
        except ScholarError as error:
            if error.code is Code.CLUSTER_UNREACHABLE:
                self._refusal = error.message
                self._submit_at = time.monotonic() + self.link.settings.poll
            raise

    def takes_turn(self, folder: Path) -> bool:
        self._folders.add(folder)
        if self._polling.locked() or (now := time.monotonic()) < self._read_at:
            return False
        self._read_at = now + self.pause
        return True

    def poll(self) -> None:
        with self._polling, reporting_full_disk():
            while self._poll():
                pass
            self._read_at = time.monotonic() + self.pause

    def _poll(self) -> bool:
        """Asks the cluster once, and returns whether there is more to read."""
        self._folders -= {
            f for f in self._folders.copy() if attempt_state(f) is not AttemptState.RUNNING
        }
        asked = {folder: mirrors.status_query(folder) for folder in self._folders.copy()}
        settings, now = self.link.settings, time.monotonic()
        may_ask = now >= self._ask_at or any(one["is_unwanted"] for one in asked.values())
        try:
            answers: list[StatusReply] = self.link.ask(
                "answer",
                questions=[*asked.values()],
                may_ask=may_ask,
                fetch_size=settings.fetch_size,
            )
        except ScholarError as error:
            self._ask_at = 0
            for folder in asked:
                mirrors.leave_note(folder, error.message)
            return False
        self._ask_at = now + settings.poll if may_ask else self._ask_at
        for (folder, question), answer in zip(asked.items(), answers, strict=True):
            if answer["ending"] and (fault := answer["ending"]["report"]["fault"]):
                fault["message"] = without_paths(self.link.publishable(fault["message"]))
            mirrors.apply_reply(folder, question, answer)
        return any(answer["has_more"] for answer in answers)


def _cluster(attempt: Attempt) -> Cluster:
    cluster = attempt.environment.site.cluster
    assert cluster is not None, "an experiment that runs through Slurm has a site there"
    return cluster


def _requests(design: Design, settings: SlurmSettings) -> list[str]:
    minutes = math.ceil((design.timeout + settings.overhead) / 60)
    words = ["--nodes=1", "--ntasks=1", "--export=ALL", f"--time={minutes}"]
    words += [f"--mem={math.ceil(design.memory / 2**20)}M"] if design.memory else []
    words += [f"--gres=gpu:{design.gpus}"] if design.gpus else []
    # Slurm takes neither beside its other forms, such as --mem-per-cpu and --gpus.
    theirs = {word[:5] for word in settings.sbatch_args if word.startswith(("--mem=", "--mem-per"))}
    theirs |= {"--gre" for word in settings.sbatch_args if word.startswith(("--gpus", "-G"))}
    return [*(word for word in words if word[:5] not in theirs), *settings.sbatch_args]


@contextmanager
def _publishable(link: ClusterConnection) -> Iterator[None]:
    """Takes the cluster's names out of errors, except those of waits, which are never recorded."""
    try:
        yield
    except ScholarError as error:
        if error.code is Code.CLUSTER_UNREACHABLE:
            raise
        raise ScholarError(error.code, link.publishable(error.message)) from None
