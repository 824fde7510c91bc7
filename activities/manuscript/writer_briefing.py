"""What the writer is told of a study: its record, as the paper will print it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from activities.settings.manuscript import ManuscriptSettings
from domain.core.clipping import clipped
from domain.core.values import Tree
from domain.literature.ideas import AuditedIdea
from domain.manuscript import findings, methods, reproductions
from domain.manuscript.credits import chosen_idea
from domain.manuscript.disclosures import deviations
from domain.manuscript.document import bullets
from domain.manuscript.reading import as_markdown
from domain.manuscript.results import Results
from domain.manuscript.searches import search_report
from domain.manuscript.sections import writers_sections
from domain.process.project import Project
from domain.study.claims import Claim
from domain.study.papers import Critique
from outbox.blobs import Blobs

_COMMENT = re.compile(r"<!--.*?-->", re.S)


@dataclass(frozen=True)
class WriterBriefing:
    hypothesis: str
    idea: AuditedIdea | None
    claims: str
    placeholders: str
    example: str
    """The key of an effect, or of a reproduced mean."""
    method: str
    verdicts: str
    """The sentences that follow the writer's abstract."""
    deviations: str
    limitations: str
    search: str
    own: dict[str, str]
    """The PI's sections, without their comments."""
    report: str
    """The report of the review that the writer is to answer."""


def writer_briefing(p: Project, blobs: Blobs, settings: ManuscriptSettings) -> WriterBriefing:
    def fitted(text: str) -> str:
        return clipped(text, settings.max_dossier_part)

    results, writing = Results(p), p.study.writing
    tree = blobs.read_value(writing.files, Tree).files if writing.files else ()
    files = {file.path: file.blob for file in tree}
    own = {
        s.name: blobs.read(files[s.path]).decode("utf-8-sig", "replace") for s in writing.sections
    }
    search = search_report(results)
    report = blobs.read(p.feedback.report) if isinstance(p.feedback, Critique) else b""
    told = [_claim(results, claim) for claim in results.analysis.claims]
    if results.reproduction:
        numbers = (reproductions.finding(results, number) for number in results.reproduced)
        told.append(as_markdown([bullets([*numbers, *reproductions.cautions(results)])]))
        example = results.of(results.reproduced[0], "mean")
    else:
        example = results.of(results.claims[0], "effect")
    return WriterBriefing(
        hypothesis=results.contract.plan.hypothesis,
        idea=chosen_idea(results),
        claims=fitted("\n".join(told)),
        placeholders=fitted("\n".join(_placeholders(results))),
        example=example.key,
        method=fitted(as_markdown(methods.method(results))),
        verdicts=as_markdown([findings.verdicts(results)]),
        deviations=fitted(as_markdown(deviations(results))),
        limitations=as_markdown(methods.limitations(results, ())),
        search=as_markdown([search] if search else []),
        own={name: fitted(_COMMENT.sub("", text)) for name, text in own.items()},
        report=fitted(report.decode()),
    )


def written_sections(p: Project, blobs: Blobs) -> dict[str, str]:
    """The Markdown of the writer's sections that the manuscript prints."""
    return {name: blobs.read(blob).decode() for name, blob in writers_sections(p).items()}


def _claim(results: Results, claim: Claim) -> str:
    where = "" if results.only_experiment else f", in experiment {claim.experiment}"
    where += f", with {claim.condition}" if claim.condition else ""
    unit = f"in {claim.unit}" if claim.unit else "no unit"
    superseded = "" if claim in results.claims else " An amendment superseded it."
    effect = results.of(claim, "effect")
    line = (
        f"- {claim.verdict.upper()}: {claim.arm} against {claim.against} on {claim.metric} "
        f"({unit}; {claim.better} is better){where}. {{{{{effect.key}}}}} is {effect.text}."
    )
    return line + superseded + "".join(f"\n  Warning: {warning}" for warning in claim.warnings)


def _placeholders(results: Results) -> Iterator[str]:
    return (f"{{{{{key}}}}} prints {text}" for key, text in results.printed.items())
