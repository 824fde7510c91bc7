"""The names and ids by which programs and people reach the workflows."""

import re

from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes

PROJECT_WORKFLOW = "Project"
JOB_WORKFLOW = "Job"
ASSIGNMENT_WORKFLOW = "Assignment"
AGENT_WORKFLOW = "Agent"
CHECKS_WORKFLOW = "Checks"

COMMAND_UPDATE = "command"
DECIDE_GATE_SIGNAL = "decide_gate"
WAKE_SIGNAL = "wake"

PROJECT = SearchAttributeKey.for_keyword("ScholarProject")
STATE = SearchAttributeKey.for_keyword("ScholarState")
GATE = SearchAttributeKey.for_keyword("ScholarGate")


def project_workflow_id(project: str) -> str:
    return f"project/{project}"


def job_workflow_id(project: str, job: str) -> str:
    return f"job/{project}/{job}"


def assignment_workflow_id(scope: str, assignment: str) -> str:
    return f"assignment/{scope}/{assignment}"


def agent_workflow_id(scope: str, agent: str) -> str:
    return f"agent/{scope}/{agent}"


def checks_workflow_id(repository: str, run: int) -> str:
    return f"checks/{repository}/{run}"


def of_project(project: str) -> TypedSearchAttributes:
    return TypedSearchAttributes([SearchAttributePair(PROJECT, project)])


def as_text(text: str) -> str:
    """The Temporal UI reads summaries and details as Markdown. A person's words must stay words."""
    return re.sub(r"([\\`*_\[\]<>|~&!#@:$])", r"\\\1", " ".join(text.split()))


def summary(text: str) -> str:
    """The server refuses a summary of over 400 bytes, and counts its JSON."""
    while len(ascii(as_text(text))) > 180:
        text = text[: len(text) * 3 // 4] + "…"
    return as_text(text)
