"""The `scholar` command: gathers the subcommands, and turns errors into a line and a status.

Every command module is imported on each start, so they import heavy libraries inside functions.
"""

import errno
import gc
import io
import sys
from typing import Annotated, NoReturn

import typer

from domain.core.errors import Code, ScholarError
from scholar.cli import (
    administration,
    checks,
    config,
    dsh,
    engineering,
    findings,
    gates,
    harness,
    init,
    intake,
    jobs,
    lab,
    materials,
    mcp,
    projects,
    results,
    run,
    spending,
    stack,
    teams,
    trajectories,
    verify,
)
from scholar.cli.output import JsonFlag, choose_json, emit, json_wanted, note

app = typer.Typer(
    help="From a pre-registered plan to a paper and a bundle that a stranger can verify.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(init.app)
app.add_typer(run.app)
app.add_typer(intake.app)
app.add_typer(materials.app)
app.add_typer(projects.app)
app.add_typer(jobs.app)
app.add_typer(results.app)
app.add_typer(findings.app)
app.add_typer(engineering.app)
app.add_typer(gates.app, name="gate")
app.add_typer(teams.app, name="team")
app.add_typer(checks.app, name="check")
app.add_typer(harness.app, name="harness")
app.add_typer(dsh.app, name="dsh")
app.add_typer(trajectories.app)
app.add_typer(mcp.app)
app.add_typer(verify.app)
app.add_typer(stack.app)
app.add_typer(config.app)
app.add_typer(administration.app)
app.add_typer(spending.app, name="spend")
app.add_typer(lab.app)


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    as_json: JsonFlag = False,
) -> None:
    if version:
        from importlib import metadata

        number = metadata.version("durable-scholar")
        emit({"version": number}, number)
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    gc.set_threshold(50_000)  # At the usual 700, collecting takes a third of a worker's start.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(prog_name="scholar", standalone_mode=False))
    except ScholarError as error:
        _fail(error)
    except typer.Abort:
        sys.exit(1)
    except typer.TyperException as error:
        _fail(_usage_error(error))
    except OSError as error:
        _fail(_file_error(error))


def _usage_error(error: typer.TyperException) -> ScholarError:
    # Parsing stopped early, perhaps before it came to the flag.
    choose_json("--json" in sys.argv)
    context = getattr(error, "ctx", None)
    command = context.command_path if context else "scholar"
    return ScholarError(Code.INVALID_REQUEST, f"{error.format_message()} See `{command} --help`.")


def _file_error(error: OSError) -> ScholarError:
    name = error.filename or "a file"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        message = f"the disk is full, so {name} was not written. Free some space, and try again."
        return ScholarError(Code.DISK_FULL, message)
    return ScholarError(Code.FILE_UNUSABLE, f"cannot use {name}: {error.strerror or error}.")


def _fail(error: ScholarError) -> NoReturn:
    note(str(error))
    if json_wanted():
        code = error.code
        emit({"error": {"code": code, "message": error.message, "retryable": code.retryable}}, "")
    sys.exit(2 if error.code.refuses_input else 1)
