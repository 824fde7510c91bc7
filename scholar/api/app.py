"""Puts the API together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from starlette.middleware.trustedhost import TrustedHostMiddleware

from activities.core.side_process import SideProcess
from activities.installation.installation import Installation
from activities.portable.home import Home
from outbox.watch import LogWatch
from scholar import console
from scholar.api import (
    administration,
    changes,
    chat,
    checks,
    engineering,
    errors,
    findings,
    follow_ups,
    gates,
    harness,
    hello,
    intake,
    jobs,
    lanes,
    operations,
    projects,
    repositories,
    results,
    series,
    sign_in,
    spending,
    studies,
    teams,
    tools,
    trajectories,
)
from scholar.api import plugins as hosts
from scholar.api.access import Authenticator
from scholar.api.service import Service
from workers.engine import connect, ui_url
from workers.live import live_services
from workers.messages import Messenger
from workers.settings import Settings


def create_app(home: Home, settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
        installation = Installation(home, settings)
        installation.declare_key()
        authenticator = Authenticator(installation, settings.api.requests_per_minute)
        authenticator.provide_owner_token()
        side = SideProcess(1, settings.workflows.step_process_idle)
        service = Service(
            installation=installation,
            settings=settings,
            services=live_services(home, settings),
            messenger=Messenger(await connect(home, settings), settings.temporal.task_queue),
            watch=LogWatch(installation.record, interval=0.05),
            side=side,
            authenticator=authenticator,
            temporal_ui=ui_url(home, settings),
        )
        yield {"service": service}
        side.close()

    app = FastAPI(
        title="Durable Scholar",
        version=version("durable-scholar"),
        lifespan=lifespan,
        openapi_url="/v2/openapi.json",
        # The interactive pages load scripts from other sites.
        docs_url=None,
        redoc_url=None,
        max_body_size=settings.api.max_body_size,
        # Its logs of invalid requests could hold a secret's value.
        telemetry={"metrics": False, "logs": False, "operation_spans": False},
    )
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=settings.api.allowed_hosts)
    for kind in errors.KINDS:
        app.add_exception_handler(kind, _refusal)
    app.include_router(hello.router(home))
    app.include_router(operations.probes)
    for subject in (
        projects,
        studies,
        intake,
        gates,
        jobs,
        series,
        results,
        findings,
        engineering,
        teams,
        checks,
        harness,
        repositories,
        follow_ups,
        chat,
        changes,
        sign_in,
        tools,
        hosts,
        trajectories,
        lanes,
        administration,
        spending,
        operations,
    ):
        app.include_router(subject.router, prefix="/v2")
    console.install(app)
    return app


async def _refusal(request: Request, error: Exception) -> Response:
    if request.url.path.startswith("/v2/"):
        return await errors.answer(request, error)
    return console.refusal(request, *errors.error_and_status(error))
