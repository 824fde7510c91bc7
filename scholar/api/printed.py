"""Results with their numbers as the paper prints them, so that no client rounds for itself."""

from domain.manuscript.results import Results
from domain.process.project import Project
from domain.study.claims import Claim, ReproducedNumber, Reproducibility


class PrintedClaim(Claim):
    printed: dict[str, str]
    """The effect, the ends of its interval and the p-values as text, by their fields' names."""


class PrintedNumber(ReproducedNumber):
    printed: dict[str, str]
    """The mean and the ends of its interval as text, by their fields' names."""


class PrintedReproduction(Reproducibility):
    numbers: tuple[PrintedNumber, ...]


def printed_claims(p: Project, *, in_force: bool = False) -> list[PrintedClaim]:
    """The claims of every contract that is not void, or those of the one in force.

    The first test of a replication is always among them. There are none before the analysis.
    """
    if p.analysis is None:
        return []
    results = Results(p)
    claims = list(results.claims if in_force else p.analysis.claims)
    firsts = filter(None, map(p.analysis.first_test, claims))
    claims += [first for first in firsts if first.confirmatory and first not in claims]
    return [PrintedClaim(**dict(c), printed=results.texts(c)) for c in claims]


def printed_reproduction(p: Project) -> PrintedReproduction | None:
    if p.analysis is None or (found := p.analysis.reproduction) is None:
        return None
    results = Results(p)
    numbers = tuple(PrintedNumber(**dict(n), printed=results.texts(n)) for n in found.numbers)
    return PrintedReproduction(**dict(found) | {"numbers": numbers})
