"""Who has which tools, and what no tool can do."""

import pytest

from activities.agents.tools.files import FILE_TOOLS
from activities.agents.tools.workspace import WORKSPACE_TOOLS
from activities.procedures import PROMPT_SPECS
from activities.toolsets import TOOLSETS, tool_of, tools_of
from domain.analysis.verdicts import analyse
from domain.core.errors import Code
from domain.core.people import Actor
from domain.process import commands as c
from domain.study.notes import Note
from tests.domain.stories import Story, approved, refused, submission

LITERATURE = "literature_search paper_resolve corpus_snapshot passage_lookup"
EXPERIMENTS = "experiment_register experiment_submit experiment_status experiment_cancel"
PAPER = "manuscript_build manuscript_review release_bundle_request"
EVERYDAY = (
    "check_doctor check_list check_plan check_run check_collect check_cancel check_gate "
    "capability_search team_review harness2_plan harness2_run harness2_status harness2_cancel"
)
TABLE = {
    "director": "research_project research_phase research_gate_request research_budget "
    "research_status research_intake_begin research_intake_answers research_intake_stage "
    "research_intake_scan research_intake_propose " + EVERYDAY,
    "assistant": EVERYDAY,
    "scholar": LITERATURE,
    "curator": LITERATURE,
    "panel": "research_panel idea_create idea_compare novelty_audit",
    "engineer": "workspace_snapshot file_read file_search file_write file_edit patch_apply shell "
    "baseline_prepare test_run baseline_verify",
    "architect": EXPERIMENTS,
    "operator": EXPERIMENTS,
    "statistician": "evidence_note_create claim_create claim_verify_request analysis_request",
    "writer": PAPER,
    "reviewer": PAPER,
}
TOOLS = {tool.name: tool for role in TOOLSETS for tool in tools_of(role)}
AGENT = Actor(kind="agent", name="ada")


def test_each_role_has_its_row_and_an_unknown_one_nothing():
    rows = {role: " ".join(tool.name for tool in tools_of(role)) for role in TOOLSETS}
    assert rows == {role: f"dsh_scholar {tools}" for role, tools in TABLE.items()}
    assert all(tool is TOOLS[tool.name] for tools in TOOLSETS.values() for tool in tools)
    for role in ("pi", "Director", ""):
        assert tools_of(role) == ()
        refused(Code.FORBIDDEN, tool_of, role, "research_status")
    assert "manuscript_build" in refused(Code.FORBIDDEN, tool_of, "writer", "experiment_cancel")


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_a_tool_is_described_and_its_schemas_are_closed(tool):
    assert len(tool.description) > 60
    for schema in (tool.arguments.model_json_schema(), tool.result.model_json_schema()):
        objects = [x for x in (schema, *schema.get("$defs", {}).values()) if "properties" in x]
        assert objects and all(x["additionalProperties"] is False for x in objects)


def test_our_own_agents_are_offered_no_tool_that_writes_outside_a_workspace():
    offered = {tool for kind in PROMPT_SPECS.values() for tool in kind.tools}

    assert {"passage_lookup", "corpus_snapshot"} < {tool.name for tool in offered}
    assert {tool for tool in offered if tool.writes} <= set(WORKSPACE_TOOLS)
    # A reviewer's file tools read pinned text, and the registry's read a workspace.
    assert all(TOOLS.get(tool.name, tool) == tool for tool in offered - set(FILE_TOOLS))


def test_the_pis_own_agent_can_give_none_of_the_pis_commands():
    story = Story()
    story.submit()
    gate = story.project.pending

    for command in (
        c.DecideGate(gate=gate.id, target=gate.target, decision="approve", tokens=10**9),
        c.SubmitStudy(study=submission(), approve=True),
        c.ConfirmBrief(),
        c.AdoptMaterial(material="any"),
        c.AllowPanels(),
        c.AcceptBaseline(reason="Close enough."),
        c.DropJob(job="any", reason="An outlier."),
        c.VoidContract(version=1, reason="A bad result."),
    ):
        refused(Code.FORBIDDEN, story.do, command, AGENT)


def test_no_note_changes_the_analysis():
    story = approved().work(until="analyse")
    before = analyse(story.project)
    [claim] = before.claims

    for note in (
        Note(kind="evidence", text="accuracy = 0.1", cites=story.project.contract.jobs),
        Note(kind="claim", text="It hurts.", cites=(claim.id,), asserts="contradicted"),
    ):
        assert [type(event).__name__ for event in story.do(c.KeepNote(note=note), AGENT)] == [
            "NoteKept"
        ]
    assert analyse(story.project) == before
