"""The `scholar` command: gathers the subcommands, and turns errors into a line and a status.

Every command module is imported on each start, so they import heavy libraries inside functions.
"""

import io
import sys
from typing import NoReturn

import typer

from domain.errors import Code, ScholarError
from scholar.cli import config, init, stack
from scholar.cli.output import JsonFlag, emit, json_wanted, note

app = typer.Typer(
    help="From a pre-registered plan to a paper and a bundle that a stranger can verify.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(init.app)
app.add_typer(stack.app)
app.add_typer(config.app)


@app.callback()
def _options(as_json: JsonFlag = False) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(prog_name="scholar", standalone_mode=False))
    except ScholarError as error:
        _fail(error)


def _fail(error: ScholarError) -> NoReturn:
    note(str(error))
    if json_wanted():
        code = error.code
        emit({"error": {"code": code, "message": error.message, "retryable": code.retryable}}, "")
    sys.exit(2 if error.code.refuses_input else 1)
