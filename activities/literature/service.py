"""How any outside service is asked: from the cache, else in turn, with bounded retries."""

import itertools
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from activities.literature.cache import Cache
from activities.literature.fetching import FetchLimits, HttpReply, ServiceRefused, Unanswered, fetch
from activities.literature.pacing import RequestSlot, request_slot
from activities.literature.statuses import pause_asked
from activities.portable.home import Home
from activities.settings.literature import LiteratureSettings
from domain.core.values import Value

V = TypeVar("V", bound=Value)


def reply_bounds(settings: LiteratureSettings) -> FetchLimits:
    return FetchLimits(settings.timeout, settings.max_reply_size, "literature.max_reply_size")


@dataclass
class ServiceClient:
    """One search's client of a service. It stops asking after a refusal or its last retry."""

    home: Home
    settings: LiteratureSettings
    address: str
    pause: float
    credentials: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Query parameters such as a key. Each key is paced apart, and all share the cache."""
    _given_up: str | None = None

    def get(
        self,
        path: str,
        query: Mapping[str, str | int],
        type: type[V],
        read: Callable[[HttpReply], V],
    ) -> V:
        def attempt() -> V:
            bounds = reply_bounds(self.settings)
            reply = fetch(self.address + path, bounds, query={**query, **self.credentials})
            asked = min(pause_asked(reply.headers), self.settings.longest_wait)
            self.pause = max(self.pause, asked)
            return read(reply)

        return self.ask([path, dict(query)], type, attempt)

    def ask(self, question: object, type: type[V], attempt: Callable[[], V]) -> V:
        cache, question = Cache(self.home, self.settings.cache_for), [self.address, question]
        if known := cache.get(question, type):
            return known
        if self._given_up:
            raise ServiceRefused(self._given_up)
        with request_slot(self.home, [self.address, dict(self.credentials)]) as turn:
            # Whoever had the turn may have asked the same.
            if known := cache.get(question, type):
                return known
            try:
                answer = self._with_retries(turn, attempt)
            except ServiceRefused as error:
                self._given_up = error.message
                raise
            cache.put(question, answer)
            return answer

    def _with_retries(self, turn: RequestSlot, attempt: Callable[[], V]) -> V:
        settings = self.settings
        if turn.wait > max(settings.longest_wait, self.pause):
            raise ServiceRefused(f"its rate limit was reached. {_pause_in_words(turn.wait)}")
        for tried in itertools.count(1):
            time.sleep(turn.wait)
            turn.rest(self.pause)  # In case this process dies with the request under way.
            wait = 0.0
            try:
                return attempt()
            except Unanswered as error:
                wait = min(error.wait or 0, settings.longest_rest)
                if error.wait and error.wait > settings.longest_wait:
                    raise ServiceRefused(f"{error.message} {_pause_in_words(error.wait)}") from None
                if tried == settings.attempts:
                    times = f" It was tried {tried} times." if tried > 1 else ""
                    raise ServiceRefused(error.message + times) from None
                backoff = min(settings.first_pause * 2 ** (tried - 1), settings.longest_wait)
                wait = wait or backoff
            finally:
                turn.rest(max(self.pause, wait))
        raise AssertionError("the attempts are bounded")


def _pause_in_words(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    span = f"{minutes} min" if minutes < 120 else f"{math.ceil(minutes / 60)} h"
    return f"It asks for a pause of {span}."
