"""A SeenSet that servers keep, with the module in bindings/valkey."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from ._arrays import Flags, Items
from ._errors import DataLossError, FailedPreconditionError
from ._key_rule import NORMALIZATIONS, KeyRule, key_rule_of
from ._valkey_claims import ValkeyClaim, add
from ._valkey_client import Client
from ._valkey_connections import Command
from ._valkey_items import Batch, keys_of, milliseconds
from ._valkey_keeper import Keeper
from ._valkey_url import parse_url
from ._values import Item

_KEYS_SCANNED_AT_ONCE = 64
_ITEMS_SCANNED_AT_ONCE = 1000
# A key's items come in the order of this much of their starts.
_ORDERED_BYTES = 65_520


def _words_of(rule: KeyRule) -> str:
    return " ".join([*rule.names(), *(["hash"] if rule.hash else [])])


class ValkeySet:
    """It has the methods that SeenSet calls on a store and on a native set."""

    def __init__(self, url: str, ttl_seconds: float | None, rule: KeyRule, rekey: bool) -> None:
        parsed = parse_url(url)
        self.path = parsed.without_secrets
        self._keys = keys_of(parsed.name)
        self._settings_key = f"{parsed.name}:settings".encode()
        self._claims: set[weakref.ref[ValkeyClaim]] = set()
        self._adds = self._repeats = 0
        self._client = Client(parsed)
        self._keeper = Keeper(self._client)
        try:
            settings = self._read_settings()
            self._rule = self._agree_on_rule(settings.get(b"keys", b""), rule, rekey)
            self._ttl_seconds = self._agree_on_ttl(settings.get(b"ttl", b"inf"), ttl_seconds)
        except BaseException:
            self.close()
            raise

    def ttl(self) -> float:
        return self._ttl_seconds

    def rule(self) -> KeyRule:
        return self._rule

    def add(self, item: Item, ttl: float | None, receipts: list[Any]) -> bool:
        return bool(self.add_many([item], ttl, receipts)[0])

    def add_many(self, items: Items, ttl: float | None, receipts: list[Any]) -> Flags:
        batch = Batch(self._keys, self._rule, items)
        return batch.as_given([first is None for first in self._add(batch, ttl, receipts)])

    def first_values(
        self, items: Items, values: Items, ttl: float | None, receipts: list[Any]
    ) -> list[bytes | None]:
        return self._add(Batch(self._keys, self._rule, items, values), ttl, receipts)

    def claim(self) -> ValkeyClaim:
        claim = ValkeyClaim(
            self._keeper, self._keys, self._rule, self._ttl_seconds, self._count_adds
        )
        self._claims.add(weakref.ref(claim, self._claims.discard))
        return claim

    def update(self, other: ValkeySet) -> None:
        own_key = dict(zip(other._keys, self._keys))
        for pages in other._pages("WITHDETAILS"):
            merges = [("SEEN.MERGE", own_key[key], "LONGER", *page) for key, page in pages if page]
            self._run(merges, writes=True)

    def contains(self, item: Item) -> bool:
        return bool(self.contains_many([item])[0])

    def contains_many(self, items: Items) -> Flags:
        batch = Batch(self._keys, self._rule, items)
        replies = self._run([("SEEN.HAS", key, *batch.items_of(key)) for key in batch.places])
        return batch.as_given(list(map(bool, batch.in_order(dict(zip(batch.places, replies))))))

    def discard(self, item: Item) -> None:
        batch = Batch(self._keys, self._rule, [item])
        self._run([("SEEN.DEL", key, *batch.items) for key in batch.places], writes=True)

    def clear(self) -> None:
        self._release_claims()
        self._client.run([("UNLINK", key) for key in self._keys], writes=True)
        self._keeper.forgive_changes()

    def __iter__(self) -> Iterator[bytes]:
        # After a failover a key's scan starts again. So each key has the start of its last item,
        # and the items so far that have that start.
        last: dict[bytes, tuple[bytes, set[bytes]]] = {}
        for pages in self._pages():
            for key, items in pages:
                for item in items:
                    start = item[:_ORDERED_BYTES]
                    if key not in last or start > last[key][0]:
                        last[key] = start, set()
                    if start == last[key][0] and item not in last[key][1]:
                        last[key][1].add(item)
                        yield item

    def count(self) -> int:
        return sum(self._run([("SEEN.CARD", key) for key in self._keys]))

    def stats(self) -> tuple[int, int, int]:
        return self.count(), self._adds, self._repeats

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def refresh(self) -> None:
        """Every answer is already up to date."""

    def close(self) -> None:
        try:
            if not self._client.is_closed:
                self._release_claims()
                self._keeper.try_to_settle()
        finally:
            self._client.close()

    def _read_settings(self) -> dict[bytes, bytes]:
        """The set remembers each as the value of an item, so that it lasts as the others do."""
        scan = ("SEEN.SCAN", self._settings_key, 0, "COUNT", 100, "WITHDETAILS")
        [(_, found)] = self._client.run([scan])
        return dict(zip(found[::3], found[1::3]))

    def _remember(self, name: str, value: str) -> None:
        merge = ("SEEN.MERGE", self._settings_key, "REPLACE", name, value, 0)
        self._client.run([merge], writes=True)

    def _agree_on_rule(self, text: bytes, given: KeyRule, rekey: bool) -> KeyRule:
        words = text.decode(errors="replace").split()
        if not {*NORMALIZATIONS, "hash"}.issuperset(words):
            raise FailedPreconditionError(f"{self.path}: its keys need a newer Winnow: {text!r}")
        had = key_rule_of(set(words) - {"hash"}, "hash" in words)
        rule = KeyRule(
            given.normalize or had.normalize, had.hash if given.hash is None else given.hash
        )
        if rule == had:
            return rule
        if not rekey and (words or self.count()):
            raise FailedPreconditionError(
                f"{self.path}: the set has keys that were made with [{_words_of(had)}], and these "
                f"would be made with [{_words_of(rule)}]; give rekey=True if they mean the same"
            )
        self._remember("keys", _words_of(rule))
        return rule

    def _agree_on_ttl(self, text: bytes, given: float | None) -> float:
        try:
            remembered = float(text)
        except ValueError:
            raise DataLossError(f"{self.path}: its TTL is {text!r}, which is no number") from None
        if given is None or given == remembered:
            return remembered
        self._remember("ttl", repr(given))
        return given

    def _add(self, batch: Batch, ttl: float | None, receipts: list[Any]) -> list[bytes | None]:
        self._client.check_open()
        answers = add(self._keeper, batch, milliseconds(ttl or self._ttl_seconds), receipts)
        self._count_adds([answer is None for answer in answers])
        return answers

    def _count_adds(self, flags: list[bool]) -> None:
        adds, repeats = len(flags), flags.count(False)
        self._adds += adds
        self._repeats += repeats

    def _release_claims(self) -> None:
        for reference in list(self._claims):
            if claim := reference():
                claim.release()

    def _run(self, commands: Sequence[Command], *, writes: bool = False) -> list[Any]:
        self._keeper.settle({command[1] for command in commands}, is_read=True)
        return self._client.run(commands, writes=writes)

    def _pages(self, *options: str) -> Iterator[list[tuple[bytes, list[Any]]]]:
        """Scan the keys, and give a page of each of several at a time."""
        for first in range(0, len(self._keys), _KEYS_SCANNED_AT_ONCE):
            cursors = dict.fromkeys(self._keys[first : first + _KEYS_SCANNED_AT_ONCE], b"0")
            while cursors:
                replies = self._run(
                    [
                        ("SEEN.SCAN", key, cursor, "COUNT", _ITEMS_SCANNED_AT_ONCE, *options)
                        for key, cursor in cursors.items()
                    ]
                )
                yield [(key, page) for key, (_, page) in zip(cursors, replies)]
                cursors = {key: at for key, (at, _) in zip(cursors, replies) if at != b"0"}
