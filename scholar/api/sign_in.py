"""Routes that sign a browser in and out."""

from fastapi import APIRouter, Request, Response

from domain.core.people import SYSTEM
from domain.core.values import Value
from domain.installation.registry import RevokeToken
from scholar.api.cookies import cookie_name, start_session
from scholar.api.service import Caller

router = APIRouter(tags=["console"])


class Link(Value):
    url: str


@router.post("/sign-in-links")
def sign_in_link(call: Caller) -> Link:
    """A link that signs the caller in to the console, once. Add `&next=PATH` to land on a page."""
    api = call.service.settings.api
    secret = call.service.authenticator.derive(call.token, "link", api.link_lifetime)
    return Link(url=f"{api.url}/sign-in?code={secret}")


@router.post("/session", status_code=204)
def sign_in(call: Caller, request: Request, response: Response) -> None:
    """Trades a person's token for the console's cookie."""
    start_session(request, response, call.token)


@router.delete("/session", status_code=204)
def sign_out(call: Caller, request: Request, response: Response) -> None:
    if call.token.use == "cookie":
        call.service.authenticator.change(RevokeToken(id=call.token.id), SYSTEM)
    response.delete_cookie(cookie_name(request))
