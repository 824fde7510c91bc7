"""A researcher's earlier projects, in a real record."""

import uuid

import pytest

from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.settings.work import WorkSettings
from activities.study.history import history_of, refuse_seeds_piloted_before
from domain.analysis.verdicts import analyse
from domain.core.errors import Code
from domain.core.people import SYSTEM, Actor
from domain.core.values import File, Tree, canonical_json
from domain.process import commands as c
from domain.process.decide import PROJECTS
from domain.study.protocols import FIRST_PILOT_SEED
from tests.domain.stories import PI, Story, blob, experiment, refused, rising, submission

LOWER = [{"name": "accuracy", "better": "lower"}]


class Recorded(Story):
    """A story that is committed to a home's record."""

    def __init__(self, home, id, pi=PI):
        super().__init__()
        self.home, self.project, self.pi = home, home.project(id), pi

    def do(self, command, actor=None):
        actor, id = SYSTEM if isinstance(command, c.Report) else self.pi, self.project.id
        self.home.record.commit(PROJECTS, id, command, actor=actor, command_id=uuid.uuid4().hex)
        self.project = self.home.project(id)

    def pinned(self, files=None, hypothesis=None, reproduction=None, **changes):
        texts = {"train.py": "print(1)"} | (files or {})
        tree = Tree(files=tuple(File(path=p, **dict(blob(x))) for p, x in sorted(texts.items())))
        self.home.blobs.put_value(tree)
        for text in texts.values():
            self.home.blobs.put(text.encode())
        tables = {"idea": {"hypothesis": hypothesis}} if hypothesis else {}
        tables |= {"reproduction": reproduction, "idea": None} if reproduction else {}
        return submission(canonical_json(tree).decode(), experiment=experiment(**changes), **tables)

    def begin(self, **changes):
        self.submit(self.pinned(**changes), approve=True)
        self.finish_step()
        self.finish_step()
        return self

    def run(self, values=rising, **changes):
        return self.begin(**changes).work(values, until="analyse")

    @property
    def analysis(self):
        history = history_of(self.home.record, self.home.blobs, self.project)
        return analyse(self.project, history=history)

    @property
    def verdicts(self):
        return [claim.verdict for claim in self.analysis.all_claims]


@pytest.fixture
def project(tmp_path):
    home = Installation(Home(tmp_path), WorkSettings())
    yield lambda id="digits", **who: Recorded(home, f"{id}-{uuid.uuid4().hex[:8]}", **who)
    home.record.database.close()


def other_values(spec):
    return {"accuracy": rising(spec)["accuracy"] * 1.01}


@pytest.mark.parametrize("files", [{}, {"README.md": "Notes"}, {"train.py": "print(1)  # Again"}])
def test_a_new_project_with_the_direction_flipped_is_exploratory(project, files):
    first = project().run(metrics=LOWER)

    analysis = project("copy").run(files=files).analysis

    assert [claim.verdict for claim in analysis.all_claims] == ["exploratory", "contradicted"]
    assert f"seen in contract 1 of project {first.project.id}" in analysis.claims[0].warnings[0]


@pytest.mark.parametrize("files", [{}, {"README.md": "Notes", "plot.py": "pass"}])
def test_a_new_project_on_other_seeds_is_a_replication(project, files):
    first = project().run()

    analysis = project("copy").run(seeds=[4, 5, 6], files=files).analysis

    [claim] = analysis.claims
    assert (claim.verdict, analysis.tries) == ("replication", 2)
    assert analysis.first_test(claim).project == first.project.id
    assert first.verdicts == ["supported"]


def test_the_first_result_keeps_the_correction_that_it_had(project):
    arms = {"baseline": ["--shift", "0"], "shifted": ["--shift", "1"], "wide": ["--shift", "2"]}
    before = project().run(arms=arms).analysis.claims[0]
    analysis = project().run(seeds=[4, 5, 6]).analysis
    assert analysis.first_test(analysis.claims[0]).p_adjusted == before.p_adjusted > before.p


def test_the_same_study_with_the_same_values_is_one_test(project):
    project().run()
    again = project().run()
    assert (again.verdicts, again.analysis.family, again.analysis.tries) == (["supported"], 1, 1)


