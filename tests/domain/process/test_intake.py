"""From a name to a brief, and on to a folder; and what imported material may do."""

import pytest

from domain.core.errors import Code
from domain.core.people import Actor
from domain.core.spending import Limits
from domain.process import commands as c
from domain.process.rules.intake import outline_of
from domain.process.rules.studies import hypothesis_for
from domain.study.intake import QUESTIONS, Material
from domain.study.states import State
from domain.study.submissions import ProjectOpening, Staffing
from tests.domain.stories import Story, approved, blob, refused, submission

PROBLEM = "Do shifted copies help?"
NOTES = Material(id="notes-1", name="notes.md", kind="notes", files=blob("notes"), size=5)


def named(**opening):
    story = Story()
    story.do(c.OpenProject(opening=ProjectOpening(name="Shifts", corpus=blob("corpus"), **opening)))
    return story


def say(story, topic, answer="", actor=None):
    return story.do(c.AnswerQuestion(topic=topic, answer=answer), actor)


def confirmed(**opening):
    story = named(**opening)
    say(story, "problem", PROBLEM)
    story.do(c.ConfirmBrief())
    return story


def at_the_idea_gate(**opening):
    story = confirmed(**opening)
    story.decide()
    return story.work()


def test_the_questions_come_one_at_a_time_and_only_confirming_opens_a_gate():
    story = named()
    refused(Code.WRONG_STATE, story.do, c.ConfirmBrief())
    refused(Code.INVALID_REQUEST, say, story, "problem", "  ")
    for topic, question in QUESTIONS.items():
        assert question in story.action.reason
        say(story, topic, PROBLEM if topic == "problem" else "")
    assert (story.project.state, story.project.gates) == (State.DRAFT, {})
    assert story.action.code == "confirm_brief"

    story.do(c.ConfirmBrief())

    assert story.project.pending.kind == "scope"
    assert story.do(c.ConfirmBrief()) == say(story, "problem", PROBLEM) == []


def test_a_list_is_read_as_people_type_it():
    story = confirmed()
    say(story, "metrics", "1. accuracy\r\n\r\n 2) 3.5 GB\r\n- -5 dB\n• 时间")
    say(story, "scope", "Small\r\ndigits")
    story.do(c.ConfirmBrief())

    brief = story.project.study.brief
    assert (brief.metrics, brief.scope) == (
        ("accuracy", "3.5 GB", "-5 dB", "时间"),
        "Small\ndigits",
    )


def test_an_edit_counts_once_it_is_confirmed_and_then_needs_a_new_approval():
    story = at_the_idea_gate()
    story.decide()
    say(story, "problem", "Do rotations help?")
    assert story.project.state is State.IDEA_APPROVED
    assert outline_of(story.project).brief.problem == PROBLEM

    story.do(c.ConfirmBrief())

    assert (story.project.pending.id, story.project.study.idea) == ("study-scope-2", None)


@pytest.mark.parametrize(
    "actor", [Actor(kind="agent", name="ada"), Actor(kind="person", name="rex")]
)
def test_others_may_prepare_but_only_the_pi_confirms_adopts_or_allows_panels(actor):
    story = named()
    story.do(c.AssignMember(person="rex", role="researcher"))
    say(story, "problem", PROBLEM, actor)
    story.do(c.ImportMaterial(material=NOTES.but(adopted_by="ada")), actor)

    for command in (
        c.ConfirmBrief(),
        c.AdoptMaterial(material=NOTES.id),
        c.AllowPanels(),
        c.SubmitStudy(study=submission(), panels=True),
    ):
        refused(Code.FORBIDDEN, story.do, command, actor)
    assert (story.project.gates, story.project.adopted) == ({}, ())


def test_material_changes_nothing_until_it_is_adopted():
    story = at_the_idea_gate()
    gate = story.project.pending
    story.do(c.ImportMaterial(material=NOTES))
    assert story.project.pending == gate
    assert "notes-1" in refused(Code.NOT_FOUND, story.do, c.AdoptMaterial(material="notes-2"))

    story.do(c.AdoptMaterial(material=NOTES.id))

    assert (story.project.pending, story.action.code) == (None, "search")
    assert story.do(c.ImportMaterial(material=NOTES)) == []
    assert story.project.adopted == (NOTES.but(adopted_by="ada"),)


def test_adopted_results_change_the_corpus_and_never_the_analysis_or_a_release():
    story = approved().work()
    before = story.project
    story.do(c.ImportMaterial(material=NOTES.but(kind="results")))
    story.do(c.ImportMaterial(material=NOTES.but(id="late")))
    story.do(c.AdoptMaterial(material=NOTES.id))
    story.work().decide()

    assert story.project.corpus != before.corpus
    assert story.project.analysis is before.analysis and story.project.jobs == before.jobs
    refused(Code.WRONG_STATE, story.do, c.AdoptMaterial(material="late"))


def test_a_folder_joins_at_the_contract_and_closes_the_interview():
    limits = Limits(tokens=5000)
    story = at_the_idea_gate(sources=("arxiv",), staffing=Staffing(limits=limits))
    story.decide(idea=2)
    assert story.action.command == "scholar init --project study"
    outline = outline_of(story.project)
    assert (outline.idea.hypothesis, outline.limits) == ("Idea 0.2", limits)

    written = submission(name=outline.name, brief=outline.brief, idea=outline.idea)
    story.submit(written.but(sources=outline.sources, staffing=Staffing(limits=limits)))
    story.work()

    assert list(story.project.gates) == ["study-scope-1", "study-idea-1", "study-contract-1"]
    assert "study.toml" in refused(Code.WRONG_STATE, say, story, "scope", "Else")
    assert outline_of(story.project) == outline


def test_an_experiment_with_no_idea_is_told_the_way_out():
    story, study = at_the_idea_gate(), submission(idea=None, experiment=None)
    assert "gate show" in refused(Code.INVALID_STUDY, hypothesis_for, story.project, study)
    story.decide()
    assert hypothesis_for(story.project, study).hypothesis == "Idea 0.1"

    elsewhere = study.but(sources=("arxiv",))
    assert "other sources" in refused(Code.INVALID_STUDY, hypothesis_for, story.project, elsewhere)


def test_a_rejected_scope_ends_the_interview_with_a_way_on():
    story = confirmed()
    story.decide("reject", reason="Not now.")

    assert "`scholar new`" in refused(Code.WRONG_STATE, say, story, "scope", "Else")
