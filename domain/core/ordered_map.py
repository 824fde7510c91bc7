"""An immutable mapping that keeps its order, and is cheap to copy with a few changes."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

V = TypeVar("V")
_CHUNK = 128


class OrderedMap(Mapping[str, V]):
    """An immutable, ordered mapping whose copies share each chunk of values that is unchanged."""

    __slots__ = ("_chunks", "_places")

    def __init__(self) -> None:
        self._places: dict[str, tuple[int, int]] = {}
        self._chunks: list[list[V]] = []

    def __getitem__(self, key: str) -> V:
        chunk, offset = self._places[key]
        return self._chunks[chunk][offset]

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __or__(self, changes: Mapping[str, V]) -> "OrderedMap[V]":
        """A copy with these values. Only a new key makes it cost as much as copying a dict."""
        copy = OrderedMap[V]()
        has_new = any(key not in self._places for key in changes)
        copy._places = places = dict(self._places) if has_new else self._places
        changed: dict[int, list[V]] = {}
        for key, value in changes.items():
            number, offset = places.setdefault(key, divmod(len(places), _CHUNK))
            if number not in changed:
                changed[number] = [*self._chunks[number]] if number < len(self._chunks) else []
            changed[number][offset : offset + 1] = [value]
        copy._chunks = [*self._chunks]
        for number in sorted(changed):
            copy._chunks[number : number + 1] = [changed[number]]
        return copy
