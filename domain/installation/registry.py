"""The installation's private facts: its tokens, fixtures and lab hosts, and who may spend."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Literal, assert_never

from domain.core.errors import Code, ScholarError
from domain.core.log import Aggregate, Context, Event
from domain.core.people import OWNER, Actor
from domain.core.values import Sha256, Value
from domain.installation.hosts import LabHost


class CheckRoot(Value):
    """The folder that an agent's check tools work on, and the PATH of its tasks."""

    folder: str
    search_path: str
    dsh_home: Path | None = None
    """DeepSeek Harness's home folder, which holds more expert teams."""


class TokenBinding(Value):
    """What confines an agent's token to the tools of one role."""

    project: str | None = None
    """The token's project. None for an MCP host, whose conversations each link to their own."""
    role: str
    root: CheckRoot | None = None
    follows_sessions: bool | None = None
    """Whether each call names the root's folder, in the header `Scholar-Root`."""


class Token(Value):
    id: str
    sha256: Sha256
    holder: Actor
    label: str = ""
    binding: TokenBinding | None = None
    use: Literal["link", "cookie"] | None = None
    """Set on the console's sign-in links and cookies, neither of which is a bearer token."""
    parent: Sha256 | None = None
    """The hash of the token that this one was made with. Revoking that ends this one too."""
    expires_at: datetime | None = None
    account: str | None = None
    """For a cookie, the user account of the machine that signed in. It is good for no other."""


class IssueToken(Value):
    token: Token


class RevokeToken(Value):
    id: str


class RegisterFixture(Value):
    fixture: Sha256
    name: str


class DeclareKey(Value):
    fingerprint: str


class SetHost(Value):
    host: LabHost


class AllowSpending(Value):
    person: str
    allowed: bool


class SpendingAllowed(Event):
    person: str


class SpendingDenied(Event):
    person: str


class KeyDeclared(Event):
    fingerprint: str


class HostSet(Event):
    host: LabHost


class TokenIssued(Event):
    token: Token
    at: datetime


class TokenRevoked(Event):
    id: str


class FixtureRegistered(Event):
    fixture: Sha256
    name: str


RegistryCommand = IssueToken | RevokeToken | RegisterFixture | DeclareKey | SetHost | AllowSpending
RegistryEvent = (
    TokenIssued
    | TokenRevoked
    | FixtureRegistered
    | KeyDeclared
    | HostSet
    | SpendingAllowed
    | SpendingDenied
)


@dataclass(frozen=True)
class Registry:
    id: str
    tokens: Mapping[str, Token] = field(default_factory=dict)
    """The tokens that have not been revoked, by hash."""
    revoked: frozenset[str] = frozenset()
    fixtures: Mapping[str, str] = field(default_factory=dict)
    """The registered fixtures' names, by hash."""
    key: str | None = None
    """The fingerprint of the installation's key, once several homes can share the record."""
    hosts: Mapping[str, LabHost] = field(default_factory=dict)
    spenders: frozenset[str] = frozenset({OWNER})
    """The people who may start work that uses the installation's model and search keys."""

    def require_spender(self, person: str) -> None:
        """Refuses a project, review or harness run of a person whom the owner has not allowed."""
        if person not in self.spenders:
            raise ScholarError(
                Code.FORBIDDEN,
                f"projects, reviews and harness runs spend the owner's keys, and the owner has not "
                f"allowed {person} to. The owner can, with `scholar spend allow {person}`.",
            )

    def in_force(self, token: Token, now: datetime) -> bool:
        is_held = token.sha256 in self.tokens and token.parent not in self.revoked
        return is_held and (token.expires_at is None or now < token.expires_at)


def require_owner(actor: Actor, act: str) -> None:
    if actor.kind != "system" and actor != Actor(kind="person", name=OWNER):
        raise ScholarError(Code.FORBIDDEN, f"only the owner of this installation may {act}.")


def wrong_key_error() -> ScholarError:
    return ScholarError(
        Code.INVALID_SETTINGS,
        "this database belongs to another signing key. Copy `keys/installation.pem` from the home "
        "that first used it, or run only jobs here, with `scholar worker --role jobs`. Other "
        "commands can reach the lab's API by SCHOLAR_URL.",
    )


def decide(registry: Registry, command: RegistryCommand, context: Context) -> list[RegistryEvent]:
    require_owner(context.actor, "change its tokens, fixtures, hosts and spenders")
    match command:
        case IssueToken(token=token):
            known = token.sha256 in registry.tokens or token.sha256 in registry.revoked
            return [] if known else [TokenIssued(token=token, at=context.now)]
        case RevokeToken():
            if all(token.id != command.id for token in registry.tokens.values()):
                raise ScholarError(
                    Code.NOT_FOUND, f"there is no token {command.id}. See `scholar token list`."
                )
            return [TokenRevoked(id=command.id)]
        case RegisterFixture(fixture=fixture):
            known = fixture in registry.fixtures
            return [] if known else [FixtureRegistered(fixture=fixture, name=command.name)]
        case DeclareKey(fingerprint=fingerprint):
            if registry.key not in (None, fingerprint):
                raise wrong_key_error()
            return [] if registry.key else [KeyDeclared(fingerprint=fingerprint)]
        case SetHost(host=host):
            before = registry.hosts.get(host.id)
            if before and context.actor.kind == "system":  # Only a person admits or dismisses.
                host = host.but(endorsement=before.endorsement)
            return [] if host == before else [HostSet(host=host)]
        case AllowSpending(person=person, allowed=allowed):
            if allowed == (person in registry.spenders):
                return []
            if person == OWNER:
                raise ScholarError(Code.INVALID_REQUEST, "the owner may always spend.")
            return [SpendingAllowed(person=person) if allowed else SpendingDenied(person=person)]
        case _:
            assert_never(command)


def evolve(registry: Registry, event: RegistryEvent) -> Registry:
    match event:
        case TokenIssued(token=token):
            return replace(registry, tokens={**registry.tokens, token.sha256: token})
        case TokenRevoked():
            kept = {hash: t for hash, t in registry.tokens.items() if t.id != event.id}
            revoked = registry.revoked | (registry.tokens.keys() - kept.keys())
            return replace(registry, tokens=kept, revoked=revoked)
        case FixtureRegistered():
            return replace(registry, fixtures={**registry.fixtures, event.fixture: event.name})
        case KeyDeclared():
            return replace(registry, key=event.fingerprint)
        case HostSet(host=host):
            return replace(registry, hosts={**registry.hosts, host.id: host})
        case SpendingAllowed():
            return replace(registry, spenders=registry.spenders | {event.person})
        case SpendingDenied():
            return replace(registry, spenders=registry.spenders - {event.person})
        case _:
            assert_never(event)


REGISTRY: Aggregate[Registry, RegistryCommand] = Aggregate(
    prefix="installation", events=RegistryEvent, initial=Registry, decide=decide, evolve=evolve
)
REGISTRY_ID = "registry"
