"""Renders a page, in the reader's language. Every value is escaped."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from activities.core.languages import Translator, preferred_language
from domain.core.amounts import dollars, duration, size
from domain.core.numbers import as_given, format_together, with_minus_sign, with_plus_sign
from domain.core.people import OWNER, Permission
from domain.process.project import Project
from scholar.api.changes import change_marker
from scholar.api.cookies import cookie_name, csrf_token
from scholar.api.service import Caller
from scholar.api.status import status_of

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def render(
    request: Request, template: str, http_status: int = 200, /, **values: object
) -> HTMLResponse:
    cookies = request.cookies
    language = preferred_language(
        cookies.get("scholar_language"), request.headers.get("accept-language", "")
    )
    text = (
        _environment()
        .get_template(f"{template}.html")
        .render(
            {"person": None, "p": None, "scope": None, "mark": None, **values},
            t=Translator(language),
            theme=cookies.get("scholar_theme", ""),
            csrf=csrf_token(cookies.get(cookie_name(request), "")),
            path=request.url.path,
        )
    )
    return HTMLResponse(text.encode(errors="replace"), http_status, _HEADERS)


@dataclass
class PageRequest:
    request: Request
    call: Caller

    def __post_init__(self) -> None:
        self._values: dict[str, object] = {}

    def watch(self, scope: str | None) -> None:
        """Makes the page refresh when `scope` changes. Call it before reading anything."""
        self._values |= {"scope": scope, "mark": change_marker(self.call, scope)}

    def project(self, id: str, permission: Permission = "read") -> Project:
        self.watch(id)
        p = self.call.project(id, permission)
        can = partial(self.call.may, p)
        self._values |= {"p": p, "status": status_of(self.call, id), "can": can}
        return p

    def show(self, template: str, **values: object) -> HTMLResponse:
        person = self.call.actor.name
        return render(
            self.request,
            template,
            200,
            person=person,
            is_owner=person == OWNER,
            may_spend=person in self.call.installation.registry.spenders,
            **self._values | values,
        )


Visitor = Annotated[PageRequest, Depends()]


def _texts(values: Iterable[float | None], digits: int = 6) -> dict[float | None, str]:
    """The text of each of some values that a page shows together."""
    shown = list(values)
    return dict(zip(shown, format_together(shown, digits), strict=True))


def _web_address(url: str) -> str:
    return url if re.match(r"(?i)https?://", url) else ""


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "texts": _texts,
        "as_given": as_given,
        "signed": with_plus_sign,
        "minus": with_minus_sign,
        "thousands": "{:,}".format,
        "dollars": dollars,
        "duration": duration,
        "size": size,
        "web_address": _web_address,
    }
    return environment
