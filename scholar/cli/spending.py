"""`scholar spend`: what everyone has spent on models, and who may."""

import typer

from domain.core.amounts import format_spending
from scholar.cli.client import Api
from scholar.cli.output import JsonFlag, emit, table

app = typer.Typer()


@app.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Show what everyone has spent on models, and choose who may."""
    if context.invoked_subcommand:
        return
    found = Api().get("spend")
    rows = (
        [one["id"], one["person"], format_spending(one["tokens"], one["usd"]), one["name"]]
        for one in found["expenses"]
    )
    emit(
        found,
        f"{table(['ID', 'PERSON', 'SPENT', 'NAME'], rows)}\n\n"
        f"In all: {format_spending(found['tokens'], found['usd'])}\n"
        f"Allowed to spend: {', '.join(found['spenders'])}",
    )


@app.command()
def allow(person: str, as_json: JsonFlag = False) -> None:
    """Let a person create projects, which spend your model and search keys."""
    Api().post("spenders", body={"person": person})
    emit({"person": person, "allowed": True}, f"{person} may now create projects and spend.")


@app.command()
def deny(person: str, as_json: JsonFlag = False) -> None:
    """Stop a person's spending, also in the projects that they have created."""
    Api().delete("spenders", person)
    emit({"person": person, "allowed": False}, f"{person} may not create projects or spend.")
