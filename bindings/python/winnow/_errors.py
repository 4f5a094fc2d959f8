"""The exceptions: one for each of the engine's error codes, and each also a built-in one."""

from __future__ import annotations


class Error(Exception):
    """The base of all of Winnow's exceptions. For damage, `damaged_file` is the file's path."""

    damaged_file: str | None = None


class InvalidArgumentError(Error, ValueError):
    """An argument is out of range or over its limit. Nothing changed."""


class NotFoundError(Error, FileNotFoundError):
    """There is no such store, backup or file. An absent key is a `KeyError` instead."""


class AlreadyExistsError(Error, FileExistsError):
    """The folder of a checkpoint or of a restored backup exists."""


class PermissionDeniedError(Error, PermissionError):
    """There is no access to a file, or the file system is read-only."""


class ResourceExhaustedError(Error, OSError):
    """A cuckoo filter or the memory budget is full, or threads ran out."""


class DiskFullError(ResourceExhaustedError):
    """The disk or a quota is full."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out. A write that fails so has not happened."""


class FailedPreconditionError(Error, RuntimeError):
    """The call does not fit the state of things, as with a store that is read-only or inherited."""


class ClosedError(FailedPreconditionError, ValueError):
    """The store or snapshot is closed."""


class LockedError(FailedPreconditionError, TimeoutError):
    """Another writer has the store, and did not let go within `lock_timeout`."""


class AbortedError(Error, RuntimeError):
    """A claim or a lease has ended, or a transaction's body keeps changing what it reads."""


class OutOfRangeError(Error, OverflowError):
    """A counter would overflow. Nothing changed."""


class UnimplementedError(Error, NotImplementedError):
    """A newer Winnow wrote the file."""


class InternalError(Error, OSError):
    """An I/O error that has no class of its own."""


class UnavailableError(Error, OSError):
    """The process is out of descriptors, or a read-only store needs a refresh."""


class DataLossError(Error, OSError):
    """A file is damaged or missing."""


_BY_CODE: dict[int, type[Error]] = {
    3: InvalidArgumentError,
    5: NotFoundError,
    6: AlreadyExistsError,
    7: PermissionDeniedError,
    8: ResourceExhaustedError,
    9: FailedPreconditionError,
    10: AbortedError,
    11: OutOfRangeError,
    12: UnimplementedError,
    14: UnavailableError,
    15: DataLossError,
}


# By the numbers of winnow::Cause. Damage keeps the class of its code.
_BY_CAUSE: dict[int, type[Error]] = {
    1: LockedError,
    2: ClosedError,
    3: OutOfMemoryError,
    4: DiskFullError,
}


def error_of(code: int, cause: int, message: str, damaged_file: str) -> Error:
    """The exception for an `absl::Status`."""
    kind = _BY_CAUSE[cause] if cause in _BY_CAUSE else _BY_CODE.get(code, InternalError)
    error = kind(message)
    if damaged_file:
        error.damaged_file = damaged_file
    return error
