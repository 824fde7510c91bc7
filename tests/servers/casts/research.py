"""The scholar, the curator, the ideas and their audit."""

import itertools
import re

from tests.servers.models import answer

_serial = itertools.count(1)


def keys_in(request):
    return list(dict.fromkeys(re.findall(r"(?m)^Key: (\S+)$", request.prompt)))


def card(request, **changes):
    number = next(_serial)
    return {
        "title": f"Shifts of kind {number}",
        "hypothesis": f"Training on shifts of kind {number} raises held-out accuracy.",
        "gap": "Shifts were studied on large images alone.",
        "nearest_work": keys_in(request)[:1],
        "difference": "The images here are tiny.",
        "falsified_by": "No gain over the baseline.",
        "experiment": "One hidden layer on small digits, with and without shifts.",
        "scores": {"importance": 3, "novelty": 3, "feasibility": 5, "testability": 5},
        "queries": ["shift augmentation small digits"],
        **changes,
    }


def survey(request, **changes):
    theme = {"title": "Shifts", "summary": "Shifts often help.", "works": keys_in(request)[:2]}
    return answer(themes=[theme | changes], gaps=["Nobody has tried tiny images."])


def ideas(request, **changes):
    wanted = int(re.search(r"Propose (\d+)", request.prompt)[1])
    return answer(ideas=[card(request, **changes) for _ in range(wanted)])


def ranking(request):
    numbers = re.findall(r'<data of="idea (\d+)">', request.prompt)
    return answer(places=[{"idea": int(n), "reason": "It is cheap to test."} for n in numbers])


CAST = {
    "Queries": lambda _: answer(queries=["augmentation small digit classifier", "shifted copies"]),
    "Survey": survey,
    "Ideas": ideas,
    "Overlaps": lambda _: answer(overlaps=[], reason="None of these works uses tiny images."),
    "Ranking": ranking,
}
