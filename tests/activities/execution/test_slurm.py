"""The `slurm` runner, on a real Slurm: on this machine, and behind a real sshd."""

import ast
import asyncio
import re
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from activities.bundles.archive import open_archive
from activities.bundles.rerun import RerunOptions, rerun
from activities.bundles.verify import examine
from activities.execution.folders import AttemptState, attempt_state
from activities.execution.runner import Runner
from activities.execution.slurm import mirrors, shipping
from activities.execution.slurm.mirrors import ClusterPlacement
from activities.settings.slurm import SlurmSettings
from activities.settings.work import WorkSettings
from domain.core.errors import Code
from domain.core.values import Tree, canonical_json
from tests.activities.files.bench import (
    ONE_INSTALLED,
    install,
    refused,
    supervisor_in,
    until,
    write,
)
from tests.lab import eventually
from tests.servers.cluster import (
    IMAGE,
    NODE,
    ULIMITS,
    Cluster,
    Podman,
    needs_podman,
    needs_slurm,
    profile,
)

pytestmark = needs_slurm

RESUMES = """
    import os, pathlib, signal, sys, time
    saved = pathlib.Path(os.environ["SCHOLAR_CHECKPOINT"], "saved")
    if saved.exists():
        sys.exit(print("score: 2"))
    signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.1), saved.touch(), sys.exit(0)))
    print("score: 1")
    time.sleep(600)
"""


@pytest.fixture(scope="module")
def cluster(lab):
    with Cluster(lab.root) as made:
        yield made


class Laptop:
    """A bench whose runner `hpc` is the cluster, and one worker's `Runner` for it."""

    def __init__(self, bench, cluster):
        self.bench, self.cluster = bench, cluster
        bench.settings = bench.settings.but(at_once=1, grace=5)
        self.configure()

    def configure(self, id="far", **changes):
        row = profile(self.cluster.place)["runners"][id] | {"poll": 0.6} | changes
        self.bench.runners = {"hpc": SlurmSettings.model_validate(row)}
        self.runner: Runner = self.bench.runner

    def capture(self, script=None, **study):
        self.bench.write({"train.py": script} if script else {})
        self.captured = self.bench.capture(runner="hpc", **study)
        return self.captured[0].experiments[0]

    def attempt(self, job, number=1, values=None):
        folder = self.bench.home.jobs / self.bench.root.name / job
        made = self.bench.attempt(captured=self.captured, values=values)
        return replace(made, folder=folder / f"attempt-{number}", checkpoint=folder / "checkpoint")

    def start(self, attempt):
        self.runner.start(attempt, self.runner.reserve(attempt.design))
        return attempt

    def wait(self, *attempts, seconds=60):
        async def together():
            return await asyncio.gather(*(self.runner.wait(a.folder, seconds) for a in attempts))

        return asyncio.run(together())

    def watch(self, condition, *attempts):
        until(lambda: self.wait(*attempts, seconds=0.1) and all(map(condition, attempts)))

    def finish(self, *attempts):
        assert set(self.wait(*attempts)) == {AttemptState.ENDED}
        return [self.runner.collect(attempt) for attempt in attempts]

    def in_queue(self, attempt, fields="%i"):
        name = ".".join(["scholar", *attempt.folder.parts[-3:]])
        return self.cluster.slurm("squeue", "-h", "-tall", f"--name={name}", f"--format={fields}")


@pytest.fixture
def laptop(bench, cluster):
    yield Laptop(bench, cluster)
    cluster.intercept("sbatch")
    cluster.connect()


def has_printed(attempt):
    return (attempt.folder / "log").read_bytes()


def waits(*attempts):
    return " ".join(
        mirrors.wait_reasons(Path("/nowhere"), (attempt.folder for attempt in attempts))
    )


def test_the_kit_is_python_3_9_and_needs_only_the_standard_library():
    ours = {name.removesuffix(".py").replace("/", ".") for name in shipping.files()}
    for name, source in shipping.files().items():
        for node in ast.parse(source, feature_version=(3, 9)).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", node.names[0].name)
                is_standard = module.partition(".")[0] in sys.stdlib_module_names
                assert is_standard or {module, f"{module}.__init__"} & ours, (name, module)


