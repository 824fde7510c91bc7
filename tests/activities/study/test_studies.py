"""Which agents a study.toml gets, given the profile's models."""

from importlib.resources import files
from pathlib import Path

import pytest

from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.settings.literature import LiteratureSettings
from activities.settings.models import ModelSettings
from activities.settings.services import ExternalServices
from activities.settings.work import WorkSettings
from activities.study.pinning import AgentSetup, pin_study
from activities.study.study_file import read_study
from domain.core.errors import Code
from domain.core.spending import Limits
from domain.core.values import canonical_json
from domain.manuscript.sections import WRITTEN_BY_AGENT
from domain.process.project import Project
from domain.study.study_file import Study, StudyLimits
from domain.teams.team import Team
from tests.domain.stories import experiment, refused

MODEL = ModelSettings(provider="openai-compatible", name="own", base_url="http://127.0.0.1:9/v1")


@pytest.fixture
def installation(tmp_path):
    (tmp_path / "home").mkdir()
    return Installation(Home(tmp_path / "home"), WorkSettings())


@pytest.fixture
def pin(installation, tmp_path):
    def pinned(ids, study=None, folder=tmp_path, search_path=None, **tables):
        study = study or Study.model_validate({"name": "S", "brief": {"problem": "Why?"}} | tables)
        services = ExternalServices(dict.fromkeys(ids or (), MODEL), LiteratureSettings(), {}.get)
        agents = None if ids is None else AgentSetup(services, tmp_path / "dsh")
        return pin_study(installation, Project("s"), folder, study, search_path, agents)

    return pinned


def test_with_no_model_the_submission_holds_no_word_of_agents(pin):
    submission = pin([], idea={"hypothesis": "Because."}, agents={"team": "nobody"})

    assert submission == pin(None, idea={"hypothesis": "Because."})
    assert b"staffing" not in canonical_json(submission) and b"sources" not in canonical_json(
        submission
    )


def test_the_writer_gets_the_sections_that_the_pi_left_and_the_team_is_pinned(
    pin, installation, tmp_path
):
    (tmp_path / "intro.md").write_text("Mine.")
    staff = pin(
        ["default", "big"],
        manuscript={"sections": {"Intro": "intro.md"}},
        budget={"tokens": 9000},
        models={"writer": "big"},
        agents={"revisions": 3},
    ).staffing

    assert staff.sections == ("abstract", "related_work", "results", "discussion")
    assert (staff.limits, staff.models) == (Limits(tokens=9000), {"writer": "big"})
    assert installation.blobs.read_value(staff.team, Team).name == "paper-review"
    assert staff.revisions == 3


@pytest.mark.parametrize(
    ("ids", "agents", "writes", "reviews"),
    [
        (["writer"], {}, True, False),
        (["reviewer"], {}, False, True),
        (["default"], {"write": False}, False, True),
        (["default"], {"review": False}, True, False),
    ],
)
def test_a_role_works_only_if_it_has_a_model_and_is_wanted(pin, ids, agents, writes, reviews):
    staff = pin(ids, agents=agents).staff

    assert staff.sections == (WRITTEN_BY_AGENT if writes else ())
    assert (staff.team is not None) == reviews


def test_the_demo_gives_no_work_to_a_model(pin):
    folder = Path(str(files("scholar.demo") / "digits"))
    submission = pin(["default"], read_study(folder, StudyLimits()), folder)

    assert submission.idea and (submission.staffing, submission.sources) == (None, None)


@pytest.mark.parametrize(
    ("tables", "code", "advice"),
    [
        ({"models": {"writter": "default"}}, Code.INVALID_STUDY, "`writer`"),
        ({"models": {"writer": "defualt"}}, Code.MODEL_MISSING, "`default`"),
        ({"budget": {"usd": 5}}, Code.PRICE_UNKNOWN, "`price`"),
        ({"literature": {"sources": ["web"]}}, Code.PROVIDER_UNAVAILABLE, "MINIMAX_API_KEY"),
        ({"agents": {"team": "nobody"}}, Code.NOT_FOUND, "paper-review"),
        ({"experiment": experiment()}, Code.INVALID_STUDY, "Add `[idea]`"),
    ],
)
def test_what_would_stop_it_later_is_refused_at_once(pin, tables, code, advice):
    assert advice in refused(code, pin, ["default"], search_path="", **tables)
