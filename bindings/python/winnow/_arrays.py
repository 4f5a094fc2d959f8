"""Telling arrays from other iterables, for the native module. Nothing here needs NumPy or Arrow."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Iterable
from typing import Any, Protocol, Union

from ._values import Item


class _ArrowArray(Protocol):
    def __arrow_c_array__(self) -> object: ...


class _ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Items = Union[Iterable[Item], _ArrowArray, _ArrowStream]
# A list of bool. For an array it is a NumPy array of bool, if NumPy is installed.
Flags = Any

_REFUSED_KINDS = {"f": "a float", "b": "a bool"}


def is_array(items: object) -> bool:
    names = ("__arrow_c_array__", "__arrow_c_stream__", "__array__")
    return any(hasattr(type(items), name) for name in names)


def column_of(items: Any) -> tuple[object, ...]:  # noqa: ANN401
    """The name of the form in which the items can be read, and then its parts."""
    if not is_array(items):
        return "iterable", items
    # pandas would have to convert what it keeps in NumPy's form, and needs pyarrow for the rest.
    if not type(getattr(items, "dtype", None)).__module__.startswith("numpy"):
        with contextlib.suppress(ImportError):
            if hasattr(items, "__arrow_c_array__"):
                return "arrow array", *items.__arrow_c_array__()
            if hasattr(items, "__arrow_c_stream__"):
                return "arrow stream", items.__arrow_c_stream__()
    return _numpy_column_of(items)


def mask_of(flags: bytearray) -> Flags:
    try:
        numpy = importlib.import_module("numpy")
    except ImportError:
        return list(map(bool, flags))
    return numpy.frombuffer(flags, dtype=bool)


def _numpy_column_of(items: object) -> tuple[object, ...]:
    numpy = importlib.import_module("numpy")
    array = numpy.asanyarray(items)
    if array.ndim != 1:
        raise TypeError(f"expected an array of one dimension, not one of the shape {array.shape}")
    if numpy.ma.is_masked(array):
        raise _refusal(array.mask.argmax(), "masked")
    kind = array.dtype.kind
    if kind in "OT" or array.size == 0:  # NumPy has no fixed layout for a StringDType.
        return "objects", array
    if kind not in "SUViu" or array.dtype.hasobject:
        # pandas turns a column of integers into floats once a value is missing.
        if kind == "f" and (missing := numpy.isnan(array)).any():
            raise _refusal(missing.argmax(), "NaN, in a column of floats")
        raise _refusal(0, _REFUSED_KINDS.get(kind, f"of the type {array.dtype}"))
    plain = numpy.ascontiguousarray(array, array.dtype.newbyteorder("=") if kind != "V" else None)
    return "numpy", kind, plain.view(numpy.uint8).reshape(len(plain), plain.itemsize)


def _refusal(row: int, what: str) -> TypeError:
    return TypeError(f"row {row} is {what}, but an item must be bytes, text, an integer or a UUID")
