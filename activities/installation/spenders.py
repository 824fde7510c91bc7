"""The check before each model request and each search of a project or a standalone task."""

from activities.installation.installation import Installation


def require_spending_allowed(installation: Installation, scope: str) -> None:
    """Refuses unless the owner lets the person who began the project or task spend."""
    standalone = installation.session(scope).standalone
    person = standalone.by if standalone else installation.project(scope).created_by
    installation.registry.require_spender(person)
