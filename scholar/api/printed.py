"""Results with their numbers as the paper prints them, so that no client rounds for itself."""

from domain.claims import Claim, Reproduced, Reproducibility
from domain.manuscript.results import Results
from domain.project import Project


class PrintedClaim(Claim):
    printed: dict[str, str]
    """The effect, the ends of its interval and the p-values as text, by their fields' names."""


class PrintedNumber(Reproduced):
    printed: dict[str, str]
    """The mean and the ends of its interval as text, by their fields' names."""


class PrintedReproduction(Reproducibility):
    numbers: tuple[PrintedNumber, ...]


def printed_claims(p: Project) -> list[PrintedClaim]:
    """Every claim of the analysis, superseded or not. There are none before it."""
    if p.analysis is None:
        return []
    results = Results(p)
    return [PrintedClaim(**dict(c), printed=results.texts(c)) for c in p.analysis.claims]


def printed_reproduction(p: Project) -> PrintedReproduction | None:
    if p.analysis is None or (found := p.analysis.reproduction) is None:
        return None
    results = Results(p)
    numbers = tuple(PrintedNumber(**dict(n), printed=results.texts(n)) for n in found.numbers)
    return PrintedReproduction(**dict(found) | {"numbers": numbers})
