"""The check that comes before each model request and each search of a project or an errand."""

from activities.installation import Installation


def require_spending_allowed(installation: Installation, scope: str) -> None:
    """Refuses unless the owner allows the person who began the project or errand to spend."""
    errand = installation.session(scope).errand
    person = errand.by if errand else installation.project(scope).created_by
    installation.registry.require_spender(person)