def test_jobs_are_pinned_queued_and_run_there_with_what_they_ask_for(laptop, bench, cluster):
    script = """
        import os, socket, sys, only_there
        print(open("data/a").read(), os.environ["MODULE"], os.environ["TOKEN"], sys.argv[1])
        print(only_there.__file__, os.getcwd(), socket.if_nameindex(), "NODE")
        print(os.environ["CUDA_VISIBLE_DEVICES"], "score: 1")
        open("small", "wb").write(bytes(10))
        open(os.environ["SCHOLAR_OUTPUT"] + "/large", "wb").write(bytes(1000))
    """.replace("NODE", NODE)
    write(cluster.home, {f"scholar/{bench.folder.name}/data/a": "alpha", "sets/b": "beta"})
    install(cluster.home / "env", "only_there", "1.0", {"only_there.py": ""})
    laptop.configure(sbatch_args="--hold --cpus-per-task 2", fetch_size=100)
    needs = {"gpus": 1, "memory": "300MiB", "timeout": "2m", "secrets": ["TOKEN"]}
    command = ["python", "train.py", f"{cluster.home}/sets/b"]
    design = laptop.capture(script, command=command, data=["data", "~/sets"], **needs)
    attempts = [laptop.start(laptop.attempt(job, values={"TOKEN": "hunter22"})) for job in "ab"]

    laptop.watch(lambda attempt: "JobHeldUser" in waits(attempt), *attempts)
    assert waits(*attempts) == "2 jobs: pending in Slurm's queue (JobHeldUser)."
    assert laptop.in_queue(attempts[0], "%l %m %C %b") == "12:00 300M 2 gres:gpu:1"
    asked, released = len(cluster.calls("squeue")), (attempts[0].folder / "note").stat().st_mtime
    laptop.runner = bench.runner
    laptop.wait(*attempts, seconds=0)
    assert len(cluster.calls("squeue")) == asked + 1
    cluster.slurm("scontrol", "release", ",".join(map(laptop.in_queue, attempts)))
    runs = laptop.finish(*attempts)

    run, log, there = (
        runs[0],
        bench.log(runs[0]),
        Path(ClusterPlacement.of(attempts[0].folder).folder),
    )
    assert log.startswith(
        "alpha loaded <secret TOKEN> {@data/sets}/b\n<environment>/only_there.py <study> "
        "[(1, 'lo')] <host>\n"
    )
    assert {bench.log(run).split()[-3] for run in runs} == {"GPU-0", "GPU-1"}
    assert (run.values, run.hardware.gpus) == ({"score": 1}, ("A100",))
    assert "no network" in run.isolation and run.started_at.timestamp() > released
    assert (design.runner, design.within) == ("slurm", "sandbox")
    assert design.environment.summary.endswith(ONE_INSTALLED)
    assert not re.search(b"hpc|grace|far-users", canonical_json(design))
    assert [f.size for f in bench.blobs.read_value(run.outputs, Tree).files] == [1000, 10]
    assert [path.name for path in (attempts[0].folder / "output").iterdir()] == ["small"]
    assert not {"ticket", "work"} & {path.name for path in there.iterdir()}
    assert list(laptop.runner.free({attempts[0].folder: False}, 100, False)) == [
        (attempts[0].folder, f"hpc:{there}/output/large", 1000)
    ]
    assert not (there / "output/large").exists()


def test_a_connection_lost_during_sbatch_causes_no_second_submission(laptop, cluster):
    laptop.configure(sbatch_args=["--hold"])
    laptop.capture()
    # The agent dies after Slurm has taken the job, and before it has told anybody.
    cluster.intercept("sbatch", after="kill -9 $PPID")
    attempt = laptop.attempt("once")
    with refused(Code.CLUSTER_UNREACHABLE):
        laptop.start(attempt)
    assert attempt_state(attempt.folder) is AttemptState.ABSENT and "the cluster" in waits(attempt)

    laptop.configure()
    cluster.slurm("scontrol", "release", laptop.in_queue(laptop.start(attempt)))
    [run] = laptop.finish(attempt)
    assert run.values == {"score": 0.5}
    assert len(cluster.calls("sbatch", ".once.")) == 1


def test_an_sbatch_that_may_be_under_way_is_waited_for(laptop, cluster):
    laptop.configure("slurm", isolation="process")
    laptop.capture()
    attempt = laptop.attempt("doubt")
    there = cluster.place / "shared/.scholar" / attempt.folder.relative_to(laptop.bench.home.root)
    write(there, {"submitting-1": ""})
    with refused(Code.CLUSTER_UNREACHABLE, "may still go through"):
        laptop.start(attempt)
    assert cluster.calls("sbatch", ".doubt.") == []

    laptop.runner = laptop.bench.runner
    laptop.runner.cancel(attempt.folder)
    [run] = laptop.finish(attempt)
    assert (run.outcome, run.hardware.cpus) == ("cancelled", 0)


