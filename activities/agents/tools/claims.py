"""The statistician's tools. Notes say what an agent thinks; only the analysis gives a verdict."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import Field

from activities.agents.tools.requests import WorkRequest, request_work
from activities.agents.tools.tool import Arguments, Tool, ToolContext
from domain.analysis.assertions import discrepancies
from domain.analysis.evidence import check_manifest
from domain.core.errors import Code, ScholarError
from domain.core.signatures import Signed
from domain.core.values import Value
from domain.process.commands import KeepNote
from domain.process.rules.guards import refuse_unknown
from domain.process.work import WorkState, work_state
from domain.study.claims import ArmSummary, Claim, Reproducibility, Verdict
from domain.study.contracts import Comparison
from domain.study.notes import Note, NoteText


class Noted(Value):
    id: str
    status: Literal["unverified"] = "unverified"
    """A note stays so. It is never evidence, and no manuscript holds it."""


class Observation(Arguments):
    text: NoteText
    jobs: tuple[str, ...] = Field(default=(), max_length=100)
    """The ids of the jobs that it is about."""


def evidence_note_create(context: ToolContext, arguments: Observation) -> Noted:
    """Records an observation for the PI, such as an outlying seed or a doubt about a metric. It
    enters the project's permanent history, which a bundle publishes, and changes no result."""
    refuse_unknown("job", arguments.jobs, list(context.project.jobs))
    return _keep(context, Note(kind="evidence", text=arguments.text, cites=arguments.jobs))


class Statement(Arguments):
    text: NoteText
    """The claim, in a sentence or two."""
    comparisons: tuple[str, ...] = Field(min_length=1, max_length=100)
    """The ids of the comparisons that it rests on, from `analysis_request`."""
    asserts: Verdict
    """The verdict that each of them must have for the claim to be true."""


def claim_create(context: ToolContext, arguments: Statement) -> Noted:
    """Records a claim about comparisons of the contract in force, before or after they are
    analysed. It moves no verdict. Check it with `claim_verify_request` before you repeat it."""
    contract = context.project.contract
    if contract is None:
        raise ScholarError(
            Code.WRONG_STATE, "no contract is in force, so there is no comparison to claim about."
        )
    refuse_unknown("comparison", arguments.comparisons, [c.id for c in contract.comparisons])
    cites = tuple(dict.fromkeys(arguments.comparisons))
    note = Note(kind="claim", text=arguments.text, cites=cites, asserts=arguments.asserts)
    return _keep(context, note)


class ClaimNamed(Arguments):
    claim: str
    """The id that `claim_create` gave."""


class ClaimVerification(Value):
    outcome: Literal["consistent", "inconsistent", "not analysed"]
    discrepancies: tuple[str, ...] = ()
    results: tuple[Claim, ...] = ()
    """The analysis's own, for the comparisons that the claim cites."""
    work: WorkState
    """Of the analysis."""


def claim_verify_request(context: ToolContext, arguments: ClaimNamed) -> ClaimVerification:
    """Checks a claim against the analysis: that each comparison has the verdict that it asserts,
    that each of its numbers is one of their statistics, and that their runs' signed manifests
    still agree with the contract. Its wording and its signs are not checked."""
    p = context.project
    notes = {note.id: note for note in p.notes if note.kind == "claim"}
    refuse_unknown("claim", [arguments.claim], list(notes))
    note, work = notes[arguments.claim], work_state(p, "analysis")
    if p.analysis is None:
        return ClaimVerification(outcome="not analysed", work=work)
    results = tuple(claim for claim in p.analysis.claims if claim.id in note.cites)
    background = [p.name, p.study.brief.model_dump_json()]
    found = (*discrepancies(note, p.analysis, background), *_rejected_runs(context, results))
    return ClaimVerification(
        outcome="inconsistent" if found else "consistent",
        discrepancies=found,
        results=results,
        work=work,
    )


class AnalysisResults(Value):
    work: WorkState
    comparisons: tuple[Comparison, ...] = ()
    """What the contract in force registered. Given until there are results."""
    results: tuple[Claim, ...] = ()
    """One for each comparison, under its id."""
    arms: tuple[ArmSummary, ...] = ()
    reproduction: Reproducibility | None = None


def analysis_request(context: ToolContext, arguments: WorkRequest) -> AnalysisResults:
    """The pre-registered analysis: each comparison's effect, interval, p-values and verdict. It
    runs by itself once every job is done, and takes no choice of test, metric or runs. Report an
    inconclusive result as inconclusive."""
    work, p = request_work(context, "analysis", arguments.retry), context.project
    if (analysis := p.analysis) is None:
        return AnalysisResults(work=work, comparisons=p.contract.comparisons if p.contract else ())
    results = tuple(claim for claim in analysis.claims if claim.contract == analysis.contract)
    return AnalysisResults(
        work=work, results=results, arms=analysis.arms, reproduction=analysis.reproduction
    )


def _keep(context: ToolContext, note: Note) -> Noted:
    context.order(KeepNote(note=note))
    return Noted(id=note.id)


def _rejected_runs(context: ToolContext, claims: Sequence[Claim]) -> Iterator[str]:
    p, installation = context.project, context.installation
    pairs = (pair for claim in claims for pair in claim.pairs)
    for id in dict.fromkeys(id for pair in pairs for id in (pair.job, pair.against_job)):
        job = p.jobs[id]
        assert job.result is not None
        try:
            signed = installation.blobs.read_value(job.result.manifest, Signed)
            check_manifest(p, job, signed, installation.key.public_key())
        except ScholarError as error:
            yield str(error)


TOOLS = (
    Tool(evidence_note_create, writes=True, needs="draft"),
    Tool(claim_create, writes=True, needs="draft"),
    Tool(claim_verify_request),
    Tool(analysis_request, writes=True),
)
