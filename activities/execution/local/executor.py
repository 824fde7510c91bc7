"""Runs attempts on this machine, each under a supervisor that outlives the worker."""

import asyncio
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from activities.execution import preflight
from activities.execution.attempts import Attempt
from activities.execution.environments import ExecutionEnvironment
from activities.execution.executor import ExecutorContext
from activities.execution.folders import (
    AttemptStart,
    AttemptState,
    LostAttempt,
    attempt_state,
    read_started,
    remove_tree,
)
from activities.execution.launches import Launch, lay_out, masks
from activities.execution.local.handover import SupervisorLauncher
from activities.execution.local.slots import Slot, find_gpus
from activities.execution.local.strays import end_strays
from activities.portable.collection import collect_outputs
from activities.portable.isolation.trials import start_failure
from activities.portable.machine import hardware
from activities.portable.slurm.messages import AttemptReport
from activities.portable.supervisor.containers import remove_container
from activities.portable.supervisor.observer import read_report
from activities.portable.supervisor.watch import SupervisorOrder
from activities.settings.jobs import Gpu
from domain.core.errors import Code, ScholarError
from domain.core.values import canonical_json
from domain.study.plans import Design
from domain.study.sites import without_paths
from outbox.disk import disk_full, reporting_full_disk


class LocalExecutor:
    def __init__(self, context: ExecutorContext) -> None:
        self._home, self._blobs, self._settings = context.home, context.blobs, context.jobs
        self._isolations, self._supervisors = context.isolations, SupervisorLauncher()
        self._found_gpus: tuple[Gpu, ...] = ()

    def holds(self, folder: Path) -> bool:
        return not (folder / "placed").exists()

    def preflight(self, trial: Attempt) -> Iterator[str]:
        gpus = self._gpus(trial.design)[: trial.design.gpus]
        self._isolations[trial.environment.runner].prove()
        with reporting_full_disk():
            yield from preflight.check_program(trial, partial(self._try_program, trial, gpus))
        if gpus:
            yield f"the machine has the {len(gpus)} GPUs of a job"

    def reserve(self, needs: Design | ExecutionEnvironment) -> Slot | None:
        gpus = self._gpus(needs)
        with reporting_full_disk():
            return Slot.take(self._home.run / "slots", self._settings.at_once, gpus, needs.gpus)

    def start(self, launch: Launch, slot: Slot, lock: int) -> None:
        order = self._prepare(launch, slot.gpus)
        complaint = self._supervisors.hand_over(order, lock, [held.fileno() for held in slot.locks])
        if attempt_state(launch.folder) is AttemptState.ABSENT:
            said = complaint.strip().rpartition("\n")[2]
            raise ScholarError(
                Code.JOB_LOST, f"the job's supervisor did not start: {without_paths(said)}"
            )

    async def wait(self, folder: Path, timeout: float) -> AttemptState:
        try:
            alive = os.open(folder / "alive", os.O_RDONLY | os.O_NONBLOCK)
        except FileNotFoundError:
            return attempt_state(folder)
        loop, changed = asyncio.get_running_loop(), asyncio.Event()
        try:
            loop.add_reader(alive, changed.set)
            if attempt_state(folder) is AttemptState.RUNNING:
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), timeout)
        finally:
            loop.remove_reader(alive)
            os.close(alive)
        return attempt_state(folder)

    def cancel(self, folder: Path) -> None:
        with suppress(OSError):  # Nobody listens.
            listener = os.open(folder / "cancel", os.O_WRONLY | os.O_NONBLOCK)
            with os.fdopen(listener, "wb", buffering=0) as supervisor:
                supervisor.write(b".")

    def clear_lost(self, folder: Path) -> LostAttempt:
        if (started := read_started(folder)) is None:
            return LostAttempt()
        end_strays(started.mark, self._settings.grace)
        if started.container:
            remove_container(list(started.container))
        signs_of_life = [path for path in (folder / "started", folder / "log") if path.exists()]
        return LostAttempt(
            seconds=max(0.0, *(p.stat().st_mtime - started.at for p in signs_of_life))
        )

    def report(self, attempt: Attempt) -> AttemptReport:
        started, hidden = read_started(attempt.folder), masks(attempt, self._home)
        limits = (self._settings.max_output_files, self._settings.max_metrics_size)
        return AttemptReport(
            isolation=list(started.isolation if started else ()),
            hardware={**hardware(), "gpus": started.gpus if started else ()},
            harvest=collect_outputs(attempt.folder / "output", hidden, *limits),
            fault=None,
            earlier=0,
            seen=read_report(str(attempt.folder)),
        )

    def free(
        self, attempts: Mapping[Path, bool], least: int, dry_run: bool
    ) -> Iterator[tuple[Path, str, int]]:
        yield from ()  # All its files are in the home.

    def _gpus(self, needs: Design | ExecutionEnvironment) -> tuple[Gpu, ...]:
        gpus = self._settings.gpus
        if gpus is None:
            if len(self._found_gpus) < needs.gpus:
                self._found_gpus = find_gpus(None, self._settings.preflight_timeout)
            gpus = self._found_gpus
        if len(gpus) < needs.gpus:
            raise ScholarError(
                Code.RUNNER_UNAVAILABLE,
                f"each job asks for {needs.gpus} GPU{'s' * (needs.gpus > 1)} and this machine "
                f"has {len(gpus)}. Lower `gpus` in study.toml, or check `nvidia-smi` and the "
                "setting `jobs.gpus`.",
            )
        return gpus

    def _try_program(self, trial: Attempt, gpus: Sequence[Gpu]) -> str | None:
        environment, layout = trial.environment, trial.layout
        isolation, timeout = self._isolations[environment.runner], self._settings.preflight_timeout
        try:
            view = isolation.view(layout)
            lay_out(trial, layout, view, self._blobs)
            job, cards = trial.command(view, gpus), [gpu.card for gpu in gpus]
            return start_failure(
                job, environment.toolchain.python, isolation, layout, cards, timeout
            )
        finally:
            remove_tree(trial.folder)

    def _prepare(self, launch: Launch, gpus: Sequence[Gpu]) -> SupervisorOrder:
        folder, layout = launch.folder, launch.layout
        isolation = self._isolations[launch.environment.runner]
        for leftover in (launch.work, folder / "output"):  # Of a starter that was killed.
            remove_tree(leftover)
        if shutil.disk_usage(folder).free < self._settings.min_free_space:
            raise disk_full()
        view = isolation.view(layout)
        lay_out(launch, layout, view, self._blobs)
        command = isolation.wrap(layout, launch.command(view, gpus), [gpu.card for gpu in gpus])
        started = AttemptStart(
            at=time.time(),
            mark=uuid.uuid4().hex,
            isolation=isolation.enforces(layout),
            container=tuple(command.container) if command.container else None,
            gpus=tuple(gpu.name for gpu in gpus),
        )
        for fifo in ("alive", "cancel"):
            with suppress(FileExistsError):
                os.mkfifo(folder / fifo, 0o600)
        (folder / "log").write_bytes(b"")
        (folder / "started.draft").write_bytes(canonical_json(started))
        (folder / "result.draft").write_bytes(b" " * 256)

        order = command.order(layout, started.mark)
        order.masks = masks(launch, self._home)
        order.timeout, order.grace = launch.timeout, self._settings.grace
        order.log_limit = int(self._settings.max_log_size)
        return order
