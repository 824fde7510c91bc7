"""Shows where a pilot's values came from."""

from scholar.cli.client import Document
from scholar.cli.output import table


def origins_in_words(jobs: list[Document]) -> str:
    """A row for each value with the line behind it, and a warning of patterns that match more."""
    found = [(job, origin) for job in jobs for origin in job.get("origins", ())]
    if not found:
        return ""
    rows = (
        [job["id"], o["metric"], f"{o['value']:.10g}", o["rule"], o["matches"] or "", _source(o)]
        for job, o in found
    )
    parts = [table(["JOB", "METRIC", "VALUE", "RULE", "MATCHES", "READ FROM"], rows)]
    for metric, lines in {o["metric"]: o["unlike"] for _, o in found if o["unlike"]}.items():
        said = f"The pattern of `{metric}` also matches lines of another kind. Is that meant?"
        parts.append("\n  ".join([said, *lines]))
    return "\n\n".join(parts)


def _source(origin: Document) -> str:
    if origin["key"]:
        step = "" if origin["step"] is None else f", at {origin['step']:.15g}"
        return f"{origin['key']} in {origin['file']}{step}"
    return str(origin["line"] or origin["file"] or "the log")
