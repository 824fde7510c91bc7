"""A real Slurm of one node, an sshd in front of it, and a real Podman with an image."""

import contextlib
import getpass
import os
import shlex
import shutil
import socket
import subprocess
import tarfile
import tempfile
import venv
from pathlib import Path

import psutil
import pytest

from activities.core.programs.locate import find_program
from activities.settings.programs import ProgramSettings
from tests.lab import eventually
from tests.programs import require

PATH = f"{os.environ['PATH']}:/usr/sbin"
IMAGE = "localhost/busybox:1"
ULIMITS = ["--ulimit=nofile=1024:1024", "--ulimit=nproc=512:512"]
NODE = "node042"

_SLURM = """\
ClusterName=tests
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={root}/munge
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
GresTypes=gpu
NodeName={node} NodeHostname={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=4000 Gres=gpu:2
PartitionName=usual Nodes={node} Default=YES PriorityTier=1 MaxTime=1-0
PartitionName=urgent Nodes={node} PriorityTier=2
"""
_SSHD = """\
ListenAddress 127.0.0.1:{port}
HostKey {root}/key
AuthorizedKeysFile {root}/key.pub
PidFile none
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
KexAlgorithms curve25519-sha256
SetEnv HOME={home}
"""
_SSH = """\
Host hpc
  HostName 127.0.0.1
  Port {port}
  IdentityFile {root}/key
  IdentitiesOnly yes
  UserKnownHostsFile {root}/known_hosts
"""
_CARDS = "".join(
    f"<gpu><product_name>A100</product_name><uuid>GPU-{n}</uuid></gpu>" for n in range(2)
)


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name, path=PATH)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


needs_slurm = needs(
    *("munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "sinfo", "scontrol"),
    *("sshd", "ssh", "ssh-keygen"),
)
needs_podman = needs("podman", "runc", "busybox")


def profile(root):
    """Names files that `Cluster` and `Podman` write, so that a stack can start before they do."""
    usual = {"setup": [f"source {root}/slurm.sh"], "poll": "1.5s", "timeout": "20s"}
    return {
        "jobs": {"container_engine": [f"{root}/podman"], "container_args": ULIMITS},
        "runners": {
            "slurm": usual | {"workdir": f"{root}/shared"},
            "far": usual | {"ssh": f"-F {root}/ssh_config hpc", "python": "~/env/bin/python"},
        },
    }


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def _free_ports(count):
    with contextlib.ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in sockets]


