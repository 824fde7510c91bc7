"""The `container` runner: Docker or Podman, with the sandbox's limits around a pinned image.

The copy of the code takes the place of the study folder, and data and mounts keep their paths.
"""

import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from activities.portable.inspection.paths import normal_path
from activities.portable.isolation.layouts import (
    ATTEMPT_MARK,
    JOB_FOLDERS_ROOT,
    AttemptLayout,
    JobPaths,
    ProcessCommand,
)
from activities.portable.isolation.private_files import write_private
from activities.portable.machine import GpuCard
from domain.core.errors import Code, ScholarError, without_paths

_ISOLATION_FLAGS = (
    "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--hostname=localhost",
    # SELinux would otherwise keep the job from its own folders, unless they were relabelled.
    "--security-opt=label=disable",
)  # fmt: skip
_RUN_FLAGS = ("--rm", "--pull=never", "--entrypoint=", "--log-driver=none", "--stop-timeout=0")
_ABSENT = ("no such image", "image not known", "no such object")


@dataclass(frozen=True)
class Container:
    engine: Sequence[str] | None
    arguments: Sequence[str]
    timeout: float
    private: Sequence[Path] = ()
    """The folders of our own files, which jobs must not see."""

    def view(self, layout: AttemptLayout) -> JobPaths:
        # An image may keep its programs in /root, so the home folder's stand-in lies elsewhere.
        return JobPaths(
            layout.study, *(JOB_FOLDERS_ROOT / n for n in ("output", "checkpoint", "hook", "home"))
        )

    def enforces(self, layout: AttemptLayout) -> tuple[str, ...]:
        return (*layout.restrictions, "read-only image and data")

    def prove(self) -> None:
        """Does nothing, since asking for the image already tries the engine."""

    def digests(self, *names: str) -> list[str]:
        """The id of the first named image that is here, then its registry digest, if any."""
        for name in names:
            asked = self._ask("image", "inspect", "--format={{.Id}} {{json .RepoDigests}}", name)
            if asked.returncode == 0:
                id, _, listed = asked.stdout.strip().partition(" ")
                known = sorted(
                    json.loads(listed) or (), key=lambda d: (_is_of_other_repository(d, name), d)
                )
                return [f"sha256:{id.removeprefix('sha256:')}", *known[:1]]
            if not any(words in asked.stderr.lower() for words in _ABSENT):
                raise _unavailable(asked.stderr.strip()[-300:] or f"status {asked.returncode}")
        engine = Path(self._command()[0]).name
        how = "Load it" if names[-1].startswith("sha256:") else f"Use `{engine} pull {names[-1]}`"
        raise ScholarError(
            Code.IMAGE_MISSING,
            f"the image {names[-1]} is not on the machine that runs the jobs, and none is "
            f"downloaded unasked. {how} there, then try again.",
        )

    def wrap(
        self, layout: AttemptLayout, command: ProcessCommand, gpus: Sequence[GpuCard]
    ) -> ProcessCommand:
        engine, image = self._command(), self.digests(*layout.images)[0]
        is_podman = "podman" in Path(engine[0]).name
        name = f"scholar-{hashlib.sha256(os.fsencode(layout.folder)).hexdigest()[:24]}"
        argv = [*engine, "run", f"--name={name}", *_RUN_FLAGS, *_ISOLATION_FLAGS]
        argv += [f"--user={os.getuid()}:{os.getgid()}", f"--workdir={command.cwd}"]
        argv += ["--userns=keep-id"] if is_podman and os.getuid() else []
        argv += [] if layout.network else ["--network=none"]
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        argv += [f"--shm-size={layout.shared_memory or memory // 2}"]
        if layout.memory:
            argv += [f"--memory={layout.memory}", f"--memory-swap={layout.memory}"]
        if is_podman:
            argv += [f"--device=nvidia.com/gpu={gpu.id}" for gpu in gpus]
        elif gpus:
            argv += ["--gpus=" + _fields(f"device={','.join(gpu.id for gpu in gpus)}")]
        argv += self._mounts(layout)
        # Anyone on the machine can read a command line, so a secret is only named in it, and
        # variables go in a file. The engines' format for that has no way to write a line break.
        pairs = [f"{name}={value}" for name, value in command.env.items()]
        lines = [pair for pair in pairs if pair.isprintable() and len(pair.encode()) < 60_000]
        variables = write_private(layout.work / "variables", "\n".join(lines))
        argv += [f"--env-file={variables}", *(f"--env={p}" for p in pairs if p not in lines)]
        argv += [f"--env={name}" for name in (*command.secrets, ATTEMPT_MARK)]
        # The engine needs the user's own variables, but Podman would hand a proxy's to the job.
        own = {n: value for n, value in os.environ.items() if not n.lower().endswith("_proxy")}
        argv += [*self.arguments, image, *command.argv]
        return ProcessCommand(argv, own, layout.work, command.secrets, container=[*engine, name])

    def _mounts(self, layout: AttemptLayout) -> Iterator[str]:
        view, work = self.view(layout), layout.work
        ours = {Path("/tmp"): work / "tmp", view.home: work / "home", view.copy: layout.copy}
        ours |= {view.output: layout.folder / "output", view.checkpoint: layout.checkpoint}
        granted = {}
        for grant in layout.grants:
            place = grant.place
            if any(g.place in place.parents for g in layout.grants) and place.is_symlink():
                place = normal_path(place.parent / place.readlink())
            granted[place] = grant
            if place.is_relative_to(layout.home) and not place.is_relative_to(view.copy):
                granted[view.home / place.relative_to(layout.home)] = grant
        for hidden in (*layout.hidden, *self.private):
            for place, grant in granted.items():
                if hidden.is_dir() and grant.source.resolve() in hidden.resolve().parents:
                    inside = hidden.resolve().relative_to(grant.source.resolve())
                    ours[place / inside] = work / "empty"
        for source in ours.values():
            source.mkdir(exist_ok=True)
        mounts = {place: (grant.source, grant.writable) for place, grant in granted.items()}
        mounts |= {place: (source, True) for place, source in ours.items()}
        for place, (source, writable) in sorted(mounts.items()):
            # Docker would make the mount point as root, and we could not remove it.
            if (holder := next((p for p in place.parents if p in mounts), None)) in ours:
                _make_like(ours[holder] / place.relative_to(holder), source)
            fields = ["type=bind", f"source={source.resolve()}", f"target={place}"]
            yield "--mount=" + _fields(*fields, *([] if writable else ["readonly"]))

    def _command(self) -> list[str]:
        for engine in [self.engine] if self.engine else (["podman"], ["docker"]):
            if found := shutil.which(engine[0]):
                return [found, *engine[1:]]
        named = f"`{Path(self.engine[0]).name}` is not" if self.engine else "neither is"
        raise _unavailable(f"it needs Podman or Docker, and {named} on the PATH")

    def _ask(self, *words: str) -> "subprocess.CompletedProcess[str]":
        try:
            return subprocess.run(
                [*self._command(), *words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=self.timeout,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise _unavailable(getattr(error, "strerror", "its engine did not answer")) from None


def _is_of_other_repository(digest: str, name: str) -> bool:
    """Whether a digest is of another repository than `name`. An image can be in several."""
    repository = digest.partition("@")[0].removeprefix("docker.io/").removeprefix("library/")
    return repository not in name


def _make_like(point: Path, source: Path) -> None:
    if not os.path.lexists(point):
        point.parent.mkdir(parents=True, exist_ok=True)
        point.mkdir() if source.is_dir() else point.touch()


def _fields(*fields: str) -> str:
    """Joins an option's fields as one row of CSV, which is how both engines read them."""
    return ",".join('"{}"'.format(field.replace('"', '""')) for field in fields)


def _unavailable(reason: str) -> ScholarError:
    return ScholarError(
        Code.RUNNER_UNAVAILABLE,
        f"the `container` runner cannot run: {without_paths(reason).rstrip('.')}. Install or start "
        "an engine, or name one in the setting `container_engine`.",
    )
