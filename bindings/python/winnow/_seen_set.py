"""An exact, durable set."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from . import _native
from ._arrays import Flags, Items, is_array
from ._claim import Claim
from ._errors import FailedPreconditionError, InvalidArgumentError, UnimplementedError
from ._filters import BloomFilter
from ._key_rule import KeyRule, Normalize, key_rule_of
from ._receipts import answered_or_undone
from ._reopen import Reopenable
from ._reports import SetStats
from ._scan import Keys, Range
from ._values import (
    Item,
    Path,
    SetTtl,
    importing_redis,
    number,
    set_name,
    set_ttl_seconds,
    url_in,
)

if TYPE_CHECKING:
    from ._store import Store
    from ._valkey_set import ValkeySet

_ITEMS_UPDATED_AT_ONCE = 10_000


def _open_valkey_set(
    url: str, ttl: float | None, rule: KeyRule, rekey: bool, options: Iterable[str]
) -> ValkeySet:
    for name in options:
        raise InvalidArgumentError(f"{name} is an option of a set in a folder, not of one at a URL")
    with importing_redis():
        from ._valkey_set import ValkeySet
    return ValkeySet(url, ttl, rule, rekey)


class SeenSet(Reopenable):
    """An exact set on disk, for asking "have I seen this before?".

    Items are bytes, a str as UTF-8, or an int or UUID as its text. The set is thread-safe: of
    several threads that add one item, just one is told that it is new. An `add` that has returned
    survives the death of the process, and one that raises has added nothing. It is the same set as
    C++, C and the `winnow` tool find in that folder under that name.

    The calls on many items also take a NumPy array or an Arrow column, and then give their flags
    as a NumPy array of bool.

    A set at a `valkey://` URL is kept by a server or cluster that has Winnow's module, and any
    number of machines can share it. A failover may make the latest items new again, unless the URL
    has `?wait=REPLICAS`.
    """

    _HANDLES = ("_set", "_add", "_contains")
    _store: Store | ValkeySet
    _local_store: Store | None = None  # The same, unless the set is at a URL.
    _set: _native.Set | ValkeySet
    _name: str | bytes
    _owns_store = True

    def __init__(
        self,
        where: Path,
        ttl: SetTtl = ...,
        name: str = "",
        *,
        normalize: Normalize | None = None,
        hash: bool | None = None,
        rekey: bool = False,
        sync: bool = False,
        **options: Any,  # noqa: ANN401
    ) -> None:
        """Open the set at `where`, and create it if need be.

        Args:
            where: The store's folder, or "valkey://[USER:PASSWORD@]HOST[:PORT],.../NAME", which
                takes no `name`, `sync` or options.
            ttl: How long after it is added an item is forgotten, or None for never. Adding it again
                before then does not renew it. The set remembers its TTL.
            name: Which of the store's sets. The set "" is the store's own keys.
            normalize: The differences between items that do not count: any of "url", "case" and
                "space". The set remembers them, and by default it uses those that it has.
            hash: Store a 128-bit digest in place of each item. The set remembers this too.
            rekey: Let `normalize` and `hash` replace what the set has. Its keys stay as they are.
            sync: Make each change survive power loss too, at the cost of a wait for the disk.
            **options: Those of `winnow.open`.
        """
        from ._open import open as open_store  # Which needs this class, for `Store.set`.

        self._name = name
        encoded_name, seconds = set_name(name), set_ttl_seconds(ttl)
        rule = key_rule_of(normalize, hash)
        if url := url_in(where):
            given = [option for option, value in (("name", name), ("sync", sync)) if value]
            self._store = _open_valkey_set(url, seconds, rule, rekey, [*given, *options])
            self._use(self._store)
            return
        store = open_store(where, **options)
        try:
            self._open_in(store, (encoded_name, seconds, bool(sync), rule, bool(rekey)))
        except BaseException:
            store.close()
            raise

    @classmethod
    def _within(
        cls, store: Store, name: str, ttl: SetTtl, sync: bool, rule: KeyRule, rekey: bool
    ) -> SeenSet:
        seen = cls.__new__(cls)
        seen._name, seen._owns_store = name, False
        seen._open_in(store, (set_name(name), set_ttl_seconds(ttl), bool(sync), rule, bool(rekey)))
        return seen

    def _open_in(
        self, store: Store, arguments: tuple[bytes, float | None, bool, KeyRule, bool]
    ) -> None:
        self._store = self._local_store = store
        self._arguments = arguments
        self._open_handles()
        self._watch_forks()

    def _home(self) -> Store | None:
        return self._local_store

    def _open_handles(self) -> None:
        assert self._local_store is not None
        self._use(self._local_store._source.set(*self._arguments))

    def _use(self, opened: _native.Set | ValkeySet) -> None:
        self._set, self._add, self._contains = opened, opened.add, opened.contains

    @property
    def normalize(self) -> tuple[str, ...]:
        """The differences between items that do not count."""
        return KeyRule(*self._set.rule()).names()

    @property
    def hash(self) -> bool:
        """Whether a digest is stored in place of each item, which is then what a loop gives."""
        return bool(self._set.rule()[1])

    @property
    def ttl(self) -> timedelta | None:
        """How long after it is added an item is forgotten, or None for never."""
        seconds = self._set.ttl()
        return None if math.isinf(seconds) else timedelta(seconds=seconds)

    def add(self, item: Item, ttl: SetTtl = ...) -> bool:
        """Add an item, and return whether it is new. `ttl` is this item's own."""
        receipts: list[Any] = []  # As in answered_or_undone, whose call would cost too much here.
        try:
            return self._add(item, None if ttl is ... else set_ttl_seconds(ttl), receipts)
        except BaseException:
            for receipt in receipts:
                self._set.discard(item) if receipt is True else receipt.take_back()
            raise

    def add_many(self, items: Items, ttl: SetTtl = ...) -> Flags:
        """Add the items at once, and return which are new. Of two equal items the first is.

        With about a thousand items to a call, this is several times as fast as `add`.
        """
        return answered_or_undone(self._set.add_many, items, set_ttl_seconds(ttl))

    def first_values(self, items: Items, values: Items, ttl: SetTtl = ...) -> list[bytes | None]:
        """Add each item with its value. Return None for a new one, and else its first value."""
        return answered_or_undone(self._set.first_values, items, values, set_ttl_seconds(ttl))

    def claim(self) -> Claim:
        """Return a claim, whose items count as seen only once the work on them is done."""
        return Claim(self._set.claim())

    def update(self, other: SeenSet | Items) -> None:
        """Add every item of `other`. Values and expiries stay, unless just one set is at a URL."""
        if isinstance(other, (str, bytes, bytearray, memoryview)):
            raise TypeError(f"expected an iterable of items, not one {type(other).__name__}")
        if isinstance(other, SeenSet):
            is_alike = other._set.rule() == self._set.rule()
            if type(other._set) is type(self._set) and (
                is_alike or isinstance(self._set, _native.Set)
            ):
                self._set.update(other._set)  # type: ignore[arg-type]
                return
            if other.hash:
                raise FailedPreconditionError(
                    "hashed keys can go only to a set that makes its keys alike, and both sets "
                    "must be in folders or both at URLs"
                )
        if is_array(other):
            self.add_many(other)
            return
        rest = iter(other)  # type: ignore[arg-type]
        while self.add_many(itertools.islice(rest, _ITEMS_UPDATED_AT_ONCE)):
            pass

    def load(self, items: Items, ttl: SetTtl = ...) -> None:
        """Add any number of items as one durable write, without asking which are new.

        It is the fastest way to seed a set. An item that is there already is replaced, which renews
        its TTL. If `items` raises an exception, nothing is added.
        """
        if not isinstance(self._set, _native.Set):
            raise UnimplementedError("load is for a set in a folder; one at a URL has update")
        self._set.load(items, is_array(items), set_ttl_seconds(ttl))

    def __contains__(self, item: Item) -> bool:
        return self._contains(item)

    def contains_many(self, items: Items) -> Flags:
        """Return whether each item is in the set. It is faster than a loop."""
        return self._set.contains_many(items)

    def discard(self, item: Item) -> None:
        """Forget an item, whether or not it is in the set."""
        self._set.discard(item)

    def clear(self) -> None:
        """Forget every item, and release the set's claims."""
        self._set.clear()

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._items())

    def __len__(self) -> int:
        """Count the items: at once, unless some can expire."""
        return self._set.count()

    def __bool__(self) -> bool:
        return bool(self._items())

    def stats(self) -> SetStats:
        """Return the number of items, and of adds and repeats since this object was made."""
        return SetStats(*self._set.stats())

    def export_filter(self, false_positive_rate: float = 0.01) -> BloomFilter:
        """Return a filter of the items that are in the set at this moment."""
        rate = number("false_positive_rate", false_positive_rate)
        if not isinstance(self._set, _native.Set):
            raise UnimplementedError("export_filter is for a set in a folder, not for one at a URL")
        return BloomFilter._wrap(self._set.export_filter(rate))

    def refresh(self) -> None:
        """Bring a read-only set up to what its writer has added."""
        self._store.refresh()

    def close(self) -> None:
        """Make a folder's changes durable, and release it or the servers. It may be repeated.

        A set from `Store.set` leaves its store open.
        """
        if self._owns_store:
            self._store.close()

    def __enter__(self) -> SeenSet:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        name = f" {self._name!r} in" if self._name else ""
        return f"<winnow.SeenSet{name} {self._store.path!r}>"

    def _items(self) -> Keys | ValkeySet:
        if not isinstance(self._set, _native.Set):
            return self._set
        native = self._set
        return Keys(Range(lambda: native, None, None, None))