def _kill_tree(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in [*psutil.Process(process.pid).children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Cluster:
    """`sbatch` and `squeue` are Slurm's own, behind scripts that note each call."""

    def __init__(self, place):
        self.place, self.home = place, place / "far-users" / "grace"
        self.root = Path(tempfile.mkdtemp(prefix="slurm-"))  # A socket's path must be short.
        self._daemons = {}

    def __enter__(self):
        try:
            self._set_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with contextlib.suppress(Exception):
            self.slurm("scancel", "--signal=KILL", "--full", f"--user={os.getuid()}")
            eventually(lambda: not self.slurm("squeue", "--noheader"), 20)
        for daemon in self._daemons.values():
            _kill_tree(daemon)
        shutil.rmtree(self.root)

    def _set_up(self):
        root, (*ports, self._port) = self.root, _free_ports(3)
        host = socket.gethostname().partition(".")[0]
        facts = {"root": root, "user": getpass.getuser(), "host": host, "home": self.home}
        (root / "slurm.conf").write_text(_SLURM.format(**facts, ports=ports, node=NODE))
        (root / "gres.conf").write_text("Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n")
        (root / "munge.key").write_bytes(os.urandom(128))
        for folder in ("state", "spool", "bin"):
            (root / folder).mkdir()
        files = [f"--{name}-file={root}/munge.{name}" for name in ("key", "pid", "seed")]
        self._start("munged", "--foreground", "--force", f"--socket={root}/munge", *files)
        self._await((root / "munge").exists)
        self._start("slurmctld", "-D", "-i")
        self._start("slurmd", "-D", "-N", NODE)

        for name in ("sbatch", "squeue"):
            self.intercept(name)
        (root / "bin/bwrap").symlink_to(find_program("bwrap", ProgramSettings()))
        script(root / "bin/nvidia-smi", f"echo '<log>{_CARDS}</log>'")
        (self.place / "slurm.sh").write_text(
            f"export SLURM_CONF={root}/slurm.conf PATH={root}/bin:$PATH MODULE=loaded\n"
        )
        venv.create(self.home / "env", symlinks=True)
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", root / "key"], check=True)
        (root / "known_hosts").write_text(
            f"[127.0.0.1]:{self._port} {(root / 'key.pub').read_text()}"
        )
        (root / "sshd_config").write_text(_SSHD.format(**facts, port=self._port))
        (self.place / "ssh_config").write_text(_SSH.format(root=root, port=self._port))
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # Its service would have made this.
        self.connect()
        self._await(lambda: "idle" in self.slurm("sinfo", "--noheader", "--format=%T", check=False))

    def intercept(self, name, after=""):
        """`after` runs once the real program has."""
        real, calls = shutil.which(name, path=PATH), self.root / f"{name}.calls"
        calls.touch()
        script(self.root / "bin" / name, f'echo "$*" >>{calls}\n{real} "$@" || exit\n{after}')

    def calls(self, name, word=""):
        lines = (self.root / f"{name}.calls").read_text().splitlines()
        return [line for line in lines if word in line and "--test-only" not in line]

    def slurm(self, *argv, check=True):
        done = subprocess.run(
            argv, env=self._env, capture_output=True, text=True, cwd=self.root, timeout=60
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def connect(self):
        if "sshd" not in self._daemons:
            self._start("sshd", "-D", "-e", "-f", self.root / "sshd_config")
            self._await(lambda: b"listening" in (self.root / "sshd.log").read_bytes())

    def disconnect(self):
        """Ends every login with the server, as a restart of the login node does."""
        _kill_tree(self._daemons.pop("sshd"))

    @property
    def _env(self):
        return {"PATH": PATH, "SLURM_CONF": f"{self.root}/slurm.conf"}

    def _await(self, is_ready):
        """Skips the tests if a daemon ends first, as one does that lacks a plugin or a right."""

        def ended():
            return [name for name, daemon in self._daemons.items() if daemon.poll() is not None]

        eventually(lambda: ended() or is_ready())
        for name in ended():
            pytest.skip(
                f"{name} does not work here: {(self.root / f'{name}.log').read_text()[-200:]}"
            )

    def _start(self, name, *arguments):
        with (self.root / f"{name}.log").open("wb") as log:
            self._daemons[name] = subprocess.Popen(
                [shutil.which(name, path=PATH), *arguments],
                env=self._env,
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )


class Podman:
    def __init__(self, place):
        self.program, self.root = place / "podman", Path(tempfile.mkdtemp(prefix="podman-"))

    def __enter__(self):
        stores = [f"--{name}={self.root}/{name}" for name in ("root", "runroot", "tmpdir")]
        options = (
            "--runtime=runc --storage-driver=vfs --cgroup-manager=cgroupfs --events-backend=file"
        )
        script(self.program, f'exec {shutil.which("podman")} {shlex.join(stores)} {options} "$@"')
        try:
            require("Podman", self.program, "info")
            self.make_image()
            trial = ["run", "--rm", "--network=none", *ULIMITS, IMAGE, "/bin/sh", "-c", ":"]
            require("Podman with a static busybox", self.program, *trial)
        except BaseException:
            shutil.rmtree(self.root, ignore_errors=True)
            raise
        return self

    def __exit__(self, *_):
        self("rm", "--all", "--force")
        shutil.rmtree(self.root, ignore_errors=True)

    def __call__(self, *words):
        done = subprocess.run([self.program, *words], capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def make_image(self, name=IMAGE, edition="first"):
        with tarfile.open(archive := self.root / "image.tar", "w") as image:
            image.add(Path(shutil.which("busybox")).resolve(), "bin/busybox")
            (link := tarfile.TarInfo("bin/sh")).type, link.linkname = tarfile.SYMTYPE, "busybox"
            image.addfile(link)
        self("import", "--quiet", f"--change=ENV=EDITION={edition}", archive, name)
