import socket

import pytest

from activities.execution.local.slots import find_gpus
from activities.portable.home import Home
from activities.settings.jobs import Gpu
from activities.settings.programs import ProgramSettings
from domain.core.errors import Code
from outbox.blobs import Blobs
from tests.activities.files.bench import RUNNERS, SITE_PACKAGES, refused, write
from tests.activities.files.test_environments import install_editable

TRIES = """
import os, socket, sys
def works(action, *arguments):
    try:
        action(*arguments)
    except OSError:
        return False
    return True
"""


def test_a_job_reads_nothing_private_and_changes_neither_data_nor_environment(bench):
    write(bench.user, {".ssh/key": "x", ".scholar/keys/k": "x", "../../other": "x"})
    bench.write({".env": "K=1", "data/a": "1", "study.toml": ""})
    hidden = [".ssh/key", ".scholar/keys/k", f"{bench.folder}/.env", f"{bench.folder}/study.toml"]
    paths = [str(bench.user / name) for name in (*hidden, "../../other")] + ["/etc/shadow"]
    script = f"""
found = dict(
    read=[path for path in {paths} if os.path.exists(os.path.normpath(path))],
    wrote=[p for p in ["data/a", "data/b", sys.prefix + "/x", "/x"] if works(open, p, "w")],
    moved=works(os.rename, "data", "gone"),
    scratch=[works(open, os.path.expanduser(p), "w") for p in ["~/left", "/tmp/a", "/var/tmp/b"]],
    capabilities=[row.split()[1] for row in open("/proc/self/status") if row.startswith("CapEff")],
    processes=sum(name.isdigit() for name in os.listdir("/proc")),
)"""
    assert bench.report(TRIES + script, data=["data"]) == {
        "read": [],
        "wrote": [],
        "moved": False,
        "scratch": [True] * 3,
        "capabilities": ["0" * 16],
        "processes": 2,
    }
    assert not (bench.user / "left").exists()


@pytest.mark.parametrize("network", [False, True])
def test_a_loopback_port_is_reached_only_with_network(bench, network):
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = (
            f"import socket; socket.create_connection(('localhost', {server.getsockname()[1]}))"
        )
        run = bench.run(f"{script}; print('score: 1')", network=network)
    assert (run.outcome == "succeeded") == network == ("no network" not in run.isolation)
    assert network or "`network = true`" in run.problem.message


def test_with_network_a_job_has_the_machines_resolver_and_certificates(bench):
    script = """
import os, ssl
found = os.path.exists("/etc/resolv.conf"), ssl.create_default_context().cert_store_stats()
"""
    assert bench.report(script, network=True) == bench.report(script, runner="process")


def test_a_mount_that_holds_the_home_and_the_study_shows_neither(bench):
    write(bench.user, {"notes": "x", ".scholar/keys/k": "x"})
    bench.write({".env": "K=1", "data/a": "1"})
    script = """
found = [os.path.exists(path) for path in ("../notes", "../.scholar/keys", ".env")]
found += [works(open, path, "w") for path in ("../made", "data/a", sys.prefix + "/x", "train.py")]
"""
    found = bench.report(TRIES + script, mounts=["~"], data=["data"])
    assert found == [True, False, False, True, False, False, True]
    assert (bench.user / "made").exists() and (bench.folder / "train.py").read_text()


def test_a_study_may_lie_in_the_home(bench):
    bench.home = Home(bench.root / "installation")
    bench.blobs, bench.folder = Blobs(bench.home.blobs), bench.home.root / "demo"
    bench.write({"data/a": "5"})
    script = "import os; found = os.listdir('..'), open('data/a').read()"
    assert bench.report(script, data=["data"]) == [["demo"], "5"]


@RUNNERS
def test_data_and_mounts_are_where_the_script_expects_them(bench, runner):
    write(bench.root, {"far/a": "1", "pool/big/a": "2", "pool/blob": "3", "people/ada/near/a": "4"})
    write(bench.user, {"sets/a": "5"})
    bench.write({"data/own": "6", "conf/table.csv": "7"})
    (bench.folder / "linked").symlink_to(bench.root / "pool")
    (bench.folder / "data/blob").symlink_to("../../../../pool/blob")
    paths = [f"{bench.root}/far/a", "linked/big/a", "data/blob", "../near/a", "~/sets/a"]
    script = f"""
        import os
        paths = {[*paths, "data/own", "conf/table.csv"]}
        found = "".join(open(os.path.expanduser(path)).read() for path in paths)
        for cache in ("data/cache/x", "~/.cache/hub/x"):
            open(os.path.expanduser(cache), "w").close()
    """
    data = [f"{bench.root}/far", "linked/big", "data", "../near", "~/sets", "conf/table.csv"]
    mounts = ["data/cache", "~/.cache/hub"]
    assert bench.report(script, data=data, mounts=mounts, runner=runner) == "1234567"
    assert (bench.folder / "data/cache/x").exists() and (bench.user / ".cache/hub/x").exists()


