"""A crawler's durable queue, with its seen-set."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Union

from . import _native
from ._errors import InvalidArgumentError
from ._reopen import Reopenable
from ._values import (
    Data,
    Duration,
    NewTask,
    NotPicklable,
    Path,
    Rules,
    Setback,
    TaskFields,
    importing_redis,
    integer,
    seconds,
    set_name,
    url_in,
)

if TYPE_CHECKING:
    from ._store import Store
    from ._valkey_frontier import ValkeyFrontier

    _Backend = Union[_native.Frontier, ValkeyFrontier]

# Another worker may queue a task at any moment, so a wait is made of short ones.
LONGEST_SLEEP_SECONDS = 0.1
_MOST_ATTEMPTS = 2**63 - 1


@dataclass(frozen=True)
class FrontierCounts:
    """How many tasks are in each state. `queued` includes those that are not due yet."""

    queued: int
    leased: int
    done: int
    failed: int


@dataclass(frozen=True)
class FailedTask:
    """A task that has had its last attempt. `reason` tells why that one came to nothing."""

    key: bytes
    payload: bytes
    priority: int
    group: bytes | None
    attempt: int
    reason: str


class Task(NotPicklable):
    """A task that is leased to this worker. `attempt` counts from 1.

    Each call raises `AbortedError`, and changes nothing, once the lease has ended or has lapsed and
    been taken back.
    """

    __slots__ = ("_backend", "_lease", "attempt", "group", "key", "payload", "priority")

    def __init__(self, backend: _Backend, fields: TaskFields, lease: Any) -> None:  # noqa: ANN401
        self._backend, self._lease = backend, lease
        self.key, self.payload, self.priority, group, self.attempt, _ = fields
        self.group = group or None

    def done(self) -> None:
        """Finish the task, and mark its key as done."""
        self._backend.done(self._lease)

    def retry(
        self,
        after: Duration = 0,
        *,
        reason: str = "",
        payload: Data | None = None,
        priority: int | None = None,
    ) -> None:
        """Queue it again, perhaps with a new payload or priority, unless it has no attempt left."""
        self._backend.retry(
            self._lease, _wait_seconds("after", after), _setback(reason, payload, priority)
        )

    def fail(
        self, reason: str = "", *, payload: Data | None = None, priority: int | None = None
    ) -> None:
        """Put it among the failures, whatever attempts are left."""
        self._backend.fail(self._lease, _setback(reason, payload, priority))

    def extend(self) -> None:
        """Make the lease last for the frontier's `lease` from now."""
        self._backend.extend(self._lease)

    def release(self) -> None:
        """Give it back with no attempt spent."""
        self._backend.release(self._lease)

    def forget(self) -> None:
        """Drop it, so that its key may be queued again."""
        self._backend.forget(self._lease)

    def __repr__(self) -> str:
        return f"<winnow.Task {self.key!r}, attempt {self.attempt}>"


