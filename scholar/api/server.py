"""Runs the API until the process is told to stop."""

import signal
import socket

import structlog
import uvicorn
from starlette.types import Receive, Scope, Send

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from scholar.api.app import create_app
from workers.settings import Settings
from workers.stack.ports import listen, listen_failure, local_address, usual_ports

log = structlog.get_logger()


async def serve(home: Home, settings: Settings) -> None:
    host, port = settings.api.host, settings.api.port or usual_ports(home.root)[0]
    app = create_app(home, settings.but(api=settings.api.but(port=port)))
    # We run the lifespan, since uvicorn would turn a coded error in it into a traceback.
    async with app.router.lifespan_context(app) as state:

        async def with_state(scope: Scope, receive: Receive, send: Send) -> None:
            await app({**scope, "state": dict(state or {})}, receive, send)

        config = uvicorn.Config(
            with_state,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=1,  # An event stream never ends by itself.
        )
        server = uvicorn.Server(config)
        for number in (signal.SIGTERM, signal.SIGINT):
            # uvicorn raises the signal again when it is done, which would skip our clean-up.
            signal.signal(number, server.handle_exit)
        with _listen(host, port) as listener:
            log.info("serving", url=f"http://{local_address(host, port)}")
            await server.serve([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = listen(host, port)
    except OSError as error:
        raise ScholarError(
            Code.STACK_UNAVAILABLE,
            f"cannot listen on {host}, port {port}: {listen_failure(error)}. "
            "If this home's stack is "
            "running, `scholar down` stops it; otherwise change `api.host` or `api.port`.",
        ) from None
    # asyncio sets this only on sockets of its own, and each reply would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
