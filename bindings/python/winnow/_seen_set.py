"""An exact, durable set."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from . import _native
from ._errors import InvalidArgumentError
from ._open import open as open_store
from ._values import Data, Duration, NotPicklable, Path, integer, write_options


def _take_cache_bytes(options: dict[str, Any]) -> int:
    """Take the item cache's bytes out of the block cache's, and out of any budget."""
    blocks = options.get("block_cache_size")
    if blocks is None:
        blocks = _native.DEFAULT_BLOCK_CACHE_SIZE
    share = integer("block_cache_size", blocks) * 3 // 4
    if (budget := options.get("memory_budget")) is not None and integer("memory_budget", budget):
        # Filters and indexes need a small budget more, and this share never shrinks for them.
        share = min(share, budget // 8) if budget >= 16 << 20 else 0
        options["memory_budget"] = budget - share
    options["block_cache_size"] = blocks - share
    return share


class SeenSet(NotPicklable):
    """An exact set on disk, for asking "have I seen this before?".

    Items are bytes, or a str as UTF-8. The set is thread-safe: of several threads that add one
    item, just one is told that it is new. An `add` that has returned survives the death of the
    process. The folder is an ordinary store whose keys are the items, as `winnow dedupe` keeps one.
    """

    def __init__(
        self,
        where: Path,
        ttl: Duration | None = None,
        *,
        sync: bool = False,
        **options: Any,  # noqa: ANN401
    ) -> None:
        """Open the set in the folder `where`, and create it if need be.

        Args:
            where: The set's folder.
            ttl: How long after it is added an item is forgotten. Adding it again before then does
                not renew it.
            sync: Make each change survive power loss too, at the cost of a wait for the disk.
            **options: Those of `winnow.open`.
        """
        if scheme := re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", os.fsdecode(where)):
            raise InvalidArgumentError(f"a SeenSet is kept in a folder, not at a {scheme[0]} URL")
        writes = write_options(ttl, sync)
        may_cache = ttl is None and not options.get("read_only")
        cache_bytes = _take_cache_bytes(options) if may_cache else 0
        self._store = open_store(where, **options)
        if self._store.stats().time is not None:  # Items that were added with a TTL may expire.
            cache_bytes = 0
        self._set = _native.SeenSet(self._store._source, writes, cache_bytes)

    def add(self, item: Data) -> bool:
        """Add an item, and return whether it is new."""
        return self._set.add(item)

    def add_many(self, items: Iterable[Data]) -> list[bool]:
        """Add the items at once, and return which are new. Of two equal items the first is.

        With about a thousand items to a call, this is several times as fast as `add`.
        """
        return self._set.add_many(items)

    def __contains__(self, item: Data) -> bool:
        return self._set.contains(item)

    def contains_many(self, items: Iterable[Data]) -> list[bool]:
        """Return whether each item is in the set. It is faster than a loop."""
        return self._store.contains_many(items)

    def discard(self, item: Data) -> None:
        """Forget an item, whether or not it is in the set."""
        self._set.discard(item)

    def clear(self) -> None:
        """Forget every item."""
        self._set.clear()

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._store)

    def __len__(self) -> int:
        """Count the items, by reading them all."""
        return len(self._store)

    def __bool__(self) -> bool:
        return bool(self._store)

    def refresh(self) -> None:
        """Bring a read-only set up to what its writer has added."""
        self._store.refresh()

    def close(self) -> None:
        """Make all changes durable, and release the folder. Closing again does nothing."""
        self._set.drop_cache()
        self._store.close()

    def __enter__(self) -> SeenSet:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<winnow.SeenSet {self._store.path!r}>"
