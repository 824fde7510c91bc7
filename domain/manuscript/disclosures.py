"""What a reader must be told about how the study went: its contracts, and each departure."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC
from functools import partial
from statistics import mean

from domain.core.numbers import format_with_target, with_minus_sign
from domain.manuscript.attempts import (
    attempts_in_words,
    missed_reruns_in_words,
    plan_name,
    run_name,
)
from domain.manuscript.document import (
    Block,
    Disclosed,
    Pointer,
    Text,
    count,
    joined,
    paragraph,
    printable,
    say,
    sentence,
)
from domain.manuscript.results import Results
from domain.manuscript.reuse import reuse_in_words
from domain.manuscript.tables import effects_table
from domain.process.project import Project
from domain.study.changes import join_words, plan_changes
from domain.study.claims import Claim
from domain.study.contracts import BaselineMiss, Contract
from domain.study.history import ContractResults
from domain.study.jobs import Job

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
    found = [*_earlier_projects(results)]
    found += [_contract(results, contract) for contract in project.contracts]
    found += _dropped_seeds(project)
    if told := " ".join(attempts_in_words(project)):
        is_chosen = any(attempt.outcome != "lost" for attempt in project.failed_attempts)
        text = say("{} Their logs are published with the study.", told)
        found.append(Disclosure("Attempts with no result", text, departure=is_chosen))
    if told := " ".join(missed_reruns_in_words(project)):
        found.append(Disclosure("Missed reruns", (told,), departure=True))
    if project.baseline and project.baseline.misses:
        misses = (_missed(results, miss) for miss in project.baseline.misses)
        text = say(
            "{} We went on, for this reason: {}",
            " ".join(misses),
            _quoted(project.baseline.accepted),
        )
        found.append(Disclosure("Baseline check", text, departure=True))
    if exploratory := [claim for claim in results.claims if claim.verdict == "exploratory"]:
        found.append(Disclosure("Exploratory results", _exploratory(results, exploratory), True))
    if repeats := [claim for claim in results.claims if claim.replicates]:
        text = say(
            "{} been tested before, with the same code, data and arguments and other seeds: {}. "
            "A replication is reported, and changes no verdict.",
            count(len(repeats), "comparison had", "comparisons had"),
            _names(results, repeats),
        )
        found.append(Disclosure("Replications", text, departure=True))
    if project.pilots:
        runs = sum(project.jobs[id].attempt > 0 for pilot in project.pilots for id in pilot.jobs)
        text = say(
            "The study had {} with {} in all, on seeds that the study does not use. "
            "No pilot run counts as evidence.",
            count(len(project.pilots), "pilot"),
            count(runs, "run"),
        )
        found.append(Disclosure("Pilots", text, departure=False))
    if kinds := [g.kind for g in project.gates.values() if g.basis == "full-auto policy"]:
        gates = join_words([kind for kind in ("scope", "idea", "contract") if kind in kinds])
        text = say(
            "An automatic policy, and no person, approved the {}.",
            gates.replace("contract", "plan"),
        )
        found.append(Disclosure("Approval by policy", text, departure=False))
    return found


def deviations(results: Results) -> tuple[Block, ...]:
    disclosures = disclosures_of(results)
    blocks: list[Block] = []
    if not any(disclosure.departure for disclosure in disclosures):
        whole = "" if results.project.failed_attempts else ", and no run was left out"
        blocks.append(paragraph(say("The study ran as planned{}.", whole)))
    for each in disclosures:
        blocks += [paragraph((Disclosed(each.label),), each.text), *each.details]
    return printable(tuple(blocks))


def _missed(results: Results, miss: BaselineMiss) -> str:
    found, expected, tolerance = map(
        with_minus_sign, format_with_target(miss.mean, miss.expected, miss.tolerance)
    )
    where = _where(
        results, miss.experiment, results.labels.condition(miss.experiment, miss.condition)
    )
    metric = results.labels.metric(miss.experiment, miss.metric)
    return (
        f"The baseline’s mean {metric}{where} was {found}, where the plan expected "
        f"{expected} ± {tolerance}."
    )


def _contract(results: Results, contract: Contract) -> Disclosure:
    project, version = results.project, contract.version
    name, place = plan_name(version), partial(_place, results)
    told, details = list(_approval(project, contract)), tuple[Block, ...]()
    if contract.void:
        jobs = (project.jobs[id] for id in contract.jobs)
        finished = sum(bool(job.values) and (job.spec.contract or 0) <= version for job in jobs)
        told += [
            say(
                "We declared it void after {} had finished, for this reason: {}",
                count(finished, "run"),
                _quoted(contract.void),
            ),
            say("It supports no claim, and is outside the correction for multiple tests."),
        ]
        if void := _earlier_claims(results, None, version):
            label = f"contract{version}.void"
            subject = say("Results under {}, which is void", name)
            details = (effects_table(results, void, place, subject, label, judged=False),)
            told.append(say("Table\u00a0{} gives what it had found.", Pointer(label)))
        elif contract.plan.original and finished:
            told.append(say("Its runs gave {}.", _then(project, contract)))
    elif contract is not results.contract:
        if superseded := [claim for claim in results.analysis.claims if claim.contract == version]:
            label = f"contract{version}.superseded"
            subject = say("The superseded comparisons of {}", name)
            details = (effects_table(results, superseded, place, subject, label),)
            cautions = dict.fromkeys(w for c in superseded if c.confirmatory for w in c.warnings)
            told += [
                say("A later amendment superseded {} of its comparisons", len(superseded)),
                say("(Table\u00a0{}).", Pointer(label)),
                say("Those that were confirmatory stay in the correction for multiple tests."),
                *((sentence(caution),) for caution in cautions),
            ]
        elif contract.plan.original:
            told.append(say("Its runs gave {}.", _then(project, contract)))
        else:
            told.append(say("All its comparisons were carried over unchanged."))
    if version == 1:
        told.append(say("Dates are by the authors’ clock, and the order of events by their log."))
    return Disclosure(
        name.removeprefix("the ").capitalize(), joined(told), len(project.contracts) > 1, details
    )


def _then(project: Project, contract: Contract) -> str:
    """An earlier contract's verdicts, lest a reproduction be amended until it passes, unseen."""
    from domain.analysis.reproductions import reproducibility  # Loads SciPy.

    found = reproducibility(project, contract, {})
    assert found is not None, "it has an original"
    return join_words([f"{n.verdict} for {n.label}" for n in found.numbers], _MOST_NAMED)


