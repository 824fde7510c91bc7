"""Ed25519 signatures over canonical JSON. Signing is deterministic, so this module is pure."""

import hashlib
from typing import Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import JsonValue

from domain.core.values import Value, canonical_json, to_json_data

SignedKind = Literal["command", "manifest", "bundle", "receipt", "host"]


class Signed(Value):
    """A body with its signature: hex, over the canonical JSON of `{"subject": …, "body": …}`.

    The body stays plain data, so a signature checks the same in every later release.
    """

    subject: SignedKind
    body: dict[str, JsonValue]
    key: str
    signature: str
    endorsement: "Signed | None" = None
    """The installation's signature of a lab host's key, on a manifest that this host signed."""


class EndorsedKey(Value):
    key: str
    """The lab host's public key, in hex."""


def fingerprint(key: Ed25519PublicKey) -> str:
    return "SHA256:" + hashlib.sha256(key.public_bytes_raw()).hexdigest()


def sign(subject: SignedKind, value: Value, key: Ed25519PrivateKey) -> Signed:
    body = to_json_data(value)
    signature = key.sign(canonical_json({"subject": subject, "body": body}))
    return Signed(
        subject=subject, body=body, key=fingerprint(key.public_key()), signature=signature.hex()
    )


def is_authentic(signed: Signed, subject: SignedKind, key: Ed25519PublicKey) -> bool:
    try:
        if signed.endorsement:
            if subject != "manifest" or not is_authentic(signed.endorsement, "host", key):
                return False
            endorsed = EndorsedKey.model_validate(signed.endorsement.body)
            key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(endorsed.key))
        message = canonical_json({"subject": subject, "body": signed.body})
        key.verify(bytes.fromhex(signed.signature), message)
    except (InvalidSignature, ValueError):
        return False
    return signed.subject == subject and signed.key == fingerprint(key)
