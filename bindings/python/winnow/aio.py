"""Sets and frontiers for asyncio. Each call does what its namesake in `winnow` does.

    async with await winnow.aio.SeenSet.open("seen") as seen:
        is_new = await seen.add(url)

No call blocks the loop, and the calls on one object take turns. An add that is cancelled leaves its
items new, and so does a load until it has read the last of them. A pop that is cancelled leaves its
task queued. Any other call that is cancelled either never begins, or runs to its end.
"""

from __future__ import annotations

import asyncio
import itertools
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from operator import methodcaller
from typing import Any, Generic, TypeVar

from . import _claim, _frontier, _near_set, _seen_set
from ._arrays import Flags, Items, is_array
from ._filters import BloomFilter
from ._frontier import LONGEST_SLEEP_SECONDS, FailedTask, FrontierCounts
from ._reports import SetStats
from ._runner import Runner
from ._values import Data, Duration, Item, NotPicklable, Path, SetTtl, set_ttl_seconds

__all__ = ["Claim", "Frontier", "NearClaim", "NearSet", "SeenSet", "Task"]

_ITEMS_READ_AT_ONCE = 1000

_T = TypeVar("_T")
_Plain = TypeVar("_Plain", _seen_set.SeenSet, _near_set.NearSet, _frontier.Frontier)
_PlainClaim = TypeVar("_PlainClaim", bound=_claim.ClaimBase)
_Self = TypeVar("_Self", bound="_Opened[Any]")
_SelfClaim = TypeVar("_SelfClaim", bound="_ClaimBase[Any]")


def _unless_stopped(items: Iterable[_T], stop: threading.Event) -> Iterator[_T]:
    for item in items:
        if stop.is_set():
            break
        yield item
    if stop.is_set():
        raise asyncio.CancelledError


class _Opened(NotPicklable, Generic[_Plain]):
    _plain_class: Callable[..., _Plain]

    def __init__(self, plain: _Plain) -> None:
        """Wrap one that is open already, such as one inside a store."""
        self._plain: _Plain = plain
        self._runner = Runner()

    @classmethod
    async def open(cls: type[_Self], where: Path, *arguments: Any, **options: Any) -> _Self:  # noqa: ANN401
        """Open one, with the arguments of its namesake."""
        plain: Any = await Runner().run(
            lambda: cls._plain_class(where, *arguments, **options), undo=methodcaller("close")
        )
        return cls(plain)

    async def refresh(self) -> None:
        """Bring a read-only one up to what its writer has done."""
        await self._runner.run(self._plain.refresh)

    async def close(self) -> None:
        """Close it, once the calls that are under way have ended."""
        await self._runner.run(self._plain.close, must_run=True)

    async def __aenter__(self: _Self) -> _Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


class _ClaimBase(NotPicklable, Generic[_PlainClaim]):
    def __init__(self, plain: _PlainClaim, runner: Runner) -> None:
        self._plain, self._runner = plain, runner

    async def commit(self) -> None:
        """Make the items members."""
        await self._runner.run(self._plain.commit)

    async def release(self) -> None:
        """Make the items new again, unless they are committed."""
        await self._runner.run(self._plain.release, must_run=True)

    async def __aenter__(self: _SelfClaim) -> _SelfClaim:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        await self._runner.run(lambda: self._plain.__exit__(kind), must_run=True)

    async def _hold(self, add: Callable[[], _T]) -> _T:
        # It must not commit items of which nobody was told.
        return await self._runner.run(add, undo=lambda _: self._plain._claim.release())


class Claim(_ClaimBase[_claim.Claim]):
    """A `winnow.Claim`, for `async with`. An add that is cancelled may release the claim."""

    async def add(self, item: Item, ttl: SetTtl = ...) -> bool:
        """Hold an item if it is new, and return whether it is."""
        return await self._hold(lambda: self._plain.add(item, ttl))

    async def add_many(self, items: Items, ttl: SetTtl = ...) -> Flags:
        """Hold the items that are new, and return which are."""
        return await self._hold(lambda: self._plain.add_many(items, ttl))


