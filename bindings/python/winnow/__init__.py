"""An embedded key-value store for programs that mostly ask "have I seen this key?".

`SeenSet` is an exact set on disk, `NearSet` finds texts that are nearly the same, and `Frontier` is
a crawler's queue with a set. `open` gives a store, which is a mapping of bytes kept in one folder,
and holds any number of each. The filters are approximate sets in memory.
"""

from ._batch import Transaction, WriteBatch
from ._claim import Claim
from ._errors import (
    AbortedError,
    AlreadyExistsError,
    ClosedError,
    DataLossError,
    DiskFullError,
    Error,
    FailedPreconditionError,
    InternalError,
    InvalidArgumentError,
    LockedError,
    NotFoundError,
    OutOfMemoryError,
    OutOfRangeError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnavailableError,
    UnimplementedError,
)
from ._events import Event
from ._filters import (
    BlockedBloomFilter,
    BloomFilter,
    CountingBloomFilter,
    CuckooFilter,
    Filter,
    RibbonFilter,
    ScalableBloomFilter,
)
from ._folders import list_backups, prune_backups, repair, restore, verify
from ._frontier import FailedTask, Frontier, FrontierCounts, Task
from ._native import VERSION as _VERSION
from ._near_set import NearClaim, NearSet
from ._open import open
from ._reader import Snapshot
from ._reports import (
    BackupInfo,
    BackupReport,
    Damage,
    Explanation,
    LevelStats,
    LookupStep,
    LostRange,
    RangeEstimate,
    RepairReport,
    SetStats,
    Stats,
    VerifyReport,
)
from ._scan import Cursor
from ._seen_set import SeenSet
from ._store import Store

__version__ = _VERSION

__all__ = [
    "AbortedError",
    "AlreadyExistsError",
    "BackupInfo",
    "BackupReport",
    "BlockedBloomFilter",
    "BloomFilter",
    "Claim",
    "ClosedError",
    "CountingBloomFilter",
    "CuckooFilter",
    "Cursor",
    "Damage",
    "DataLossError",
    "DiskFullError",
    "Error",
    "Event",
    "Explanation",
    "FailedPreconditionError",
    "FailedTask",
    "Filter",
    "Frontier",
    "FrontierCounts",
    "InternalError",
    "InvalidArgumentError",
    "LevelStats",
    "LockedError",
    "LookupStep",
    "LostRange",
    "NearClaim",
    "NearSet",
    "NotFoundError",
    "OutOfMemoryError",
    "OutOfRangeError",
    "PermissionDeniedError",
    "RangeEstimate",
    "RepairReport",
    "ResourceExhaustedError",
    "RibbonFilter",
    "ScalableBloomFilter",
    "SeenSet",
    "SetStats",
    "Snapshot",
    "Stats",
    "Store",
    "Task",
    "Transaction",
    "UnavailableError",
    "UnimplementedError",
    "VerifyReport",
    "WriteBatch",
    "list_backups",
    "open",
    "prune_backups",
    "repair",
    "restore",
    "verify",
]
