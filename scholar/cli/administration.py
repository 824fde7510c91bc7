"""Commands for tokens, members and projections."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from domain.core.errors import Code, ScholarError
from scholar.cli.client import Api, Document, ProjectArgument, ProjectOption
from scholar.cli.output import JsonFlag, emit, note, table

app = typer.Typer()
tokens = typer.Typer(help="Bearer tokens for the API.")
members = typer.Typer(help="Who may do what in a project.")
app.add_typer(tokens, name="token")
app.add_typer(members, name="member")


@app.command()
def rebuild(as_json: JsonFlag = False) -> None:
    """Make the projections afresh from the event log."""
    rows = Api().post("rebuild")
    emit({"rebuilt": rows}, table(["PROJECTION", "ROWS"], rows.items()))


@tokens.command()
def create(
    person: Annotated[str, typer.Argument(help="Whose it is.")] = "owner",
    agent: Annotated[
        bool, typer.Option("--agent", help="For their agent, which can decide nothing.")
    ] = False,
    role: Annotated[
        str | None,
        typer.Option(help="For an agent that gets only this role's tools, in only one project."),
    ] = None,
    project: ProjectOption = None,
    root: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder of its check tools. Default: the study's."),
    ] = None,
    label: Annotated[str, typer.Option(help="What it is for.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """Make a token. It is shown once."""
    if project is not None and role is None:
        raise ScholarError(
            Code.INVALID_REQUEST, "`--project` binds an agent's token, and needs a `--role` too."
        )
    if root is not None and role is None:
        raise ScholarError(Code.INVALID_REQUEST, "`--root` is for an agent's tools: add `--role`.")
    api = Api()
    given = root and {"folder": str(root.resolve()), "search_path": os.environ.get("PATH", "")}
    bound = {"role": role, "root": given}
    binding = None if role is None else {"project": api.project(project), **bound}
    wanted = {"person": person, "agent": agent, "label": label, "binding": binding}
    made = api.post("tokens", body=wanted)
    note(f"Token {made['id']}. Only its hash is stored, so keep it now.")
    emit(made, made["token"])


@tokens.command("list")
def list_tokens(as_json: JsonFlag = False) -> None:
    """List the tokens in force."""
    found = Api().get("tokens")
    rows = ([t["id"], t["holder"]["name"], _kind(t), t["label"]] for t in found)
    emit(found, table(["TOKEN", "HOLDER", "KIND", "LABEL"], rows))


def _kind(token: Document) -> str:
    bound = token["binding"]
    return f"agent ({bound['role']} in {bound['project']})" if bound else token["holder"]["kind"]


@tokens.command()
def revoke(id: str, as_json: JsonFlag = False) -> None:
    """Revoke a token, by the id that `token list` shows."""
    Api().delete("tokens", id)
    emit({"revoked": id}, f"Token {id} is revoked.")


@members.command("list")
def list_members(project: ProjectArgument = None, as_json: JsonFlag = False) -> None:
    """List a project's members."""
    api = Api()
    found = api.get("projects", api.project(project), "members")
    emit(found, table(["PERSON", "ROLE"], ([m["person"], m["role"]] for m in found)))


@members.command()
def add(
    person: str,
    role: Annotated[Literal["pi", "researcher", "operator", "auditor", "viewer"], typer.Option()],
    project: ProjectOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a person to a project, or change their role."""
    api = Api()
    id = api.project(project)
    api.command(id, "AssignMember", person=person, role=role)
    emit({"project": id, "person": person, "role": role}, f"{person} is now {role} of {id}.")


@members.command()
def remove(person: str, project: ProjectOption = None, as_json: JsonFlag = False) -> None:
    """Remove a person from a project. The last PI cannot be removed."""
    api = Api()
    id = api.project(project)
    api.command(id, "RemoveMember", person=person)
    emit({"project": id, "removed": person}, f"{person} is no longer a member of {id}.")
