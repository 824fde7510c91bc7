"""The console's cookie, and the proof that a request which bears it comes from our own page."""

import hashlib
import hmac

from fastapi import Request, Response

from domain.core.errors import Code, ScholarError
from domain.installation.registry import Token
from scholar.api.accounts import account_of


def cookie_name(request: Request, what: str = "session") -> str:
    """A cookie's name, with the port in it, since a browser shares cookies among ports."""
    return f"scholar_{what}_{request.scope['server'][1]}"


def set_cookie(request: Request, response: Response, what: str, value: str, seconds: float) -> None:
    is_secure = (request.state.service.settings.api.public_url or "").startswith("https:")
    response.set_cookie(
        cookie_name(request, what), value, int(seconds), httponly=True, secure=is_secure
    )


def caller_account(request: Request) -> str:
    """The user account of this machine that sent the request."""
    return account_of(request.scope["client"], request.scope["server"])


def start_session(request: Request, response: Response, token: Token) -> None:
    """Sets a cookie that stands for `token`, but only in requests from the caller's account."""
    service = request.state.service
    lifetime = service.settings.api.session_lifetime
    secret = service.authenticator.derive(token, "cookie", lifetime, caller_account(request))
    set_cookie(request, response, "session", secret, lifetime)


def csrf_token(secret: str) -> str:
    return hashlib.sha256(f"csrf {secret}".encode()).hexdigest()


def check_origin(request: Request, secret: str) -> None:
    """Refuses a request from another site, unless it only follows a link to a page."""
    headers, is_read = request.headers, request.method in ("GET", "HEAD")
    public = (request.state.service.settings.api.public_url or "").rstrip("/")
    ours = {f"http://{headers.get('host')}", f"https://{headers.get('host')}", public or None}
    is_followed = is_read and headers.get("sec-fetch-dest") == "document"
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_followed
    if is_foreign or ("origin" in headers and headers["origin"] not in ours):
        raise ScholarError(Code.FORBIDDEN, "this request comes from another site.")
    given = headers.get("x-csrf-token", "").encode(errors="replace")
    if not is_read and not hmac.compare_digest(given, csrf_token(secret).encode()):
        raise ScholarError(Code.FORBIDDEN, "this page is out of date. Load it again.")
