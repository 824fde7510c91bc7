"""What the Temporal UI shows of a study, how wide an experiment can be, and an upgrade."""

import asyncio
import json

from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy

from tests.lab import eventually
from workers.stack.state import read_state


def listed(lab, id, more=""):
    query = f"ScholarProject = '{id}'{more}"
    return json.loads(lab.temporal("workflow", "list", "--query", query, "-o", "json"))


def test_each_phase_is_a_child_workflow_with_a_result_in_words(lab):
    id = lab.finish(lab.study(experiment={"seeds": 2}))
    closed = " AND ExecutionStatus = 'Completed' AND WorkflowType = 'Review'"
    eventually(lambda: listed(lab, id, closed))

    runs = sorted(listed(lab, id), key=lambda run: run["startTime"])
    parents = {r["type"]["name"]: r.get("parentExecution", {}).get("workflowId") for r in runs}
    phases = ["Survey", "Preflight", "Experiment", "Analysis", "Writing", "Review"]
    assert [name for name, parent in parents.items() if parent == f"project/{id}"] == phases
    assert parents["Job"] == f"experiment/{id}"
    assert "Jobs: 4 succeeded" in lab.temporal("workflow", "result", "-w", f"experiment/{id}")
    assert "seal_bundle" in lab.temporal("workflow", "show", "-w", f"review/{id}", "-o", "json")


def test_a_wide_experiment_starts_only_the_jobs_that_are_next_and_takes_commands(lab):
    study = lab.study('hold("all")', {"seeds": 1000, "parallel": 1000})
    (study.desk / "all").touch()
    id = lab.submit(study)
    eventually(lambda: len(study.starts) == 4)  # The machine's limit.

    lab.post(f"projects/{id}/commands", type="StopProject")
    eventually(lambda: not listed(lab, id, " AND ExecutionStatus = 'Running'"))
    runs = listed(lab, id)
    assert 32 <= sum(run["type"]["name"] == "Job" for run in runs) <= 32 + 4
    assert max(int(run["historyLength"]) for run in runs) < 500


def test_an_upgrade_ends_older_workflows_and_repeats_no_job(own_lab):
    lab, study = own_lab, own_lab.study('hold("all")', {"seeds": 2})
    (study.desk / "all").touch()
    id = lab.submit(study)
    eventually(lambda: len(study.starts) == 2)

    async def as_an_older_release():
        client = await Client.connect(read_state(lab.home).temporal)
        await client.start_workflow(
            "Assignment",
            id=f"experiment/{id}",
            task_queue="scholar",
            id_conflict_policy=WorkflowIDConflictPolicy.TERMINATE_EXISTING,
        )

    asyncio.run(as_an_older_release())
    old = "WorkflowType = 'Assignment'"
    eventually(lambda: "Running" in lab.temporal("workflow", "list", "--query", old))
    lab.kill("worker")
    (study.desk / "all").unlink()

    assert lab.settled(id)["state"] == "RELEASE_READY"
    assert "Terminated" in lab.temporal("workflow", "list", "--query", old)
    assert sorted(study.starts) == ["baseline 1", "baseline 2", "shifted 1", "shifted 2"]
