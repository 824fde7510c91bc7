"""What a reply's status and headers mean for this request and the next."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import quote, quote_plus

from activities.literature.fetching import HttpReply, ServiceRefused, Unanswered, unusable_reply
from activities.literature.markup import as_text


def require_success(reply: HttpReply, key: str | None = None, advice: str = "") -> None:
    """Raises unless the status is 200. `advice` is what to do about a refusal or a quota."""
    if reply.status == 200:
        return
    said = f"it answered {reply.status}{quoted(_explanation(reply.content), key)}."
    if reply.status in (401, 402, 403):
        raise ServiceRefused(f"{said} {advice}".strip())
    if reply.status == 429:
        said = f"{said} That is its rate limit. {advice}".strip()
    if reply.status in (408, 429) or reply.status >= 500:
        raise Unanswered(said, _retry_after(reply.headers.get("retry-after", "")))
    raise unusable_reply(said)


def quoted(words: str, key: str | None = None) -> str:
    """A service's own words as a quotation for an error, without the key or any URL."""
    for form in (key, quote(key, safe=""), quote_plus(key)) if key else ():
        words = words.replace(form, "…")
    words = as_text(re.sub(r"\S*(?:://|api_key=)\S*", "…", words[:2000]), 160).rstrip(".")
    return f" (“{words}”)" if words else ""


def pause_asked(headers: Mapping[str, str]) -> float:
    """The seconds between requests that Crossref's rate-limit headers ask for, else 0."""
    rate = f"{headers.get('x-rate-limit-limit')}/{headers.get('x-rate-limit-interval')}"
    found = re.fullmatch(r"([1-9]\d{0,8})/(\d{1,8})([sm]?)", rate)
    return int(found[2]) * (60 if found[3] == "m" else 1) / int(found[1]) if found else 0


def _explanation(content: bytes) -> str:
    with suppress(ValueError, RecursionError):
        match json.loads(content):
            case {"message": str(words)} | {"message": [{"message": str(words)}, *_]}:
                return words
            case {"error": str(words)} | {"base_resp": {"status_msg": str(words)}}:
                return words
    return ""


def _retry_after(value: str) -> float | None:
    if re.fullmatch(r"\d{1,12}(\.\d+)?", value):
        return float(value)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    return None
