"""Throwaway credentials, put together as the tests run so that no file here holds one."""

import json
import random
import string

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

_PICK = random.Random(12)
_KEY = Ed25519PrivateKey.generate()


def word(length, letters=string.ascii_letters + string.digits):
    return "".join(_PICK.choices(letters, k=length))


def pem(label, body):
    return f"-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"


HEX = word(40, "0123456789abcdef")
PLAIN = word(32)
PASSWORD = "plum" + "7-Orchard"
HUB = "hf_" + word(34, string.ascii_letters)
GITHUB = "ghp_" + word(36)
OPENAI = "sk-proj-" + word(48)
AWS_ID = "AKIA" + word(15, string.ascii_uppercase) + "7"
AWS_SECRET = word(40)
GOOGLE = "AIza" + word(35)
STRIPE = "sk_live_" + word(24)
PRIVATE = _KEY.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()
PRIVATE_DER = _KEY.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
PUBLIC = _KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
PUBLIC_SSH = _KEY.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def notebook(source="x = 1", **output):
    cell = {"cell_type": "code", "source": [source], "outputs": [output]}
    return json.dumps({"cells": [cell]}, indent=1)
