"""The API's documents as text."""

import shutil
import sys
import textwrap
from collections.abc import Sequence

from domain.core.amounts import duration, format_limits, format_spending
from domain.core.numbers import MISSING, format_exact, format_together, with_plus_sign
from scholar.cli.client import Document
from scholar.cli.output import table

_MARKS = {"done": "✓", "current": "●", "blocked": "✗", "upcoming": "·"}
_LABEL = 12
_MOST_FAILURES = 5


def stages(status: Document) -> str:
    return "  ".join(f"{_MARKS[stage['state']]} {stage['id']}" for stage in status["stages"])


def job_counts(status: Document) -> str:
    counts = status["jobs"]
    others = [f"{n} {name}" for name, n in counts.items() if n and name != "succeeded"]
    left = status["seconds_left"]
    timing = [f"about {duration(max(1, round(left)))} left"] if left is not None else []
    return ", ".join([f"{counts['succeeded']} of {sum(counts.values())} done", *others, *timing])


def agent_counts(status: Document) -> str:
    counts, spend = status["agents"], status["spend"]
    named = {"succeeded": "done", "running": "at work", "failed": "failed"}
    agents = ", ".join(f"{counts[key]} {word}" for key, word in named.items() if counts[key])
    return agents and f"Agents: {agents}; {format_spending(spend['tokens'], spend['usd'])}"


def status(status: Document) -> str:
    action, spend, error = status["next_action"], status["spend"], status["error"]
    rows: list[tuple[str, str | None]] = [("Project", f"{status['id']} ({status['state']})")]
    if any(status["jobs"].values()):
        rows.append(("Jobs", job_counts(status)))
    if limit := spend["job_hours_limit"]:
        rows.append(("Budget", f"{spend['job_hours']:.3g} of {limit:g} job-hours"))
    if spend["tokens"]:
        limit = format_limits(spend["tokens_limit"], spend["usd_limit"])
        rows.append(("Models", f"{format_spending(spend['tokens'], spend['usd'])}, of {limit}"))
    rows.append(("Parked" if error else "Now", action["reason"]))
    if error and error["job"]:
        rows.append(("Log", f"scholar logs {status['id']} {error['job']}"))
    if not error:
        rows += failures_so_far(status)
    rows += [("Warning", warning) for warning in status["warnings"]]
    rows += [("Read", f"scholar gate show {gate['id']}") for gate in status["gates"]]
    rows += [("Next", action["command"]), ("PDF", status.get("pdf"))]
    rows += [("Bundle", status.get("bundle")), ("Temporal", status["temporal_url"])]
    parts = [f"{status['name']}\n{stages(status)}", labelled(rows)]
    if status["reproduction"]:
        parts.insert(0, reproduction(status["reproduction"]))
    if error and error["log_tail"]:
        parts.append(f"The end of its log:\n{textwrap.indent(error['log_tail'], '  ')}")
    return "\n\n".join(parts)


def failures_so_far(status: Document) -> list[tuple[str, str]]:
    failures = status["failures"]
    lines = [f"job {failure['job']}: {failure['message']}" for failure in failures[:_MOST_FAILURES]]
    if more := len(failures[_MOST_FAILURES:]):
        lines.append(f"`scholar jobs` lists the other {more}.")
    held = ", ".join(f"arm `{one['arm']}` ({one['jobs']} to run)" for one in status["held"])
    return [("Failed", "\n".join(lines)), ("Held", held)]


def labelled(rows: Sequence[tuple[str, str | None]]) -> str:
    width = max(_LABEL, *(len(label) + 2 for label, _ in rows))
    indent = "\n" + " " * width
    return "\n".join(
        label.ljust(width) + text.replace("\n", indent) for label, text in rows if text
    )


def details(document: Document) -> list[tuple[str, str]]:
    """A briefing's details as rows, wrapped on a terminal, with a blank line after long ones."""
    width = shutil.get_terminal_size().columns - _LABEL - 4 if sys.stdout.isatty() else 0

    def text(part: Document) -> str:
        lines = part["lines"]
        if width >= 40 and not part["verbatim"]:
            wrapper = textwrap.TextWrapper(
                width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
            )
            lines = [wrapper.fill(part) for line in lines for part in line.split("\n")]
        return "\n".join(lines) + "\n" * (len(lines) > 5)

    return [(detail["label"], text(detail)) for detail in document["details"]]


