"""The `container` runner, on a real Podman."""

import pytest

from activities.execution.folders import AttemptState
from activities.files.checks import environment_differences, relocate
from domain.core.errors import Code
from domain.core.values import Tree
from tests.activities.files.bench import refused, supervisor_in, until, write
from tests.servers.cluster import IMAGE, ULIMITS, Podman, needs_podman

pytestmark = needs_podman
BOXED = {"runner": "container", "image": IMAGE, "command": ["sh", "train.sh"]}
STUBBORN = "trap 'echo told' TERM; echo up; while :; do sleep 0.1; done"


@pytest.fixture(scope="module")
def podman(tmp_path_factory):
    with Podman(tmp_path_factory.mktemp("podman")) as made:
        yield made


@pytest.fixture(autouse=True)
def engine(bench, podman):
    bench.settings = bench.settings.but(
        at_once=4, container_engine=(str(podman.program),), container_args=tuple(ULIMITS)
    )


def test_a_job_has_the_sandboxs_limits_and_the_image_that_was_pinned(bench, podman, monkeypatch):
    script = """
        echo "edition $EDITION, $(cat data/a) $(cat data/linked), [$https_proxy] $TOKEN $1"
        ls /sys/class/net; grep CapEff /proc/self/status; df -k /dev/shm
        cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes
        touch /new data/new; ls "$PRIVATE"
        mkdir runs; echo beside > runs/log
        echo kept > ~/cache/f; echo made > "$SCHOLAR_OUTPUT/f"; echo score: 1
    """
    bench.write({"train.sh": script, "data/a": "alpha"})
    write(bench.user, {"pool/b": "beta"})
    (bench.folder / "data/linked").symlink_to(bench.user / "pool/b")
    monkeypatch.setenv("https_proxy", "ours")
    podman.make_image(name := "localhost/moving:1")
    study = BOXED | {"image": name, "command": ["sh", "train.sh", "/opt/in/image"]}
    study |= {"data": ["data"], "mounts": ["~/cache"], "env": {"PRIVATE": str(bench.venv)}}
    study |= {"memory": "64MiB", "shared_memory": "8MiB", "secrets": ["TOKEN"]}
    captured = bench.capture(**study)
    podman.make_image(name, "second")
    run = bench.run(captured=captured, values={"TOKEN": "hunter22"})

    log, design = bench.log(run), captured[0].experiments[0]
    assert run.values == {"score": 1}, log
    assert "edition first, alpha beta, [] <secret TOKEN> /opt/in/image\nlo\n" in log
    for seen in ("CapEff:\t0000000000000000", " 8192 ", f"{64 * 2**20}\n", "env: No such file"):
        assert seen in log
    assert log.count("Read-only file system") == 2
    assert (bench.user / "cache/f").read_text() == "kept\n"
    assert (bench.attempts[-1].folder / "output/f").read_text() == "made\n"
    assert [file.path for file in bench.blobs.read_value(run.outputs, Tree).files] == [
        "f",
        "runs/log",
    ]
    assert {"no network", "no capabilities", "read-only image and data"} < set(run.isolation)
    assert design.image.startswith("localhost/moving@sha256:")
    assert design.command[-1] == "/opt/in/image"
    assert bench.capture(**study)[0].experiments[0].environment != design.environment


def test_cancel_timeout_and_a_lost_supervisor_each_end_the_container(bench, podman):
    bench.write({"train.sh": STUBBORN})
    plan, site = bench.capture(**BOXED)
    hasty = plan.but(experiments=(plan.experiments[0].but(timeout=2),))
    cancelled, lost = (bench.start(bench.attempt(captured=(plan, site))) for _ in range(2))
    until(lambda: all(b"up" in (a.folder / "log").read_bytes() for a in (cancelled, lost)))
    late = bench.start(bench.attempt(captured=(hasty, site)))

    bench.runner.cancel(cancelled.folder)
    supervisor_in(lost.folder).kill()
    assert bench.wait(lost) is AttemptState.LOST
    assert bench.log(run := bench.finish(cancelled)) == "up\ntold\n"
    assert run.outcome == "cancelled"
    assert bench.finish(late).problem.code is Code.JOB_TIMEOUT
    assert len(podman("ps", "--all", "--quiet").split()) == 1
    bench.runner.clear_lost(lost.folder)
    assert podman("ps", "--all", "--quiet") == ""


def test_a_missing_image_program_or_engine_is_refused_before_any_job(bench):
    bench.write({"train.sh": ""})
    with refused(Code.IMAGE_MISSING, "podman pull localhost/absent:1"):
        bench.capture(**BOXED | {"image": "localhost/absent:1"})
    assert "`sh` is executable under the `container` runner" in bench.preflight(**BOXED)[0]
    with refused(Code.PROGRAM_MISSING, "`python` does not start under the `container` runner"):
        bench.preflight(**BOXED | {"command": ["python", "train.py"]})
    bench.settings = bench.settings.but(container_engine=("no-such-engine",))
    with refused(Code.RUNNER_UNAVAILABLE, "`no-such-engine` is not on the PATH"):
        bench.capture(**BOXED)


def test_a_rerun_uses_the_image_or_says_that_it_does_not(bench):
    plan, site = bench.capture(**BOXED | {"command": ["python", "train.py"]})
    where = {"folder": bench.root, "search_path": bench.search_path, "python": None, "data": {}}
    assert relocate(plan, bench.blobs, **where).toolchains == site.toolchains

    design = plan.experiments[0].but(runner="sandbox", image=None)
    moved = relocate(plan := plan.but(experiments=(design,)), bench.blobs, **where)
    [difference] = environment_differences(design, moved, bench.blobs)
    assert difference.startswith(f"they used the image {IMAGE} (sha256:")
    assert bench.score(captured=(plan, moved)) == 0.5
