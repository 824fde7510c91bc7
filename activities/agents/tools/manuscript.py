"""Tools for the paper, its review and its bundle."""

from activities.agents.tools.requests import WorkRequest, request_work
from activities.agents.tools.tool import Tool, ToolContext
from domain.core.values import Blob, Value
from domain.process.work import WorkState
from domain.study.papers import Check, Replication


class Paper(Value):
    work: WorkState
    pdf: Blob | None = None
    warnings: tuple[str, ...] = ()
    sections: dict[str, str] = {}
    """Those that the writer wrote, as Markdown with placeholders for results."""


def manuscript_build(context: ToolContext, arguments: WorkRequest) -> Paper:
    """The manuscript, with its warnings. It is built by itself from the analysis and the prose,
    and again whenever either changes. You cannot pass it text or numbers."""
    work, p = request_work(context, "manuscript", arguments.retry), context.project
    if p.manuscript is None or not p.is_written:
        return Paper(work=work)
    wanted, read = p.study.staff.sections, context.installation.blobs.read
    written = p.prose.sections if p.prose else {}
    return Paper(
        work=work,
        pdf=p.manuscript.pdf,
        warnings=p.manuscript.warnings,
        sections={name: read(written[name]).decode() for name in wanted if name in written},
    )


class Opinion(Value):
    team: str
    verdict: str
    summary: tuple[str, ...]
    report: str


class Reviewed(Value):
    work: WorkState
    checks: tuple[Check, ...] = ()
    """By code. One that fails parks the project."""
    critique: Opinion | None = None
    """By the study's expert team, if it names one. It informs the PI, and blocks nothing."""


def manuscript_review(context: ToolContext, arguments: WorkRequest) -> Reviewed:
    """The review of the present manuscript: the checks of its numbers and references, and the
    expert team's report. Both run by themselves after each build."""
    work, p = request_work(context, "review", arguments.retry), context.project
    if p.review is None or not p.is_written:
        return Reviewed(work=work)
    opinion = None
    if said := p.critique:
        report = context.installation.blobs.read(said.report).decode()
        opinion = Opinion(team=said.team, verdict=said.verdict, summary=said.summary, report=report)
    return Reviewed(work=work, checks=p.review.checks, critique=opinion)


class Sealed(Value):
    work: WorkState
    bundle: Blob | None = None
    reruns: tuple[Replication, ...] = ()
    released: bool = False
    """Whether the PI has approved this very bundle."""


def release_bundle_request(context: ToolContext, arguments: WorkRequest) -> Sealed:
    """The bundle from which a stranger can verify the paper. It is sealed by itself after the
    review and the reruns, and the release gate then opens. Only the PI can release it."""
    work, p = request_work(context, "bundle", arguments.retry), context.project
    if p.bundle is None or work.state != "done":
        return Sealed(work=work)
    released = p.approved.get("release") == p.bundle.file.sha256
    return Sealed(work=work, bundle=p.bundle.file, reruns=p.bundle.replications, released=released)


TOOLS = (
    Tool(manuscript_build, writes=True, needs="read_all"),
    Tool(manuscript_review, writes=True, needs="read_all"),
    Tool(release_bundle_request, writes=True),
)
