"""The release gate: the claims, the reviews and the reruns."""

from collections.abc import Callable, Iterator

from domain.analysis.cautions import cautions
from domain.briefings.details import LISTED, Detail, detail
from domain.core.values import Blob
from domain.manuscript.attempts import attempts_in_words
from domain.manuscript.typed_results import typed_results
from domain.process.project import Project
from domain.study.changes import join_words
from domain.study.papers import Replication

_MOST_TYPED = 100
_MOST_NAMED = 4


def release(p: Project, read: Callable[[Blob], bytes]) -> Iterator[Detail]:
    assert p.analysis and p.manuscript and p.review and p.bundle
    claims = detail(
        "Claims",
        *(
            f"{c.verdict}: {c.arm} against {c.against} on {c.metric} {c.condition}".strip()
            for c in p.analysis.claims
            if c.contract == p.analysis.contract
        ),
        most=LISTED,
    )
    warnings = [
        line
        for warning, names in cautions(p.analysis).items()
        for line in (f"Caution for {join_words(names, _MOST_NAMED)}:", warning)
    ]
    yield claims.but(lines=(*claims.lines, *warnings))
    yield detail("Attempts", *attempts_in_words(p))
    if found := p.analysis.reproduction:
        numbers = (f"{number.verdict}: {number.label}" for number in found.numbers)
        yield detail("Reproduced", f"{found.paper}: {found.verdict}", *numbers, most=LISTED)
    if typed := list(typed_results(p, read)):
        note = "These look like results, but nothing has checked them."
        yield detail("Typed numbers", note, *typed, most=_MOST_TYPED)
    yield detail("Review", *(f"{check.name}: {check.detail}" for check in p.review.checks))
    if prose := p.prose if p.study.staff.sections else None:
        written = join_words([name.replace("_", " ") for name in p.study.staff.sections])
        yield detail(
            "Writer", f"{join_words(list(prose.models))} wrote the {written}.", prose.response
        )
    if critique := p.critique:
        yield detail(
            "Team",
            f"{critique.team} says {critique.verdict}. `scholar review {p.id}` prints its report.",
            *critique.summary,
            most=LISTED,
        )
    yield detail("Warnings", *p.manuscript.warnings)
    repeats = p.bundle.replications
    misses = [r for r in repeats if not r.matches]
    yield detail(
        "Reruns",
        f"{len(repeats) - len(misses)} of {len(repeats)} values repeated within tolerance"
        if repeats
        else "None were made.",
        *map(_mismatch, misses),
    )
    yield detail("Bundle", f"Verified from a fresh folder. Signed by {p.bundle.key}")


def _mismatch(r: Replication) -> str:
    original, rerun, tolerance = r.printed
    then = "not collected" if r.rerun is None else rerun
    return f"MISMATCH in {r.job}: {r.metric} was {original}, then {then} (tolerance {tolerance})"
