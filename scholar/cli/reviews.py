"""`scholar team review`, `reviews`, `report` and `cancel`."""

import os
import time
from pathlib import Path
from typing import Annotated

import typer

from domain.core.amounts import format_limits, format_spending
from domain.core.errors import Code, ScholarError
from domain.core.git_variables import git_variables
from scholar.cli.client import Api, Document
from scholar.cli.output import JsonFlag, emit, note, table

app = typer.Typer()

ReviewArgument = Annotated[str, typer.Argument(metavar="REVIEW", help="An id or a unique prefix.")]
OutOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report there.")]
_PROGRESS = {"running": "at work", "succeeded": "done"}


@app.command()
def review(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A folder, or a PDF, Markdown or LaTeX file.")
    ],
    team: Annotated[
        str, typer.Option(metavar="NAME", help="One from `scholar team list`.")
    ] = "paper-review",
    focus: Annotated[str, typer.Option(metavar="TEXT", help="What to look at most.")] = "",
    out: OutOption = None,
    tokens: Annotated[
        int | None, typer.Option(min=0, help="The most that it may use. Default: the profile's.")
    ] = None,
    usd: Annotated[float | None, typer.Option(min=0, help="The most that it may cost.")] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Pay for a fresh review of the same files.")
    ] = False,
    detach: Annotated[bool, typer.Option("--detach", help="Return once it has started.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Have a team review a folder or a manuscript, whose text is sent to your models.

    Run again, it goes on from where it was, or prints the same report at no cost.
    """
    from activities.teams.discovery import users_dsh_home

    if not os.path.lexists(path):
        raise ScholarError(Code.FILE_MISSING, f"{path} is no file or folder.")
    _check_target(out)
    body: Document = {"path": str(path.absolute()), "team": team, "focus": focus, "again": again}
    body |= {"tokens": tokens, "usd": usd}
    body |= {"folder": str(Path.cwd()), "dsh_home": str(users_dsh_home())}
    body |= {"git_variables": git_variables(os.environ)}
    api = Api()
    found = api.post("reviews", body=body)
    for line in found["notes"]:
        note(line)
    if found["status"] != "running":
        note("These files had this review before, so it cost nothing. `--again` buys a fresh one.")
    else:
        limit = format_limits(**found["limits"])
        note(f"{found['id']}: {found['team']} reviews {found['subject']}, within {limit}.")
        if detach:
            emit(found, f"`scholar team report {found['id']}` follows it.")
            return
    _conclude(_followed(api, found), out)


@app.command()
def reviews(as_json: JsonFlag = False) -> None:
    """List your reviews of folders and manuscripts."""
    found = [r for r in Api().get("errands") if r["id"].startswith("review-")]
    rows = [[r["id"], r["status"], r["started_at"][:10], r["label"]] for r in found]
    emit(found, table(["ID", "STATUS", "STARTED", "REVIEW"], rows) if rows else "There are none.")


@app.command()
def report(review: ReviewArgument, out: OutOption = None, as_json: JsonFlag = False) -> None:
    """Print a review's report, once it is done."""
    _check_target(out)
    api = Api()
    _conclude(_followed(api, api.get("reviews", review)), out)


@app.command()
def resume(review: ReviewArgument, out: OutOption = None, as_json: JsonFlag = False) -> None:
    """Start a review that an agent asked for, or go on with one that stopped."""
    _check_target(out)
    api = Api()
    _conclude(_followed(api, api.post("reviews", review, "resume", body={})), out)


@app.command()
def cancel(review: ReviewArgument, as_json: JsonFlag = False) -> None:
    """Stop a review. What it has paid for is kept, and `review` goes on from there."""
    found = Api().post("reviews", review, "cancel")
    emit(found, f"{found['id']}: {found['status']}, after {_spent(found)}.")


def _followed(api: Api, found: Document) -> Document:
    """Follows a review until it ends. Ctrl-C only detaches."""
    id, shown = found["id"], dict[str, str]()
    if found["status"] == "running" and found["temporal_url"]:
        note(f"Temporal: {found['temporal_url']}")
    try:
        while found["status"] == "running":
            time.sleep(0.15)
            found = api.get("reviews", id, wait=5)
            for agent in found["agents"]:
                state = _PROGRESS.get(agent["status"], agent["status"])
                if problem := agent["problem"]:
                    state = (
                        f"{'waits' if agent['status'] == 'running' else state}, {problem['code']}"
                    )
                if shown.get(agent["label"]) != state:
                    shown[agent["label"]] = state
                    note(f"{agent['label']} ({state})")
    except KeyboardInterrupt:
        note(
            f"Detached. The review goes on: `scholar team report {id}` follows it again, and "
            f"`scholar team cancel {id}` stops it."
        )
        emit(found, "")
        raise typer.Exit(0) from None
    return found


def _conclude(found: Document, out: Path | None) -> None:
    """Prints or saves the report. Exits with 1 for a no-go or an unfinished review."""
    if found["text"] is None:
        problem = found["problem"] or {"code": Code.AGENT_CANCELLED, "message": "it was cancelled."}
        note(f"error[{problem['code']}]: {problem['message']}")
        note(f"{found['id']} has used {_spent(found)}. The same `team review` goes on from there.")
        emit(found, "")
        raise typer.Exit(1)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(found["text"], encoding="utf-8")
    brief = [f"Verdict: {found['verdict']}", *found["summary"], f"Wrote {out}"]
    emit(found, "\n".join(brief) if out else found["text"].rstrip())
    note(f"{_spent(found)}. `scholar trajectory {found['id']}` shows who did what.")
    if found["verdict"] == "no-go":
        raise typer.Exit(1)


def _check_target(out: Path | None) -> None:
    """Refuses an `--out` that holds anything but a report, such as the manuscript."""
    from domain.teams.reports import is_report

    if out and out.is_dir():
        raise ScholarError(Code.FILE_EXISTS, f"{out} is a folder. Give `--out` a file's name.")
    if (
        out
        and out.is_file()
        and out.stat().st_size
        and not is_report(out.read_text("utf-8", "replace"))
    ):
        raise ScholarError(
            Code.FILE_EXISTS, f"{out} is there already, and is no report. Choose another `--out`."
        )


def _spent(found: Document) -> str:
    return format_spending(found["tokens"], found["usd"])