@RUNNERS
def test_data_may_be_the_folder_above_the_study(bench, runner):
    bench.folder = bench.root / "sets/analysis"
    bench.write({"../a": "8"})
    assert bench.score("print('score:', open('../a').read())", data=[".."], runner=runner) == 8


def test_an_environment_behind_links_works(bench):
    (bench.root / "envs").symlink_to("people/ada")
    (bench.root / "current").symlink_to(bench.root / "envs/env")
    write(bench.venv / SITE_PACKAGES, {"library.py": "VALUE = 3"})
    bench.search_path = f"{bench.root}/current/bin"
    assert bench.score("import library; print('score:', library.VALUE)") == 3


def test_shared_memory_has_the_size_asked_for(bench):
    script = "import shutil; print('score:', shutil.disk_usage('/dev/shm').total)"
    assert bench.score(script, shared_memory="64MiB") == 64 * 2**20


def test_each_job_gets_gpus_of_its_own(bench):
    write(bench.root, {"dev/gpu0": "", "dev/gpu1": ""})
    gpus = [
        Gpu(id=f"GPU-{n}", name=f"Card {n}", devices=[bench.root / f"dev/gpu{n}"]) for n in (0, 1)
    ]
    bench.settings = bench.settings.but(at_once=8, gpus=tuple(gpus))
    design = bench.capture(gpus=1)[0].experiments[0]
    taken = bench.runner.reserve(design)
    assert bench.runner.reserve(design.but(gpus=2)) is None
    script = f"""
        import glob, os
        found = os.environ["CUDA_VISIBLE_DEVICES"], glob.glob("{bench.root}/dev/*")
    """
    assert bench.report(script, gpus=1) == ["GPU-1", [f"{bench.root}/dev/gpu1"]]
    assert bench.runner.collect(bench.attempts[0]).hardware.gpus == ("Card 1",)
    assert bench.report(script) == ["", []]
    taken.release()
    assert bench.runner.reserve(design.but(gpus=2)).gpus == gpus
    with refused(Code.RUNNER_UNAVAILABLE, "3 GPUs", "has 2"):
        bench.preflight(gpus=3)


def test_gpus_are_found_by_uuid_and_minor_number(tmp_path, monkeypatch):
    cards = "".join(
        f"<gpu><product_name>A100</product_name><uuid>GPU-{uuid}</uuid>"
        f"<minor_number>{minor}</minor_number></gpu>"
        for uuid, minor in (("aa", 3), ("bb", 0))
    )
    write(tmp_path, {"nvidia-smi": f"#!/bin/sh\necho '<nvidia_smi_log>{cards}</nvidia_smi_log>'"})
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    found = [(gpu.id, gpu.name, str(gpu.devices[0])) for gpu in find_gpus(str(tmp_path), 60)]
    assert found == [("GPU-aa", "A100", "/dev/nvidia3"), ("GPU-bb", "A100", "/dev/nvidia0")]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert [gpu.id for gpu in find_gpus(str(tmp_path), 60)] == ["GPU-bb"]


@RUNNERS
def test_preflight_starts_python_and_leaves_nothing(bench, runner):
    assert bench.preflight(runner=runner) == (f"Python starts under the `{runner}` runner",)
    assert not any((bench.home.run / "preflights").iterdir())


def test_preflight_finds_a_python_that_needs_what_the_sandbox_hides(bench):
    write(bench.root, {"licence/key": ""})
    needs = f"import os; os.path.exists('{bench.root}/licence/key') or os._exit(9)"
    write(bench.venv / SITE_PACKAGES, {"needs.pth": needs})
    with refused(Code.PROGRAM_MISSING, "`python` does not start", "jobs.system_paths"):
        bench.preflight()
    bench.settings = bench.settings.but(system_paths=(bench.root / "licence",))
    assert bench.preflight()


def test_there_is_no_fallback_from_a_runner_that_cannot_run(bench):
    with refused(Code.RUNNER_UNAVAILABLE, "`docker`", "`sandbox`, `process`"):
        bench.preflight(runner="docker")
    write(bench.root, {"bwrap": "#!/bin/sh\necho 'bwrap: setting up uid map: denied' >&2; exit 1"})
    bench.programs = ProgramSettings(bwrap=bench.root / "bwrap")
    with refused(Code.RUNNER_UNAVAILABLE, "uid map", 'runner = "process"'):
        bench.preflight()
    assert bench.run(runner="process").isolation == ()


def test_isolated_python_would_import_the_live_package_so_it_is_refused(bench):
    bench.write({"src/library/__init__.py": ""})
    install_editable(bench.venv, bench.folder / "src/library", "pth")
    with refused(Code.INVALID_STUDY, "`-I`"):
        bench.preflight(command=["python", "-I", "train.py"], runner="process")


def test_the_plans_variables_reach_the_job_whole_and_are_in_no_command_line(bench):
    env = {"FRUIT": 'quince "$HOME"\n--bind / /', "EMPTY": ""}
    script = f"""
        import os
        found = [os.environ[name] for name in {list(env)}], open("/proc/1/cmdline").read()
    """
    values, command_line = bench.report(script, env=env)
    assert values == list(env.values())
    assert "--unshare-all" in command_line and "quince" not in command_line
