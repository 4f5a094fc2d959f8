"""The store."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, MutableMapping
from typing import Any, TypeVar, overload

from . import _native
from ._batch import Transaction, WriteBatch
from ._copies import Copies, StoreKeys, instruction_of_caller
from ._errors import FailedPreconditionError
from ._events import Event, Events
from ._filters import BloomFilter
from ._frontier import Frontier, rules_of
from ._key_rule import Normalize, key_rule_of
from ._near_set import NearSet
from ._reader import Reader, Snapshot
from ._receipts import answered_or_undone
from ._reopen import Reopenable
from ._reports import BackupReport, RangeEstimate, Stats
from ._scan import Keys, Range, note_close_or_fork
from ._seen_set import SeenSet
from ._values import (
    Data,
    Duration,
    Path,
    SetTtl,
    counter_delta,
    number,
    path_bytes,
    set_name,
    ttl_seconds,
    write_options,
)

_T = TypeVar("_T")
_PLAIN = write_options(None, False)
_NO_DEFAULT = object()


def _native_batch(batch: WriteBatch) -> _native.Batch:
    if not isinstance(batch, WriteBatch):
        raise TypeError(f"expected a WriteBatch, not {type(batch).__name__}")
    return batch._batch


class Store(Reopenable, Reader, MutableMapping[Any, bytes]):
    """An ordered mapping from bytes to bytes, kept in one folder. `winnow.open` makes one.

    A str is taken as UTF-8, and comes back as bytes. A store is thread-safe, and each call but
    `update` is atomic. A write that has returned survives the death of the process.

    Writes share three options. With `sync`, the write and all before it survive power loss too.
    With `ttl`, a timedelta or seconds, the keys that it puts expire. With `keep_ttl`, a key that is
    overwritten keeps its expiry, and `ttl` is only for new keys.
    """

    _HANDLES = ("_source", "_events", "_copies")
    _UNPICKLED = ("_on_event",)
    _on_event: Callable[[Event], object] | None = None

    def __init__(
        self,
        source: _native.Source,
        path: str,
        events: Events | None,
        reopen: Callable[..., tuple[_native.Source, Events | None]] | None,
    ) -> None:
        self._source = source
        self._path = path
        self._events = events
        self._on_event = None if events is None else events.callback
        self._reopen = reopen
        self._closed = False
        self._copies = Copies()
        self._watch_forks()

    def _home(self) -> Store:
        return self

    def _open_handles(self) -> None:
        assert self._reopen is not None
        self._source, self._events = self._reopen(self._on_event)

    def _forget_handles(self) -> None:
        super()._forget_handles()
        self._events, self._copies = None, Copies()

    def _is_inherited(self) -> bool:
        """A fork spoils any store but a read-only one in a process with no other threads."""
        try:
            if self._has_handles():
                self._source.check_open()
        except FailedPreconditionError:
            return True
        return False

    @property
    def path(self) -> str:
        """The folder, as it was given to `open`."""
        return self._path

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._closed

    def close(self) -> None:
        """Make all writes durable, and release the lock. Closing again does nothing."""
        try:
            if self._has_handles():
                self._source.close()
        finally:
            self._closed = True
            note_close_or_fork()
            if self._events is not None:
                self._events.stop()

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{'closed ' if self._closed else ''}winnow.Store {self._path!r}>"

    def set(
        self,
        name: str,
        ttl: SetTtl = ...,
        *,
        normalize: Normalize | None = None,
        hash: bool | None = None,
        rekey: bool = False,
        sync: bool = False,
    ) -> SeenSet:
        """Return one of the store's sets, and create it if need be. See `SeenSet`."""
        return SeenSet._within(self, name, ttl, sync, key_rule_of(normalize, hash), rekey)

    def near_set(
        self,
        name: str,
        threshold: float | None = None,
        *,
        ttl: SetTtl = ...,
        rekey: bool = False,
        sync: bool = False,
    ) -> NearSet:
        """Return one of the store's sets as a `NearSet`, and create it if need be."""
        return NearSet._within(self, name, threshold, ttl, sync, rekey)

    def sets(self) -> list[str]:
        """Return the names of the store's sets in order, without ""."""
        return [name.decode(errors="surrogateescape") for name in self._source.sets()]

    def frontier(
        self,
        name: str = "",
        lease: Duration | None = 300,
        attempts: int | None = 5,
        revisit: Duration | None = None,
        delay: Duration = 0,
        *,
        sync: bool = False,
    ) -> Frontier:
        """Return one of the store's frontiers, and create it if need be. See `Frontier`."""
        return Frontier._within(self, name, rules_of(lease, attempts, revisit, delay), sync)

    def frontiers(self) -> list[str]:
        """Return the names of the store's frontiers in order."""
        return [name.decode(errors="surrogateescape") for name in self._source.frontiers()]

    def drop_set(self, name: str) -> bool:
        """Forget a set and its frontier at once, and return whether there was such a set."""
        return self._source.drop_set(set_name(name))

    def keys(
        self, *, prefix: Data | None = None, start: Data | None = None, stop: Data | None = None
    ) -> Keys:
        """Return a view of the keys that have `prefix`, from `start` up to but not at `stop`.

        Each loop over it, or over `reversed` of it, sees one moment, so the store may be changed
        meanwhile. Its `len` reads every key in it.
        """
        keys = Range(self._open_source, prefix, start, stop)
        return StoreKeys(keys, self._copies, instruction_of_caller())

    def __getitem__(self, key: Data) -> bytes:
        value = self._copies.take(key, instruction_of_caller()) if self._copies else None
        if value is None and (value := self._source.get(key)) is None:
            raise KeyError(key)
        return value

    def update(self, other: Any = (), /, **more: Data) -> None:  # noqa: ANN401
        """Put the pairs of a mapping or an iterable. Another store is read at one moment."""
        super().update(iter(other.items()) if isinstance(other, Reader) else other)
        for key, value in more.items():
            self[key] = value

    def __setitem__(self, key: Data, value: Data) -> None:
        self._source.put(key, value, _PLAIN)

    def __delitem__(self, key: Data) -> None:
        self.pop(key)

    @overload
    def pop(self, key: Data) -> bytes: ...
    @overload
    def pop(self, key: Data, default: bytes | _T = ...) -> bytes | _T: ...
    def pop(self, key: Data, default: object = _NO_DEFAULT) -> object:
        """Delete a key and return its value. Of several threads, only one gets it."""
        while (value := self._source.get(key)) is not None:
            if self._source.compare_and_swap(key, value, None, _PLAIN):
                return value
        if default is _NO_DEFAULT:
            raise KeyError(key)
        return default

    def popitem(self) -> tuple[bytes, bytes]:
        """Delete the first key, and return it with its value."""
        while (item := next(iter(self.items()), None)) is not None:
            if self._source.compare_and_swap(*item, None, _PLAIN):
                return item
        raise KeyError("the store is empty")

    def setdefault(self, key: Data, default: Data = b"") -> bytes:
        """Put `default` if the key is absent, and return the key's value."""
        while (value := self._source.get(key)) is None:
            if self._source.compare_and_swap(key, None, default, _PLAIN):
                return default.encode() if isinstance(default, str) else bytes(default)
        return value

    def clear(self) -> None:
        """Delete every key, at a cost that does not depend on their number."""
        self.delete_prefix(b"")

    def put(
        self,
        key: Data,
        value: Data,
        *,
        ttl: Duration | None = None,
        sync: bool = False,
        keep_ttl: bool = False,
    ) -> None:
        """Put a key."""
        self._source.put(key, value, write_options(ttl, sync, keep_ttl))

    def delete(self, key: Data, *, sync: bool = False) -> None:
        """Delete a key, whether or not it is there. Unlike `del`, this does not read it."""
        batch = WriteBatch()
        batch.delete(key)
        self.write(batch, sync=sync)

    def delete_range(self, start: Data, stop: Data, *, sync: bool = False) -> None:
        """Delete the keys from `start` up to but not at `stop`, at the cost of one write."""
        batch = WriteBatch()
        batch.delete_range(start, stop)
        self.write(batch, sync=sync)

    def delete_prefix(self, prefix: Data, *, sync: bool = False) -> None:
        """Delete the keys that start with `prefix`, at the cost of one write."""
        batch = WriteBatch()
        batch.delete_prefix(prefix)
        self.write(batch, sync=sync)

    def write(
        self,
        batch: WriteBatch,
        *,
        ttl: Duration | None = None,
        sync: bool = False,
        keep_ttl: bool = False,
    ) -> None:
        """Apply all of a batch. One that has an expectation needs `write_if`."""
        self._source.write(_native_batch(batch), write_options(ttl, sync, keep_ttl))

    def write_if(
        self,
        batch: WriteBatch,
        *,
        ttl: Duration | None = None,
        sync: bool = False,
        keep_ttl: bool = False,
    ) -> bool:
        """Apply all of a batch if each of its expectations holds, and return whether they did."""
        return self._source.write_if(_native_batch(batch), write_options(ttl, sync, keep_ttl))

    def put_if_absent(
        self, key: Data, value: Data = b"", *, ttl: Duration | None = None, sync: bool = False
    ) -> bool:
        """Put a key if it is absent, and return whether it was."""
        return answered_or_undone(self._source.put_if_absent, key, value, write_options(ttl, sync))

    def put_many_if_absent(
        self,
        keys: Iterable[Data],
        value: Data = b"",
        *,
        ttl: Duration | None = None,
        sync: bool = False,
    ) -> list[bool]:
        """Put each key that is absent, and return which were. Of two equal keys the first wins."""
        put = self._source.put_many_if_absent
        return answered_or_undone(put, keys, value, write_options(ttl, sync))

    def compare_and_swap(
        self,
        key: Data,
        expected: Data | None,
        desired: Data | None,
        *,
        ttl: Duration | None = None,
        sync: bool = False,
        keep_ttl: bool = False,
    ) -> bool:
        """Make a key `desired` if it is `expected`, and return whether it was. None is "absent"."""
        options = write_options(ttl, sync, keep_ttl)
        return self._source.compare_and_swap(key, expected, desired, options)

    def increment(
        self, key: Data, delta: int = 1, *, ttl: Duration | None = None, sync: bool = False
    ) -> int:
        """Add to a counter, which is a 64-bit number in decimal text, and return the sum.

        An absent key counts as 0 and takes `ttl`. One that is there keeps its expiry.
        """
        return self._source.increment(key, counter_delta(delta), write_options(ttl, sync))

    def set_expiry(self, key: Data, ttl: Duration | None, *, sync: bool = False) -> bool:
        """Make a key expire `ttl` from now, or with None never. Return whether it was there."""
        return self._source.set_expiry(key, ttl_seconds(ttl), write_options(None, sync))

    def transact(
        self,
        body: Callable[[Transaction], _T],
        *,
        ttl: Duration | None = None,
        sync: bool = False,
        keep_ttl: bool = False,
    ) -> _T:
        """Run `body(transaction)`, apply its writes at once, and return what it returned.

        If a key that it read has changed meanwhile, the body runs again. If it raises an exception,
        nothing is written. After 8 conflicts other writers wait while it runs, so it must not wait
        for one.
        """
        results = []
        self._source.transact(
            lambda native: results.append(body(Transaction(native))),
            write_options(ttl, sync, keep_ttl),
        )
        return results[-1]

    def load(
        self,
        pairs: Mapping[Any, Data] | Iterable[tuple[Data, Data]],
        *,
        ttl: Duration | None = None,
    ) -> None:
        """Put any number of keys and values, in any order, as one durable write.

        For millions of keys it is faster than batches. Of two pairs with one key the later wins.
        If `pairs` raises an exception, nothing is written.
        """
        self._source.load(pairs.items() if isinstance(pairs, Mapping) else pairs, ttl_seconds(ttl))

    def snapshot(self) -> Snapshot:
        """Return a mapping of this moment, which later writes leave as it is."""
        return Snapshot(self._source.snapshot())

    def refresh(self) -> None:
        """Bring a read-only store up to what its writer has written."""
        self._source.refresh()

    def flush(self) -> None:
        """Move all writes so far from memory into tables."""
        self._source.flush()

    def compact(self, start: Data | None = None, stop: Data | None = None) -> None:
        """Rewrite every table, or those that touch the keys from `start` up to `stop`."""
        if start is None and stop is None:
            self._source.compact()
        else:
            self._source.compact_range(*_bounds(start, stop))

    def wait_for_compaction(self) -> None:
        """Return once no background work is due."""
        self._source.wait_for_compaction()

    def checkpoint(self, directory: Path) -> None:
        """Make `directory`, which must not exist, a store that holds this moment's keys."""
        self._source.checkpoint(path_bytes(directory))

    def backup(self, repository: Path) -> BackupReport:
        """Add this moment's keys to a repository of backups, copying only the tables it lacks."""
        return self._source.backup(path_bytes(repository))

    def estimate_range(self, start: Data | None = None, stop: Data | None = None) -> RangeEstimate:
        """Return roughly how many keys and bytes the store or a range holds, with no I/O."""
        return self._source.estimate_range(*_bounds(start, stop))

    def export_filter(self, false_positive_rate: float = 0.01) -> BloomFilter:
        """Return a filter of the keys that are live at this moment."""
        rate = number("false_positive_rate", false_positive_rate)
        return BloomFilter._wrap(self._source.export_filter(rate))

    def stats(self) -> Stats:
        """Return the store's statistics."""
        return self._source.stats()

    def metrics(self) -> str:
        """Return the store's statistics in Prometheus's text format."""
        return self._source.metrics()

    def _open_source(self) -> _native.Source:
        return self._source


_AFTER_EVERY_KEY = b"\xff" * (2**16 + 1)


def _bounds(start: Data | None, stop: Data | None) -> tuple[Data, Data]:
    return b"" if start is None else start, _AFTER_EVERY_KEY if stop is None else stop
