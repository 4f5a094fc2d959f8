"""Opening a store."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Callable
from typing import Literal

from . import _native
from ._errors import InvalidArgumentError, LockedError
from ._events import Event, Events
from ._store import Store
from ._values import Duration, Path, integer, number, path_bytes, seconds

# Python handles a signal only between calls, so a wait for the lock is made of short ones.
_LOCK_WAIT_SECONDS = 0.1


def open(
    path: Path,
    read_only: bool = False,
    *,
    shared: bool = False,
    create_if_missing: bool = True,
    lock_timeout: Duration = 0,
    memory_budget: int | None = None,
    write_buffer_size: int | None = None,
    block_cache_size: int | None = None,
    compression: Literal["none", "snappy", "lz4", "zstd"] | None = None,
    filter_kind: Literal["auto", "bloom", "ribbon", "none"] | None = None,
    filter_bits_per_key: float | None = None,
    filter_memory_limit: int | None = None,
    filter_prefix: int | tuple[bytes | str, int] | None = None,
    filter_range_bits_per_key: float | None = None,
    large_value_bytes: int | None = None,
    map_files: bool = True,
    max_open_files: int | None = None,
    background_threads: int | None = None,
    rewind_time: bool = False,
    on_event: Callable[[Event], object] | None = None,
) -> Store:
    """Open the store in a folder. Any number of read-only readers may work beside its writers.

    Sizes are in bytes. An option that is None has the engine's default.

    Args:
        path: The store's folder.
        read_only: Open a picture of the store that only `refresh` changes, and write nothing.
            Such a store can be pickled, and works after a fork.
        shared: Let several processes write at once, all of which must say so. Such a store can be
            pickled too, and works after a fork.
        create_if_missing: Create the store if its folder is missing or empty.
        lock_timeout: How long to wait for another writer to let go. Ctrl-C ends the wait.
        memory_budget: One cap on buffers, caches, filters and indexes, which it sizes.
        write_buffer_size: The size of a memtable. Two may be in memory.
        block_cache_size: How much memory may hold the entries that lookups have lately found.
        compression: That of new tables.
        filter_kind: That of new tables' filters.
        filter_bits_per_key: The filters' memory for each key, averaged over the store.
        filter_memory_limit: A cap on the filters' memory.
        filter_prefix: What of each key the filters also hold, so that prefix scans skip tables.
            It is a length, or a delimiter and its occurrence: `("/", 3)` is a URL's host.
        filter_range_bits_per_key: The memory for filters that let bounded scans skip tables.
        large_value_bytes: The size from which values go to value files; 0 is never.
        map_files: Read tables through mappings, which takes a handler for SIGBUS. If False, every
            read is a system call.
        max_open_files: How many tables stay open at once.
        background_threads: How many compactions may run at once.
        rewind_time: Set the store's time back, if a wrong clock has left it ahead.
        on_event: Called with each `Event`, shortly after it, on a thread of its own.
    """
    options: dict[str, object] = {
        "read_only": bool(read_only),
        "shared": bool(shared),
        "create_if_missing": bool(create_if_missing),
        "rewind_time": bool(rewind_time),
        "map_files": bool(map_files),
    }
    checks: list[tuple[str, object, Callable[[str, object], object]]] = [
        ("memory_budget", memory_budget, integer),
        ("write_buffer_size", write_buffer_size, integer),
        ("block_cache_size", block_cache_size, integer),
        ("compression", compression, _one_of("none", "snappy", "lz4", "zstd")),
        ("filter_kind", filter_kind, _one_of("auto", "bloom", "ribbon", "none")),
        ("filter_bits_per_key", filter_bits_per_key, number),
        ("filter_memory_limit", filter_memory_limit, integer),
        ("filter_prefix", filter_prefix, _prefix_rule),
        ("filter_range_bits_per_key", filter_range_bits_per_key, number),
        ("large_value_bytes", large_value_bytes, integer),
        ("max_open_files", max_open_files, _count),
        ("background_threads", background_threads, _count),
    ]
    options.update((name, check(name, value)) for name, value, check in checks if value is not None)
    timeout = seconds("lock_timeout", lock_timeout)
    if timeout < 0:
        raise InvalidArgumentError(f"lock_timeout is {timeout:g} seconds, but must not be negative")
    if on_event is not None and not callable(on_event):
        raise TypeError(f"on_event must be callable, not {type(on_event).__name__}")

    folder = path_bytes(path)
    source, events = _connect(folder, options, timeout, on_event)
    reopen = None
    if read_only or shared:  # A process that opens it again may have another working directory.
        again = options | {"create_if_missing": False, "rewind_time": False}
        reopen = functools.partial(_connect, os.path.realpath(folder), again, timeout)
    return Store(source, os.fsdecode(path), events, reopen)


def _connect(
    path: bytes,
    options: dict[str, object],
    timeout: float,
    on_event: Callable[[Event], object] | None,
) -> tuple[_native.Source, Events | None]:
    queue = None if on_event is None else _native.EventQueue()
    source = _open_within(timeout, path, options, queue)
    return source, None if queue is None or on_event is None else Events(queue, on_event)


def _open_within(
    timeout: float, path: bytes, options: dict[str, object], events: _native.EventQueue | None
) -> _native.Source:
    deadline = time.monotonic() + timeout
    while True:
        left = max(deadline - time.monotonic(), 0)
        try:
            return _native.open(path, options, min(left, _LOCK_WAIT_SECONDS), events)
        except LockedError:
            if left <= _LOCK_WAIT_SECONDS:
                raise


def _count(name: str, value: object) -> int:
    return integer(name, value, 0, 2**31 - 1)


def _one_of(*choices: str) -> Callable[[str, object], int]:
    """The choices are in the order of the engine's enumeration."""

    def check(name: str, value: object) -> int:
        if not isinstance(value, str):
            raise TypeError(f"{name} must be a str, not {type(value).__name__}")
        if value not in choices:
            raise InvalidArgumentError(f"{name} is {value!r}, but must be one of {choices}")
        return choices.index(value)

    return check


def _prefix_rule(name: str, rule: object) -> tuple[int, int]:
    """A count and a delimiter, which is -1 for a fixed length."""
    if not isinstance(rule, tuple):
        return _count(name, rule), -1
    if len(rule) != 2 or not isinstance(rule[0], (bytes, str)):
        raise TypeError(f"{name} must be a length, or a delimiter and its occurrence")
    delimiter = rule[0].encode() if isinstance(rule[0], str) else rule[0]
    if len(delimiter) != 1:
        raise InvalidArgumentError(f"the delimiter of {name} must be one byte, not {rule[0]!r}")
    return _count(name, rule[1]), delimiter[0]