class NearClaim(_ClaimBase[_near_set.NearClaim]):
    """A `winnow.NearClaim`, for `async with`. An add that is cancelled may release the claim."""

    async def add(self, text: Item, id: Item) -> bytes | None:
        """Hold a text and return None if it is new, and else the id of the one that it matches."""
        return await self._hold(lambda: self._plain.add(text, id))

    async def add_many(self, texts: Items, ids: Items) -> list[bytes | None]:
        """Do as `add` does for each text."""
        return await self._hold(lambda: self._plain.add_many(texts, ids))


class SeenSet(_Opened[_seen_set.SeenSet]):
    """A `winnow.SeenSet`, in a folder or at a URL."""

    _plain_class = _seen_set.SeenSet

    async def add(self, item: Item, ttl: SetTtl = ...) -> bool:
        """Add an item, and return whether it is new."""
        return bool((await self.add_many((item,), ttl))[0])

    async def add_many(self, items: Items, ttl: SetTtl = ...) -> Flags:
        """Add the items at once, and return which are new."""
        return await self._runner.add(self._plain._set.add_many, items, set_ttl_seconds(ttl))

    async def first_values(
        self, items: Items, values: Items, ttl: SetTtl = ...
    ) -> list[bytes | None]:
        """Add each item with its value. Return None for a new one, and else its first value."""
        add = self._plain._set.first_values
        return await self._runner.add(add, items, values, set_ttl_seconds(ttl))

    def claim(self) -> Claim:
        """Return a claim, whose items count as seen only once the work on them is done."""
        return Claim(self._plain.claim(), self._runner)

    async def update(self, other: SeenSet | Items) -> None:
        """Add every item of `other`. Any but a set's are one `add_many`."""
        if isinstance(other, SeenSet):
            plain = other._plain
            await self._runner.run(lambda: self._plain.update(plain))
        else:
            await self.add_many(other)

    async def load(self, items: Items, ttl: SetTtl = ...) -> None:
        """Add any number of items as one durable write, without asking which are new."""
        stop = threading.Event()
        if not is_array(items) and not isinstance(items, (str, bytes, bytearray, memoryview)):
            items = _unless_stopped(items, stop)  # type: ignore[arg-type]
        try:
            await self._runner.run(lambda: self._plain.load(items, ttl))
        finally:
            stop.set()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        rest = await self._runner.run(lambda: iter(self._plain))
        while page := await self._runner.run(
            lambda: list(itertools.islice(rest, _ITEMS_READ_AT_ONCE))
        ):
            for item in page:
                yield item

    async def contains(self, item: Item) -> bool:
        """Return whether an item is in the set."""
        return await self._runner.run(lambda: item in self._plain)

    async def contains_many(self, items: Items) -> Flags:
        """Return whether each item is in the set."""
        return await self._runner.run(lambda: self._plain.contains_many(items))

    async def discard(self, item: Item) -> None:
        """Forget an item."""
        await self._runner.run(lambda: self._plain.discard(item))

    async def clear(self) -> None:
        """Forget every item, and release the set's claims."""
        await self._runner.run(self._plain.clear)

    async def count(self) -> int:
        """Count the items."""
        return await self._runner.run(lambda: len(self._plain))

    async def stats(self) -> SetStats:
        """Return the number of items, and of adds and repeats since this object was made."""
        return await self._runner.run(self._plain.stats)

    async def export_filter(self, false_positive_rate: float = 0.01) -> BloomFilter:
        """Return a filter of the items that are in the set at this moment."""
        return await self._runner.run(lambda: self._plain.export_filter(false_positive_rate))


class NearSet(_Opened[_near_set.NearSet]):
    """A `winnow.NearSet`."""

    _plain_class = _near_set.NearSet

    async def add(self, text: Item, id: Item) -> bytes | None:
        """Add a text and return None if it is new, and else the id of the one that it matches."""
        return (await self.add_many((text,), (id,)))[0]

    async def add_many(self, texts: Items, ids: Items) -> list[bytes | None]:
        """Do as `add` does for each text, all or nothing."""
        return await self._runner.add(self._plain._set.add_many, texts, ids, None)

    def claim(self) -> NearClaim:
        """Return a claim, whose texts count as seen only once the work on them is done."""
        return NearClaim(self._plain.claim(), self._runner)

    async def find(self, text: Item) -> bytes | None:
        """Return the id of the most similar text that matches, or None."""
        return await self._runner.run(lambda: self._plain.find(text))

    async def find_many(self, texts: Items) -> list[bytes | None]:
        """Do as `find` does for each text."""
        return await self._runner.run(lambda: self._plain.find_many(texts))

    async def discard(self, text: Item) -> None:
        """Forget a text that was added as new."""
        await self._runner.run(lambda: self._plain.discard(text))

    async def clear(self) -> None:
        """Forget every text, and release the set's claims."""
        await self._runner.run(self._plain.clear)

    async def count(self) -> int:
        """Count the texts that were new."""
        return await self._runner.run(lambda: len(self._plain))


