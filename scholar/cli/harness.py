"""`scholar harness`: improves the harness around a model, for one task, by running it."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from domain.core.amounts import dollars, format_limits, format_spending
from domain.core.errors import Code, ScholarError
from scholar.cli import harness_eval, render
from scholar.cli import harness_options as o
from scholar.cli.client import Api, Document
from scholar.cli.harness_trees import follow_run, summary
from scholar.cli.output import JsonFlag, emit, note, shortened, table

app = typer.Typer(
    help="Harness²: do a task many times, and improve the harness around the model as you go.",
    no_args_is_help=True,
)


@app.command()
def plan(
    k: o.K = 1,
    mode: o.ModeOption = "parallel",
    library: o.Library = "off",
    model: o.Model = None,
    editor_model: o.EditorModel = None,
    substrate: o.Substrate = "native",
    tokens: o.Tokens = None,
    usd: o.Usd = None,
    as_json: JsonFlag = False,
) -> None:
    """Count a run's rollouts and edits, and bound its cost. No model is called."""
    body: Document = {"k": k, "mode": mode, "library": library, "tokens": tokens, "usd": usd}
    body |= {"model": model, "editor_model": editor_model, "substrate": substrate}
    found = Api().post("harness", "plan", body=body)
    cost = "cost unknown" if found["max_usd"] is None else dollars(found["max_usd"])
    rows: list[tuple[str, str | None]] = [
        (name.replace("_", " ").capitalize(), str(found[name]))
        for name in ("rollouts", "edit_stages", "selectors", "reflectors", "stages_in_a_row")
    ]
    models = ", ".join(f"{role}: {name}" for role, name in found["models"].items())
    rows.append(("Models", models or "None is set up. See `scholar doctor`."))
    rows.append(("At most", f"{found['max_tokens']:,} tokens, {cost}"))
    emit(found, render.labelled(rows))


@app.command()
def run(
    task: Annotated[str, typer.Argument(help="The task, or the file that holds it.")],
    inputs: Annotated[Path | None, typer.Option(metavar="DIR", help="Its folder, or file.")] = None,
    base: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A harness to start from.")
    ] = None,
    k: o.K = 1,
    mode: o.ModeOption = "parallel",
    model: o.Model = None,
    editor_model: o.EditorModel = None,
    substrate: o.Substrate = "native",
    tokens: o.Tokens = None,
    usd: o.Usd = None,
    time: o.Time = None,
    library: o.Library = "off",
    project: Annotated[str, typer.Option(metavar="NAME", help="Lessons stay within it.")] = "",
    domain: Annotated[str, typer.Option(metavar="NAME", help="And within this field.")] = "",
    scripts: o.Scripts = False,
    seed: Annotated[int, typer.Option(min=0, help="Another one buys a fresh run.")] = 0,
    detach: o.Detach = False,
    as_json: JsonFlag = False,
) -> None:
    """Run a task. Its text and files are sent to your models.

    Run again, it goes on from where it was, or prints the same result at no cost.
    """
    body: dict[str, object] = {"task": _text_of(task), "k": k, "mode": mode, "seed": seed}
    body |= {"inputs": _absolute(inputs), "base": _absolute(base), "scripts": scripts}
    body |= {"model": model, "editor_model": editor_model, "substrate": substrate}
    body |= {"tokens": tokens, "usd": usd, "seconds": time}
    body |= {"library": library, "project": project, "domain": domain}
    api = Api()
    found = api.post("harness", "runs", body=body)
    if found["status"] != "running":
        note("This was run before, so it cost nothing. Another `--seed` buys a fresh run.")
    _follow_and_print(api, found, detach)


