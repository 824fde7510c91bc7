"""What Slurm runs on a node: one attempt, under the same supervisor as on any machine."""

import os
import signal
import time
import uuid
from pathlib import Path

from activities.portable.collection import problem_json
from activities.portable.machine import GpuCard, find_gpu_cards, hardware
from activities.portable.slurm import records
from activities.portable.slurm.messages import AttemptEnding, AttemptReport, ProcessOutcome
from activities.portable.slurm.records import RunStart
from activities.portable.slurm.store import MissingBlobs
from activities.portable.slurm.tickets import ClusterJob
from activities.portable.supervisor import descendants as family
from activities.portable.supervisor.containers import remove_container
from activities.portable.supervisor.log import JobLog
from activities.portable.supervisor.observer import read_report
from activities.portable.supervisor.watch import JobSupervisor, SupervisorOrder
from domain.core.errors import Code, ScholarError

_AGAIN = b"\n[scholar: Slurm has started the job again]\n"


def main(place: str) -> None:
    """Forks the supervisor, and ends the job if that is killed, which not every Slurm would."""
    folder = Path(place)
    family.adopt_orphans()
    if not (supervisor := os.fork()):
        _supervise(folder, os.environ["SLURM_JOB_ID"])
        return
    signal.signal(signal.SIGTERM, lambda *_: os.kill(supervisor, signal.SIGTERM))
    status = os.waitpid(supervisor, 0)[1]
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if status:
        if (began := records.read(folder / "started")) and began["container"]:
            remove_container(began["container"])
        family.send(signal.SIGKILL, supervisor)
    raise SystemExit(bool(status))


def _supervise(folder: Path, id: str) -> None:
    records.create(folder / "claim", id)
    is_over = any((folder / name).exists() for name in ("unwanted", "ended", "ending"))
    if is_over or (folder / "claim").read_text() != id:
        return
    job, is_again = ClusterJob(records.read(folder / "ticket")), (folder / "started").exists()
    before = records.partial_ending(folder, "exit")
    report: AttemptReport = {**before["report"], "isolation": [], "hardware": hardware()}
    report["earlier"] += before["outcome"]["ended"] - before["outcome"]["started"]
    with (folder / "log").open("ab") as log:
        log.write(_AGAIN * is_again)
    _begin(folder, report)
    outcome = ProcessOutcome(started=(now := time.time()), ended=now, reason="exit", status=None)
    try:
        outcome = _run(_prepare(job, report), report)
        if outcome["reason"] == "cancel" or records.why_slurm_ended_it(folder):
            return  # A job may end with status 0 when it is told to stop, and has not finished.
        report["seen"] = read_report(str(folder))
        if outcome["status"] == 0:
            job.inspection.check_data()
    except ScholarError as error:
        report["fault"] = problem_json(error)
    ending = AttemptEnding(kind="ended", outcome=outcome, report=report)
    records.write(folder / "ended", ending)
    records.conclude(folder, ending)


def _begin(folder: Path, report: AttemptReport) -> None:
    heard = (folder / "slurm.out").stat().st_size
    records.write(
        folder / "started", RunStart(at=time.time(), heard=heard, report=report, container=[])
    )


def _prepare(job: ClusterJob, report: AttemptReport) -> SupervisorOrder:
    ticket, layout, isolation = job.ticket, job.layout, job.isolation
    try:
        job.store.require([ticket["approved"]["description"]])
        job.inspection.check_unchanged()
        isolation.prove()
        gpus = _allotted_gpus(job)
        command = isolation.wrap(layout, job.lay_out(gpus), gpus)
    except MissingBlobs:
        raise ScholarError(
            Code.FILE_MISSING,
            "its code was purged from the cluster while it waited. `scholar retry` sends it anew.",
        ) from None
    report["isolation"] = list(isolation.enforces(layout))
    report["hardware"] = {**hardware(), "gpus": [gpu.name for gpu in gpus]}
    order = command.order(layout, uuid.uuid4().hex)
    order.timeout, order.grace = ticket["timeout"], ticket["grace"]
    order.log_limit, order.masks = ticket["log_limit"], [*job.masks, *records.host_masks()]
    if order.container and report["earlier"]:
        remove_container(order.container)
    return order


def _allotted_gpus(job: ClusterJob) -> tuple[GpuCard, ...]:
    """The GPUs that Slurm gave the job."""
    if not (wanted := job.ticket["gpus"]):
        return ()
    ids = list(filter(None, os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")))
    found = find_gpu_cards(None, job.ticket["means"]["timeout"]) if ids else ()
    if len(found) < wanted and job.ticket["means"]["isolation"] == "process":
        found = tuple(GpuCard(id, "GPU", ()) for id in ids)  # Only the others need their devices.
    if len(found) < wanted:
        raise ScholarError(
            Code.RUNNER_UNAVAILABLE,
            f"it asked for {wanted} GPU{'s' * (wanted > 1)}. On its node Slurm gave it {len(ids)}, "
            f"of which `nvidia-smi` lists {len(found)}. Check the runner's `sbatch_args`.",
        )
    return found


def _run(order: SupervisorOrder, report: AttemptReport) -> ProcessOutcome:
    folder = Path(order.folder)
    cancel, tell = os.pipe()
    signal.signal(signal.SIGTERM, lambda *_: os.write(tell, b"."))
    log, started = JobLog(str(folder / "log"), order.log_limit, order.masks), time.time()
    began: RunStart = records.read(folder / "started")
    began.update({"at": started, "report": report, "container": order.container})
    records.write(folder / "started", began)
    # Slurm may know a job's processes by their group alone.
    status, reason = JobSupervisor(order, log, cancel, own_group=False).run()
    ended = time.time()
    log.close()
    (folder / "started").touch()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.set_blocking(cancel, False)
    os.close(tell)
    reason = "cancel" if os.read(cancel, 1) else "disk" if log.broken else reason
    return ProcessOutcome(started=started, ended=ended, reason=reason, status=status)
