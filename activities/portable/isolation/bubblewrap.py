"""The `sandbox` runner: bubblewrap, showing a job only what its plan names.

Everything keeps the path that it has outside, so environments and scripts with paths written in
them work. The copy of the code takes the place of the study folder, and an empty folder that of
the home folder.
"""

import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from activities.portable.isolation.layouts import (
    JOB_FOLDERS_ROOT,
    AttemptLayout,
    JobPaths,
    ProcessCommand,
)
from activities.portable.isolation.mounts import Mounts
from activities.portable.isolation.private_files import write_private
from activities.portable.machine import GpuCard
from domain.core.errors import Code, ScholarError, without_paths

_SYSTEM = (
    "usr", "bin", "sbin", "lib", "lib32", "lib64", "nix/store", "gnu/store", "sys/devices/system",
    "etc/ld.so.cache", "etc/alternatives", "etc/passwd", "etc/group", "etc/nsswitch.conf",
    "etc/hosts", "etc/localtime", "etc/os-release", "etc/fonts", "etc/matplotlibrc", "etc/R",
    "etc/java*", "etc/python3*", "etc/openmpi", "etc/OpenCL",
)  # fmt: skip
_NETWORK = (
    "etc/resolv.conf", "etc/gai.conf", "etc/services", "etc/protocols", "etc/ssl/certs",
    "etc/ssl/cert.pem", "etc/ssl/openssl.cnf", "etc/pki/tls/certs", "etc/pki/tls/cert.pem",
    "etc/pki/ca-trust", "etc/ca-certificates", "etc/crypto-policies",
)  # fmt: skip
_ISOLATION_FLAGS = ("--unshare-all", "--cap-drop", "ALL", "--new-session")
_WITH_FILE_9 = ("/bin/sh", "-c", 'exec "$@" 9<"$0"')
"""Followed by a file and a command, runs the command with that file open as descriptor 9."""


@dataclass
class Bubblewrap:
    private: Path
    """The folder of our own files, which jobs must not see."""
    system_paths: Sequence[Path]
    timeout: float
    program: str = "bwrap"
    is_scheduled: bool = False
    """Whether Slurm runs it. Slurm signals bubblewrap too, which must not cut the job's grace."""

    def view(self, layout: AttemptLayout) -> JobPaths:
        return JobPaths(
            copy=layout.study,
            output=JOB_FOLDERS_ROOT / "output",
            checkpoint=JOB_FOLDERS_ROOT / "checkpoint",
            hook=JOB_FOLDERS_ROOT / "hook",
            home=layout.home if layout.has_home else JOB_FOLDERS_ROOT / "home",
        )

    def enforces(self, layout: AttemptLayout) -> tuple[str, ...]:
        return (*layout.restrictions, "read-only environment and data")

    def prove(self) -> None:
        trial = [
            self.located(),
            *_ISOLATION_FLAGS,
            "--ro-bind",
            "/",
            "/",
            "--proc",
            "/proc",
            "--dev",
            "/dev",
        ]
        try:
            tried = subprocess.run(
                [*trial, "/bin/sh", "-c", ":"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self.timeout,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise self._unavailable(getattr(error, "strerror", "it did not answer")) from None
        if tried.returncode:
            said = tried.stderr.decode(errors="replace").strip()[-300:]
            raise self._unavailable(said or f"it ended with status {tried.returncode}")

    def wrap(
        self, layout: AttemptLayout, command: ProcessCommand, gpus: Sequence[GpuCard]
    ) -> ProcessCommand:
        view, work = self.view(layout), layout.work
        files = self._system.copy()
        for path in _present(_NETWORK) if layout.network else ():
            files.show(path)
        if gpus:
            files.show(Path("/sys"))
        for name, place in (("tmp", Path("/tmp")), ("home", view.home)):
            (work / name).mkdir()
            files.stand_in(place, work / name)
        files.stand_in(view.output, layout.folder / "output")
        files.stand_in(view.checkpoint, layout.checkpoint)
        if (work / "hook").exists():
            files.stand_in(view.hook, work / "hook")
        for grant in layout.grants:
            files.show(grant.source, grant.writable)
            if grant.place != grant.source:
                files.links[str(grant.place)] = str(grant.source)
        files.stand_in(view.copy, layout.copy)
        for hidden in (*layout.hidden, self.private):
            files.hide(hidden)

        argv = [self.located(), *_ISOLATION_FLAGS, "--hostname", "localhost"]
        argv += [] if self.is_scheduled else ["--die-with-parent"]
        argv += ["--share-net"] * layout.network
        argv += ["--proc", "/proc", "--dev", "/dev"]
        argv += ["--size", str(layout.shared_memory)] if layout.shared_memory else []
        argv += ["--tmpfs", "/dev/shm", *files.arguments()]
        for device in dict.fromkeys(str(device) for gpu in gpus for device in gpu.devices):
            argv += ["--dev-bind-try", device, device]
        argv += ["--remount-ro", "/", "--chdir", str(command.cwd)]
        # The plan's variables must not reach bubblewrap itself, which LD_PRELOAD would take over.
        # Anyone on the machine can read a command line, so they go in a file. Secrets are in no
        # file, and go by bubblewrap's own environment.
        words = ["--unsetenv", "_", "--unsetenv", "SHLVL"]  # Some shells add these.
        words += [word for pair in command.env.items() for word in ("--setenv", *pair)]
        variables = write_private(work / "variables", "".join(f"{word}\0" for word in words))
        argv = [*_WITH_FILE_9, str(variables), *argv, "--args", "9", "--", *command.argv]
        return ProcessCommand(argv, command.secrets, work, wrapped=True)

    @cached_property
    def _system(self) -> Mounts:
        files = Mounts(links={"/var/tmp": "../tmp"})
        for path in (*_present(_SYSTEM), *filter(Path.exists, self.system_paths)):
            files.show(path.absolute())
        return files

    def located(self) -> str:
        if (found := shutil.which(self.program)) is None:
            raise self._unavailable("`bwrap` is not on the PATH")
        return found

    def _unavailable(self, reason: str) -> ScholarError:
        choice = '`runner = "process"` in study.toml'
        if self.is_scheduled:
            choice = '`isolation = "process"` on this runner in the profile'
        return ScholarError(
            Code.RUNNER_UNAVAILABLE,
            f"the `sandbox` runner cannot run {'on the cluster' if self.is_scheduled else 'here'}: "
            f"{without_paths(reason).rstrip('.')}. It needs Linux and user namespaces; on Ubuntu, "
            "an AppArmor profile for bwrap allows them.",
            f"Or set {choice}, which runs jobs with no isolation and records that.",
        )


def _present(patterns: Sequence[str]) -> list[Path]:
    return [path for pattern in patterns for path in Path("/").glob(pattern) if path.exists()]
