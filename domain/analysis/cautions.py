"""Gathers the warnings of an analysis, for every place that states its verdicts."""

from domain.study.claims import Analysis


def cautions(analysis: Analysis) -> dict[str, list[str]]:
    """Each warning about the contract in force, with the names of the results that it is about."""
    results = [
        (f"{c.arm} against {c.against} on {c.metric} {c.condition}".strip(), c.warnings)
        for c in analysis.claims
        if c.contract == analysis.contract
    ]
    if analysis.reproduction:
        results += [(number.label, number.warnings) for number in analysis.reproduction.numbers]
    found: dict[str, list[str]] = {}
    for name, warnings in results:
        for warning in warnings:
            found.setdefault(warning, []).append(name)
    return found
