"""Walking over keys in order: the views that a mapping gives, and cursors."""

from __future__ import annotations

import os
from collections.abc import Callable, ItemsView, Iterator, KeysView, ValuesView
from datetime import datetime
from typing import Any, ClassVar, Generic, TypeVar

from . import _native
from ._values import Data, NotPicklable

_T = TypeVar("_T")

# A scan reads ahead, so that it need not release the GIL for each entry. What it holds must not be
# given out once its store is closed or inherited, so it asks the store whenever this has changed.
_closes_and_forks = 0


def note_close_or_fork() -> None:
    global _closes_and_forks
    _closes_and_forks += 1


os.register_at_fork(after_in_child=note_close_or_fork)


def _frozen(data: Data) -> bytes:
    if isinstance(data, str):
        return data.encode()
    if isinstance(data, (bytes, bytearray, memoryview)):
        return bytes(data)
    raise TypeError(f"expected bytes or str, not {type(data).__name__}")


class Range:
    """The keys of a store or snapshot that satisfy all the limits given."""

    def __init__(
        self,
        source: Callable[[], _native.Source | _native.Set],
        prefix: Data | None,
        start: Data | None,
        stop: Data | None,
    ) -> None:
        self.source = source
        self._prefix, self._start, self._stop = (
            None if limit is None else _frozen(limit) for limit in (prefix, start, stop)
        )

    def cursor(self, *, keys_only: bool = False) -> _native.Cursor:
        return self.source().cursor(self._prefix, self._start, self._stop, keys_only)

    def spans(self, key: Data) -> bool:
        key = _frozen(key)
        is_before_stop = self._stop is None or key < self._stop
        return (
            key.startswith(self._prefix or b"") and (self._start or b"") <= key and is_before_stop
        )


class _View(NotPicklable, Generic[_T]):
    _PART: ClassVar[int]  # 1 for keys, 2 for values, and 3 for both.

    def __init__(self, keys: Range) -> None:
        self._range = keys

    def __iter__(self) -> Iterator[_T]:
        return self._scan(self._range.cursor(keys_only=self._PART == 1), backward=False)

    def __reversed__(self) -> Iterator[_T]:
        return self._scan(self._range.cursor(keys_only=self._PART == 1), backward=True)

    def __len__(self) -> int:
        cursor = self._range.cursor(keys_only=True)
        cursor.seek(None, False)
        return cursor.count_rest()

    def __bool__(self) -> bool:
        return self._range.cursor(keys_only=True).seek(None, False)

    def __repr__(self) -> str:
        return f"<winnow {type(self).__name__}>"

    def _scan(self, cursor: _native.Cursor, backward: bool) -> Iterator[_T]:
        checked_at = _closes_and_forks
        cursor.seek(None, backward)
        most = 1  # Grows, so that a short scan reads little more than it uses.
        while entries := cursor.take(self._PART, most, backward):
            for entry in entries:
                yield entry
                if checked_at != _closes_and_forks:
                    checked_at = _closes_and_forks
                    self._range.source().check_open()
            most = min(4 * most, 1024)


class Keys(_View[bytes], KeysView[bytes]):
    """A range's keys, in order."""

    _PART = 1

    def __contains__(self, key: Any) -> bool:  # noqa: ANN401
        return self._range.spans(key) and self._range.source().contains(key)


class Values(_View[bytes], ValuesView[bytes]):
    """A range's values, in the order of their keys."""

    _PART = 2

    def __contains__(self, value: Any) -> bool:  # noqa: ANN401
        return _frozen(value) in iter(self)


class Items(_View[tuple[bytes, bytes]], ItemsView[bytes, bytes]):
    """A range's keys and values, in order."""

    _PART = 3

    def __contains__(self, item: Any) -> bool:  # noqa: ANN401
        key, value = item
        source = self._range.source()
        assert isinstance(source, _native.Source)  # A set has only a view of its keys.
        return self._range.spans(key) and source.get(key) == _frozen(value)


class Cursor(NotPicklable):
    """A position among the keys of one moment. It starts on no key, and is for one thread.

    Each move returns whether it is now on a key. It keeps its moment's data from being reclaimed
    until it is dropped.
    """

    def __init__(self, keys: Range) -> None:
        self._range = keys  # Keeps the store open.
        self._checked_at = _closes_and_forks
        self._cursor = keys.cursor()

    def seek(self, key: Data) -> bool:
        """Move to the first key at or after `key`."""
        return self._open().seek(_frozen(key), False)

    def seek_for_prev(self, key: Data) -> bool:
        """Move to the last key at or before `key`."""
        return self._open().seek(_frozen(key), True)

    def first(self) -> bool:
        """Move to the first key."""
        return self._open().seek(None, False)

    def last(self) -> bool:
        """Move to the last key."""
        return self._open().seek(None, True)

    def next(self) -> bool:
        """Move to the next key. On no key, it stays there."""
        return self._open().step(False)

    def prev(self) -> bool:
        """Move to the key before. On no key, it stays there."""
        return self._open().step(True)

    @property
    def valid(self) -> bool:
        """Whether it is on a key. If not, `key`, `value` and `expiry` raise an error."""
        return self._open().valid()

    @property
    def key(self) -> bytes:
        """The key that it is on."""
        return self._open().key()

    @property
    def value(self) -> bytes:
        """That key's value."""
        return self._open().value()

    @property
    def expiry(self) -> datetime | None:
        """When that key expires, or None if it never does."""
        return self._open().expiry()

    def _open(self) -> _native.Cursor:
        if self._checked_at != _closes_and_forks:
            now = _closes_and_forks
            self._range.source().check_open()
            self._checked_at = now
        return self._cursor
