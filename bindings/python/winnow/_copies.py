"""Making `dict(db)` a copy of one moment.

Python copies a mapping by listing its `keys()`, and then looking each one up. By then a key may
have expired, or another thread may have deleted it. Nothing tells a mapping that it is being
copied, except that all those calls come from one instruction of the caller's.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from typing import Any

from ._scan import Items, Keys, Range


def instruction_of_caller() -> object:
    """That of whoever called the function that calls this."""
    frame = sys._getframe(1).f_back
    return frame and (id(frame), frame.f_code, frame.f_lasti)


class Copies(dict[int, tuple[object, dict[bytes, bytes]]]):
    """For each thread that is copying a store: its instruction, and the values that it lacks."""

    def take(self, key: Any, instruction: object) -> bytes | None:  # noqa: ANN401
        thread = threading.get_ident()
        copier, values = self.get(thread, (None, {}))
        value = values.pop(key, None) if copier == instruction and type(key) is bytes else None
        if value is None or not values:
            self.pop(thread, None)
        return value


class StoreKeys(Keys):
    """A view of a store's keys, which may be the start of a copy."""

    def __init__(self, keys: Range, copies: Copies, instruction: object) -> None:
        super().__init__(keys)
        self._copies = copies
        self._instruction = instruction

    def __iter__(self) -> Iterator[bytes]:
        if instruction_of_caller() != self._instruction:
            return super().__iter__()
        values = dict(iter(Items(self._range)))
        if values:
            self._copies[threading.get_ident()] = self._instruction, values
        return iter(list(values))
