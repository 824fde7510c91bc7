"""Commands for the local stack and its processes."""

import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from scholar.cli.client import Api
from scholar.cli.output import JsonFlag, emit, json_wanted, note, table

if TYPE_CHECKING:
    from workers.checkup import Overview
    from workers.settings import Settings

app = typer.Typer()

ProfileOption = Annotated[
    str | None,
    typer.Option(
        "--profile", metavar="NAME", help="The settings to use. Default: SCHOLAR_PROFILE, or local."
    ),
]


@app.command()
def up(
    detach: Annotated[bool, typer.Option("--detach", help="Return once it is ready.")] = False,
    profile: ProfileOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Start the local stack. Without --detach, wait, and stop it on Ctrl-C."""
    from workers.stack.client import ensure_stack

    home = Home.locate()
    ensure_stack(home, profile)

    from workers.checkup import overview

    started = overview(home, settings_in_use(profile))
    emit(started.model_dump(mode="json"), _addresses(started))
    if not detach:
        _wait_for_stack(home)


@app.command("open")
def open_console(
    project: Annotated[
        str | None, typer.Argument(metavar="[PROJECT]", help="Land on its page.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Or only print the link.")] = True,
    as_json: JsonFlag = False,
) -> None:
    """Open the console, signed in by a link that works once."""
    import webbrowser

    api = Api()
    page = f"&next=/projects/{api.project(project)}" if project else ""
    url = api.post("sign-in-links")["url"] + page
    emit({"url": url}, url)
    if browser and not json_wanted():
        webbrowser.open(_private_redirect(url).as_uri())


def _private_redirect(url: str) -> Path:
    """Writes a page that leads to `url`, and that only this user can read.

    Every user of a machine can see a browser's arguments, so the link must not be one of them.
    """
    from html import escape

    from outbox.disk import write_atomically

    page, link = Home.locate().run / "sign-in.html", escape(url)
    text = (
        f'<!doctype html><meta charset="utf-8"><meta http-equiv="refresh" content="0;url={link}">'
        f'<title>Durable Scholar</title><a href="{link}">Open the console</a>\n'
    )
    write_atomically(page, text.encode())
    return page


@app.command()
def down(as_json: JsonFlag = False) -> None:
    """Stop the local stack. Jobs that are running go on."""
    from workers.stack.launch import stop_stack

    stopped = stop_stack(Home.locate())
    emit(
        {"stopped": [{"role": role, "pid": pid} for role, pid in stopped.items()]},
        "The stack has stopped. Running jobs go on, and are picked up when it next starts."
        if stopped
        else "The stack is not running.",
    )


@app.command()
def doctor(
    offline: Annotated[bool, typer.Option("--offline", help="Send no model a request.")] = False,
    profile: ProfileOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Say what works on this machine, and try each model. Starts and downloads nothing."""
    from workers.checkup import checkup
    from workers.stack.client import profile_in_use

    home = Home.locate()
    found = checkup(home, profile_in_use(home, profile), offline=offline)
    parts = [table(["CHECK", "STATUS", ""], ([c.name, c.status, c.detail] for c in found.checks))]
    if found.processes:
        parts += [table(["PROCESS", "PID"], ([p.role, p.pid] for p in found.processes))]
        parts += [_addresses(found)]
    emit(found.model_dump(mode="json"), "\n\n".join(parts))
    if any(check.status == "failed" for check in found.checks):
        raise typer.Exit(1)


@app.command()
def worker(
    profile: ProfileOption = None,
    roles: Annotated[
        list[str] | None,
        typer.Option("--role", metavar="ROLE", help="Do only this kind of work. Can be repeated."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run one worker in the foreground."""
    import asyncio

    home, settings = set_up_process("scholar-worker", profile)

    from workers.worker import run_worker

    asyncio.run(run_worker(home, settings, roles or []))
    emit({"stopped": "worker"}, "")


@app.command()
def serve(
    profile: ProfileOption = None,
    host: Annotated[str | None, typer.Option(help="Overrides the setting api.host.")] = None,
    port: Annotated[int | None, typer.Option(help="Overrides the setting api.port.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run one API process in the foreground."""
    import asyncio

    flags = {key: value for key, value in {"host": host, "port": port}.items() if value is not None}
    home, settings = set_up_process("scholar-api", profile, {"api": flags})

    from scholar.api import server

    asyncio.run(server.serve(home, settings))
    emit({"stopped": "api"}, "")


def settings_in_use(profile: str | None = None) -> "Settings":
    """The settings of the named profile, else those of the running stack's."""
    from workers.profiles import load_settings
    from workers.stack.client import profile_in_use

    home = Home.locate()
    return load_settings(home, profile_in_use(home, profile))


def set_up_process(
    service: str, profile: str | None, flags: dict[str, object] | None = None
) -> "tuple[Home, Settings]":
    from workers.profiles import export_credentials, load_settings
    from workers.stack.client import prepare_home
    from workers.telemetry import configure

    home = Home.locate()
    prepare_home(home)
    settings = load_settings(home, profile, flags)
    if settings.store.blobs:
        export_credentials(home, settings.profile)
    configure(settings, service)
    return home, settings


def _addresses(stack: "Overview") -> str:
    urls = stack.urls
    rows = {"API": urls.console, "Temporal": urls.temporal, "Temporal UI": urls.temporal_ui}
    rows["Logs"] = str(Home.locate().logs)
    return "\n".join(f"{name:<13}{value}" for name, value in rows.items() if value)


def _wait_for_stack(home: Home) -> None:
    from workers.stack.launch import stop_stack
    from workers.stack.processes import running_roles, stack_start_lock
    from workers.stack.state import read_state

    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        sys.stdout.flush()
        note("Ctrl-C stops the stack. Closing this terminal does not.")
        while home.run.is_dir():
            with stack_start_lock(home):  # A stack that is being replaced has not ended.
                if "supervisor" not in running_roles(home):
                    break
            time.sleep(0.5)
    except KeyboardInterrupt:
        stop_stack(home)
    if read_state(home):  # A stack that was asked to stop leaves none.
        raise ScholarError(
            Code.STACK_UNAVAILABLE, f"the stack ended by itself. See the logs in {home.logs}."
        )
