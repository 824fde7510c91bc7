"""An expert team and the reviewer panel, who find nothing that matters."""

import re

from tests.servers.models import answer


def expert_of(request):
    return re.match(r"You are `([^`]+)`", request.prompt)[1]


def finding(severity="P1", **changes):
    return {
        "id": "F1",
        "title": "The conclusion says more than the results",
        "severity": severity,
        "evidence": "One data set was tried, and the text speaks of all.",
        "recommendation": "Name the data set in the claim.",
        **changes,
    }


def triage(request, *called):
    """Calls those named, or else the first two."""
    ids = re.findall(r"(?m)^## Specialist `([^`]+)`$", request.prompt)
    called = called or ids[:2]
    return answer(
        overview="A small comparison.",
        called=[{"expert": id, "brief": f"Does it hold up, {id}?"} for id in called],
        not_needed=[{"expert": id, "reason": "Not their part."} for id in ids if id not in called],
    )


def assessment(*findings, score=8, **changes):
    scores = [{"dimension": "soundness", "value": score, "evidence": "The arms differ in one way."}]
    return answer(**{"scores": scores, "findings": findings, "blockers": [], **changes})


CAST = {
    "Triage": triage,
    "Assessment": lambda _: assessment(),
    "FollowUp": lambda _: answer(response="I looked, and it does not hold."),
    "PanelFindings": lambda _: answer(findings=[]),
    "Closing": lambda _: answer(summary="It claims little, and shows that."),
}
