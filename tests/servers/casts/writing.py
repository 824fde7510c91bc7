"""The writer. Its prose is true to any verdict."""

import re

from tests.servers.casts.research import keys_in
from tests.servers.models import answer

RESPONSE = "I named the limit of one data set in the discussion."


def usual(request):
    """The sections that the request asks for, by name."""
    claim = re.search(r"a difference of \{\{(.+?)/effect\}\}", request.prompt)[1]
    effect, low, high, verdict = (
        f"{{{{{claim}/{name}}}}}" for name in ("effect", "ci_low", "ci_high", "verdict")
    )
    cited = "; ".join(f"@{key}" for key in keys_in(request)[:2])
    sections = {
        "abstract": "We compared a treatment with its baseline on paired seeds.",
        "introduction": "Small changes to training are often judged by a single run.",
        "related_work": f"Others have studied such changes [{cited}]."
        if cited
        else "We had no earlier work to compare with.",
        "results": f"The paired difference was {effect}, and the data fit {low} to {high}.",
        "discussion": f"The comparison is {verdict}."
        + (" It rests on one data set." if is_revision(request) else ""),
    }
    return {name: text for name, text in sections.items() if f"\n`{name}`: " in request.prompt}


def is_revision(request):
    return "\n# What to answer\n" in request.prompt


def sections(request, **changes):
    """A section that is given as None is left out."""
    written = usual(request) | changes
    return answer(
        sections=[{"name": n, "markdown": text} for n, text in written.items() if text is not None],
        response=RESPONSE if is_revision(request) else "",
    )


CAST = {"Sections": sections}
