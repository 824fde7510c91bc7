"""The consumers of the log, each with the prefix of the streams that it reads."""

from domain.checks.runs import CHECKS
from domain.process.decide import PROJECTS
from outbox.projections import PROJECTIONS

DELIVERIES = {
    "wake": PROJECTS.stream(""),
    "checks": CHECKS.stream(""),
    "notify": PROJECTS.stream(""),
}
FEEDS = DELIVERIES | {view.name: view.aggregate.stream("") for view in PROJECTIONS}
