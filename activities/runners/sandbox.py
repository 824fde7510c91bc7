"""The `sandbox` runner: bubblewrap, showing a job only what its plan names.

Everything keeps the path that it has outside, so environments and scripts with paths written in
them work. The copy of the code takes the place of the study folder, and an empty folder that of
the home folder.
"""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from activities.home import Home
from activities.programs.locate import find_program
from activities.programs.settings import ProgramSettings
from activities.runners.launches import Command, Launch, View, grants
from activities.runners.mounts import Mounts
from activities.runners.settings import Gpu, JobSettings
from activities.runners.surroundings import Surroundings
from domain.errors import Code, ScholarError
from domain.places import HOME, without_paths

_OURS = Path("/.scholar")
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
_WALLS = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session")


@dataclass
class Sandbox:
    home: Home
    settings: JobSettings
    programs: ProgramSettings

    def view(self, launch: Launch) -> View:
        home = Path(launch.surroundings.site.places[HOME])
        return View(
            copy=Path(launch.surroundings.site.folder),
            output=_OURS / "output",
            checkpoint=_OURS / "checkpoint",
            hook=_OURS / "hook",
            home=home if home.name and home.is_dir() else _OURS / "home",
        )

    def enforces(self, surroundings: Surroundings) -> tuple[str, ...]:
        return (
            *(() if surroundings.network else ("no network",)),
            "no capabilities",
            "no home folder",
            "no other processes",
            "read-only environment and data",
        )

    def prove(self) -> None:
        trial = [self._bwrap(), *_WALLS, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
        try:
            tried = subprocess.run(
                [*trial, "/bin/sh", "-c", ":"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self.settings.preflight_timeout,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise _unavailable(getattr(error, "strerror", "it did not answer")) from None
        if tried.returncode:
            said = tried.stderr.decode(errors="replace").strip()[-300:]
            raise _unavailable(said or f"it ended with status {tried.returncode}")

    def wrap(self, launch: Launch, command: Command, gpus: Sequence[Gpu]) -> Command:
        surroundings, view, work = launch.surroundings, self.view(launch), launch.work
        files = self._system.copy()
        for path in _present(_NETWORK) if surroundings.network else ():
            files.show(path)
        if gpus:
            files.show(Path("/sys"))
        for name, place in (("tmp", Path("/tmp")), ("home", view.home)):
            (work / name).mkdir()
            files.stand_in(place, work / name)
        files.stand_in(view.output, launch.folder / "output")
        files.stand_in(view.checkpoint, launch.checkpoint)
        if (work / "hook").exists():
            files.stand_in(view.hook, work / "hook")
        for grant in grants(surroundings):
            files.show(grant.source, grant.writable)
            if grant.place != grant.source:
                files.links[str(grant.place)] = str(grant.source)
        files.stand_in(view.copy, launch.copy)
        for hidden in (*surroundings.hidden, self.home.root):
            files.hide(hidden)

        argv = [self._bwrap(), *_WALLS, "--hostname", "localhost"]
        argv += ["--share-net"] * surroundings.network
        argv += ["--proc", "/proc", "--dev", "/dev"]
        argv += (
            ["--size", str(int(surroundings.shared_memory))] if surroundings.shared_memory else []
        )
        argv += ["--tmpfs", "/dev/shm", *files.arguments()]
        for device in dict.fromkeys(str(device) for gpu in gpus for device in gpu.devices):
            argv += ["--dev-bind-try", device, device]
        argv += ["--remount-ro", "/", "--chdir", str(command.cwd)]
        # The plan's variables must not reach bubblewrap itself, which LD_PRELOAD would take over.
        # Secrets go the other way, since anyone on the machine can read a command line.
        argv += [word for pair in command.env.items() for word in ("--setenv", *pair)]
        return Command([*argv, "--", *command.argv], launch.secret_values(), work, wrapped=True)

    @cached_property
    def _system(self) -> Mounts:
        files = Mounts(links={"/var/tmp": "../tmp"})
        for path in (*_present(_SYSTEM), *filter(Path.exists, self.settings.system_paths)):
            files.show(path.absolute())
        return files

    def _bwrap(self) -> str:
        try:
            return str(find_program("bwrap", self.programs).absolute())
        except ScholarError as error:
            raise _unavailable(error.message) from None


def _present(patterns: Sequence[str]) -> list[Path]:
    return [path for pattern in patterns for path in Path("/").glob(pattern) if path.exists()]


def _unavailable(reason: str) -> ScholarError:
    return ScholarError(
        Code.RUNNER_UNAVAILABLE,
        f"the `sandbox` runner cannot run here: {without_paths(reason).rstrip('.')}. It needs "
        "Linux and user namespaces; on Ubuntu, an AppArmor profile for bwrap allows them. Or set "
        '`runner = "process"` in study.toml, which runs jobs with no isolation and records that.',
    )
