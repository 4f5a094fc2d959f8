"""Changes that are applied all at once: batches and transactions."""

from __future__ import annotations

from datetime import datetime
from typing import TypeVar, overload

from . import _native
from ._values import Data, Duration, NotPicklable, counter_delta, micros_of, ttl_seconds

_T = TypeVar("_T")


class WriteBatch(NotPicklable):
    """Changes that `Store.write` applies in order, and all or none.

    A change that is too large, or a reversed range, makes the write refuse the whole batch.
    """

    def __init__(self) -> None:
        self._batch = _native.Batch()

    def put(self, key: Data, value: Data, *, ttl: Duration | None = None) -> None:
        """Put a key. Its `ttl` counts from the write."""
        self._batch.put(key, value, ttl_seconds(ttl))

    def put_until(self, key: Data, value: Data, expiry: datetime) -> None:
        """Put a key that expires at a given time. One in the past deletes the key."""
        self._batch.put_until(key, value, micros_of(expiry))

    def delete(self, key: Data) -> None:
        """Delete a key, whether or not it is there."""
        self._batch.delete(key)

    def delete_range(self, start: Data, stop: Data) -> None:
        """Delete the keys from `start` up to, but not including, `stop`."""
        self._batch.delete_range(start, stop)

    def delete_prefix(self, prefix: Data) -> None:
        """Delete the keys that start with `prefix`."""
        self._batch.delete_prefix(prefix)

    def add(self, key: Data, delta: int = 1) -> None:
        """Add to a counter, as `Store.increment` does."""
        self._batch.add(key, counter_delta(delta))

    def expect(self, key: Data, value: Data | None) -> None:
        """Make `Store.write_if` apply the batch only if `key` has `value`. None is "absent"."""
        self._batch.expect(key, value)

    def clear(self) -> None:
        """Drop every change and expectation."""
        self._batch.clear()

    @property
    def size_bytes(self) -> int:
        """The encoded size, which may be up to 1 GiB."""
        return self._batch.size_bytes()

    def __len__(self) -> int:
        return self._batch.count()


class Transaction(NotPicklable):
    """What the body of `Store.transact` reads and writes through, with `[]`, `in` and `del` too.

    It sees the store at one moment, with its own writes on top. It is for the body's thread, and
    lasts only until the body returns.
    """

    __iter__ = None  # Or Python would try to iterate by `[0]`, `[1]` and so on.

    def __init__(self, native: _native.Transaction) -> None:
        self._transaction = native

    @overload
    def get(self, key: Data) -> bytes | None: ...
    @overload
    def get(self, key: Data, default: _T) -> bytes | _T: ...
    def get(self, key: Data, default: object = None) -> object:
        """Return the key's value, or `default` if it is absent."""
        value = self._transaction.get(key)
        return default if value is None else value

    def put(self, key: Data, value: Data, *, ttl: Duration | None = None) -> None:
        """Put a key."""
        self._transaction.put(key, value, ttl_seconds(ttl))

    def delete(self, key: Data) -> None:
        """Delete a key, whether or not it is there. Unlike `del`, this does not read it."""
        self._transaction.delete(key)

    def add(self, key: Data, delta: int = 1) -> None:
        """Add to a counter without reading it, so that this never conflicts."""
        self._transaction.add(key, counter_delta(delta))

    def __contains__(self, key: Data) -> bool:
        return self._transaction.get(key) is not None

    def __getitem__(self, key: Data) -> bytes:
        value = self._transaction.get(key)
        if value is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: Data, value: Data) -> None:
        self.put(key, value)

    def __delitem__(self, key: Data) -> None:
        if key not in self:
            raise KeyError(key)
        self.delete(key)
