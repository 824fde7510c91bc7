"""Submits attempts to the profile's clusters, and follows all those of one cluster together."""

import asyncio
import json
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from activities.capture.checks import approved
from activities.capture.shelves import stored
from activities.home import Home
from activities.runners.folders import Presence, look
from activities.runners.jobs import Attempt
from activities.runners.launches import masks
from activities.runners.layouts import Isolation
from activities.runners.settings import JobSettings
from activities.runners.slurm import mirrors
from activities.runners.slurm.link import Link
from activities.runners.slurm.messages import Answer, Ticket
from activities.runners.slurm.mirrors import Placed
from activities.runners.slurm.settings import Runners, SlurmSettings, slurm_runner
from domain.errors import Code, ScholarError, without_paths
from domain.places import Cluster
from domain.plans import Design
from domain.values import canonical
from outbox.blobs import Blobs
from outbox.disk import reporting_full_disk, write_atomically

_READS_A_POLL = 6
_GLANCE = 0.5


class Clusters:
    def __init__(
        self,
        home: Home,
        blobs: Blobs,
        jobs: JobSettings,
        runners: Runners,
        bwrap: Callable[[], str],
    ) -> None:
        """`bwrap` finds this machine's bubblewrap, which serves a cluster that it is part of."""
        self._home, self._blobs, self._jobs = home, blobs, jobs
        self._runners, self._bwrap = runners, bwrap
        self._followers: dict[str, _Follower] = {}

    def rehearse(self, trial: Attempt, isolation: Isolation) -> str | None:
        """Asks whether Slurm would take it, and returns why its program does not start."""
        link = self._follower(_cluster(trial).runner).link
        with _publishable(link):
            fault = self._send("rehearse", trial, isolation, link)
        return link.publishable(fault) if fault else None

    def submit(self, attempt: Attempt, isolation: Isolation) -> None:
        """After CLUSTER_UNREACHABLE it may have been submitted. Call this again to make sure."""
        folder, runner = attempt.folder, _cluster(attempt).runner
        try:
            follower = self._follower(runner)
            follower.refuse_if_resting()
            there = self._there(attempt)
            placed = Placed(
                runner=runner, folder=str(there.folder), checkpoint=str(there.checkpoint)
            )
            write_atomically(folder / "placed", canonical(placed))
            with follower.submitting(), _publishable(follower.link):
                self._send("submit", attempt, isolation, follower.link)
        except ScholarError as error:
            mirrors.leave_note(folder, error.message)
            raise
        mirrors.leave_note(folder, "pending in Slurm's queue.")
        mirrors.mark_started(folder)

    def cancel(self, folder: Path) -> None:
        """If the cluster cannot be told now, each later poll tells it."""
        if not (folder / "unwanted").exists():
            placed = Placed.of(folder)
            write_atomically(folder / "unwanted", b"")
            with suppress(ScholarError):
                self._follower(placed.runner).link.ask("cancel", folder=placed.folder)
        mirrors.mark_started(folder)

    async def wait(self, folder: Path, timeout: float) -> Presence:
        deadline = time.monotonic() + timeout
        try:
            follower = self._follower(Placed.of(folder).runner)
        except ScholarError as error:
            mirrors.leave_note(folder, error.message)
            await asyncio.sleep(timeout)
            return look(folder)
        while (presence := look(folder)) is Presence.RUNNING:
            if follower.takes_turn(folder):
                await asyncio.to_thread(follower.poll)
            elif (left := deadline - time.monotonic()) > 0:
                await asyncio.sleep(min(left, _GLANCE, follower.pause))
            else:
                break
        return presence

    def free(
        self, runner: str, folders: Sequence[str], least: int, dry_run: bool
    ) -> list[list[tuple[str, int]]]:
        """Removes large files from folders on a cluster. Returns each one's, with sizes."""
        link = self._follower(runner).link
        found: list[list[tuple[str, int]]] = link.ask(
            "free", folders=folders, least=least, dry_run=dry_run
        )
        return found

    def _follower(self, runner: str) -> "_Follower":
        if runner not in self._followers:
            if (settings := slurm_runner(self._runners, runner)) is None:
                raise ScholarError(
                    Code.CLUSTER_UNREACHABLE,
                    f"the profile has no `[runners.{runner}]`, which this study runs on.",
                )
            self._followers.setdefault(runner, _Follower(Link(settings, self._blobs)))
        return self._followers[runner]

    def _there(self, attempt: Attempt) -> Attempt:
        root, ours = Path(_cluster(attempt).root), self._home.root
        folder, kept = (root / p.relative_to(ours) for p in (attempt.folder, attempt.checkpoint))
        return replace(attempt, folder=folder, checkpoint=kept)

    def _send(self, request: str, attempt: Attempt, isolation: Isolation, link: Link) -> str | None:
        there, design, jobs = self._there(attempt), attempt.design, self._jobs
        is_here, around = not link.settings.ssh, there.surroundings
        layout = replace(there.layout, hidden=[self._home.root] * is_here)
        view, root = isolation.view(layout), _cluster(attempt).root
        command = there.command(view, ())
        bwrap = self._bwrap() if is_here and design.within == "sandbox" else "bwrap"
        hidden = masks(there, self._home)
        ticket = Ticket(
            root=root,
            layout=json.loads(json.dumps(asdict(layout), default=str)),
            argv=list(command.argv),
            env=dict(command.env),
            secrets=dict(command.secrets),
            variables={},
            python=around.toolchain.python,
            means=link.means(design.isolation, jobs.preflight_timeout, bwrap),
            approved=approved(design, around.site),
            code=stored(attempt.code),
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


class _Follower:
    """Whichever waiter finds that a poll is due makes it for all."""

    def __init__(self, link: Link) -> None:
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
        """Says whether there is more to read."""
        self._folders -= {f for f in self._folders.copy() if look(f) is not Presence.RUNNING}
        asked = {folder: mirrors.question(folder) for folder in self._folders.copy()}
        settings, now = self.link.settings, time.monotonic()
        may_ask = now >= self._ask_at or any(one["is_unwanted"] for one in asked.values())
        try:
            answers: list[Answer] = self.link.ask(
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
            mirrors.take_in(folder, question, answer)
        return any(answer["has_more"] for answer in answers)


def _cluster(attempt: Attempt) -> Cluster:
    cluster = attempt.surroundings.site.cluster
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
def _publishable(link: Link) -> Iterator[None]:
    """A wait is never recorded, and its message keeps the names that help."""
    try:
        yield
    except ScholarError as error:
        if error.code is Code.CLUSTER_UNREACHABLE:
            raise
        raise ScholarError(error.code, link.publishable(error.message)) from None
