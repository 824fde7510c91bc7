"""Finds the project, job or gate that a person means by a few characters, a name or a folder."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from activities.study.study_folders import joined_project, project_ids
from domain.core.errors import Code, ScholarError
from domain.process.project import Project
from outbox.views import list_every_project
from scholar.api.service import Call


def find_project(call: Call, words: str | None, folder: Path | None = None) -> str:
    """A project's id, from an id, a name or a unique prefix, or else from its study folder."""
    if not words:
        if folder is None:
            raise ScholarError(
                Code.NOT_FOUND, "name a project, or run this in its folder. See `scholar list`."
            )
        if joined := joined_project(call.installation, folder):
            return find_joined(call, joined).id
        id, _ = project_ids(call.installation, folder)
        if id is None:
            raise ScholarError(
                Code.NOT_FOUND, "this folder has no project yet. `scholar run` creates it."
            )
        return call.project(id).id
    if call.actor.name in call.installation.project(words).members:
        return words
    rows = list_every_project(call.installation.record, call.actor.name)
    named = [row.id for row in rows if row.name.casefold() == words.casefold()]
    found = named or [row.id for row in rows if row.id.startswith(words)]
    return single_match(found, "project", words, "scholar list")


def find_joined(call: Call, id: str) -> Project:
    """The project that a study.toml names. Only its whole id will do, since that cannot change."""
    p = call.installation.project(id)
    if call.actor.name not in p.members:
        raise ScholarError(
            Code.NOT_FOUND,
            f"study.toml: `project` is {id!r:.80}, and you have no project with that id. Take the "
            "whole id from `scholar list`, or remove that line to start a project here.",
        )
    return p


def matching(ids: Iterable[str], words: str) -> list[str]:
    found = [id for id in ids if id.startswith(words)]
    return [words] if words in found else found


def single_match(found: Sequence[str], what: str, words: str, listing: str) -> str:
    if not found:
        raise ScholarError(Code.NOT_FOUND, f"there is no {what} `{words}`. See `{listing}`.")
    if len(found) > 1:
        some = ", ".join(found[:5]) + ", …" * (len(found) > 5)
        raise ScholarError(Code.AMBIGUOUS, f"`{words}` fits {len(found)} {what}s: {some}")
    return found[0]
