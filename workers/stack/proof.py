"""How an API proves that it serves a home, before a client sends it the home's token."""

import hmac
import os

from activities.portable.home import Home
from outbox.disk import write_atomically
from workers.stack.ports import request_json

HELLO = "/v2/hello"


def hello_key(home: Home) -> bytes:
    """A secret that only those who can read the home know. Made on first use."""
    path = home.run / "hello.key"
    if not path.exists():
        write_atomically(path, os.urandom(32), replace=False)
    # With the path in it, a copy of a home does not pass for the original.
    return path.read_bytes() + bytes(home.root)


def proof(key: bytes, port: int, nonce: str) -> str:
    # With the port in it, a stranger cannot pass the question on to the real API.
    return hmac.new(key, f"{port}:{nonce}".encode(), "sha256").hexdigest()


def serves(home: Home, address: str) -> bool:
    nonce = os.urandom(16).hex()
    answer = request_json(address, f"{HELLO}?nonce={nonce}").get("proof")
    return answer is not None and answer == proof(
        hello_key(home), int(address.rpartition(":")[2]), nonce
    )
