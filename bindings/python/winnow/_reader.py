"""The reads that a store and a snapshot share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, TypeVar, overload

from . import _native
from ._errors import ClosedError
from ._reports import Explanation
from ._scan import Cursor, Items, Keys, Range, Values, note_close_or_fork
from ._values import Data, NotPicklable

_T = TypeVar("_T")


# The type of key is Any because a key goes in as bytes or str, but comes out as bytes.
class Reader(NotPicklable, Mapping[Any, bytes]):
    def _open_source(self) -> _native.Source:
        raise NotImplementedError

    def __getitem__(self, key: Data) -> bytes:
        value = self._open_source().get(key)
        if value is None:
            raise KeyError(key)
        return value

    @overload
    def get(self, key: Data) -> bytes | None: ...
    @overload
    def get(self, key: Data, default: bytes | _T) -> bytes | _T: ...
    def get(self, key: Data, default: object = None) -> object:
        """Return the key's value, or `default` if it is absent."""
        value = self._open_source().get(key)
        return default if value is None else value

    def __contains__(self, key: Any) -> bool:  # noqa: ANN401
        return self._open_source().contains(key)

    def get_many(self, keys: Iterable[Data]) -> list[bytes | None]:
        """Return each key's value or None, all from one moment. It is faster than a loop."""
        return self._open_source().get_many(keys)

    def contains_many(self, keys: Iterable[Data]) -> list[bool]:
        """Return whether each key is there, all at one moment. It is faster than a loop."""
        return self._open_source().contains_many(keys)

    def get_expiry(self, key: Data) -> datetime | None:
        """Return when a key expires, or None if it never does. An absent one raises `KeyError`."""
        found, expiry = self._open_source().get_expiry(key)
        if not found:
            raise KeyError(key)
        return expiry

    def explain(self, key: Data) -> Explanation:
        """Look a key up, and tell what each memtable and table answered."""
        return self._open_source().explain(key)

    def keys(
        self, *, prefix: Data | None = None, start: Data | None = None, stop: Data | None = None
    ) -> Keys:
        """Return a view of the keys that have `prefix`, from `start` up to but not at `stop`.

        Each loop over it, or over `reversed` of it, sees one moment, so the store may be changed
        meanwhile. Its `len` reads every key in it.
        """
        return Keys(Range(self._open_source, prefix, start, stop))

    def values(
        self, *, prefix: Data | None = None, start: Data | None = None, stop: Data | None = None
    ) -> Values:
        """Like `keys`, for their values."""
        return Values(Range(self._open_source, prefix, start, stop))

    def items(
        self, *, prefix: Data | None = None, start: Data | None = None, stop: Data | None = None
    ) -> Items:
        """Like `keys`, for pairs of a key and its value."""
        return Items(Range(self._open_source, prefix, start, stop))

    def cursor(
        self, *, prefix: Data | None = None, start: Data | None = None, stop: Data | None = None
    ) -> Cursor:
        """Return a cursor that can seek and turn among the keys that `keys` would give."""
        return Cursor(Range(self._open_source, prefix, start, stop))

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.keys())

    def __reversed__(self) -> Iterator[bytes]:
        return reversed(self.keys())

    def __len__(self) -> int:
        """Count the keys, by reading them all."""
        return len(self.keys())

    def __bool__(self) -> bool:
        return bool(self.keys())


class Snapshot(Reader):
    """A read-only mapping of one moment of a store, from `Store.snapshot`.

    It judges expiry by the time at which it was made, and keeps that moment's data from being
    reclaimed until it is closed or dropped.
    """

    def __init__(self, source: _native.Source) -> None:
        self._source: _native.Source | None = source

    def close(self) -> None:
        """Let go of the moment. Closing again does nothing."""
        self._source = None
        note_close_or_fork()

    def __enter__(self) -> Snapshot:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open_source(self) -> _native.Source:
        source = self._source
        if source is None:
            raise ClosedError("the snapshot is closed")
        return source
