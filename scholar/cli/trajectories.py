"""`scholar trajectory`."""

import typer

app = typer.Typer()
