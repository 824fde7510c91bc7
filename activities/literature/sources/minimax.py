"""MiniMax's web search."""

from collections.abc import Sequence
from contextlib import suppress

from activities.literature.fetching import ServiceRefused, Unanswered, fetch, unusable_reply
from activities.literature.service import reply_bounds
from activities.literature.sources.providers import WebResult
from activities.literature.sources.records import WorkRecord, json_of, missing_field_error
from activities.literature.statuses import quoted, require_success
from activities.settings.services import ExternalServices

_TRANSIENT = (1000, 1001, 1002, 1024, 1033)
"""MiniMax's codes for an unknown error, a timeout, the rate limit and internal errors."""
_REFUSING = (1004, 1008, 2038, 2049)
"""MiniMax's codes for a failed login, an empty balance, a missing right and an invalid key."""


class _Result(WorkRecord):
    title: str
    link: str
    snippet: str = ""
    date: str = ""


class MiniMax:
    id = "minimax"

    def __init__(self, services: ExternalServices) -> None:
        self._settings, self._own = services.literature, services.literature.minimax
        self._key = (services.secret(self._own.api_key_env) or "").strip()

    def available(self) -> bool:
        return bool(self._key)

    def search(self, query: str, max_results: int) -> Sequence[WebResult]:
        reply = fetch(
            f"{self._own.base_url}/v1/coding_plan/search",
            reply_bounds(self._settings),
            headers={"authorization": f"Bearer {self._key}"},
            body={"q": query},
        )
        advice = f"Check the key in {self._own.api_key_env}, its balance and its region."
        require_success(reply, self._key, advice)
        match json_of(reply):
            case {"base_resp": {"status_code": int(code)} as status} if code:
                words = quoted(str(status.get("status_msg", "")), self._key)
                said = f"it answered with its error {code}{words}."
                if code in _REFUSING:
                    raise ServiceRefused(f"{said} {advice}")
                raise Unanswered(said) if code in _TRANSIENT else unusable_reply(said)
            case {"organic": list(records)}:
                return _results(records)[:max_results]
        raise missing_field_error("organic")


def _results(records: Sequence[object]) -> list[WebResult]:
    results = []
    for record in records:
        with suppress(ValueError):
            found = _Result.model_validate(record)
            results.append(WebResult(found.title, found.link, found.snippet, found.date))
    if records and not results:
        raise unusable_reply(f"none of the {len(records)} records in its reply can be read.")
    return results
