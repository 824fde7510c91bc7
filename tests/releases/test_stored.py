"""What earlier releases stored still opens. The folders beside this file are never edited."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.contrib.opentelemetry import TracingInterceptor
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.worker import Replayer

from activities.bundles.settings import BundleSettings
from activities.bundles.verify import verify_bundle
from domain.decide import PROJECTS
from domain.freezing import lay_out
from domain.log import first_break
from domain.next_action import next_action
from domain.status import count, current_jobs
from domain.submissions import draft_of
from outbox.projections import PROJECTIONS
from outbox.record import Record
from outbox.sqlite import Sqlite
from outbox.views import list_projects
from workers.worker import WORKFLOW_RUNNER, WORKFLOWS
from workflows.tracing import CommandTracing

HERE = Path(__file__).parent
releases = pytest.mark.parametrize("release", ["format-1"])


@releases
def test_the_record_opens_whole(release, tmp_path):
    expected = json.loads((HERE / release / "expected.json").read_text())
    with closing(sqlite3.connect(tmp_path / "record.sqlite")) as stored:
        stored.executescript((HERE / release / "record.sql").read_text(encoding="utf-8"))

    record = Record(Sqlite(tmp_path / "record.sqlite"))
    version = record.load(PROJECTS, expected["id"])
    p = version.state

    assert (p.name, p.state, version.revision) == tuple(
        expected[k] for k in ("name", "state", "revision")
    )
    assert count(p, current_jobs(p)).model_dump() == expected["jobs"]
    for claim, then in zip(p.analysis.claims, expected["claims"], strict=True):
        assert then.items() <= claim.model_dump(mode="json").items()
    assert next_action(p).code == "released"
    assert first_break(record.entries(PROJECTS.stream(p.id))) is None
    for projection in PROJECTIONS:
        projection.rebuild(record.database)
    assert [row.id for row in list_projects(record.database, "owner")] == [p.id]

    # Were these hashed another way, an upgrade would reopen gates and run finished jobs again.
    assert draft_of(p.study) == p.draft
    layout = lay_out(p, p.contract.plan)
    assert (layout.to_run, layout.comparisons) == ((), p.contract.comparisons)


@releases
def test_the_bundle_verifies(release):
    assert verify_bundle(HERE / release / "bundle.zip", BundleSettings()).failures == ()


@releases
async def test_the_workflow_histories_replay(release):
    replayer = Replayer(
        workflows=WORKFLOWS,
        workflow_runner=WORKFLOW_RUNNER,
        data_converter=pydantic_data_converter,
        interceptors=[TracingInterceptor(), CommandTracing()],
    )
    histories = sorted((HERE / release / "histories").iterdir())

    assert {path.name.split("-")[0] for path in histories} == {"project", "job"}
    for path in histories:
        history = json.loads(path.read_text())
        id = history["events"][0]["workflowExecutionStartedEventAttributes"]["workflowId"]
        await replayer.replay_workflow(WorkflowHistory.from_json(id, history))