def gate(gate: Document) -> str:
    rows: list[tuple[str, str | None]] = [
        ("Gate", f"{gate['id']} ({gate['status']})"),
        ("Target", gate["target"]),
    ]
    if gate["decided_by"]:
        how = "" if gate["basis"] == "decision" else f", through {gate['basis']}"
        rows.append(("Decided", f"by {gate['decided_by']} at {gate['decided_at'][:19]} UTC{how}"))
        rows.append(("Reason", gate["reason"]))
    rows += details(gate)
    rows += [("PDF", gate.get("pdf")), ("Zip", gate.get("bundle"))]
    title = f"{gate['kind'].capitalize()}, version {gate['version']}: {gate['project_name']}"
    return f"{title}\n\n{labelled(rows)}"


def claims(claims: list[Document]) -> str:
    # Columns that would say the same on every row are left out.
    claims = [claim | {"project": claim["project"] or "this one"} for claim in claims]
    names = ("project", "contract", "experiment")
    varying = [key for key in names if len({claim[key] for claim in claims}) > 1]
    varying += ["condition"] if any(claim["condition"] for claim in claims) else []
    levels = {f"{format_exact(100 - 100 * claim['alpha'])}% " for claim in claims}
    interval = f"{levels.pop() if len(levels) == 1 else ''}interval"
    header = [*varying, "comparison", "metric", "n", "effect", interval, "p", "p (holm)", "verdict"]
    rows, warnings = [], dict[str, int]()
    for claim in claims:
        printed = claim["printed"]
        rows.append(
            [
                *(claim[key] for key in varying),
                f"{claim['arm']} − {claim['against']}",
                claim["metric"],
                claim["n"],
                with_plus_sign(printed["effect"]),
                _interval(printed),
                printed["p"],
                printed["p_adjusted"],
                " ".join([claim["verdict"], *_marks(claim, warnings)]),
            ]
        )
    return _footnoted(header, rows, warnings)


def reproduction(found: Document) -> str:
    numbers, warnings = found["numbers"], dict[str, int]()
    varying = [key for key in ("experiment", "condition") if len({n[key] for n in numbers}) > 1]
    rows = [
        [
            *(number[key] for key in (*varying, "arm", "metric", "n")),
            f"{format_exact(number['value'])} ± {format_exact(number['tolerance'])}",
            number["printed"]["mean"],
            _interval(number["printed"]),
            " ".join([number["verdict"], *_marks(number, warnings)]),
        ]
        for number in numbers
    ]
    header = [*varying, "arm", "metric", "n", "reported", "mean", "interval", "verdict"]
    verdict = f"Reproduction of {found['paper']}: {found['verdict']}"
    return f"{_footnoted(header, rows, warnings)}\n{verdict}"


def _interval(printed: Document) -> str:
    low, high = printed["ci_low"], printed["ci_high"]
    return MISSING if low == high == MISSING else f"{low} to {high}"


def _marks(row: Document, warnings: dict[str, int]) -> list[str]:
    return [f"[{warnings.setdefault(w, len(warnings) + 1)}]" for w in row["warnings"]]


def _footnoted(
    header: list[str], rows: Sequence[Sequence[object]], warnings: dict[str, int]
) -> str:
    footnotes = (f"[{number}] {warning}" for warning, number in warnings.items())
    return "\n".join([table([name.upper() for name in header], rows), *footnotes])


def jobs(jobs: list[Document]) -> str:
    varying = [k for k in ("experiment", "condition", "purpose") if len({j[k] for j in jobs}) > 1]
    metrics = list(dict.fromkeys(name for job in jobs for name in job["values"]))[:4]
    columns = [format_together(job["values"].get(name) for job in jobs) for name in metrics]
    rows = (
        [
            job["id"],
            *(job[key] for key in (*varying, "arm", "seed")),
            "dropped" if job["dropped"] else job["status"],
            "" if job["seconds"] is None else duration(job["seconds"]),
            *(column[row] for column in columns),
        ]
        for row, job in enumerate(jobs)
    )
    header = [name.upper() for name in ("job", *varying, "arm", "seed", "status", "time")]
    return table([*header, *metrics], rows)
