"""The types of arguments, and their checks and conversions for the native module."""

from __future__ import annotations

import contextlib
import math
import numbers
import operator
import os
import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, NoReturn, Optional, SupportsIndex, Union

from ._errors import FailedPreconditionError, InvalidArgumentError

if TYPE_CHECKING:
    from types import EllipsisType
    from uuid import UUID

Data = Union[bytes, str, bytearray, memoryview]
# An integer is its decimal text, and a UUID its usual text.
Item = Union[Data, SupportsIndex, "UUID"]
Duration = Union[timedelta, float]
Path = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]
# `...` is the TTL that a set has, and None is never.
SetTtl = Union[Duration, None, "EllipsisType"]
# A TTL in seconds, sync, and keep_ttl.
WriteOptions = tuple[Optional[float], bool, bool]
# A frontier's lease, attempts, revisit and delay. Times are in seconds, and infinity is never.
Rules = tuple[float, int, float, float]
# A key, payload, priority, group, delay of its own, and whether to queue it even if it is done.
NewTask = tuple[Data, Data, int, Data, Optional[float], bool]
# A key, payload, priority, group, attempt and reason.
TaskFields = tuple[bytes, bytes, int, bytes, int, bytes]
# A reason, and perhaps a new payload and priority.
Setback = tuple[Data, Optional[Data], Optional[int]]

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)


def number(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return float(value)


def integer(name: str, value: object, least: int = 0, most: int = 2**64 - 1) -> int:
    if not isinstance(value, (int, SupportsIndex)):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    index = operator.index(value)
    if not least <= index <= most:
        raise InvalidArgumentError(f"{name} is {index}, but must be from {least} to {most}")
    return index


def counter_delta(delta: int) -> int:
    return integer("delta", delta, -(2**63), 2**63 - 1)


def seconds(name: str, duration: object) -> float:
    if isinstance(duration, timedelta):
        return duration.total_seconds()
    if not isinstance(duration, numbers.Real) or isinstance(duration, bool):
        raise TypeError(f"{name} must be a timedelta or seconds, not {type(duration).__name__}")
    if math.isnan(duration):
        raise InvalidArgumentError(f"{name} is not a number")
    return float(duration)


def ttl_seconds(ttl: Duration | None) -> float | None:
    if ttl is None:
        return None
    length = seconds("ttl", ttl)
    if length <= 0:
        raise InvalidArgumentError(f"a TTL must be positive, and this one is {length:g} seconds")
    return length


def set_ttl_seconds(ttl: SetTtl) -> float | None:
    """None stands for the TTL that the set has, and infinity for never."""
    return None if ttl is ... else ttl_seconds(ttl) or math.inf


def set_name(name: str | bytes) -> bytes:
    if not isinstance(name, (str, bytes)):
        raise TypeError(f"a set's name must be a str, not {type(name).__name__}")
    return name.encode(errors="surrogateescape") if isinstance(name, str) else name


def url_in(where: Path) -> str | None:
    """None for a folder."""
    text = os.fsdecode(where)
    return text if re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", text) else None


@contextlib.contextmanager
def importing_redis() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise FailedPreconditionError(
            "a URL needs redis-py: install python3-redis, or winnow[valkey] with pip"
        ) from error


def path_bytes(path: Path) -> bytes:
    """A leading ~ is the home folder, as in a shell, unless something has that very name."""
    encoded = os.fsencode(path)
    return encoded if os.path.lexists(encoded) else os.path.expanduser(encoded)


def write_options(ttl: Duration | None, sync: bool, keep_ttl: bool = False) -> WriteOptions:
    return ttl_seconds(ttl), bool(sync), bool(keep_ttl)


def micros_of(time: datetime) -> int:
    """Since 1970. A naive time is local, as it is elsewhere in Python."""
    if not isinstance(time, datetime):
        raise TypeError(f"expected a datetime, not {type(time).__name__}")
    aware = time if time.utcoffset() is not None else time.astimezone()
    return (aware - _EPOCH) // _MICROSECOND


def datetime_of(micros: int) -> datetime:
    """A time after the year 9999 becomes the last one that Python can hold."""
    try:
        return _EPOCH + micros * _MICROSECOND
    except OverflowError:
        return datetime.max.replace(tzinfo=timezone.utc)


class NotPicklable:
    """The base of a class whose objects mean nothing in another process."""

    if not TYPE_CHECKING:

        def __reduce__(self) -> NoReturn:
            raise TypeError(
                f"a {type(self).__name__} cannot be pickled or copied; "
                "give another process the store's path, and open it there"
            )
