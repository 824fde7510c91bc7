"""What a PI is shown at a gate: all that the decision rests on."""

from collections.abc import Callable
from itertools import chain, islice

from domain.briefings.budgets import budget
from domain.briefings.contracts import PilotEstimate, contract, estimate_of
from domain.briefings.details import Detail
from domain.briefings.engineering import engineering
from domain.briefings.publication import BundleContents, credentials, publication
from domain.briefings.questions import idea, scope
from domain.briefings.releases import release
from domain.briefings.reuse import reuse
from domain.core.people import Actor, may
from domain.core.values import Blob, Tree
from domain.literature.works import Corpus
from domain.process.freezing import lay_out_contract
from domain.process.project import Project
from domain.study.gates import Gate
from domain.study.history import History
from domain.study.sites import Site

__all__ = ["Detail", "PilotEstimate", "brief", "readable"]


def brief(
    p: Project,
    gate: Gate,
    corpus: Corpus,
    read: Callable[[Blob], bytes],
    contents: BundleContents | None = None,
    history_of: Callable[[Project], History] = lambda _: History(),
) -> tuple[tuple[Detail, ...], PilotEstimate | None]:
    """What a person reads at the pending gate. `contents` is the bundle's, at a release gate."""

    def tree(blob: Blob) -> Tree:
        return Tree.model_validate_json(read(blob))

    estimate = None
    match gate.kind:
        case "scope":
            details = scope(p)
        case "idea":
            details = idea(p, corpus)
        case "contract":
            assert p.study.plan is not None
            layout = lay_out_contract(p, p.study.plan, keep_runs=bool(p.study.keep_runs))
            estimate = estimate_of(p, p.study.plan, layout)
            details = contract(p, p.study.plan, layout, estimate, tree, history_of)
            details = chain(details, reuse(p, p.study.plan, layout, read))
            if p.study.site:
                site = Site.model_validate_json(read(p.study.site))
                details = chain(details, [credentials(site)])
            if p.study.repository and p.engineered:
                patch = read(p.engineered.version.patch).decode(errors="replace")
                details = chain(islice(details, 1), engineering(p, p.engineered, patch), details)
        case "budget":
            details = budget(p, gate)
        case "release":
            details = release(p, read)
            if contents and p.bundle and p.contract:
                site = Site.model_validate_json(read(p.contract.site))
                details = chain(details, publication(contents, p.bundle.file.size, site))
    return tuple(detail for detail in details if detail.lines), estimate


def readable(p: Project, member: Actor, details: tuple[Detail, ...]) -> tuple[Detail, ...]:
    """Code is no summary."""
    reads_all = may(member, p.members[member.name], "read_all")
    return tuple(detail for detail in details if reads_all or not detail.verbatim)
