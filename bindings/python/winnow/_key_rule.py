"""How a set's keys are made from its items."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, Union

from ._errors import InvalidArgumentError

# One of the names, or any number of them.
Normalize = Union[str, Iterable[str]]

NORMALIZATIONS = ("url", "case", "space")


class KeyRule(NamedTuple):
    """None stands for what the set has."""

    normalize: tuple[bool, ...] | None  # For each of NORMALIZATIONS.
    hash: bool | None

    def names(self) -> tuple[str, ...]:
        return tuple(name for name, is_on in zip(NORMALIZATIONS, self.normalize or ()) if is_on)


def key_rule_of(normalize: Normalize | None, hash: bool | None) -> KeyRule:
    hashes = None if hash is None else bool(hash)
    if normalize is None:
        return KeyRule(None, hashes)
    if not isinstance(normalize, Iterable):
        raise TypeError(f"normalize must be a str or several, not {type(normalize).__name__}")
    names = [normalize] if isinstance(normalize, str) else list(normalize)
    for name in names:
        if name not in NORMALIZATIONS:
            raise InvalidArgumentError(f"normalize has {name!r}, but takes {NORMALIZATIONS}")
    return KeyRule(tuple(name in names for name in NORMALIZATIONS), hashes)