class Task(NotPicklable):
    """A `winnow.Task`. A call that ends its lease runs even if it is cancelled."""

    def __init__(self, plain: _frontier.Task, runner: Runner) -> None:
        self._plain, self._runner = plain, runner
        self.key, self.payload, self.priority = plain.key, plain.payload, plain.priority
        self.group, self.attempt = plain.group, plain.attempt

    async def done(self) -> None:
        """Finish the task, and mark its key as done."""
        await self._runner.run(self._plain.done, must_run=True)

    async def retry(self, after: Duration = 0, **changes: Any) -> None:  # noqa: ANN401
        """Queue it again, unless it has no attempt left."""
        await self._runner.run(lambda: self._plain.retry(after, **changes), must_run=True)

    async def fail(self, reason: str = "", **changes: Any) -> None:  # noqa: ANN401
        """Put it among the failures."""
        await self._runner.run(lambda: self._plain.fail(reason, **changes), must_run=True)

    async def release(self) -> None:
        """Give it back with no attempt spent."""
        await self._runner.run(self._plain.release, must_run=True)

    async def forget(self) -> None:
        """Drop it, so that its key may be queued again."""
        await self._runner.run(self._plain.forget, must_run=True)

    async def extend(self) -> None:
        """Make the lease last for the frontier's `lease` from now."""
        await self._runner.run(self._plain.extend)


class Frontier(_Opened[_frontier.Frontier]):
    """A `winnow.Frontier`, in a folder or at a URL."""

    _plain_class = _frontier.Frontier

    async def push(self, key: Data, *fields: Any, **more: Any) -> bool:  # noqa: ANN401
        """Queue a task, and return True, unless its key is queued, leased, failed or done."""
        return await self._runner.run(lambda: self._plain.push(key, *fields, **more))

    async def push_many(
        self,
        tasks: Iterable[Data | tuple[Any, ...]],
        *fields: Any,  # noqa: ANN401
        **more: Any,  # noqa: ANN401
    ) -> list[bool]:
        """Push each task."""
        return await self._runner.run(lambda: self._plain.push_many(tasks, *fields, **more))

    async def pop(self) -> Task | None:
        """Lease the best task that is due, or return None if none is."""
        return await self._lease(self._plain.pop)

    async def take(self, key: Data, *fields: Any, **more: Any) -> Task | None:  # noqa: ANN401
        """Push a task and lease it at once. Return None where `push` would return False."""
        return await self._lease(lambda: self._plain.take(key, *fields, **more))

    async def next_due(self) -> float | None:
        """Return the seconds until a task may be due, or None if none is queued or leased."""
        return await self._runner.run(self._plain.next_due)

    async def tasks(self) -> AsyncIterator[Task]:
        """Pop each task as it comes due, until none is queued or leased."""
        while True:
            if (task := await self.pop()) is not None:
                yield task
            elif (wait := await self.next_due()) is None:
                return
            else:
                await asyncio.sleep(min(wait, LONGEST_SLEEP_SECONDS))

    async def knows(self, key: Data, group: Data | None = None) -> bool:
        """Return whether `push` would pass the key over."""
        return await self._runner.run(lambda: self._plain.knows(key, group))

    async def counts(self) -> FrontierCounts:
        """Count the tasks."""
        return await self._runner.run(self._plain.counts)

    async def failed(self) -> list[FailedTask]:
        """Return the failures, in the order of their keys."""
        return await self._runner.run(self._plain.failed)

    async def retry_failed(self) -> int:
        """Queue the failures again, and return how many there were."""
        return await self._runner.run(self._plain.retry_failed)

    async def _lease(self, lease: Callable[[], _frontier.Task | None]) -> Task | None:
        def release(task: _frontier.Task | None) -> None:
            if task is not None:
                task.release()

        task = await self._runner.run(lease, undo=release)
        return None if task is None else Task(task, self._runner)
