"""Taking back what a call added, when an exception such as Ctrl-C's has cost its answers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from . import _native

_T = TypeVar("_T")


def answered_or_undone(
    add: Callable[..., _T],
    *arguments: Any,  # noqa: ANN401
    receipts: list[_native.Receipt] | None = None,
) -> _T:
    """Call `add` with a list for its receipts after the other arguments."""
    if receipts is None:
        receipts = []
    try:
        return add(*arguments, receipts)
    except BaseException:
        take_back(receipts)
        raise


def take_back(receipts: list[_native.Receipt]) -> None:
    for receipt in receipts:
        receipt.take_back()
