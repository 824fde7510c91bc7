"""`scholar verify`: checks a bundle. It starts no stack and makes no home."""

import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from scholar.cli.output import JsonFlag, emit, note, table

if TYPE_CHECKING:
    from activities.bundles.verify import Verification

app = typer.Typer()

_MOST_SHOWN = 25


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(help="The bundle, as a zip or an unpacked folder.")],
    key: Annotated[
        str | None, typer.Option(metavar="FINGERPRINT", help="Fail unless this key signed it.")
    ] = None,
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Also run its jobs again, and compare the results.")
    ] = False,
    runner: Annotated[
        str | None, typer.Option(help="For --rerun: sandbox, container or process.")
    ] = None,
    python: Annotated[
        Path | None, typer.Option(help="For --rerun: the interpreter or environment to use.")
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=PATH", help="For --rerun: where data or a mount is."),
    ] = None,
    all_seeds: Annotated[
        bool, typer.Option("--all-seeds", help="For --rerun: every seed, not just the first.")
    ] = False,
    network: Annotated[
        bool, typer.Option("--network", help="For --rerun: allow the network if the plan asks.")
    ] = False,
    secret: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="For --rerun: pass this variable if the plan asks."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check a bundle's hashes, signatures, statistics and manuscript."""
    if not rerun and (runner or python or data or all_seeds or network or secret):
        raise ScholarError(Code.INVALID_REQUEST, "these options are for a rerun. Add `--rerun`.")
    if runner not in (None, "sandbox", "container", "process"):
        raise ScholarError(
            Code.INVALID_REQUEST, f"`--runner` is sandbox, container or process, not {runner}."
        )
    secrets = {name: _secret(name) for name in secret or ()}

    from activities.bundles.confinement import verify_confined
    from workers.profiles import load_settings

    settings = load_settings(Home.locate())
    result = verify_confined(file, settings.bundle, key)
    if rerun and result.ok:
        from activities.bundles import rerun as again
        from activities.bundles.archive import open_archive
        from activities.bundles.verify import examine

        with open_archive(file, settings.bundle) as archive:
            result, audit = examine(archive, key)
            if audit is None:
                raise ScholarError(Code.VERIFY_FAILED, f"{file} changed while it was checked.")
            choices = again.RerunOptions(
                runner, python, tuple(data or ()), all_seeds, network, secrets
            )
            # Being told to end is the same as Ctrl-C, which stops the jobs first.
            for number in (signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
            repeat = again.rerun(audit, choices, settings, note)
            success = f"{len(repeat.replications)} values within tolerance on this machine"
            if repeat.faults or not repeat.lacking:
                result = result.with_check("rerun", repeat.faults, success)
            result = result.but(rerun=repeat.replications, could_not_rerun=repeat.lacking)
    _report(result, pinned=key is not None)
    if result.ok and result.could_not_rerun:
        raise typer.Exit(2)
    raise typer.Exit(0 if result.ok else 1)


def _secret(name: str) -> str:
    if "=" in name:
        raise ScholarError(
            Code.INVALID_REQUEST, "`--secret` takes a variable's name, not its value."
        )
    if not (value := os.environ.get(name)):
        raise ScholarError(Code.SECRET_MISSING, f"the variable {name} is not set. Export it first.")
    return value


def _report(result: "Verification", *, pinned: bool) -> None:
    rows = [(c.name, "ok" if c.passed else "FAILED", c.detail) for c in result.checks]
    rows += [("rerun", "not run", result.could_not_rerun)] if result.could_not_rerun else []
    parts = [result.title, table(("CHECK", "RESULT", "DETAIL"), rows)]
    if result.rerun:
        repeats = [(r.job, r.metric, *r.printed) for r in result.rerun]
        parts.append(table(("JOB", "METRIC", "BUNDLE", "RERUN", "TOLERANCE"), repeats))
    if result.notices:
        parts.append("\n".join(f"Notice: {notice}" for notice in result.notices))
    signer = f" It was signed by the key\n  {result.key}" if result.key else ""
    if result.anonymous:
        signer += "\nIt is an anonymous copy, and that key was made for it alone."
    elif result.ok and not pinned:
        signer += "\nAnybody can make a key. Ask the authors for theirs, and pass it as `--key`."
    parts.append(("The bundle is verified." if result.ok else "The bundle FAILED.") + signer)
    emit(result.model_dump(mode="json"), "\n\n".join(filter(None, parts)))
    for failure in result.failures[:_MOST_SHOWN]:
        note(str(ScholarError(Code.VERIFY_FAILED, failure)))
    if (more := len(result.failures) - _MOST_SHOWN) > 0:
        note(f"And {more:,} more, which `--json` lists.")
