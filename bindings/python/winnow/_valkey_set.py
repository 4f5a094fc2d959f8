"""A SeenSet that servers keep, with the module in bindings/valkey."""

from __future__ import annotations

import math
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from ._errors import ClosedError, InvalidArgumentError
from ._valkey_client import Client, Command
from ._values import Data

# An item is in the key NAME:N, where N is its CRC-32 modulo this. All clients of a set must agree
# on that, so it never changes.
_KEYS = 4096
_MAX_ITEM_BYTES = 65_500
_MAX_TTL_MS = 10**15
_KEYS_SCANNED_AT_ONCE = 64
_ITEMS_SCANNED_AT_ONCE = 1000


def _bytes_of(item: Data) -> bytes:
    data = item.encode() if isinstance(item, str) else bytes(memoryview(item))
    if len(data) > _MAX_ITEM_BYTES:
        raise InvalidArgumentError(
            f"an item has {len(data)} bytes, and the limit is {_MAX_ITEM_BYTES}"
        )
    return data


class ValkeySet:
    """It has the methods that SeenSet calls on a store and on a native set."""

    def __init__(self, url: str, ttl_seconds: float | None) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            raise InvalidArgumentError("the URL's host is malformed") from None
        name = unquote(parts.path[1:])
        if not name or parts.fragment:
            raise InvalidArgumentError("a set's URL ends in its name: valkey://HOST:PORT/NAME")
        self._keys = [f"{name}:{number}".encode() for number in range(_KEYS)]
        self._ttl_seconds = ttl_seconds or math.inf
        self._is_closed = False
        self._client = Client(parts)
        self.path = f"{parts.scheme}://{self._client.address}/{name}"  # With no password.
        try:
            self.contains(b"")  # A server that lacks the module is found out at once.
        except BaseException:
            self.close()
            raise

    def ttl(self) -> float:
        return self._ttl_seconds

    def add(self, item: Data, ttl: float | None, receipts: object) -> bool:
        return self.add_many([item], ttl, receipts)[0]

    def add_many(self, items: Iterable[Data], ttl: float | None, _receipts: object) -> list[bool]:
        seconds = ttl or self._ttl_seconds
        if math.isinf(seconds):
            return self._ask(items, "SEEN.ADD")
        return self._ask(items, "SEEN.ADDEX", math.ceil(min(seconds * 1000, _MAX_TTL_MS)))

    def contains(self, item: Data) -> bool:
        return self.contains_many([item])[0]

    def contains_many(self, items: Iterable[Data]) -> list[bool]:
        return self._ask(items, "SEEN.HAS")

    def discard(self, item: Data) -> None:
        data = _bytes_of(item)
        self._run([("SEEN.DEL", self._key_of(data), data)])

    def clear(self) -> None:
        self._run([("UNLINK", key) for key in self._keys])

    def __iter__(self) -> Iterator[bytes]:
        for first in range(0, _KEYS, _KEYS_SCANNED_AT_ONCE):
            cursors = dict.fromkeys(self._keys[first : first + _KEYS_SCANNED_AT_ONCE], b"0")
            # A key's items come in order, but after a failover its scan starts again.
            last: dict[bytes, bytes] = {}
            while cursors:
                scans = [
                    ("SEEN.SCAN", key, cursor, "COUNT", _ITEMS_SCANNED_AT_ONCE)
                    for key, cursor in cursors.items()
                ]
                for key, (cursor, items) in zip(list(cursors), self._run(scans)):
                    cursors[key] = cursor
                    for item in items:
                        if key not in last or item > last[key]:
                            last[key] = item
                            yield item
                cursors = {key: cursor for key, cursor in cursors.items() if cursor != b"0"}

    def count(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def refresh(self) -> None:
        """Every answer is already up to date."""

    def close(self) -> None:
        self._is_closed = True
        self._client.close()

    def _key_of(self, item: bytes) -> bytes:
        return self._keys[zlib.crc32(item) % _KEYS]

    def _run(self, commands: Sequence[Command]) -> list[Any]:
        if self._is_closed:
            raise ClosedError(f"{self.path}: the set is closed")
        return self._client.run(commands)

    def _ask(self, items: Iterable[Data], command: str, *arguments: int) -> list[bool]:
        """Send one command for each key that has some of the items."""
        if isinstance(items, (str, bytes, bytearray, memoryview)):
            raise TypeError("expected an iterable of items, not a single one")
        data = [_bytes_of(item) for item in items]
        by_key = defaultdict(list)
        for index, item in enumerate(data):
            by_key[self._key_of(item)].append(index)
        replies = self._run(
            [(command, key, *arguments, *(data[i] for i in some)) for key, some in by_key.items()]
        )
        answers = [False] * len(data)
        for indexes, flags in zip(by_key.values(), replies):
            for index, flag in zip(indexes, flags):
                answers[index] = bool(flag)
        return answers
