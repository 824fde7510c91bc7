"""What a reader must be told about how the study went: its contracts, and each departure."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC

from domain.changes import listing, plan_changes
from domain.claims import Claim
from domain.contracts import BaselineMiss, Contract
from domain.jobs import Job
from domain.manuscript.document import (
    Block,
    Disclosed,
    Pointer,
    Text,
    count,
    joined,
    paragraph,
    say,
    sentence,
    term,
)
from domain.manuscript.results import Results
from domain.manuscript.tables import effects_table
from domain.numbers import against_target, with_minus_sign
from domain.project import Project

_MOST_NAMED = 12


@dataclass(frozen=True)
class Disclosure:
    label: str
    text: Text
    departure: bool
    """Whether the study left its first plan here, so that no paper may pass over it."""
    details: tuple[Block, ...] = ()


def disclosures_of(results: Results) -> list[Disclosure]:
    project = results.project
    found = [_contract(results, contract) for contract in project.contracts]
    found += _dropped_seeds(project)
    if project.baseline and project.baseline.misses:
        misses = (_missed(results, miss) for miss in project.baseline.misses)
        text = say(
            "{} The PI chose to go on: {}", " ".join(misses), _quoted(project.baseline.accepted)
        )
        found.append(Disclosure("Baseline check", text, departure=True))
    if exploratory := [claim for claim in results.claims if not claim.confirmatory]:
        found.append(Disclosure("Exploratory results", _exploratory(results, exploratory), True))
    if project.pilots:
        runs = sum(project.jobs[id].attempt > 0 for pilot in project.pilots for id in pilot.jobs)
        text = say(
            "The study had {} with {} in all, on seeds that no contract uses. "
            "No pilot run counts as evidence.",
            count(len(project.pilots), "pilot"),
            count(runs, "run"),
        )
        found.append(Disclosure("Pilots", text, departure=False))
    if kinds := [g.kind for g in project.gates.values() if g.basis == "full-auto policy"]:
        gates = listing([kind for kind in ("scope", "idea", "contract") if kind in kinds])
        text = say("The full-auto policy, and no person, approved the {}.", gates)
        found.append(Disclosure("Approval by policy", text, departure=False))
    return found


def deviations(results: Results) -> tuple[Block, ...]:
    disclosures = disclosures_of(results)
    blocks: list[Block] = []
    if not any(disclosure.departure for disclosure in disclosures):
        blocks.append(paragraph(say("The study ran as planned, and no run was left out.")))
    for each in disclosures:
        blocks += [paragraph((Disclosed(each.label),), each.text), *each.details]
    return tuple(blocks)


def _missed(results: Results, miss: BaselineMiss) -> str:
    mean, expected, tolerance = map(
        with_minus_sign, against_target(miss.mean, miss.expected, miss.tolerance)
    )
    where = _where(results, miss.experiment, miss.condition)
    return (
        f"The baseline’s mean {miss.metric}{where} was {mean}, where the contract expected "
        f"{expected} ± {tolerance}."
    )


def _contract(results: Results, contract: Contract) -> Disclosure:
    project, version = results.project, contract.version
    told, details = list(_approval(project, contract)), tuple[Block, ...]()
    if contract.void:
        jobs = (project.jobs[id] for id in contract.jobs)
        finished = sum(bool(job.values) and (job.spec.contract or 0) <= version for job in jobs)
        told += [
            say(
                "The PI voided it, with {} finished: {}",
                count(finished, "run"),
                _quoted(contract.void),
            ),
            say("It supports no claim, and is outside the correction for multiple tests."),
        ]
    elif contract is not results.contract:
        if superseded := [claim for claim in results.analysis.claims if claim.contract == version]:
            label = f"contract{version}.superseded"
            subject = say("The superseded comparisons of contract {}", version)
            details = (effects_table(results, superseded, _place, subject, label),)
            cautions = dict.fromkeys(w for c in superseded if c.confirmatory for w in c.warnings)
            told += [
                say("An amendment superseded {} of its comparisons", len(superseded)),
                say("(Table\u00a0{}).", Pointer(label)),
                say("Those that were confirmatory stay in the correction for multiple tests."),
                *((sentence(caution),) for caution in cautions),
            ]
        elif contract.plan.original:
            told.append(say("Its runs gave {}.", _then(project, contract)))
        else:
            told.append(say("All its comparisons were carried over unchanged."))
    return Disclosure(f"Contract {version}", joined(told), len(project.contracts) > 1, details)


def _then(project: Project, contract: Contract) -> str:
    """Or a reproduction could be amended until it passed, and show only that."""
    from domain.reproductions import reproducibility  # Loads SciPy.

    found = reproducibility(project, contract)
    assert found is not None, "it has an original"
    return listing([f"{n.verdict} for {n.label}" for n in found.numbers], _MOST_NAMED)


def _approval(project: Project, contract: Contract) -> Iterator[Text]:
    version, runs = contract.version, count(len(contract.jobs), "run")
    approver = "policy" if contract.approved_by == "policy" else "the PI"
    by = f"by {approver} on {contract.approved_at.astimezone(UTC):%Y-%m-%d at %H:%M} UTC"
    if version == 1:
        yield say("The first plan, for {}, was approved {}, before any began.", runs, by)
        yield say("Dates are by the authors’ clock, and the order of events is that of the log.")
        if contract.reason:
            yield say("The note on its approval: {}", _quoted(contract.reason))
        return
    yield say("An amendment of contract {}, approved {}.", version - 1, by)
    changes = plan_changes(project.contracts[version - 2].plan, contract.plan)
    yield (" ".join(changes) or "The plan is the same.",)
    reason = contract.reason
    yield say("The reason given: {}", _quoted(reason)) if reason else say("No reason was given.")
    reused = sum((project.jobs[id].spec.contract or 0) < version for id in contract.jobs)
    yield say("Of its {}, {} reused.", runs, count(reused, "was", "were") if reused else "none was")


def _dropped_seeds(project: Project) -> Iterator[Disclosure]:
    dropped: defaultdict[int, list[Job]] = defaultdict(list)
    for id in dict.fromkeys(id for contract in project.contracts for id in contract.jobs):
        if project.jobs[id].dropped:
            dropped[project.jobs[id].spec.seed].append(project.jobs[id])
    several = any(len(contract.plan.experiments) > 1 for contract in project.contracts)
    for seed, jobs in sorted(dropped.items()):
        told = [
            say(
                "The run of {}{} {}, and the PI went on without it: {}",
                term(job.spec.arm),
                _bracketed(job.spec.experiment if several else "", job.spec.condition),
                "failed" if job.status == "failed" else "was cancelled",
                _quoted(job.dropped),
            )
            for job in jobs
        ]
        yield Disclosure(f"Dropped seed {seed}", joined(told), departure=True)


def _exploratory(results: Results, claims: list[Claim]) -> Text:
    names = dict.fromkeys(
        f"{c.arm} against {c.against}{_where(results, c.experiment, c.condition)}" for c in claims
    )
    return say(
        "{} made or changed after results on the same seeds had been seen, and so can confirm "
        "nothing: {}.",
        count(len(claims), "comparison was", "comparisons were"),
        listing(list(names), _MOST_NAMED),
    )


def _place(claim: Claim) -> str:
    return ", ".join(filter(None, [claim.experiment, claim.condition, claim.metric]))


def _where(results: Results, experiment: str, condition: str) -> str:
    return _bracketed("" if results.only_experiment else experiment, condition)


def _bracketed(*names: str) -> str:
    return f" ({', '.join(filter(None, names))})" if any(names) else ""


def _quoted(words: str | None) -> str:
    return f"“{sentence(words or '')}”"
