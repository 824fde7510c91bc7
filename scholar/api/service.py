"""What every route needs: the installation, the way to its workflows, and who is asking."""

import asyncio
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated
from urllib.parse import quote

import structlog
from fastapi import Depends, Header, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import ConfigDict
from temporalio.client import WorkflowUpdateFailedError, WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.service import RPCError

from activities.core.side_process import SideProcess
from activities.installation.installation import Installation
from activities.installation.stored_messages import read_problem, store_command
from activities.settings.services import ExternalServices
from domain.core.errors import Code, ScholarError
from domain.core.people import Actor, Permission, may
from domain.core.signatures import Signed, sign
from domain.core.values import Value
from domain.installation.registry import Token
from domain.process.commands import Instruction
from domain.process.project import Project
from domain.process.rules.guards import authorise
from domain.process.signed_commands import CommandOrder
from outbox.disk import require_space
from outbox.watch import LogWatch
from scholar.api.access import Authenticator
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
    services: Callable[[], ExternalServices]
    messenger: Messenger
    watch: LogWatch
    side: SideProcess
    authenticator: Authenticator
    temporal_ui: str | None

    def temporal_url(self, workflow_id: str) -> str | None:
        """The workflow's page in the Temporal UI, if there is a UI."""
        namespace, id = quote(self.settings.temporal.namespace), quote(workflow_id, safe="")
        return self.temporal_ui and f"{self.temporal_ui}/namespaces/{namespace}/workflows/{id}"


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

    def may(self, p: Project, permission: Permission) -> bool:
        return may(self.actor, p.members[self.actor.name], permission)

    def require_token(self) -> None:
        """Raises if the token was revoked after the request began, as it may be in a stream."""
        if not self.service.authenticator.holds(self.token):
            raise ScholarError(Code.UNAUTHENTICATED, "the token has been revoked.")

    def sign(
        self, project: str, command: Instruction, lifetime: float, revision: int | None = None
    ) -> tuple[CommandOrder, Signed]:
        order = CommandOrder(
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
        token = service.authenticator.admit(secret, "cookie", caller_account(request))
    else:
        token = service.authenticator.admit(bearer.credentials if bearer else None)
    return Call(service, token, idempotency_key or uuid.uuid4().hex)


AnyCaller = Annotated[Call, Depends(_call)]
"""A caller whose token may be bound to a role, which only the tools' routes accept."""


async def _unbound(call: AnyCaller) -> Call:
    if binding := call.token.binding:
        raise ScholarError(
            Code.FORBIDDEN,
            f"this token is for the {binding.role}'s tools, and nothing else. `GET /v2/tools` "
            "lists them.",
        )
    return call


Caller = Annotated[Call, Depends(_unbound)]
