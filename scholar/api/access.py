"""Bearer tokens, which are stored only as hashes, and the cap on each caller's rate."""

import hashlib
import secrets
import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Literal

from activities.installation.installation import Installation
from domain.core.errors import Code, ScholarError
from domain.core.people import OWNER, SYSTEM, Actor
from domain.installation.registry import (
    IssueToken,
    Registry,
    RegistryCommand,
    Token,
    TokenBinding,
)
from outbox.disk import write_atomically
from scholar.api.accounts import UNKNOWN

Use = Literal["link", "cookie"]


class Authenticator:
    def __init__(self, installation: Installation, requests_per_minute: int) -> None:
        self._installation = installation
        self._most = requests_per_minute
        self._minute = 0
        self._requests: Counter[str | None] = Counter()
        self._counting = threading.Lock()

    @property
    def registry(self) -> Registry:
        return self._installation.registry

    def change(self, command: RegistryCommand, actor: Actor) -> None:
        self._installation.tell_registry(command, actor)

    def holds(self, token: Token) -> bool:
        return self.registry.in_force(token, datetime.now(UTC))

    def admit(self, secret: str | None, use: Use | None = None, account: str = UNKNOWN) -> Token:
        """The token that has this secret. `account` is the caller's, which a cookie must match."""
        token = self.registry.tokens.get(_hash(secret)) if secret else None
        token = token if token and token.use == use and self.holds(token) else None
        if token and use == "cookie" and token.account not in (account, UNKNOWN):
            token = None
        # Callers with no valid token share one allowance, so they cannot use up anyone else's.
        self.count(token.id if token else None)
        if token is None:
            raise ScholarError(
                Code.UNAUTHENTICATED,
                "send `Authorization: Bearer TOKEN` with a token that has not been revoked. "
                "`scholar token create` makes one.",
            )
        return token

    def issue(
        self, holder: Actor, label: str, by: Actor, binding: TokenBinding | None = None
    ) -> tuple[Token, str]:
        secret = _new_secret()
        return self._register(secret, holder, label, by, binding), secret

    def derive(self, token: Token, use: Use, seconds: float, account: str | None = None) -> str:
        """Issues a sign-in link or a cookie for a token's holder, and returns its secret."""
        if token.holder.kind != "person":
            raise ScholarError(Code.FORBIDDEN, "the console is for people, and not for agents.")
        secret, now = _new_secret(), datetime.now(UTC)
        derived = Token(
            id=_hash(secret)[:10],
            sha256=_hash(secret),
            holder=token.holder,
            label="console",
            use=use,
            parent=token.parent or token.sha256,
            expires_at=now + timedelta(seconds=seconds),
            account=account,
        )
        self.change(IssueToken(token=derived), SYSTEM)
        return secret

    def provide_owner_token(self) -> None:
        """Keeps a valid token in the home, where the command line finds it."""
        path = self._installation.home.owner_token
        revoked = path.exists() and _hash(path.read_text().strip()) in self.registry.revoked
        if revoked or not path.exists():
            write_atomically(path, _new_secret().encode(), replace=revoked)
        owner = Actor(kind="person", name=OWNER)
        self._register(path.read_text().strip(), owner, "command line", SYSTEM)

    def _register(
        self, secret: str, holder: Actor, label: str, by: Actor, binding: TokenBinding | None = None
    ) -> Token:
        token = Token(
            id=_hash(secret)[:10], sha256=_hash(secret), holder=holder, label=label, binding=binding
        )
        self.change(IssueToken(token=token), by)
        return token

    def count(self, caller: str | None) -> None:
        with self._counting:
            if (minute := int(time.monotonic() // 60)) != self._minute:
                self._minute, self._requests = minute, Counter()
            self._requests[caller] += 1
            if self._requests[caller] > self._most:
                raise ScholarError(
                    Code.RATE_LIMITED,
                    f"more than {self._most} requests in a minute (setting "
                    "`api.requests_per_minute`). Wait, and try again.",
                )


def _new_secret() -> str:
    return f"scholar_{secrets.token_urlsafe(32)}"


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
