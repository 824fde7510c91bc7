"""Starts, follows, ends and collects attempts. Any process can take up where another left off."""

import asyncio
import os
import shutil
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from activities.home import Home
from activities.programs.settings import ProgramSettings
from activities.runners import preflight, results
from activities.runners.folders import (
    Presence,
    Result,
    Started,
    look,
    read_started,
    remove_tree,
    start_lock,
)
from activities.runners.handover import Supervisors
from activities.runners.jobs import Attempt
from activities.runners.launches import Launch, lay_out, masks
from activities.runners.layouts import Isolation
from activities.runners.process import Process
from activities.runners.sandbox import Sandbox
from activities.runners.settings import Gpu, JobSettings
from activities.runners.slots import Slot, find_gpus
from activities.runners.slurm.clusters import Clusters
from activities.runners.slurm.mirrors import Lost, is_placed
from activities.runners.slurm.settings import Runners, no_such_runner
from activities.runners.strays import end_strays
from activities.runners.supervisor.sweep import sweep
from activities.runners.supervisor.watch import Order
from activities.runners.surroundings import Surroundings
from activities.runners.trials import fault_of
from domain.errors import Code, ScholarError
from domain.places import Site, without_paths
from domain.plans import SLURM, Design
from domain.runs import Run
from domain.values import Blob, canonical
from outbox.blobs import Blobs
from outbox.disk import disk_full, reporting_full_disk, write_atomically

__all__ = ["Attempt", "Presence", "Runner", "Slot", "look"]

_SUBMISSIONS = 4
"""One connection makes them in turn, so more would only hold threads."""