def _approval(project: Project, contract: Contract) -> Iterator[Text]:
    version, runs = contract.version, count(len(contract.jobs), "run")
    day = contract.approved_at.astimezone(UTC)
    when = f"on {day.day} {day:%B %Y}" + " by an automatic policy" * (
        contract.approved_by == "policy"
    )
    if version == 1:
        yield say("A plan of {} was fixed {}, before any of them began.", runs, when)
        if contract.reason:
            yield say("We noted at the time: {}", _quoted(contract.reason))
        return
    if contract.reason:
        yield say("The plan was amended {}, for this reason: {}", when, _quoted(contract.reason))
    else:
        yield say("The plan was amended {}, with no reason recorded.", when)
    labels = project.labels_in(version)
    changes = plan_changes(project.contracts[version - 2].plan, contract.plan, labels)
    yield (" ".join(changes) or "Nothing in it changed.",)
    reused = sum((project.jobs[id].spec.contract or 0) < version for id in contract.jobs)
    yield say("Of its {}, {} reused.", runs, count(reused, "was", "were") if reused else "none was")
    yield from ((told,) for told in reuse_in_words(project, contract))


def _dropped_seeds(project: Project) -> Iterator[Disclosure]:
    dropped: defaultdict[int, list[Job]] = defaultdict(list)
    for id in dict.fromkeys(id for contract in project.contracts for id in contract.jobs):
        if project.jobs[id].dropped:
            dropped[project.jobs[id].spec.seed].append(project.jobs[id])
    for seed, jobs in sorted(dropped.items()):
        told = [
            say(
                "The run of {} {}, and we went on without it: {}",
                run_name(project, job.spec),
                "failed" if job.status == "failed" else "was cancelled",
                _quoted(job.dropped),
            )
            for job in jobs
        ]
        yield Disclosure(f"Dropped seed {seed}", joined(told), departure=True)


