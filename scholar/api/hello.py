"""The one route without a token: the API proves that it serves the caller's home."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from activities.portable.home import Home
from domain.core.values import Value
from workers.stack.proof import HELLO, hello_key, proof


class Hello(Value):
    proof: str


def router(home: Home) -> APIRouter:
    """The router of the hello route. It holds the whole path, so include it without a prefix."""
    routes = APIRouter()
    key = hello_key(home)

    @routes.get(HELLO)
    async def hello(request: Request, nonce: Annotated[str, Query(max_length=128)] = "") -> Hello:
        """Answers a nonce with a keyed hash that only this installation can make."""
        _, port = request.scope["server"]
        return Hello(proof=proof(key, port, nonce))

    return routes
