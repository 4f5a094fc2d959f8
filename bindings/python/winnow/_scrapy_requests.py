"""Scrapy's requests as the payloads of tasks.

They are JSON, since what is read back from a shared server must not be able to run code. Reading
one imports nothing: it can name only a method of the spider, and a class of request or item that is
loaded already.
"""

from __future__ import annotations

import datetime
import decimal
import enum
import inspect
import json
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

from scrapy import Item, Request, Spider

_MAX_PAYLOAD_BYTES = 16 << 20
# An object with this key stands for a value that JSON has no form for.
_TAG = "$"
_CALLBACKS = "callback", "errback"

# For each type, how it becomes text or a list, and how it comes back.
_FORMS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    bytes: (lambda value: value.decode("latin-1"), lambda text: text.encode("latin-1")),
    dict: (lambda value: [list(pair) for pair in value.items()], dict),
    tuple: (list, tuple),
    set: (list, set),
    frozenset: (list, frozenset),
    decimal.Decimal: (str, decimal.Decimal),
    uuid.UUID: (str, uuid.UUID),
    datetime.date: (str, datetime.date.fromisoformat),
    datetime.datetime: (str, datetime.datetime.fromisoformat),
    datetime.timedelta: (
        lambda value: [value.days, value.seconds, value.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
}
_READERS = {kind.__name__: read for kind, (_, read) in _FORMS.items()}


class Traits(NamedTuple):
    """What is stored with a request."""

    is_start: bool = False  # It is filtered only within a run.
    is_filtered: bool = True  # Its task's key is its fingerprint.


def encode(request: Request, traits: Traits, spider: Spider) -> bytes:
    """Raise ValueError for a request that would not come back as it is."""
    fields = request.to_dict(spider=spider)
    for name in _CALLBACKS:
        if fields[name] and _method(spider, fields[name]) != getattr(request, name):
            raise ValueError(f"its {name} is not a method of the spider")
    if type(request) is Request:  # Each of its empty fields is the default.
        fields = {name: value for name, value in fields.items() if value}
    else:
        fields["_class"] = _name_of(type(request))
    try:
        payload = json.dumps([*traits, _to_json(fields)], separators=(",", ":")).encode()
    except RecursionError:
        raise ValueError("a value in it holds itself") from None
    if len(payload) > _MAX_PAYLOAD_BYTES:
        raise ValueError(f"it has {len(payload)} bytes, and the limit is {_MAX_PAYLOAD_BYTES}")
    return payload


def decode(payload: bytes, spider: Spider) -> tuple[Request, Traits]:
    """It may raise any exception."""
    is_start, is_filtered, fields = json.loads(payload, object_hook=_from_json)
    kind = _loaded_class(Request, fields.pop("_class")) if "_class" in fields else Request
    for name in _CALLBACKS:
        fields[name] = _method(spider, fields[name]) if fields.get(name) else None
    request = kind(**{name: fields[name] for name in kind.attributes if name in fields})
    return request, Traits(bool(is_start), bool(is_filtered))


def without_retries(payload: bytes) -> bytes:
    """The same request, with all of Scrapy's retries ahead of it."""
    stored = json.loads(payload)
    stored[-1].get("meta", {}).pop("retry_times", None)
    return json.dumps(stored, separators=(",", ":")).encode()


def _to_json(value: Any) -> Any:  # noqa: ANN401
    kind = type(value)
    if value is None or kind in (str, bool, int, float):
        return value
    if issubclass(kind, str) and not issubclass(kind, enum.Enum):
        return str(value)  # Such as the text that lxml gives.
    if kind is list:
        return list(map(_to_json, value))
    if kind is dict and all(type(key) is str and key != _TAG for key in value):
        return {key: _to_json(each) for key, each in value.items()}
    if isinstance(value, Item):
        return {_TAG: "item", "value": [_name_of(kind), _to_json(dict(value))]}
    zone = value.tzinfo if kind is datetime.datetime else None
    if kind not in _FORMS or not isinstance(zone, (datetime.timezone, type(None))):
        raise ValueError(f"it holds a {kind.__name__}")
    return {_TAG: kind.__name__, "value": _to_json(_FORMS[kind][0](value))}


def _from_json(fields: dict[str, Any]) -> Any:  # noqa: ANN401
    if _TAG not in fields:
        return fields
    if fields[_TAG] == "item":
        name, values = fields["value"]
        return _loaded_class(Item, name)(values)
    return _READERS[fields[_TAG]](fields["value"])


def _method(spider: Spider, name: str) -> Any:  # noqa: ANN401
    method = getattr(spider, name, None)
    if name.startswith("__") or not inspect.ismethod(method) or method.__self__ is not spider:
        raise ValueError(f"the spider has no method {name!r}")
    return method


def _name_of(kind: type) -> str:
    if "<locals>" in kind.__qualname__:
        raise ValueError(f"the class {kind.__name__} is local to a function")
    return f"{kind.__module__}.{kind.__qualname__}"


def _loaded_class(base: type, name: str) -> Any:  # noqa: ANN401
    kinds = [base]
    for kind in kinds:
        if f"{kind.__module__}.{kind.__qualname__}" == name:
            return kind
        kinds += kind.__subclasses__()
    raise ValueError(f"no {base.__name__} of the class {name!r} is loaded")
