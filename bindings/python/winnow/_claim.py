"""Items that are being worked on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._arrays import Flags, Items
from ._values import Item, NotPicklable, SetTtl, set_ttl_seconds

if TYPE_CHECKING:
    from ._valkey_claims import ValkeyClaim

_T = TypeVar("_T")
_Claim = TypeVar("_Claim", bound="ClaimBase")


class ClaimBase(NotPicklable):
    """What the claims of every kind of set share."""

    def __init__(self, native: _native.Claim | ValkeyClaim) -> None:
        self._claim = native
        self._was_released = False

    def commit(self) -> None:
        """Make the items members. If the claim has been released, raise `AbortedError`."""
        self._claim.commit()

    def release(self) -> None:
        """Make the items new again, unless they are committed."""
        self._was_released = True
        self._claim.release()

    def __enter__(self: _Claim) -> _Claim:
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        try:
            if kind is None and not self._was_released:
                self._claim.commit()
        finally:
            self._claim.release()

    def _hold(self, add: Callable[..., _T], *arguments: Any) -> _T:  # noqa: ANN401
        receipts: list[bool] = []
        try:
            return add(*arguments, receipts)
        except BaseException:
            if receipts:  # It holds items of which nobody was told, and must not commit them.
                self._claim.release()
            raise


class Claim(ClaimBase):
    """Holds items while they are being worked on. `SeenSet.claim` makes one.

    While it is open its items are new to nobody, and are not `in` the set. A commit makes them all
    members. A release, dropping the claim or the death of the process makes them all new again. As
    a context manager, it commits at the end of the block, and an exception releases it.
    """

    def add(self, item: Item, ttl: SetTtl = ...) -> bool:
        """Hold an item if it is new, and return whether it is."""
        return self._hold(self._claim.add, item, set_ttl_seconds(ttl))

    def add_many(self, items: Items, ttl: SetTtl = ...) -> Flags:
        """Hold the items that are new, and return which are. There may be any number."""
        return self._hold(self._claim.add_many, items, set_ttl_seconds(ttl))
