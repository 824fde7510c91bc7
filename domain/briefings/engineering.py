"""The part of a contract gate that is agents' work: the diff, the checks and every pilot."""

from collections.abc import Iterator

from domain.briefings.details import LISTED, Detail, detail
from domain.process import pilots
from domain.process.project import Project
from domain.study.engineering import ChecksSummary, ProposedExperiment, Round

_DIFF_LINES, _WIDEST = 400, 300


def engineering(p: Project, proposal: ProposedExperiment, patch: str) -> Iterator[Detail]:
    version, sizing = proposal.version, proposal.sizing
    yield detail("Built by", ", ".join(proposal.models) or "An agent in a host")
    yield detail("Its account", version.summary)
    yield detail("Changed", *version.files or ["No file"], most=4 * LISTED)
    yield _diff(p, patch)
    yield detail("Checks", *checks_lines(version.checks))
    yield detail("Rounds", *(round_line(p, tried) for tried in p.rounds))
    yield detail("Pilots", *pilot_lines(p, version.pilot))
    if version.pilot and version.control:
        ours, control = (p.pilots[number - 1] for number in (version.pilot, version.control))
        yield detail("Baseline", pilots.baseline_drift(p, ours, control))
    yield detail("Why this size", sizing.rationale)
    yield detail("Concerns", *sizing.concerns)


def checks_lines(checks: ChecksSummary) -> Iterator[str]:
    yield checks.verdict + (f" ({', '.join(checks.passed)} passed)" if checks.passed else "")
    yield from checks.reasons
    if checks.failed_before:
        yield f"Already failing on the PI's code, so no guard: {', '.join(checks.failed_before)}"


def round_line(p: Project, tried: Round) -> str:
    version = tried.version
    facts = ", ".join(version.checks.broken)
    if version.pilot:
        facts = f"pilot {version.pilot}: " + "; ".join(
            pilots.results(p, p.pilots[version.pilot - 1])
        )
    return f"Round {tried.number}, {tried.outcome}: {facts.rstrip('.')}."


def pilot_lines(p: Project, chosen: int | None) -> Iterator[str]:
    own = p.study.repository
    for pilot in p.pilots:
        seeds = len({job.spec.seed for job in pilots.jobs_of(p, pilot)})
        code = f"code {pilot.plan.code.sha256[:12]}"
        if pilot.number == chosen:
            code = "this code"
        elif own and pilot.plan.code == own.code:
            code = "the PI's code"
        found = "; ".join(pilots.results(p, pilot)) or "running"
        yield f"{pilot.number}. {code}, {seeds} seeds: {found}"


def _diff(p: Project, patch: str) -> Detail:
    """The engineer's changes as a diff, which says what it leaves out."""
    lines = [line for line in patch.split("\n")[:-1] if not line.startswith("index ")]
    shown = [line[:_WIDEST] + " […]" * (len(line) > _WIDEST) for line in lines[:_DIFF_LINES]]
    if shown != lines:
        shown.append(
            f"[This is shortened. `scholar patch {p.id}` prints all {len(lines):,} lines.]"
        )
    return Detail(label="Diff", lines=tuple(shown), verbatim=True)
