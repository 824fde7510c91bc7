"""The skills that ship, and which of them a brief calls for."""


def skills_for(domain: str, venue: str) -> tuple[str, ...]:
    """Their texts, for an agent's instructions."""
    return ()
