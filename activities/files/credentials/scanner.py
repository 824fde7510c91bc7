"""Finds the credentials in a text, with Kingfisher's rules and those of `domain.credentials`.

Only Kingfisher's offline scanner is used. Nothing asks a provider whether a key is live.
"""

import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from domain.credentials.context import find_by_context
from domain.credentials.files import is_binary
from domain.credentials.findings import Finding, masked, merged
from domain.credentials.values import is_number, is_placeholder, is_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_LOADING = threading.Lock()
_COLOUR = re.compile(rb"(?:\x1b|\\u001b)\[[0-9;]*m")
_AS_SPACES = bytes.maketrans(b"\0\xfe\xff", b"   ")
_UNUSED_RULES = re.compile(
    r"-(?:client|access|api)-id|-pub(?:lic)?-|posthog-project"  # These are meant to be public.
    r"|generic-credential-uri|mongodb-connection-string"  # `by_context` judges a URL's password.
)
_ENCODED_DATA = re.compile(rb"[A-Za-z0-9+/]{64}")
_PART = re.compile(rb"\\.|([\w+/=-]{16,})")


def find_credentials(text: bytes, *, is_code: bool = False) -> list[Finding]:
    """The credentials in a text, in its order. None of them is a number."""
    # Colours would hide where a word begins, and Kingfisher would decode what looks like UTF-16.
    plain = _COLOUR.sub(lambda code: b" " * len(code[0]), text).translate(_AS_SPACES)
    found = list(_by_format(plain))
    if not (is_code and is_binary(text)):
        found += find_by_context(plain, is_code=is_code)
    return merged(f for f in found if not is_number(text[f.start : f.end].decode("latin-1")))


def masked_text(text: str) -> str:
    """The text with each credential overwritten, for prose or code that a model will read."""
    content = text.encode(errors="replace")
    return masked(content, find_credentials(content, is_code=True)).decode(errors="replace")


def _by_format(text: bytes) -> Iterator[Finding]:
    with _LOADING:
        scanner = _kingfisher()
    for match in scanner.scan(text):
        kind = re.sub(r"^betterleaks\.|^veles\.secrets/|\.\d+$", "", match.rule_id)
        if not match.visible or match.confidence == "low" or _UNUSED_RULES.search(kind):
            continue
        start, end = match.location["start_offset"], match.location["end_offset"]
        if match.is_base64_encoded:
            yield Finding(start, end, kind)
        elif re.search(r"[\s\\\"]", match.secret):
            # A key of several lines, or a whole document. A score may lie between its parts.
            for part in _PART.finditer(text, start, end):
                if part[1] and is_random(part[1].decode()):
                    yield Finding(*part.span(1), kind)
        elif not (is_placeholder(match.secret) or _is_in_encoded_data(text, start, end)):
            yield Finding(start, end, kind)


def _is_in_encoded_data(text: bytes, start: int, end: int) -> bool:
    """Whether a match lies in Base64, such as a picture's, which spells a key's prefix at times."""
    return bool(
        _ENCODED_DATA.fullmatch(text, max(0, start - 64), start) or _ENCODED_DATA.match(text, end)
    )


@cache
def _kingfisher() -> "Scanner":
    """The scanner. Its rules are compiled once for each user, and kept in their cache folder."""
    from kingfisher_sdk import Scanner

    return Scanner()
