"""A disk cache of literature services' parsed replies. It holds no failure, and no API key."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from activities.portable.home import Home
from domain.core.values import Value, digest
from outbox.disk import write_atomically

V = TypeVar("V", bound=Value)


class Cache:
    def __init__(self, home: Home, seconds: float) -> None:
        self._folder = home.cache / "literature"
        self._seconds = seconds

    def get(self, question: object, type: type[V]) -> V | None:
        path = self._folder / digest(question)
        with suppress(FileNotFoundError, ValidationError):
            if self._is_fresh(path):
                return type.model_validate_json(path.read_bytes())
        return None

    def put(self, question: object, answer: Value) -> None:
        write_atomically(self._folder / digest(question), answer.model_dump_json().encode())

    def sweep(self) -> None:
        for path in self._folder.glob("[0-9a-f]*"):
            with suppress(FileNotFoundError):
                if not self._is_fresh(path):
                    path.unlink()

    def _is_fresh(self, path: Path) -> bool:
        return abs(time.time() - path.stat().st_mtime) < self._seconds
