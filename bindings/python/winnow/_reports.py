"""What a store tells about itself. The fields are those of the C++ structs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._errors import Error

_C = TypeVar("_C", bound=type)


def _with_numbers(numbers: dict[str, float]) -> Callable[[_C], _C]:
    """Give a class a field for each of some statistics, which the engine lists."""

    def add_fields(report: _C) -> _C:
        fields = {name: type(number).__name__ for name, number in numbers.items()}
        report.__annotations__ = {**report.__annotations__, **fields}
        return report

    return add_fields


class _Numbers:
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...  # noqa: ANN401


@dataclass(frozen=True)
@_with_numbers(_native.RUN_NUMBERS)
class LevelStats(_Numbers):
    """One sorted run, whose `level` is its place from the newest. Its keys include dead ones."""

    level: int


@dataclass(frozen=True)
@_with_numbers(_native.STORE_NUMBERS)
class Stats(_Numbers):
    """A store's memory and shape, and counts of what it has done since it was opened."""

    levels: list[LevelStats]
    time: datetime | None


@dataclass(frozen=True)
class SetStats:
    """A set's items, the items that it was given to add, and those of them that were not new."""

    items: int
    adds: int
    repeats: int


@dataclass(frozen=True)
class RangeEstimate:
    """Roughly what a range of keys holds."""

    keys: int
    bytes: int


@dataclass(frozen=True)
class LookupStep:
    """What one memtable, whose level is -1, or one sorted run answered.

    `outcome` is "out_of_range", "filtered_out", "false_positive", "too_new", "found", "deleted",
    "expired" or "claimed". `source` is "no_read", "cache" or "disk".
    """

    level: int
    name: str
    outcome: str
    source: str
    filter: str
    false_positive_rate: float


@dataclass(frozen=True)
class Explanation:
    """The way that one lookup took, from the newest data to the oldest."""

    found: bool
    steps: list[LookupStep]
    value_file: str


@dataclass(frozen=True)
class BackupInfo:
    """One backup. If `error` is set, it cannot be restored, and only its `id` is known."""

    id: int
    time: datetime
    tables: int
    bytes: int
    error: Error | None


@dataclass(frozen=True)
class BackupReport:
    """A new backup, and what had to be copied for it."""

    backup: BackupInfo
    tables_copied: int
    bytes_copied: int
    tables_replaced: int


@dataclass(frozen=True)
class Damage:
    """One fault in one file. The message names the file, the place and the fault."""

    file: str
    message: str


@dataclass(frozen=True)
class VerifyReport:
    """What `verify` checked, and the damage that it found."""

    damage: list[Damage]
    tables: int
    logs: int
    value_files: int
    entries: int
    bytes: int

    @property
    def ok(self) -> bool:
        """Whether there is no damage."""
        return not self.damage


@dataclass(frozen=True)
class LostRange:
    """Keys that may be missing or have an older value. A `stop` of None is "to the last key"."""

    start: bytes
    stop: bytes | None
    reason: str


@dataclass(frozen=True)
class RepairReport:
    """What `repair` found and saved. `originals_directory` holds the files that it replaced."""

    damage: list[Damage]
    lost: list[LostRange]
    entries_saved: int
    originals_directory: str