class Frontier(Reopenable):
    """A queue on disk that takes each key once, and loses no task however its workers end.

    Keys, payloads and groups are bytes, or a str as UTF-8, and come back as bytes. It is
    thread-safe. In a folder, the keys that are done are the `SeenSet` of the same name. At a
    `valkey://` URL any number of machines can share it, and there a key belongs to one group.
    """

    _HANDLES = ("_backend",)
    _backend: _Backend
    _store: Store | None = None  # None at a URL.
    _owns_store = True

    def __init__(
        self,
        where: Path,
        name: str = "",
        lease: Duration | None = 300,
        attempts: int | None = 5,
        revisit: Duration | None = None,
        delay: Duration = 0,
        shared: bool = False,
        *,
        sync: bool = False,
        **options: Any,  # noqa: ANN401
    ) -> None:
        """Open the frontier at `where`, and create it if need be.

        Args:
            where: The store's folder, or "valkey://[USER:PASSWORD@]HOST[:PORT],.../NAME".
            name: Which of the frontiers that are there.
            lease: How long a worker has for a task, or None for as long as it lives.
            attempts: How often a task is given out before it fails, or None for no limit.
            revisit: How long after it is done a key can be queued again, or None for never.
            delay: The least time between two tasks of one group.
            shared: Whether other processes use the folder too. A URL is always shared.
            sync: Make each change to a folder survive power loss too.
            **options: Those of `winnow.open`, for a folder.
        """
        from ._open import open as open_store  # Which needs this class, for `Store.frontier`.

        encoded_name, rules = set_name(name), rules_of(lease, attempts, revisit, delay)
        if url := url_in(where):
            for option in [*(["sync"] if sync else []), *options]:
                raise InvalidArgumentError(f"{option} is an option of a folder, not of a URL")
            with importing_redis():
                from ._valkey_frontier import ValkeyFrontier
            self._backend = ValkeyFrontier(url, encoded_name, rules)
            self._where = self._backend.path
            return
        store = open_store(where, shared=shared, **options)
        try:
            self._open_in(store, (encoded_name, rules, bool(sync)))
        except BaseException:
            store.close()
            raise

    @classmethod
    def _within(cls, store: Store, name: str, rules: Rules, sync: bool) -> Frontier:
        frontier = cls.__new__(cls)
        frontier._owns_store = False
        frontier._open_in(store, (set_name(name), rules, bool(sync)))
        return frontier

    def _open_in(self, store: Store, arguments: tuple[bytes, Rules, bool]) -> None:
        self._store, self._where, self._arguments = store, store.path, arguments
        self._open_handles()
        self._watch_forks()

    def _home(self) -> Store | None:
        return self._store

    def _open_handles(self) -> None:
        assert self._store is not None
        self._backend = self._store._source.frontier(*self._arguments)

    def push(
        self,
        key: Data,
        payload: Data = b"",
        priority: int = 0,
        group: Data | None = None,
        *,
        delay: Duration | None = None,
        even_if_done: bool = False,
    ) -> bool:
        """Queue a task, and return True, unless its key is queued, leased, failed or done.

        Higher priorities come first. `delay` is how long the group rests once this task is given
        out, in place of the frontier's.
        """
        return self._backend.push(_new_task(key, payload, priority, group, delay, even_if_done))

    def push_many(
        self,
        tasks: Iterable[Data | tuple[Any, ...]],
        payload: Data = b"",
        priority: int = 0,
        group: Data | None = None,
    ) -> list[bool]:
        """Push each task, which is a key or a tuple of `push`'s first arguments.

        What a task leaves out comes from the other arguments. After an error, some may be queued.
        """
        if isinstance(tasks, (str, bytes, bytearray, memoryview)):
            raise TypeError(f"expected an iterable of tasks, not one {type(tasks).__name__}")
        usual = (b"", payload, priority, group)
        new_tasks = []
        for task in tasks:
            given = task if isinstance(task, (tuple, list)) else (task,)
            if not 1 <= len(given) <= len(usual):
                raise TypeError("a task is a key, and perhaps its payload, priority and group")
            # A generator may reuse its buffer.
            fields: list[Any] = [
                bytes(each) if isinstance(each, (bytearray, memoryview)) else each
                for each in (*given, *usual[len(given) :])
            ]
            new_tasks.append(_new_task(*fields))
        return self._backend.push_many(new_tasks)

    def pop(self) -> Task | None:
        """Lease the best task that is due, or return None if none is."""
        leased = self._backend.pop()
        return None if leased is None else Task(self._backend, *leased)

    def take(
        self,
        key: Data,
        payload: Data = b"",
        priority: int = 0,
        group: Data | None = None,
        *,
        delay: Duration | None = None,
        even_if_done: bool = False,
    ) -> Task | None:
        """Push a task and lease it at once. Return None where `push` would return False."""
        leased = self._backend.take(_new_task(key, payload, priority, group, delay, even_if_done))
        return None if leased is None else Task(self._backend, *leased)

    def next_due(self) -> float | None:
        """Return the seconds until a task may be due, or None if none is queued or leased."""
        wait, unfinished = self._backend.peek()
        return wait if unfinished else None

    def tasks(self) -> Iterator[Task]:
        """Pop each task as it comes due, until none is queued or leased."""
        while True:
            if (task := self.pop()) is not None:
                yield task
            elif (wait := self.next_due()) is None:
                return
            else:
                time.sleep(min(wait, LONGEST_SLEEP_SECONDS))

    def knows(self, key: Data, group: Data | None = None) -> bool:
        """Return whether `push` would pass the key over."""
        return self._backend.contains(key, b"" if group is None else group)

    def counts(self) -> FrontierCounts:
        """Count the tasks, at once. A key that is revisited counts as done each time."""
        return FrontierCounts(*self._backend.counts())

    def failed(self) -> list[FailedTask]:
        """Return the failures, in the order of their keys."""
        return [
            FailedTask(key, payload, priority, group or None, attempt, why.decode(errors="replace"))
            for key, payload, priority, group, attempt, why in self._backend.failed()
        ]

    def retry_failed(self) -> int:
        """Queue the failures again with all their attempts, and return how many there were."""
        return self._backend.retry_failed()

    def refresh(self) -> None:
        """Bring a read-only frontier up to what its writer has done."""
        if self._store is not None:
            self._store.refresh()

    def close(self) -> None:
        """Give back the tasks that it has leased, with no attempt spent. It may be repeated.

        A frontier from `Store.frontier` leaves its store open.
        """
        self._closed = True
        try:
            if self._has_handles():
                self._backend.close()
        finally:
            if self._store is not None and self._owns_store:
                self._store.close()

    def __enter__(self) -> Frontier:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<winnow.Frontier in {self._where!r}>"


def rules_of(
    lease: Duration | None, attempts: int | None, revisit: Duration | None, delay: Duration
) -> Rules:
    return (
        _term_seconds("lease", lease),
        _MOST_ATTEMPTS if attempts is None else integer("attempts", attempts, 1, _MOST_ATTEMPTS),
        _term_seconds("revisit", revisit),
        _wait_seconds("delay", delay),
    )


def _term_seconds(name: str, term: Duration | None) -> float:
    length = math.inf if term is None else seconds(name, term)
    if length <= 0:
        raise InvalidArgumentError(f"{name} is {length:g} seconds, but must be positive")
    return length


def _wait_seconds(name: str, wait: Duration) -> float:
    length = seconds(name, wait)
    if not 0 <= length < math.inf:
        raise InvalidArgumentError(
            f"{name} is {length:g} seconds, but must be finite and not negative"
        )
    return length


def _priority(priority: int) -> int:
    if type(priority) is int and -(2**63) <= priority < 2**63:  # As below, in a third of the time.
        return priority
    return integer("priority", priority, -(2**63), 2**63 - 1)


def _new_task(
    key: Data,
    payload: Data,
    priority: int,
    group: Data | None,
    delay: Duration | None = None,
    even_if_done: bool = False,
) -> NewTask:
    return (
        key,
        payload,
        _priority(priority),
        b"" if group is None else group,
        None if delay is None else _wait_seconds("delay", delay),
        bool(even_if_done),
    )


def _setback(reason: object, payload: Data | None, priority: int | None) -> Setback:
    text = str(reason).encode(errors="backslashreplace")
    return text, payload, None if priority is None else _priority(priority)