def test_cancel_scancel_preemption_requeue_and_loss_are_told_apart(laptop, bench, cluster):
    laptop.configure("slurm")
    laptop.capture(RESUMES)
    jobs = ("ours", "theirs", "again", "pushed", "killed")
    attempts = [laptop.start(laptop.attempt(job)) for job in jobs]
    cancelled, by_hand, requeued, preempted, lost = attempts
    laptop.watch(has_printed, *attempts)

    supervisor = supervisor_in(Path(ClusterPlacement.of(lost.folder).folder))
    orphans = supervisor.children(recursive=True)
    supervisor.kill()
    assert laptop.wait(lost) == [AttemptState.LOST]
    assert not laptop.runner.clear_lost(lost.folder).preempted
    until(lambda: not any(o.is_running() and o.status() != "zombie" for o in orphans))
    laptop.runner.cancel(cancelled.folder)
    cluster.slurm("scancel", laptop.in_queue(by_hand))
    cluster.slurm("scontrol", "requeue", id := laptop.in_queue(requeued))
    cluster.slurm("sbatch", "--partition=urgent", "--exclusive", "--wrap=true")
    assert [run.outcome for run in laptop.finish(cancelled, by_hand)] == ["cancelled"] * 2
    assert laptop.wait(preempted) == [AttemptState.LOST]
    assert laptop.runner.clear_lost(preempted.folder).preempted
    assert laptop.runner.clear_lost(preempted.folder).seconds > 0

    laptop.watch(lambda attempt: "BeginTime" in waits(attempt), requeued)
    cluster.slurm("scontrol", "update", f"job={id}", "StartTime=now")
    runs = laptop.finish(requeued, laptop.start(laptop.attempt("pushed", 2)))
    assert [run.values for run in runs] == [{"score": 2}] * 2
    assert "started the job again" in bench.log(runs[0])
    assert mirrors.seconds_run_before_requeue(requeued.folder) > 0


def test_data_that_changes_while_a_job_is_queued_is_named(laptop, bench, cluster):
    bench.write({"data/a": "alpha"})
    laptop.configure("slurm", sbatch_args=["--hold"])
    laptop.capture(data=["data"])
    attempt = laptop.start(laptop.attempt("stale"))
    bench.write({"data/a": "another"})
    cluster.slurm("scontrol", "release", laptop.in_queue(attempt))

    with refused(Code.DATA_CHANGED, "data/a has changed"):
        laptop.start(laptop.attempt("next"))
    [run] = laptop.finish(attempt)
    assert run.problem.code is Code.DATA_CHANGED and "data/a has changed" in run.problem.message


def test_a_refused_sbatch_gives_slurms_words_before_the_gate_and_after(laptop, bench):
    laptop.configure("slurm", sbatch_args=["--partition=absent"])
    design, (plan, site) = laptop.capture(), laptop.captured
    with refused(Code.SUBMISSION_REFUSED, "invalid partition specified: absent"):
        laptop.runner.preflight(design, plan.code, site, {})
    with refused(Code.SUBMISSION_REFUSED, "invalid partition specified: absent"):
        laptop.start(laptop.attempt("refused"))


def test_a_cluster_that_cannot_be_used_is_explained_at_once(laptop, cluster):
    with refused(Code.DATA_MISSING, "on the cluster, the data nowhere", "far-users/grace/scholar/"):
        laptop.capture(data=["nowhere"])
    with refused(Code.RUNNER_UNAVAILABLE, "no runner named `HPC`"):
        laptop.bench.capture(runner="HPC", data=["nowhere"])
    laptop.configure(setup="no-module load x")
    with refused(Code.CLUSTER_UNREACHABLE, "no-module: command not found", "`setup`"):
        laptop.capture()
    cluster.disconnect()
    with refused(Code.CLUSTER_UNREACHABLE, "Connection refused"):
        laptop.capture()


