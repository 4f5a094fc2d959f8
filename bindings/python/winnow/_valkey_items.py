"""How the items of a set at a URL are spread over the servers' keys."""

from __future__ import annotations

import math
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from . import _native
from ._arrays import Flags, Items, is_array, mask_of
from ._errors import InvalidArgumentError
from ._key_rule import KeyRule
from ._values import Data

_T = TypeVar("_T")

# An item is in the key NAME:N, where N is its CRC-32 modulo this. All clients of a set must agree
# on that, so it never changes.
_KEYS = 4096
_MAX_ITEM_BYTES = 256 << 20
_MAX_TTL_MS = 10**15


def keys_of(name: str) -> list[bytes]:
    return [f"{name}:{number}".encode() for number in range(_KEYS)]


def milliseconds(ttl_seconds: float) -> int:
    """0 is never."""
    return 0 if math.isinf(ttl_seconds) else math.ceil(min(ttl_seconds * 1000, _MAX_TTL_MS))


class Batch:
    """The items of one call, and perhaps their values, by key."""

    def __init__(
        self, keys: list[bytes], rule: KeyRule, items: Items, values: Items | None = None
    ) -> None:
        self._is_array = is_array(items)
        self.items = _all_bytes(items, rule)
        self.values = None if values is None else _all_bytes(values, KeyRule(None, None))
        if self.values is not None and len(self.values) != len(self.items):
            raise InvalidArgumentError(
                f"there are {len(self.items)} items, but {len(self.values)} values"
            )
        self.places: dict[bytes, list[int]] = defaultdict(list)
        for place, item in enumerate(self.items):
            self.places[keys[zlib.crc32(item) % _KEYS]].append(place)

    def items_of(self, key: bytes) -> list[bytes]:
        return [self.items[place] for place in self.places[key]]

    def arguments(self, key: bytes) -> list[bytes]:
        """The key's items, each followed by its value if there are values."""
        if self.values is None:
            return self.items_of(key)
        return [each for i in self.places[key] for each in (self.items[i], self.values[i])]

    def as_given(self, flags: list[bool]) -> Flags:
        """A mask if the items came as an array."""
        return mask_of(bytearray(flags)) if self._is_array else flags

    def in_order(self, by_key: Mapping[bytes, Sequence[_T]]) -> list[_T]:
        answers: list[Any] = [None] * len(self.items)
        for key, places in self.places.items():
            for place, answer in zip(places, by_key[key]):
                answers[place] = answer
        return answers


def bytes_of(data: Data) -> bytes:
    return data.encode() if isinstance(data, str) else bytes(memoryview(data))


def _all_bytes(items: Items, rule: KeyRule) -> list[bytes]:
    data = _native.keys_of(items, rule)
    if (size := max(map(len, data), default=0)) > _MAX_ITEM_BYTES:
        raise InvalidArgumentError(f"an item has {size} bytes, and the limit is {_MAX_ITEM_BYTES}")
    return data
