"""Turns a `JobRequest` back into the objects that run a job, on the cluster."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from activities.portable.home import Home
from activities.portable.inspection.changes import InputCheck
from activities.portable.isolation.bubblewrap import Bubblewrap
from activities.portable.isolation.containers import Container
from activities.portable.isolation.layouts import AttemptLayout, Grant, Isolation, ProcessCommand
from activities.portable.isolation.process import NoIsolation
from activities.portable.machine import GpuCard
from activities.portable.removal import remove_tree
from activities.portable.slurm.messages import ClusterOptions, JobRequest
from activities.portable.slurm.store import ClusterBlobStore


def container_of(means: ClusterOptions, root: str) -> Container:
    engine, arguments = means["container_engine"], means["container_args"]
    return Container(engine, arguments, means["timeout"], [Path(root)])


class ClusterJob:
    def __init__(self, ticket: JobRequest) -> None:
        self.ticket, given = ticket, ticket["layout"]
        self.store = ClusterBlobStore(ticket["root"])
        self.layout = replace(
            AttemptLayout(**given),
            folder=Path(given["folder"]),
            checkpoint=Path(given["checkpoint"]),
            study=Path(given["study"]),
            home=Path(given["home"]),
            grants=[Grant(Path(at), Path(source), *rest) for at, source, *rest in given["grants"]],
            hidden=list(map(Path, given["hidden"])),
        )
        home = Home(Path(ticket["root"]))
        self.inspection = InputCheck(ticket["approved"], home, self.store, ticket["variables"])
        self.masks = [(a.encode("latin-1"), b.encode("latin-1")) for a, b in ticket["masks"]]

    @property
    def isolation(self) -> Isolation:
        means, root = self.ticket["means"], self.ticket["root"]
        if means["isolation"] == "sandbox":
            shown = list(map(Path, means["system_paths"]))
            return Bubblewrap(Path(root), shown, means["timeout"], means["bwrap"], True)
        return container_of(means, root) if means["isolation"] == "container" else NoIsolation()

    def lay_out(self, gpus: Sequence[GpuCard]) -> ProcessCommand:
        """Makes the job's folders afresh, as Slurm may rerun it. Only the checkpoint is kept."""
        ticket, layout = self.ticket, self.layout
        for leftover in (layout.work, layout.folder / "output"):
            remove_tree(leftover)
        layout.make(self.store.code(ticket["code"]), self.store, ticket["hook"])
        given = {} if layout.images else ticket["variables"]
        env = {**given, **ticket["env"]}
        if "PYTHONPATH" in given and "PYTHONPATH" in ticket["env"]:
            env["PYTHONPATH"] += os.pathsep + given["PYTHONPATH"]
        if gpus:
            env["CUDA_VISIBLE_DEVICES"] = ",".join(gpu.id for gpu in gpus)
        if cpus := os.environ.get("SLURM_CPUS_PER_TASK"):
            env["SLURM_CPUS_PER_TASK"] = cpus
        return ProcessCommand(
            ticket["argv"], env, self.isolation.view(layout).copy, ticket["secrets"]
        )