@needs_podman
def test_slurm_wraps_a_container_and_its_timeout_ends_it(laptop, bench):
    with Podman(bench.root) as podman:
        engine = {"container_engine": [str(podman.program)], "container_args": ULIMITS}
        laptop.configure("slurm", **engine)
        bench.settings = bench.settings.but(grace=0.1)
        laptop.runner = bench.runner
        design = laptop.capture(image=IMAGE, command=["sh", "-c", "sleep 600"], timeout=1)
        [run] = laptop.finish(laptop.start(laptop.attempt("boxed")))
        assert podman("ps", "--all", "--quiet") == ""
    assert (design.runner_label, run.problem.code) == ("slurm with container", Code.JOB_TIMEOUT)
    assert "read-only image and data" in run.isolation


@needs_podman
def test_studies_survive_a_killed_worker_a_lost_connection_and_preemption(lab, cluster):
    small = {"seeds": [1, 2]}
    far = lab.study("hold('on'); print(os.getcwd(), sys.prefix, desk)", small | {"runner": "far"})
    near = lab.study("hold('on')", small | {"runner": "slurm"})
    boxed = lab.study(experiment=small | {"runner": "container", "image": IMAGE})
    boxed.edit({"command": ["sh", "train.sh"]})
    (boxed.folder / "train.sh").write_text(
        'echo $SCHOLAR_ARM $SCHOLAR_SEED >> "$DESK/starts"\n'
        'while [ -e "$DESK/on" ]; do sleep 0.1; done\n'
        'echo "{\\"accuracy\\": $1.$SCHOLAR_SEED}" > "$SCHOLAR_OUTPUT/metrics.json"\n'
    )
    studies = (far, near, boxed)
    every_run = ["baseline 1", "baseline 2", "shifted 1", "shifted 2"]

    def status(study):
        return lab.get(f"projects/{ids[study]}")

    def stop_once_recorded(study):
        eventually(lambda: status(study)["jobs"]["succeeded"] == 4)
        lab.post(f"projects/{ids[study]}/commands", type="StopProject", reason="Enough.")

    with Podman(lab.root):
        for study in studies:
            (study.desk / "on").touch()
        ids = {study: lab.submit(study) for study in studies}
        eventually(lambda: all(len(study.starts) == 2 for study in studies))
        lab.kill("worker")
        cluster.disconnect()
        for study in (far, boxed):
            (study.desk / "on").unlink()
        eventually(lambda: len(list(cluster.home.glob(f"*/.*/jobs/{ids[far]}/*/*/ending"))) == 2)
        wait = "Waiting: 2 jobs: the cluster cannot be reached"
        eventually(lambda: wait in status(far)["next_action"]["reason"])
        cluster.slurm("sbatch", "--partition=urgent", "--exclusive", "--wrap=true")
        cluster.connect()
        stop_once_recorded(boxed)
    eventually(lambda: len(near.starts) == 4)
    (near.desk / "on").unlink()
    stop_once_recorded(near)
    assert lab.settled(ids[far])["state"] == "RELEASE_READY"

    assert sorted(far.starts) == sorted(boxed.starts) == every_run
    assert sorted(near.starts) == sorted(every_run + every_run[:2])
    assert [len(cluster.calls("sbatch", ids[study])) for study in (far, near)] == [4, 6]
    assert [e["payload"]["preempted"] for e in lab.events(ids[near], "AttemptLost")] == [True] * 2
    job = lab.get(f"projects/{ids[far]}/jobs")[0]["id"]
    assert lab.get(f"projects/{ids[far]}/jobs/{job}/manifest")["body"]["runner"] == "slurm"
    outputs = lab.get(f"projects/{ids[far]}/jobs/{job}/outputs")
    assert Path(outputs["on_cluster"], "metrics.json").exists() and outputs["files"][0]["present"]

    bundle, told, settings = lab.root / "far.zip", [], WorkSettings()
    bundle.write_bytes(lab.request("GET", f"projects/{ids[far]}/bundle").content)
    with zipfile.ZipFile(bundle) as packed:
        for name in packed.namelist():
            private = rf"hpc|far-users|grace|{NODE}|127\.0\.0\.1|{lab.root}|\"far\""
            assert name.endswith(".pdf") or not re.search(private.encode(), packed.read(name)), name
    with open_archive(bundle, settings.bundle) as archive:
        verification, audit = examine(archive, None)
        assert verification.ok
        assert rerun(audit, RerunOptions(), settings, told.append).faults == ()
    assert "ran through Slurm. These run on this machine" in " ".join(told)