def test_the_same_study_with_other_values_is_a_second_draw(project):
    project().run()
    assert project().run(other_values).verdicts == ["exploratory", "supported"]


def test_a_run_stopped_in_the_earlier_project_still_counts(project):
    first = project().begin()
    first.stop(first.startable()[0])
    assert project().run().verdicts == ["exploratory"]


def test_other_code_in_the_same_folder_is_named_and_counted_but_can_confirm(project):
    project().run()
    analysis = project().run(other_values, files={"train.py": "print(2)"}).analysis
    assert (analysis.claims[0].verdict, analysis.family, analysis.tries) == ("supported", 1, 2)
    assert [claim.confirmatory for claim in analysis.earlier] == [False]


SCRIPT = "import sys\nrate = 0.1\nprint('accuracy:', train(sys.argv, rate))\n"
EDITS = [SCRIPT + "# Tidy", SCRIPT.replace("0.1", "0.2"), SCRIPT.replace("'", '"') + "log()\n" * 99]


@pytest.mark.parametrize("edited", EDITS, ids=["comment", "constant", "longer"])
def test_an_edit_of_the_code_does_not_hide_results_on_the_same_seeds(project, edited):
    project().run(metrics=LOWER, files={"train.py": SCRIPT})

    again = project("other").run(other_values, files={"train.py": edited}, hypothesis="It helps.")

    assert (again.verdicts, again.analysis.tries) == (["exploratory", "contradicted"], 2)


def test_edited_code_on_fresh_seeds_can_confirm_and_is_a_second_try(project):
    project().run(files={"train.py": SCRIPT})
    again = project("other").run(seeds=[4, 5, 6], files={"train.py": EDITS[1]}, hypothesis="Up.")
    assert (again.verdicts[0], again.analysis.tries) == ("supported", 2)


def test_a_reproduction_is_not_settled_by_a_stopped_run_or_a_wider_tolerance(project):
    def begun(tolerance, seeds):
        reported = [{"arm": "baseline", "value": 0.5, "tolerance": tolerance}]
        return project().begin(seeds=seeds, reproduction={"paper": "Widths", "reported": reported})

    def number(story):
        return story.work(until="analyse").analysis.reproduction.numbers[0]

    assert number(begun(0.001, [11, 12, 13])).verdict == "fail"
    widened = number(begun(0.4, [11, 12, 13]))
    assert widened.verdict == "inconclusive" and "had been seen in" in widened.warnings[-1]
    assert number(begun(0.4, [4, 5, 6])).verdict == "pass"

    story = begun(0.4, [7, 8, 9])
    story.stop(story.startable()[0])
    story.do(c.Retry())
    stopped = number(story)
    assert stopped.verdict == "inconclusive" and "A person stopped" in stopped.warnings[-1]


def test_voiding_an_ended_project_helps_only_before_the_next_is_approved(project):
    first = project().run()
    first.do(c.StopProject(reason="A bug."))
    second = project().begin(seeds=[4, 5, 6])
    first.do(c.VoidContract(version=1, reason="A bug."))
    assert second.work(until="analyse").analysis.claims[0].verdict == "replication"

    analysis = project().run(seeds=[7, 8, 9]).analysis
    assert (analysis.claims[0].verdict, analysis.tries) == ("supported", 3)


def test_another_persons_project_and_another_treatment_do_not_count(project):
    project(pi=Actor(kind="person", name="grace")).run(metrics=LOWER)
    arms = {"baseline": ["--shift", "0"], "blurred": ["--blur", "1"]}
    project("blur").run(other_values, arms=arms)

    analysis = project().run().analysis
    assert (analysis.claims[0].verdict, analysis.history.earlier) == ("supported", ())


def test_an_earlier_pilot_bars_its_seeds_and_no_others(project):
    first, second = project(), project("copy")
    first.do(c.RequestPilot(study=first.pinned(), seeds=2))
    first.work()
    plan = second.pinned(seeds=[1, 2, FIRST_PILOT_SEED]).plan

    record, id = second.home.record, second.project.id
    said = refused(Code.INVALID_STUDY, refuse_seeds_piloted_before, record, id, plan)

    assert first.project.id in said and second.run().verdicts == ["supported"]
