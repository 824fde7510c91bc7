"""The plays: what agents do in each kind of assignment."""

from collections.abc import Callable

from activities.agents.desk import Desk
from activities.agents.kinds import AnyKind
from activities.agents.plays import engineering, harness, ideas, reviews, survey, writing
from activities.agents.subagents import SUBAGENT
from domain.values import Value

PLAYS: dict[str, tuple[str, Callable[[Desk], Value]]] = {
    "search": ("Survey", survey.survey),
    "ideate": ("Ideas", ideas.ideate),
    "engineer": ("Experiment", engineering.engineer),
    "draft": ("Draft", writing.draft),
    "critique": ("Team review", reviews.critique),
    "review": ("Team review", reviews.review),
    "harness": ("Harness²", harness.improve),
}
"""With the label that each has in a trajectory."""

KINDS: dict[str, AnyKind] = {
    kind.name: kind
    for play in (survey, ideas, engineering, writing, reviews, harness)
    for kind in (*play.KINDS, SUBAGENT)
}
