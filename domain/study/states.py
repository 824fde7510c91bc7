"""A project's states, the ten stages that people see, and the steps that workers take."""

from enum import StrEnum
from typing import Literal


class State(StrEnum):
    DRAFT = "DRAFT"
    SCOPED = "SCOPED"
    SURVEYING = "SURVEYING"
    IDEATING = "IDEATING"
    IDEA_APPROVED = "IDEA_APPROVED"
    CONTRACT_PENDING = "CONTRACT_PENDING"
    CONTRACT_APPROVED = "CONTRACT_APPROVED"
    BASELINE_REPRO = "BASELINE_REPRO"
    EXPERIMENTING = "EXPERIMENTING"
    EVIDENCE_READY = "EVIDENCE_READY"
    WRITING = "WRITING"
    REVIEWING = "REVIEWING"
    RELEASE_READY = "RELEASE_READY"
    RELEASED = "RELEASED"
    BLOCKED_GATE = "BLOCKED_GATE"
    STOPPED = "STOPPED"
    FAILED = "FAILED"
    ARCHIVED = "ARCHIVED"


STAGE_OF = {
    State.DRAFT: "init",
    State.SCOPED: "survey",
    State.SURVEYING: "survey",
    State.IDEATING: "idea",
    State.IDEA_APPROVED: "contract",
    State.CONTRACT_PENDING: "contract",
    State.CONTRACT_APPROVED: "reproduce",
    State.BASELINE_REPRO: "reproduce",
    State.EXPERIMENTING: "experiment",
    State.EVIDENCE_READY: "evidence",
    State.WRITING: "writing",
    State.REVIEWING: "review",
    State.RELEASE_READY: "release",
    State.RELEASED: "release",
}
PHASES = tuple(STAGE_OF)
"""The states on the way to release, in order. The others interrupt or end it."""
STAGES = tuple(dict.fromkeys(STAGE_OF.values()))

Step = Literal["survey", "preflight", "analyse", "write", "review", "bundle"]
AgentStep = Literal["search", "ideate", "engineer", "draft", "critique"]
"""The steps that search or ask models, and so keep what they have paid for in a session."""
