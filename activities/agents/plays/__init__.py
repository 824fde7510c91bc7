"""The plays: what agents do in each kind of assignment."""

from collections.abc import Callable

from activities.agents.desk import Desk
from activities.agents.kinds import AnyKind
from activities.agents.plays import (
    engineering,
    follow_ups,
    harness,
    ideas,
    reviews,
    survey,
    writing,
)
from activities.agents.subagents import SUBAGENT
from domain.sessions.agents import FOLLOW_UP
from domain.values import Value

PLAYS: dict[str, tuple[str, Callable[[Desk], Value]]] = {
    "search": ("Survey", survey.survey),
    "ideate": ("Ideas", ideas.ideate),
    "engineer": ("Experiment", engineering.engineer),
    "draft": ("Draft", writing.draft),
    "critique": ("Team review", reviews.critique),
    "review": ("Team review", reviews.review),
    FOLLOW_UP: ("Follow-up", follow_ups.follow_up),
    "harness": ("Harness²", harness.improve),
}
"""With the label that each has in a trajectory."""

KINDS: dict[str, AnyKind] = {
    kind.name: kind
    for play in (survey, ideas, engineering, writing, reviews, harness, follow_ups)
    for kind in (*play.KINDS, SUBAGENT)
}
