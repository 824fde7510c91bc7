"""`scholar team`."""

import typer

app = typer.Typer()
