"""The list of procedures: what agents do in each kind of assignment."""

from collections.abc import Callable
from dataclasses import dataclass

from activities.agents.context import ProcedureContext
from activities.agents.procedures import engineering, follow_ups, ideas, reviews, survey, writing
from activities.agents.prompt_specs import PROMPT_SPECS as PROMPT_SPECS
from activities.harness import procedure as harness
from activities.installation.installation import Installation
from domain.core.values import Value
from domain.sessions.agents import FOLLOW_UP


@dataclass(frozen=True)
class Procedure:
    label: str
    """Its title in a trajectory."""
    run: Callable[[ProcedureContext], Value]
    describe: Callable[[Installation, str], list[str]] | None = None
    """Lines for the Temporal UI on how a standalone task stands. The first is its result."""


PROCEDURES = {
    "search": Procedure("Survey", survey.survey),
    "ideate": Procedure("Ideas", ideas.ideate),
    "engineer": Procedure("Experiment", engineering.engineer),
    "draft": Procedure("Draft", writing.draft),
    "critique": Procedure("Team review", reviews.critique),
    "review": Procedure("Team review", reviews.review),
    FOLLOW_UP: Procedure("Follow-up", follow_ups.follow_up),
    "harness": Procedure("Harness²", harness.improve, harness.describe),
}
