"""The interview as text, and as a conversation on a terminal."""

import sys

from domain.core.errors import Code, ScholarError
from scholar.cli import render
from scholar.cli.client import Api, Document
from scholar.cli.output import json_wanted, note


def is_attended() -> bool:
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(stream.isatty() for stream in streams) and not json_wanted()


def answer(api: Api, project: str, topic: str, text: str) -> Document:
    """Records an answer, or skips the question if it is empty. Returns the interview after."""
    api.command(project, "AnswerQuestion", topic=topic, answer=text)
    interview: Document = api.get("projects", project, "interview")
    return interview


def question_text(interview: Document, topic: str) -> str:
    topics = [question["topic"] for question in interview["questions"]]
    number = topics.index(topic)
    question = interview["questions"][number]
    asked = f"{number + 1} of {len(topics)}, {topic}: {question['question']}"
    so_far = question["answer"]
    return f"{asked}\n{render.labelled([('So far', so_far)])}" if so_far else asked


def brief_text(interview: Document) -> str:
    brief, rows = interview["brief"] or {}, list[tuple[str, str | None]]()
    for number, question in enumerate(interview["questions"], start=1):
        given = brief.get(question["topic"]) or "(skipped)"
        text = given if isinstance(given, str) else "\n".join(f"- {item}" for item in given)
        rows.append((f"{number} {question['topic'].capitalize()}", text))
    rows += [(f"  {key.capitalize()}", brief.get(key)) for key in ("domain", "venue")]
    where = ", ".join(interview["sources"])
    searches = f"{where}, with words from this brief" if where else "none"
    return f"{interview['name']}\n\n{render.labelled([*rows, ('  Searches', searches)])}"


def import_hint(interview: Document) -> str:
    """Advice to import material, which is best done before the scope starts the survey."""
    if interview["confirmed"] or not (interview["brief"] or {}).get("material"):
        return ""
    command = f"scholar import PATH --adopt --project {interview['project']}"
    return f"For agents to read what you already have: {command}"


def converse(api: Api, interview: Document, topic: str | None) -> bool:
    """Asks until the person confirms the brief, which gives True, or leaves.

    Each answer is recorded as it is given, so leaving loses at most the one being typed.
    """
    import readline

    # Otherwise the second line of a pasted answer would answer the next question.
    readline.parse_and_bind("set enable-bracketed-paste on")
    if topic or interview["next"]:
        note("Enter alone skips a question. Ctrl-C leaves, and your answers are kept.")
    try:
        while True:
            while topic := topic or interview["next"]:
                interview, topic = _ask(api, interview, topic), None
            note(f"\n{brief_text(interview)}\n")
            if hint := import_hint(interview):
                note(f"{hint}\n")
            choice = _choose([question["topic"] for question in interview["questions"]])
            if choice in ("confirm", "later"):
                return choice == "confirm"
            topic = choice
    except (KeyboardInterrupt, EOFError):
        note("")
        return False


def _ask(api: Api, interview: Document, topic: str) -> Document:
    import readline

    [question] = [q for q in interview["questions"] if q["topic"] == topic]
    note(f"\n{question_text(interview, topic)}")
    if question["is_list"]:
        note("One item on each line. An empty line ends the list.")
    if so_far := question["answer"]:
        removing = "" if topic == "problem" else " `-` removes it."
        note(f"Enter keeps this answer, and the up arrow brings it back to edit.{removing}")
        for line in so_far.splitlines() if question["is_list"] else [so_far]:
            readline.add_history(line)
    while True:
        lines = [input("> ").strip()]
        while question["is_list"] and lines[-1] and lines != ["-"]:
            lines.append(input("> ").strip())
        text = "\n".join(lines).strip()
        if so_far and not text:
            return interview
        try:
            return answer(api, interview["project"], topic, "" if text == "-" else text)
        except ScholarError as error:
            if error.code not in (Code.INVALID_REQUEST, Code.LIMIT_EXCEEDED):
                raise
            note(f"Not taken: {error.message}")


def _choose(topics: list[str]) -> str:
    choices = {"c": "confirm", "l": "later"} | {str(n): t for n, t in enumerate(topics, start=1)}
    while True:
        typed = input(f"[c]onfirm, edit [1-{len(topics)}], or decide [l]ater: ").strip().lower()
        if (choice := choices.get(typed, typed)) in choices.values():
            return choice
