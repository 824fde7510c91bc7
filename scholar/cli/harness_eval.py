"""`scholar harness eval`: whether Harness² beats its base, and resampling at equal spend."""

import math
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Annotated

import typer

from domain.core.errors import Code, ScholarError
from domain.core.numbers import MISSING, format_number, format_together, with_plus_sign
from scholar.cli import harness_options as o
from scholar.cli.client import Api, Document
from scholar.cli.harness_trees import follow_run
from scholar.cli.output import JsonFlag, emit, note, table

if TYPE_CHECKING:
    from activities.harness.task_sets import TaskSet
    from domain.harness.observations import Observation

PACKAGED = Path(__file__).parents[1] / "tasksets" / "analysis"


def evaluate(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[TASKSET]", help="Default: the packaged analysis tasks."),
    ] = None,
    observations: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Judge finished runs, and run nothing.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the observations.")] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Runs of each task.")] = 1,
    task: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only these.")] = None,
    base: Annotated[Path | None, typer.Option(metavar="DIR", help="The base harness.")] = None,
    k: o.K = 1,
    mode: o.ModeOption = "parallel",
    model: o.Model = None,
    editor_model: o.EditorModel = None,
    substrate: o.Substrate = "native",
    tokens: o.Tokens = None,
    usd: o.Usd = None,
    scripts: o.Scripts = False,
    margin: Annotated[
        float | None,
        typer.Option(min=0, help="The loss that is a regression. Default: a tenth of the range."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a task set under base, best-of-n and harness2, and judge the gain.

    Run again, it goes on from where it was. It exits with 0 only for a release.
    """
    from activities.harness.task_sets import read_task_set
    from domain.harness import evaluation
    from domain.harness.observations import parse_observations
    from domain.process.rules.guards import refuse_unknown

    if margin is not None and not math.isfinite(margin):
        raise ScholarError(Code.INVALID_REQUEST, "`--margin` must be a number.")
    if observations:
        if folder or out:
            raise ScholarError(
                Code.INVALID_REQUEST, "`--observations` takes no task set or `--out`."
            )
        if not observations.exists():
            raise ScholarError(Code.FILE_MISSING, f"{observations} is no file.")
        found = parse_observations(observations.read_bytes(), str(observations))
    else:
        tasks = read_task_set(folder or PACKAGED)
        refuse_unknown("task", task or [], list(tasks.tasks))
        if out and out.exists() and out.stat().st_size:
            parse_observations(out.read_bytes(), f"{out} would be replaced")
        elif out:
            out.touch()  # So that a bad path is found before anything is paid for.
        order: Document = {"k": k, "mode": mode, "model": model, "editor_model": editor_model}
        order |= {"tokens": tokens, "usd": usd, "scripts": scripts, "domain": tasks.manifest.domain}
        order |= {"base": base and str(base.absolute()), "substrate": substrate}
        found = _observe(tasks, list(dict.fromkeys(task or tasks.tasks)), seeds, order, out)
        margin = tasks.manifest.score_range / 10 if margin is None else margin
    verdict = evaluation.evaluate(found, margin).model_dump(mode="json")
    emit(verdict, lambda: _text(verdict))
    raise typer.Exit(0 if verdict["release"] else 1)


def unpack(api: Api, run: str, part: str, rollout: str | None, folder: Path) -> list[str]:
    import shutil
    import tempfile
    import zipfile

    route = ("harness", "runs", run, f"{part}.zip")
    with tempfile.TemporaryFile() as file, api.open("GET", route, {"rollout": rollout}) as response:
        shutil.copyfileobj(response, file)
        with zipfile.ZipFile(file) as archive:
            folder.mkdir(parents=True, exist_ok=True)
            archive.extractall(folder)
            return archive.namelist()


def _observe(
    tasks: "TaskSet", names: list[str], seeds: int, order: Document, out: Path | None
) -> list["Observation"]:
    api, found = Api(), list["Observation"]()
    _try_grader(tasks, names[0])
    note(
        f"Runs: {len(names) * seeds}, each of {4 * order['k']} rollouts, and as much again on "
        "best-of-n. Ctrl-C stops it after the run under way, and the same command goes on "
        "from there."
    )
    for seed in range(1, seeds + 1):
        for name in names:
            inputs = tasks.inputs(name)
            body = order | {
                "task": tasks.tasks[name],
                "inputs": inputs and str(inputs),
                "seed": seed,
            }
            found += (three := list(_observe_methods(api, tasks, name, body)))
            scores = (f"{x.method} {'unscored' if x.score is None else x.score}" for x in three)
            note(f"{name}, seed {seed}: {', '.join(scores)}")
            if out:
                out.write_text("".join(f"{one.model_dump_json()}\n" for one in found), "utf-8")
    return found


def _try_grader(tasks: "TaskSet", name: str) -> None:
    """Starts the grader once, so that a fault is found before anything is paid for."""
    import tempfile

    with tempfile.TemporaryDirectory() as empty:
        try:
            tasks.grade(name, Path(empty))
        except OSError as error:
            message = f"the grader `{tasks.manifest.grader[0]}` cannot be run: {error.strerror}."
            raise ScholarError(Code.INVALID_TASK_SET, message) from None


def _observe_methods(
    api: Api, tasks: "TaskSet", name: str, body: Document
) -> Iterator["Observation"]:
    import tempfile

    from domain.harness.observations import Observation

    tree = _finished(api, body)
    bases = [node for node in tree["nodes"] if node["name"].startswith("base-")]
    # The control pays for a selector too, and is rounded up, so it is never the poorer one.
    spent = sum(node["tokens"] for node in tree["nodes"] if node["kind"] != "selector")
    needed = math.ceil(spent / (mean(node["tokens"] for node in bases) or spent or 1))
    most = api.post("harness", "plan", body={"mode": "best-of-n"})["max_k"]
    control = _finished(api, body | {"mode": "best-of-n", "k": min(max(needed, 2), most)})
    for method, run in (("base", tree), ("best-of-n", control), ("harness2", tree)):
        chosen = "base-1" if method == "base" else (run["winner"] or {}).get("rollout")
        node: Document = next((node for node in run["nodes"] if node["name"] == chosen), {})
        payer, is_delivered = node if method == "base" else run, node.get("status") == "delivered"
        with tempfile.TemporaryDirectory() as folder:
            if is_delivered:
                unpack(api, run["id"], "deliverable", chosen, Path(folder))
            score = tasks.grade(name, Path(folder))
        if isinstance(score, str):
            note(f"{name}, {method}: {score}")
        yield Observation.model_validate(
            {"task": name, "seed": body["seed"], "method": method, "delivered": is_delivered}
            | {"score": None if isinstance(score, str) else score}
            | {key: node.get(key) or 0 for key in ("tool_calls", "tool_errors")}
            | {"tokens": payer["tokens"], "cost": payer["usd"]}
        )


def _finished(api: Api, body: Document) -> Document:
    """Makes a harness run and waits for it. One that is cut short is no observation, so raises."""
    run = follow_run(api, api.post("harness", "runs", body=body))
    if (problem := run["problem"]) and problem["code"] != Code.NOTHING_DELIVERED:
        raise ScholarError(Code(problem["code"]), f"{run['id']} stopped: {problem['message']}")
    return run


def _text(verdict: Document) -> str:
    def column(key: str, factor: int = 1, unit: str = "") -> list[str]:
        values = (None if m[key] is None else factor * m[key] for m in verdict["methods"])
        return [text if text == MISSING else text + unit for text in format_together(values, 3)]

    def span(interval: list[float] | None) -> str:
        return " to ".join(format_together(interval, 3)) if interval else MISSING

    columns = {
        "method": [m["method"] for m in verdict["methods"]],
        "runs": [m["runs"] for m in verdict["methods"]],
        "score": column("score"),
        "delivery rate": column("delivery_rate", 100, "%"),
        "tool error rate": column("tool_error_rate", 100, "%"),
        "tokens": column("tokens"),
        "cost": column("cost"),
    }
    comparisons = (
        [
            *(c["against"], c["tasks"], with_plus_sign(format_number(c["gain"], 3))),
            *(span(c["bootstrap"]), span(c["t_interval"]), c["wins"], c["losses"]),
            len(c["regressions"]),
        ]
        for c in verdict["comparisons"]
    )
    header = ["AGAINST", "TASKS", "GAIN", "95% BOOTSTRAP", "95% T", "WINS", "LOSSES", "REGRESS"]
    closing = [
        *(f"Warning: {warning}" for warning in verdict["warnings"]),
        "Release: yes." if verdict["release"] else "Release: no.",
        *(f"- {reason}" for reason in verdict["reasons"]),
    ]
    methods = table([name.upper() for name in columns], zip(*columns.values(), strict=True))
    return "\n\n".join([methods, table(header, comparisons), "\n".join(closing)])
