"""The types and ids by which programs and people reach the workflows."""

import hashlib
import re
from pathlib import Path
from typing import Any, Literal

from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes

from activities.core import messages
from domain.process.next_action import NextAction
from domain.study.states import AgentStep, Step

Phase = Literal["Survey", "Ideation", "Engineering", "Preflight", "Analysis", "Writing", "Review"]
PHASE_OF: dict[Step | AgentStep, Phase] = {
    "search": "Survey",
    "survey": "Survey",
    "ideate": "Ideation",
    "engineer": "Engineering",
    "preflight": "Preflight",
    "analyse": "Analysis",
    "draft": "Writing",
    "write": "Writing",
    "review": "Review",
    "critique": "Review",
    "bundle": "Review",
}

COMMAND_UPDATE = "command"
DECIDE_GATE_SIGNAL = "decide_gate"
WAKE_SIGNAL = "wake"

PROJECT = SearchAttributeKey.for_keyword("ScholarProject")
STATE = SearchAttributeKey.for_keyword("ScholarState")
GATE = SearchAttributeKey.for_keyword("ScholarGate")

_SOURCES = (*sorted(Path(__file__).parent.glob("*.py")), Path(messages.__file__))
VERSION = hashlib.sha256(b"".join(file.read_bytes() for file in _SOURCES)).hexdigest()[:12]
"""Each workflow has it in its memo. One with another is ended, and started again from the log."""

_PREFIXES = {"HarnessRun": "harness", "TeamReview": "team-review", "FollowUp": "follow-up"}


def phase_of(action: NextAction) -> Phase | None:
    """The phase whose workflow takes the action's step or assignment, if it has either."""
    step = action.assignment.step if action.assignment else action.step
    return PHASE_OF[step] if step else None


def workflow_id(type: str, *ids: object) -> str:
    """Such as `project/PROJECT`, `job/PROJECT/JOB` or `harness/RUN`."""
    return "/".join([_PREFIXES.get(type, type.lower()), *map(str, ids)])


def standalone_type(id: str) -> str:
    """The type of a standalone task's workflow. The task's id begins with its kind."""
    return {"harness": "HarnessRun", "review": "TeamReview"}[id.partition("-")[0]]


def agent_workflow_id(type: str, scope: str, agent: str) -> str:
    """A node of a harness run has the name that `scholar harness status` gives it."""
    name = agent.removeprefix(f"{scope}.")
    return workflow_id("Agent" if type == "Agent" else "HarnessRun", scope, name)


def start_options(scope: str, title: str) -> dict[str, Any]:
    """What every workflow is started with, whether by a client or as a child."""
    return {
        "search_attributes": TypedSearchAttributes([SearchAttributePair(PROJECT, scope)]),
        "static_summary": summary(title),
        "memo": {"version": VERSION},
    }


def as_text(text: str) -> str:
    """The Temporal UI reads summaries and details as Markdown. A person's words must stay words."""
    return re.sub(r"([\\`*_\[\]<>|~&!#@$]|:(?! ))", r"\\\1", " ".join(text.split()))


def summary(text: str) -> str:
    """The server refuses a summary of over 400 bytes, and counts its JSON."""
    while len(ascii(as_text(text))) > 180:
        text = text[: len(text) * 3 // 4] + "…"
    return as_text(text)
