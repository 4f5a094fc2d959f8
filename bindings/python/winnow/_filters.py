"""Approximate sets in memory."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar, TypeVar

from . import _native
from ._errors import InvalidArgumentError
from ._values import Data, Path, integer, number, path_bytes

_F = TypeVar("_F", bound="Filter")
_B = TypeVar("_B", bound="_Combinable")


class Filter:
    """A set that answers `item in filter` with "no" or "maybe", and never loses an item.

    This is the base of the six kinds. Items are bytes, or a str as UTF-8. A filter is thread-safe,
    can be copied and pickled, and has the same files as in C++ and the `winnow` tool.
    """

    _KIND: ClassVar[str | None] = None
    _filter: _native.Filter

    def __contains__(self, item: Data) -> bool:
        return self._filter.contains(item)

    def contains_many(self, items: Iterable[Data]) -> list[bool]:
        """Return `item in self` for each item. It is faster than a loop."""
        return self._filter.contains_many(items)

    @property
    def capacity(self) -> int:
        """How many items it holds at the rate that it was made for."""
        return self._filter.capacity()

    @property
    def seed(self) -> int:
        """Filters with different seeds make different mistakes."""
        return self._filter.seed()

    @property
    def memory_bytes(self) -> int:
        """The memory that it takes."""
        return self._filter.memory_bytes()

    def estimated_items(self) -> int:
        """Return about how many items it holds. This may read the whole filter."""
        return self._filter.estimated_items()

    def estimated_false_positive_rate(self) -> float:
        """Return the chance of a "maybe" for an absent item. This may read the whole filter."""
        return self._filter.estimated_rate()

    def to_bytes(self) -> bytes:
        """Return the bytes that `save` would write."""
        return self._filter.serialize()

    @classmethod
    def from_bytes(cls: type[_F], data: bytes | bytearray | memoryview) -> _F:
        """Read what `to_bytes` gave. `Filter.from_bytes` takes any kind."""
        return cls._wrap(_native.parse_filter(data))

    def save(self, path: Path) -> None:
        """Replace the file at `path`, atomically and durably."""
        self._filter.save(path_bytes(path))

    @classmethod
    def load(cls: type[_F], path: Path) -> _F:
        """Read what `save` wrote. `Filter.load` takes any kind."""
        return cls._wrap(_native.load_filter(path_bytes(path)))

    def copy(self: _F) -> _F:
        """Return a filter of its own with the same items."""
        return self._wrap(self._filter.copy())

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_filter": self.to_bytes()}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        vars(self).update(state, _filter=_native.parse_filter(state["_filter"]))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {self.capacity} items in {self.memory_bytes} bytes>"

    @classmethod
    def _wrap(cls: type[_F], native: _native.Filter) -> _F:
        kind = native.kind()
        if cls._KIND not in (None, kind):
            raise InvalidArgumentError(f"this is a {kind} filter, not a {cls._KIND} one")
        wrapped: _F = object.__new__(cls if cls._KIND else _BY_KIND[kind])
        wrapped._filter = native
        return wrapped


class _Growing(Filter):
    def __init__(
        self, expected_items: int, false_positive_rate: float = 0.01, *, seed: int = 0
    ) -> None:
        """Make an empty filter that has `false_positive_rate` once it holds `expected_items`."""
        self._filter = _native.create_filter(
            str(self._KIND),
            integer("expected_items", expected_items),
            number("false_positive_rate", false_positive_rate),
            integer("seed", seed),
        )

    def add(self, item: Data) -> None:
        """Add an item."""
        self._filter.add(item)

    def add_many(self, items: Iterable[Data]) -> None:
        """Add each item. It is faster than a loop."""
        self._filter.add_many(items)


class _Combinable(_Growing):
    def __ior__(self: _B, other: _B) -> _B:
        if not self._is_same_kind(other):
            return NotImplemented
        self._filter.union(other._filter)
        return self

    def __iand__(self: _B, other: _B) -> _B:
        if not self._is_same_kind(other):
            return NotImplemented
        self._filter.intersect(other._filter)
        return self

    def __or__(self: _B, other: _B) -> _B:
        return self.copy().__ior__(other)

    def __and__(self: _B, other: _B) -> _B:
        return self.copy().__iand__(other)

    def _is_same_kind(self, other: object) -> bool:
        return isinstance(other, Filter) and other._KIND == self._KIND


class _Shrinking(_Growing):
    def remove(self, item: Data) -> bool:
        """Remove one copy of an item that was added. Removing a false positive loses another item.

        Returns False, and changes nothing, if the item is certainly absent.
        """
        return self._filter.remove(item)


class BloomFilter(_Combinable):
    """The textbook Bloom filter. Two of the same size and seed combine with `|` and `&`."""

    _KIND = "bloom"


class BlockedBloomFilter(_Combinable):
    """The fastest filter. Two of the same size and seed combine with `|` and `&`."""

    _KIND = "blocked"


class CountingBloomFilter(_Shrinking):
    """A Bloom filter from which items can be removed, in four times the memory."""

    _KIND = "counting"


class ScalableBloomFilter(_Growing):
    """A Bloom filter that grows past `expected_items`, and keeps its rate."""

    _KIND = "scalable"


class CuckooFilter(_Shrinking):
    """A small filter from which items can be removed. When it is full, `add` raises an error."""

    _KIND = "cuckoo"


class RibbonFilter(Filter):
    """The smallest filter, for a set that does not change."""

    _KIND = "ribbon"

    def __init__(
        self, items: Iterable[Data], false_positive_rate: float = 0.01, *, seed: int = 0
    ) -> None:
        """Build a filter of `items`. It reads them once, and keeps only their hashes."""
        self._filter = _native.build_ribbon(
            items,
            number("false_positive_rate", false_positive_rate),
            integer("seed", seed),
        )


_BY_KIND: dict[str, type] = {
    "bloom": BloomFilter,
    "blocked": BlockedBloomFilter,
    "counting": CountingBloomFilter,
    "scalable": ScalableBloomFilter,
    "cuckoo": CuckooFilter,
    "ribbon": RibbonFilter,
}
