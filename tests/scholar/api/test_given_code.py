"""What the console's form gives holds together with the folder's study.toml."""

import os

import pytest

from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.settings.work import WorkSettings
from activities.study.pinning import pin_study
from domain.core.errors import Code
from domain.process.project import Project
from domain.study.study_file import study_of
from domain.study.submissions import draft_of
from scholar.api.repositories import GivenCode, with_terms
from tests.activities.files.bench import make_venv, write
from tests.domain.stories import experiment, refused


def study(**tables):
    return study_of({"name": "S", "brief": {"problem": "Why?"}} | tables)


@pytest.mark.parametrize(
    ("tables", "protected", "data"),
    [
        ({}, ("score.py",), ("sets/",)),
        ({"protected": ["tests/"]}, ("tests/", "score.py"), ("sets/",)),
        ({"protected": ["score.py", "!*.py"]}, ("!*.py", "score.py"), ("sets/",)),
        ({"engineer": {"data": ["more"], "program": "python3"}}, ("score.py",), ("more", "sets/")),
        ({"engineer": {"data": ["./sets"]}}, ("score.py",), ("./sets",)),
    ],
)
def test_the_engineer_gets_the_terms_of_both(tables, protected, data):
    given = GivenCode(folder="/", program="env/bin/python", data="sets/", protected="score.py")
    both = with_terms(study(**tables), given)
    assert (both.protected, both.engineer.data) == (protected, data)
    assert both.engineer.program == "env/bin/python"


@pytest.mark.parametrize(
    "tables", [{"engineer": {"program": "Rscript", "rounds": 2}}, {"experiment": experiment()}]
)
def test_an_empty_form_changes_nothing(tables):
    assert with_terms(study(**tables), GivenCode(folder="/")) == study(**tables)


@pytest.mark.parametrize(
    "tables",
    [{"experiment": experiment()}, {"experiments": {"a": experiment(), "b": experiment()}}],
)
def test_a_written_experiment_gets_the_data_and_the_python(tables):
    both = with_terms(study(**tables), GivenCode(folder="/", program="env/bin/python", data="sets"))
    found = {(x.command[:2], x.data) for x in both.all_experiments.values()}
    assert found == {(("env/bin/python", "train.py"), ("sets",))}


def test_a_python_that_cannot_be_used_is_refused():
    shell = study(experiment=experiment(command=["bash", "run.sh"]))
    given = GivenCode(folder="/", program="env/bin/python")
    assert "`bash`" in refused(Code.INVALID_STUDY, with_terms, shell, given)


@pytest.fixture
def pin(tmp_path):
    (tmp_path / "home").mkdir()
    write(tmp_path / "code", {"score.py": ""})
    installation = Installation(Home(tmp_path / "home"), WorkSettings())
    path = f"{make_venv(tmp_path / 'env')}/bin:{os.defpath}"
    folder = tmp_path.resolve() / "code"
    return lambda p, **tables: pin_study(
        installation, p, folder, study(engineer={}, **tables), path
    )


def test_a_protected_file_may_be_given_by_its_full_path(pin, tmp_path):
    (tmp_path / "link").symlink_to("code")
    typed = [f"{tmp_path}/code/score.py", f"{tmp_path}/link/tests/*.py", "/conf"]
    protected = pin(Project("s"), protected=typed).repository.protected
    assert protected == ("/score.py", "/tests/*.py", "/conf")


def test_a_file_that_joins_the_project_cannot_drop_what_the_form_protected(pin):
    p = Project("s", draft=draft_of(pin(Project("s"), protected=["score.py"])))
    assert "score.py" in refused(Code.INVALID_STUDY, pin, p, project="s")
    assert pin(p, project="s", protected=["score.py"]).repository.protected == ("score.py",)