class Runner:
    def __init__(
        self,
        home: Home,
        blobs: Blobs,
        job_settings: JobSettings,
        program_settings: ProgramSettings,
        runners: Runners | None = None,
    ) -> None:
        self._home, self._blobs, self._settings = home, blobs, job_settings
        self._supervisors = Supervisors()
        self._found_gpus: tuple[Gpu, ...] = ()
        sandbox = Sandbox(home, job_settings, program_settings)
        self._isolations: dict[str, Isolation] = {
            "sandbox": sandbox,
            "process": Process(),
            "container": job_settings.container(home.root),
        }
        self.clusters = Clusters(home, blobs, job_settings, runners or {}, sandbox.located)

    def preflight(
        self, design: Design, code: Blob, site: Site, secrets: Mapping[str, str]
    ) -> tuple[str, ...]:
        """Tries all that a job needs, short of running it, and says what was checked."""
        isolation = self._isolation(Surroundings.of(design, site))
        gpus = () if design.within else self._gpus(design)[: design.gpus]
        folder = self._home.run / "preflights" / uuid.uuid4().hex
        first = (design.conditions[0].label, design.arms[0].name, design.seeds[0])
        trial = Attempt(folder, folder / "checkpoint", design, code, site, *first, secrets)
        checked = list(preflight.check_secrets(trial, self._blobs))
        if design.within:
            checked += preflight.check_program(
                trial, partial(self.clusters.rehearse, trial, isolation)
            )
            return (*checked, "Slurm would take a job with these requests")
        isolation.prove()
        with reporting_full_disk():
            checked += preflight.check_program(trial, partial(self._rehearse, trial, gpus))
        return (*checked, *([f"the machine has the {len(gpus)} GPUs of a job"] if gpus else []))

    def prove(self, surroundings: Surroundings) -> None:
        """Raises RUNNER_UNAVAILABLE unless their runner works here."""
        self._isolation(surroundings).prove()

    def reserve(self, needs: Design | Surroundings) -> Slot | None:
        """A place on the machine, or None when it is busy. Never waits for one."""
        if needs.runner == SLURM:  # Held only while it is being submitted.
            return Slot.take(self._home.run / "slots" / SLURM, _SUBMISSIONS, (), 0)
        gpus = self._gpus(needs)
        with reporting_full_disk():
            return Slot.take(self._home.run / "slots", self._settings.at_once, gpus, needs.gpus)

    def start(self, attempt: Launch, slot: Slot) -> None:
        """Starts the attempt unless it ever was. The slot is used up either way."""
        try:
            with reporting_full_disk(), start_lock(attempt.folder) as lock:
                if look(attempt.folder) is not Presence.ABSENT:
                    return
                if isinstance(attempt, Attempt) and attempt.design.within:
                    self.clusters.submit(attempt, self._isolation(attempt.surroundings))
                else:
                    self._hand_over(attempt, slot, lock)
        finally:
            slot.release()

    async def wait(self, folder: Path, timeout: float) -> Presence:
        """Returns as soon as the attempt is not RUNNING, or after `timeout` seconds."""
        if is_placed(folder):
            return await self.clusters.wait(folder, timeout)
        try:
            alive = os.open(folder / "alive", os.O_RDONLY | os.O_NONBLOCK)
        except FileNotFoundError:
            return look(folder)
        loop, stirred = asyncio.get_running_loop(), asyncio.Event()
        try:
            loop.add_reader(alive, stirred.set)
            if look(folder) is Presence.RUNNING:
                with suppress(TimeoutError):
                    await asyncio.wait_for(stirred.wait(), timeout)
        finally:
            loop.remove_reader(alive)
            os.close(alive)
        return look(folder)

    def cancel(self, folder: Path) -> None:
        """Asks for the end. An attempt that was never started, or is lost, ends at once."""
        with reporting_full_disk(), start_lock(folder):
            if is_placed(folder) and look(folder) in (Presence.ABSENT, Presence.RUNNING):
                self.clusters.cancel(folder)
            with suppress(OSError):  # Nobody listens.
                listener = os.open(folder / "cancel", os.O_WRONLY | os.O_NONBLOCK)
                with os.fdopen(listener, "wb", buffering=0) as supervisor:
                    supervisor.write(b".")
            if look(folder) in (Presence.ABSENT, Presence.LOST):
                seconds = self.clear_lost(folder)
                began = started.at if (started := read_started(folder)) else time.time()
                (folder / "log").touch()
                result = Result(started=began, ended=began + seconds, reason="cancel")
                write_atomically(folder / "result", canonical(result))

    def collect(self, attempt: Attempt) -> Run:
        """What an attempt that has ENDED produced. It gives the same every time."""
        return results.collect(attempt, self._home, self._blobs, self._settings)

    def clear_lost(self, folder: Path) -> float:
        """Ends what is left of a LOST attempt, and returns the seconds it is known to have run."""
        if look(folder) is not Presence.LOST or (started := read_started(folder)) is None:
            return 0.0
        if is_placed(folder):
            return Lost.of(folder).seconds
        end_strays(started.mark, self._settings.grace)
        if started.container:
            sweep(list(started.container))
        signs_of_life = [path for path in (folder / "started", folder / "log") if path.exists()]
        return max(0.0, *(path.stat().st_mtime - started.at for path in signs_of_life))

    def was_preempted(self, folder: Path) -> bool:
        return is_placed(folder) and look(folder) is Presence.LOST and Lost.of(folder).preempted

    def tidy(self, folder: Path) -> None:
        """Removes the copy of the code and the job's scratch folders. Log and outputs stay."""
        if look(folder) is not Presence.RUNNING:
            remove_tree(folder / "work")

    def _isolation(self, needs: Surroundings) -> Isolation:
        if needs.runner not in self._isolations:
            raise no_such_runner(needs.runner)
        return self._isolations[needs.runner]

    def _gpus(self, needs: Design | Surroundings) -> tuple[Gpu, ...]:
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

    def _rehearse(self, trial: Attempt, gpus: Sequence[Gpu]) -> str | None:
        around, layout = trial.surroundings, trial.layout
        isolation, timeout = self._isolation(around), self._settings.preflight_timeout
        try:
            view = isolation.view(layout)
            lay_out(trial, layout, view, self._blobs)
            job, cards = trial.command(view, gpus), [gpu.card for gpu in gpus]
            return fault_of(job, around.toolchain.python, isolation, layout, cards, timeout)
        finally:
            remove_tree(trial.folder)

    def _prepare(self, launch: Launch, gpus: Sequence[Gpu]) -> Order:
        folder, layout = launch.folder, launch.layout
        isolation = self._isolation(launch.surroundings)
        for leftover in (launch.work, folder / "output"):  # Of a starter that was killed.
            remove_tree(leftover)
        if shutil.disk_usage(folder).free < self._settings.min_free_space:
            raise disk_full()
        view = isolation.view(layout)
        lay_out(launch, layout, view, self._blobs)
        command = isolation.wrap(layout, launch.command(view, gpus), [gpu.card for gpu in gpus])
        started = Started(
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
        (folder / "started.draft").write_bytes(canonical(started))
        (folder / "result.draft").write_bytes(b" " * 256)

        order = command.order(layout, started.mark)
        order.masks = masks(launch, self._home)
        order.timeout, order.grace = launch.timeout, self._settings.grace
        order.log_limit = int(self._settings.max_log_size)
        return order

    def _hand_over(self, launch: Launch, slot: Slot, lock: int) -> None:
        order = self._prepare(launch, slot.gpus)
        complaint = self._supervisors.hand_over(order, lock, [held.fileno() for held in slot.locks])
        if look(launch.folder) is Presence.ABSENT:
            said = complaint.strip().rpartition("\n")[2]
            raise ScholarError(
                Code.JOB_LOST, f"the job's supervisor did not start: {without_paths(said)}"
            )
