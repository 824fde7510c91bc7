"""The roles of a harness run. Each proposer adds one line, and the composer keeps what it can."""

import re

from tests.servers.models import answer, call

METHOD, KNOWLEDGE = "Count the rows first.", "A sentinel is no reading."


def edit(path, content):
    return {"path": path, "content": content, "observed": "It went wrong there."}


def revise(*edits, **more):
    return answer(diagnosis="It was hasty.", edits=list(edits), **more)


def rollout(request):
    """Its deliverable says which lines of a harness it was given."""
    quality = sum(line in request.system for line in (METHOD, KNOWLEDGE))
    return answer(answer=f"Quality {quality}.")


def is_dom(request):
    return "*practitioner*" in request.prompt


def revision(request):
    return revise(edit("memory.md", KNOWLEDGE) if is_dom(request) else edit("system.md", METHOD))


def composition(request, *edits, **more):
    proposed = re.findall(r"- candidate `(.+)`, path `(.+)`", request.prompt)
    rulings = [
        {"candidate": c, "path": p, "decision": "kept", "reason": "It helped."} for c, p in proposed
    ]
    return revise(*edits, rulings=rulings, **more)


def entries(request):
    return dict(re.findall(r'<data of="(entry-\d+)">\n(.*)', request.prompt))


def pick(request, best=max):
    found = entries(request)
    return answer(reason="It is the most careful.", best=best(found, key=found.get))


def write_then_answer(path, content):
    moves = [call("file_write", path=path, content=content), answer(answer="It is in the file.")]
    return lambda request: moves[request.turn]


CAST = {
    "Deliverable": rollout,
    "Revision": revision,
    "Composition": composition,
    "Pick": pick,
    "Takeaway": lambda _: answer(entry="NO_ENTRY"),
    "Report": lambda _: answer(report="I have looked."),
}
