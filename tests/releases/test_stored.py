"""What earlier releases stored still opens. The folders beside this file are never edited."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from activities.agents.conversation import messages_of
from activities.bundles.verify import verify_bundle
from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.settings.bundles import BundleSettings
from activities.settings.work import WorkSettings
from domain.checks.runs import CHECKS
from domain.core.log import first_break
from domain.installation.registry import REGISTRY
from domain.process.decide import PROJECTS
from domain.process.freezing import lay_out_contract
from domain.process.next_action import next_action
from domain.process.status import count, current_jobs
from domain.sessions.rules import SESSIONS
from domain.study.submissions import draft_of
from outbox.projections import PROJECTIONS
from outbox.record import Record
from outbox.sqlite import Sqlite
from outbox.views import list_projects
from workers.backups import restore

HERE = Path(__file__).parent
releases = pytest.mark.parametrize("release", ["format-1", "format-2"])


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
    assert list_projects(record.database, "owner")[0].id == p.id

    # Were these hashed another way, an upgrade would reopen gates and run finished jobs again.
    assert draft_of(p.study) == p.draft
    layout = lay_out_contract(p, p.contract.plan)
    assert (layout.to_run, layout.comparisons) == ((), p.contract.comparisons)


@pytest.mark.parametrize("release", ["format-2"])
def test_the_backup_restores_with_its_work_in_flight(release, tmp_path):
    expected = json.loads((HERE / release / "expected.json").read_text())["in_flight"]
    shutil.unpack_archive(HERE / release / "backup.zip", tmp_path / "backup")
    (tmp_path / "home").mkdir()
    installation = Installation(Home(tmp_path / "home"), WorkSettings())
    restore(installation, tmp_path / "backup")

    for aggregate in (PROJECTS, SESSIONS, CHECKS, REGISTRY):
        streams = installation.record.revisions(aggregate.prefix)
        opened = {s: installation.record.load(aggregate, aggregate.id_in(s)) for s in streams}
        assert streams and {stream: v.revision for stream, v in opened.items()} == streams
    p, session = installation.project(expected["id"]), installation.session(expected["id"])
    assert count(p, current_jobs(p)).model_dump() == expected["jobs"]
    assert next_action(p).jobs and session.spent.tokens == expected["spend"]["tokens"]
    for agent in session.agents.values():
        assert messages_of(agent, installation.blobs, 10**6, is_last=False)


@releases
def test_the_bundle_verifies(release):
    assert verify_bundle(HERE / release / "bundle.zip", BundleSettings()).failures == ()
