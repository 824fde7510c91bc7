"""The budget gate, for jobs or for agents."""

from collections.abc import Iterator

from domain.briefings.details import Detail, detail
from domain.core.amounts import format_limits, format_spending
from domain.process.phases import shortfall
from domain.process.project import Project
from domain.study.gates import Gate


def budget(p: Project, gate: Gate) -> Iterator[Detail]:
    if gate.limits and (short := shortfall(p)):
        yield detail("Spent", format_spending(short.spent.tokens, short.spent.cost))
        yield detail("Limit", format_limits(short.limits.tokens, short.limits.usd))
        yield detail(
            "Next request", f"at most {format_spending(short.wanted.tokens, short.wanted.cost)}"
        )
        proposed = format_limits(gate.limits.tokens, gate.limits.usd)
        yield detail("Proposed", f"{proposed} in all. `--tokens` and `--usd` set others.")
        return
    yield detail("Spent", f"{p.spent_seconds / 3600:.3g} of {p.job_hours:g} job-hours")
    yield detail("Left to run", f"{len(p.queue) + len(p.running)} jobs")
    yield detail("Proposed", f"{gate.job_hours:g} job-hours in all. `--job-hours` sets another.")
