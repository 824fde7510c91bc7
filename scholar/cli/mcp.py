"""The command that an MCP host starts."""

import os
from pathlib import Path
from typing import Annotated

import typer

from scholar.cli.client import Api

app = typer.Typer()


@app.command()
def mcp(
    role: Annotated[str, typer.Option(help="Whose tools the host gets.")] = "director",
    project: Annotated[
        str | None, typer.Option(help="Links the conversation to it from the start.")
    ] = None,
    root: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder of the check, team and harness tools."),
    ] = None,
) -> None:
    """Serve a role's tools to an MCP host, over stdio."""
    from scholar.mcp import Connection, serve

    api, folder = Api(), root and root.expanduser().resolve()
    given = folder and {"folder": str(folder), "search_path": os.environ.get("PATH", "")}
    binding = {"role": role, "root": given, "project": project and api.project(project)}
    with Connection(api, binding) as connection:
        serve(connection)
