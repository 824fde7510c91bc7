"""`scholar new`, `interview` and `import`."""

import typer

app = typer.Typer()
