"""What every route needs: the installation, the way to its workflows, and who is asking."""

import asyncio
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated

import structlog
from fastapi import Depends, Header, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import ConfigDict
from temporalio.client import WorkflowUpdateFailedError, WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.service import RPCError

from activities.installation import Installation
from activities.outside import Outside
from activities.side_process import SideProcess
from activities.withholding import read_problem, store_command
from domain.commands import Instruction
from domain.errors import Code, ScholarError
from domain.orders import Order
from domain.people import Actor, Permission
from domain.project import Project
from domain.registry import Token
from domain.rules.guards import authorise
from domain.signatures import Signed, sign
from domain.values import Value
from outbox.disk import require_space
from outbox.watch import Watch
from scholar.api.access import Doorkeeper
from scholar.api.cookies import caller_account, check_origin, cookie_name
from workers.messages import Messenger
from workers.settings import Settings

log = structlog.get_logger()

ROOM_FOR_A_COMMIT = 2**20


class RequestBody(Value):
    # FastAPI warns about each body whose schema is built late.
    model_config = ConfigDict(defer_build=False)


@dataclass(frozen=True)
class Service:
    installation: Installation
    settings: Settings
    outside: Callable[[], Outside]
    messenger: Messenger
    watch: Watch
    side: SideProcess
    doorkeeper: Doorkeeper
    temporal_ui: str | None


@dataclass(frozen=True)
class Call:
    """One authenticated request."""

    service: Service
    token: Token
    command_id: str

    @property
    def actor(self) -> Actor:
        return self.token.holder

    @property
    def installation(self) -> Installation:
        return self.service.installation

    def project(self, id: str, permission: Permission = "read") -> Project:
        p = self.installation.project(id)
        authorise(p, self.actor, permission)
        return p

    def require_token(self) -> None:
        """For a stream, which outlasts the check of its request."""
        if not self.service.doorkeeper.holds(self.token):
            raise ScholarError(Code.UNAUTHENTICATED, "the token has been revoked.")

    def sign(
        self, project: str, command: Instruction, lifetime: float, revision: int | None = None
    ) -> tuple[Order, Signed]:
        order = Order(
            project=project,
            actor=self.actor,
            command_id=self.command_id,
            expires_at=datetime.now(UTC) + timedelta(seconds=lifetime),
            expected_revision=revision,
            command=store_command(self.installation, command),
        )
        return order, sign("command", order, self.installation.key)

    async def send(
        self, project: str, title: str, command: Instruction, revision: int | None = None
    ) -> None:
        """Signs a command, hands it to the project's workflow, and raises its refusal."""
        api = self.service.settings.api
        # Temporal's store is on the same disk, and would only time out.
        require_space(self.installation.home.root, ROOM_FOR_A_COMMIT)
        order, signed = await asyncio.to_thread(
            self.sign, project, command, api.signature_lifetime, revision
        )
        try:
            async with asyncio.timeout(api.command_timeout):
                receipt = await self.service.messenger.send(order, signed, title)
        except (
            TimeoutError,
            RPCError,
            WorkflowUpdateFailedError,
            WorkflowUpdateRPCTimeoutOrCancelledError,
        ) as error:
            log.warning("command not answered", project=project, reason=repr(error))
            raise ScholarError(
                Code.STACK_UNAVAILABLE,
                "no worker answered, so the command may or may not have been committed. See "
                "`scholar status` and `scholar doctor`.",
            ) from None
        if receipt.refusal:
            problem = await asyncio.to_thread(read_problem, self.installation, receipt.refusal)
            raise problem.error()


def _call(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    idempotency_key: Annotated[str | None, Header(pattern=r"^[!-~]{1,128}$")] = None,
) -> Call:
    service: Service = request.state.service
    if bearer is None and (secret := request.cookies.get(cookie_name(request))):
        check_origin(request, secret)
        token = service.doorkeeper.admit(secret, "cookie", caller_account(request))
    else:
        token = service.doorkeeper.admit(bearer.credentials if bearer else None)
    return Call(service, token, idempotency_key or uuid.uuid4().hex)


AnyCaller = Annotated[Call, Depends(_call)]
"""Admits a token that is bound to a project and a role too. Only the tools' routes do."""


async def _unbound(call: AnyCaller) -> Call:
    if binding := call.token.binding:
        raise ScholarError(
            Code.FORBIDDEN,
            f"this token is for the {binding.role}'s tools, and nothing else. `GET /v2/tools` "
            "lists them.",
        )
    return call


Caller = Annotated[Call, Depends(_unbound)]
