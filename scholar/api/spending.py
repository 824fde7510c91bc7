"""Routes by which the owner sees all that has been spent, and says who may spend."""

from typing import Literal

from fastapi import APIRouter

from activities.installation.installation import Installation
from domain.core.people import Person
from domain.core.spending import Charge
from domain.core.values import Value
from domain.installation.registry import AllowSpending, require_owner
from domain.process.decide import PROJECTS
from domain.sessions.rules import SESSIONS
from scholar.api.service import Caller, RequestBody

router = APIRouter(tags=["administration"])


class Spender(RequestBody):
    person: Person


class Expense(Value):
    """What one project, review or harness run has spent on models."""

    id: str
    kind: Literal["project", "review", "harness"]
    name: str
    person: str
    """Who began it."""
    tokens: int
    usd: float | None
    """None if a model's price is unknown."""


class Spending(Value):
    spenders: tuple[str, ...]
    """The people who may spend."""
    expenses: tuple[Expense, ...]
    """What everyone has spent, the most tokens first."""
    tokens: int
    usd: float | None


@router.get("/spend")
def spending(call: Caller) -> Spending:
    """What the whole installation has spent, even in projects of which the owner is no member."""
    require_owner(call.actor, "see all that it has spent")
    installation = call.installation
    prefixes = (PROJECTS.prefix, SESSIONS.prefix)
    streams = (stream for prefix in prefixes for stream in installation.record.revisions(prefix))
    scopes = sorted({stream.partition("/")[2] for stream in streams})
    charges = {scope: installation.session(scope).spent for scope in scopes}
    expenses = (_expense(installation, scope, charge) for scope, charge in charges.items())
    total = sum(charges.values(), Charge())
    return Spending(
        spenders=tuple(sorted(installation.registry.spenders)),
        expenses=tuple(sorted(expenses, key=lambda expense: -expense.tokens)),
        tokens=total.tokens,
        usd=total.cost,
    )


@router.post("/spenders")
def allow(call: Caller, spender: Spender) -> Spender:
    """Lets a person create projects, and start the reviews and runs that their agent asks for."""
    call.installation.tell_registry(AllowSpending(person=spender.person, allowed=True), call.actor)
    return spender


@router.delete("/spenders/{person}", status_code=204)
def deny(call: Caller, person: Person) -> None:
    """Stops a person's spending. What they began stops before its next model request."""
    call.installation.tell_registry(AllowSpending(person=person, allowed=False), call.actor)


def _expense(installation: Installation, scope: str, charge: Charge) -> Expense:
    p, standalone = installation.project(scope), installation.session(scope).standalone
    return Expense(
        id=scope,
        kind=standalone.kind if standalone else "project",
        name=standalone.label if standalone else p.name,
        person=standalone.by if standalone else p.created_by,
        tokens=charge.tokens,
        usd=charge.cost,
    )