_IN_COMMON = {
    True: "the same data and arguments and much the same code",
    False: "other code, data or arguments",
}


def _earlier_projects(results: Results) -> Iterator[Disclosure]:
    by_project: defaultdict[str, list[ContractResults]] = defaultdict(list)
    for contract in results.analysis.history.earlier if results.analysis.history else ():
        by_project[contract.project or ""].append(contract)
    for id, contracts in by_project.items():
        counts, details = contracts[0].counts, list[Block]()
        runs = {r.job: r for contract in contracts for arm in contract.arms for r in arm.runs}
        stopped = sum(bool(run.stopped_after) for run in runs.values())
        told = [
            say(
                "Our earlier project “{}” had tested this with {}, and finished {}.",
                contracts[0].title,
                _IN_COMMON[counts],
                count(sum(bool(run.values) for run in runs.values()), "run"),
            ),
            say("A person stopped {} that had shown a value.", count(stopped, "run"))
            if stopped
            else (),
            say(
                "Its results count as this study’s own."
                if counts
                else "It changes no verdict here."
            ),
        ]
        for contract in contracts:
            if contract.void:
                told.append(
                    say(
                        "There, {} is void: {}", plan_name(contract.version), _quoted(contract.void)
                    )
                )
            if claims := _earlier_claims(results, id, contract.version):
                label = f"{id}.contract{contract.version}"
                subject = say(
                    "Results of “{}” under {}", contract.title, plan_name(contract.version)
                )
                judged = counts and not contract.void
                details.append(
                    effects_table(
                        results, claims, partial(_place, results), subject, label, judged=judged
                    )
                )
                told.append(
                    say(
                        "Table\u00a0{} gives its results under {}.",
                        Pointer(label),
                        plan_name(contract.version),
                    )
                )
            elif means := list(_reproduced_then(contract)):
                told.append(say("Its runs gave a mean {}.", join_words(means, _MOST_NAMED)))
        departure = bool(details or stopped) or (results.analysis.tries or 1) > 1
        ours = results.project.jobs
        same = [id in ours and ours[id].values == r.values for id, r in runs.items() if r.values]
        if same and all(same) and not departure:
            told.append(say("They are the same as here, seed for seed."))
        yield Disclosure(f"Earlier project {id}", joined(told), departure, tuple(details))


def _earlier_claims(results: Results, project: str | None, version: int) -> list[Claim]:
    earlier = results.analysis.earlier or ()
    return [claim for claim in earlier if (claim.project, claim.contract) == (project, version)]


def _reproduced_then(contract: ContractResults) -> Iterator[str]:
    for target in contract.targets:
        if runs := contract.arm(*target.place[:3]).values.values():
            found = mean(values[target.metric] for values in runs)
            text = format_with_target(found, target.value, target.tolerance)[0]
            yield f"{target.label} of {with_minus_sign(text)}"


def _exploratory(results: Results, claims: list[Claim]) -> Text:
    causes = (
        ("made or changed after results on the same seeds had been seen", False),
        ("affected by a run that a person stopped after it had shown the metric", True),
    )
    return joined(
        say(
            "{} {}, and so can confirm nothing: {}.",
            count(len(these), "comparison was", "comparisons were"),
            cause,
            _names(results, these),
        )
        for cause, stopped in causes
        if (these := [claim for claim in claims if bool(claim.stopped) == stopped])
    )


def _names(results: Results, claims: list[Claim]) -> str:
    names = (
        f"{c.arm} against {c.against}{_where(results, c.experiment, c.condition)}"
        for c in map(results.shown, claims)
    )
    return join_words(list(dict.fromkeys(names)), _MOST_NAMED)


def _place(results: Results, claim: Claim) -> str:
    shown = results.shown(claim)
    is_obvious = not claim.project and [claim.experiment] == [d.name for d in results.designs]
    return ", ".join(
        filter(None, [claim.experiment * (not is_obvious), shown.condition, shown.metric])
    )


def _where(results: Results, experiment: str, condition: str) -> str:
    return _bracketed("" if results.only_experiment else experiment, condition)


def _bracketed(*names: str) -> str:
    return f" ({', '.join(filter(None, names))})" if any(names) else ""


def _quoted(words: str | None) -> str:
    return f"“{sentence(words or '')}”"