@app.command()
def status(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="Default: list all.")] = None,
    node: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show one edit's diff, or one rollout.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Until it ends.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show a run's tree, or list your runs."""
    api = Api()
    if run is None:
        runs = api.get("harness", "runs")
        rows = [
            [r["id"], r["status"], format_spending(r["tokens"], r["usd"]), shortened(r["task"], 50)]
            for r in runs
        ]
        emit(runs, table(["ID", "STATUS", "SPENT", "TASK"], rows) if rows else "There are none.")
    elif node:
        found = api.get("harness", "runs", run, "nodes", node)
        emit(found, _node(found))
    else:
        _follow_and_print(api, api.get("harness", "runs", run), not follow, announce=False)


@app.command()
def resume(
    run: o.RunArgument,
    tokens: o.Tokens = None,
    usd: o.Usd = None,
    time: o.Time = None,
    detach: o.Detach = False,
    as_json: JsonFlag = False,
) -> None:
    """Go on with a run that was cut short, or start one that an agent asked for."""
    api, body = Api(), {"tokens": tokens, "usd": usd, "seconds": time}
    _follow_and_print(api, api.post("harness", "runs", run, "resume", body=body), detach)


@app.command()
def cancel(run: o.RunArgument, as_json: JsonFlag = False) -> None:
    """End a run. It keeps what is finished, and gives the best deliverable so far."""
    found = Api().post("harness", "runs", run, "cancel")
    emit(found, summary(found))


@app.command()
def export(
    run: o.RunArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    deliverable: Annotated[
        bool, typer.Option("--deliverable", help="Its files and answer, in place of its harness.")
    ] = False,
    rollout: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the winner.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the winning harness as a folder."""
    if os.path.lexists(out) and (not out.is_dir() or any(out.iterdir())):
        raise ScholarError(Code.FILE_EXISTS, f"{out} is there already. Name a new folder.")
    api, part = Api(), "deliverable" if deliverable else "harness"
    files = harness_eval.unpack(api, run, part, rollout, out)
    found = api.get("harness", "runs", run)
    if not (deliverable or rollout) and (found["winner"] or {}).get("copied"):
        note("This harness holds text from a deliverable. Read it before you use it elsewhere.")
    listed = "\n".join(str(out / name) for name in files) or "That harness is empty."
    emit({"run": found["id"], "folder": str(out.resolve()), "files": files}, listed)


app.command("eval")(harness_eval.evaluate)


def _follow_and_print(api: Api, found: Document, detach: bool, announce: bool = True) -> None:
    """Follows a run and prints it. Exits with 1 if it fell short. Ctrl-C only detaches."""
    id = found["id"]
    if announce and found["status"] == "running":
        note(f"{id}: {4 * found['k']} rollouts, within {format_limits(**found['limits'])}.")
    if found["status"] == "running" and found["temporal_url"]:
        note(f"Temporal: {found['temporal_url']}")
    try:
        found = found if detach else follow_run(api, found)
    except KeyboardInterrupt:
        note(f"Detached. `scholar harness status {id} -f` follows it, and `cancel` ends it.")
        emit(found, "")
        raise typer.Exit(0) from None
    emit(found, summary(found))
    if found["status"] in ("partial", "failed"):
        note(f"error[{found['problem']['code']}]: {found['problem']['message']}")
        if found["problem"]["code"] != Code.NOTHING_DELIVERED:
            note(f"`scholar harness resume {id}` goes on from there.")
        raise typer.Exit(1)


def _text_of(task: str) -> str:
    from domain.core.validation import decode

    if os.path.isfile(task):  # noqa: PTH113  # Unlike pathlib, it takes a long text for no file.
        text = decode(Path(task).read_bytes(), task, Code.INVALID_REQUEST)
        # A log that was pasted into it brings its colours, and its progress bars' returns.
        return re.sub(r"\r\n?", "\n", re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text))
    if len(task.split()) == 1 and task.isascii():
        raise ScholarError(Code.FILE_MISSING, f"{task} is no file, and too short for a task.")
    return task


def _absolute(path: Path | None) -> str | None:
    return str(path.expanduser().absolute()) if path else None


def _node(found: Document) -> str:
    result, problem = found["result"] or {}, found["problem"]
    rulings = (
        f"{r['decision']}: {r['path']} of {r['candidate']}. {r['reason']}"
        for r in result.get("rulings", ())
    )
    rows: list[tuple[str, str | None]] = [
        ("Node", f"{found['label']} ({found['status']})"),
        ("Problem", problem and problem["message"]),
        ("Files", ", ".join(found["changed"])),
        *((key.capitalize(), result.get(key)) for key in ("answer", "diagnosis", "reason")),
        (
            "Observed",
            "\n".join(f"{path}: {why}" for path, why in result.get("observed", {}).items()),
        ),
        ("Rulings", "\n".join(rulings)),
        ("Copied", "\n".join(result.get("copied", ()))),
    ]
    return f"{render.labelled(rows)}\n\n{found['diff']}".rstrip()
