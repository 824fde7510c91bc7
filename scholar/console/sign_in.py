"""The one-time link, and the pages for a visitor who is turned away."""

import re
from urllib.parse import quote, unquote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from domain.core.errors import Code, ScholarError
from domain.core.people import SYSTEM
from domain.installation.registry import RevokeToken
from scholar.api.cookies import cookie_name, set_cookie, start_session
from scholar.api.service import Service
from scholar.console.pages import render

router = APIRouter()


@router.get("/sign-in")
def by_link(request: Request, code: str = "", next: str = "") -> Response:
    service: Service = request.state.service
    token = service.authenticator.admit(code, "link")
    # Of two who follow it at once, the second is refused here.
    service.authenticator.change(RevokeToken(id=token.id), SYSTEM)
    page = next or unquote(request.cookies.get(cookie_name(request, "next"), ""))
    response = RedirectResponse(page if re.fullmatch(r"/\w[!-~]*", page, re.ASCII) else "/", 303)
    start_session(request, response, token)
    response.delete_cookie(cookie_name(request, "next"))
    return response


def refusal(request: Request, error: ScholarError, status: int) -> Response:
    if error.code is not Code.UNAUTHENTICATED:
        return render(request, "refused", status, error=error)
    is_link = request.url.path == "/sign-in"
    response = render(request, "signed-out", status, is_link=is_link)
    if not is_link and request.headers.get("sec-fetch-dest", "document") == "document":
        page = request.url.path + f"?{request.url.query}" * bool(request.url.query)
        set_cookie(request, response, "next", quote(page, safe=""), 3600)
    return response
