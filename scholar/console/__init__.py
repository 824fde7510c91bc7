"""The web console. Its pages only read, and its forms call the API, so one set of guards holds."""

from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from scholar.console import gates, harness, jobs, projects, results, sign_in, spending, trajectories
from scholar.console.sign_in import refusal

__all__ = ["ROUTERS", "install", "refusal"]

ROUTERS = [
    page.router
    for page in (sign_in, projects, gates, jobs, results, trajectories, harness, spending)
]


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        """Has the browser revalidate, or it would keep old scripts for days after an upgrade."""
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def install(app: FastAPI) -> None:
    for router in ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.mount("/static", _Assets(directory=Path(__file__).with_name("static")))
