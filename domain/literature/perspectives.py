"""The points of view of the literature, idea and reviewer panels' members."""

import itertools
from collections.abc import Sequence

from domain.core.values import Value


class Perspective(Value):
    name: str
    brief: str


def _perspectives(**briefs: str) -> tuple[Perspective, ...]:
    return tuple(Perspective(name=name, brief=brief) for name, brief in briefs.items())


READERS = _perspectives(
    methods="Which techniques have been tried, and how do they differ in mechanism?",
    evidence="How strong is the evidence: baselines, repeated runs, uncertainty, held-out data?",
    sceptic="Where do results conflict, fail to repeat, or turn out negative?",
    measurement="Which data sets and metrics are used, and what do they leave unmeasured?",
    theory="Which explanations are offered for the effects, and which have been tested?",
    practice="What does it cost to use these results, and in which settings do they stop holding?",
)
PROPOSERS = _perspectives(
    mechanism="Find an accepted explanation that was never isolated, and ablate it.",
    boundary="Find a setting in which an accepted result may stop holding: scale, noise or shift.",
    sceptic="Find a reported gain that a fairly tuned or equal-budget baseline might match.",
    transfer="Bring in a method from a neighbouring line of work, with a reason that it fits.",
    simplicity="Find a part of a standard recipe that might be removed or made cheaper at no loss.",
    conflict="Find two works that disagree, and the one factor that could reconcile them.",
)
REVIEWERS = _perspectives(
    sceptic="Assume that the main claim is false. What else would have given these results?",
    replicator="You must repeat this work from the paper alone. Where would you have to guess?",
    practitioner="You would act on this result. What might you wrongly expect of it?",
    outsider="You work in another field. Which term, step or table would you misread?",
    auditor="Hold each sentence about a result against the analysis. Which says more, or less?",
    rival="Your method is the baseline, or is cited. Where is it treated unfairly?",
)


def panel_perspectives(perspectives: Sequence[Perspective], members: int) -> list[Perspective]:
    """A perspective for each panel member. A repeated one is reworded, so that requests differ."""
    taken = itertools.islice(itertools.product(range(members), perspectives), members)
    return [
        view.but(
            name=f"{view.name}-{lap + 1}",
            brief=f"{view.brief} You are number {lap + 1} with this angle: pass over the obvious.",
        )
        if lap
        else view
        for lap, view in taken
    ]
