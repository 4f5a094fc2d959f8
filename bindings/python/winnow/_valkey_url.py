"""What a set's URL says."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from ._errors import InvalidArgumentError

Address = tuple[str, int]

_USES_TLS = {"valkey": False, "valkeys": True, "redis": False, "rediss": True}
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_DEFAULT_TIMEOUT = 60.0  # Long enough for a failover at the servers' default settings.
_PARTS = re.compile(r"(\w[^:]*)://(?:([^/?#]*)@)?([^/?#]*)/?([^?#]*)\??([^#]*)#?(.*)", re.DOTALL)


@dataclass(frozen=True, repr=False)
class SetUrl:
    hosts: str
    addresses: list[Address]
    name: str
    without_secrets: str
    timeout: float
    replicas_to_wait_for: int | None
    database: int
    # The name under which Sentinels know the primary, if the URL gives it.
    sentinel: str | None
    # Arguments for redis-py's connections. The last are for those that ask where the set is.
    tls: dict[str, Any] | None
    login: dict[str, str | None]
    login_to_ask: dict[str, str | None]


def parse_url(url: str) -> SetUrl:
    parts = _PARTS.fullmatch(url)
    assert parts is not None
    scheme, user, hosts, name, query_text, fragment = parts.groups("")
    scheme, name = scheme.lower(), unquote(name)
    if scheme not in _USES_TLS:
        raise InvalidArgumentError(
            f"a set's URL starts with valkey://, valkeys://, redis:// or rediss://, not {scheme}://"
        )
    if not name or fragment:
        raise InvalidArgumentError("a set's URL ends in its name: valkey://HOST:PORT/NAME")

    query = dict(parse_qsl(query_text, keep_blank_values=True))
    username, _, password = user.partition(":")
    login = {"username": unquote(username) or None, "password": unquote(password) or None}
    sentinel = query.pop("sentinel", None)
    tls = None
    if _USES_TLS[scheme]:
        tls = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
        tls |= {each: query.pop(each) for each in _TLS_FILES if each in query}
    parsed = SetUrl(
        hosts=hosts,
        addresses=[_address_of(host, 26379 if sentinel else 6379) for host in hosts.split(",")],
        name=name,
        without_secrets=f"{scheme}://{hosts}/{name}",
        timeout=_timeout_of(query.pop("timeout", _DEFAULT_TIMEOUT)),
        replicas_to_wait_for=_count_of("wait", query.pop("wait")) if "wait" in query else None,
        database=_count_of("db", query.pop("db", "0")),
        sentinel=sentinel,
        tls=tls,
        login=login,
        login_to_ask={"password": query.pop("sentinel_password", None)} if sentinel else login,
    )
    for unknown in query:
        raise InvalidArgumentError(f"this {scheme}:// URL has no parameter {unknown!r}")
    return parsed


def url_within(url: str, name: bytes) -> str:
    """The URL of one of several sets or frontiers that share `url`."""
    parse_url(url)
    start, mark, query = url.partition("?")
    return f"{start}:{quote(name)}{mark}{query}" if name else url


def _address_of(host: str, usual_port: int) -> Address:
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        raise InvalidArgumentError("the URL's host is malformed") from None
    if not parts.hostname:
        raise InvalidArgumentError("the URL has no host")
    try:
        return parts.hostname, usual_port if parts.port is None else parts.port
    except ValueError:
        raise InvalidArgumentError("a URL's ports must be numbers up to 65535") from None


def _timeout_of(text: str | float) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise InvalidArgumentError(f"timeout is {text!r}, but must be a positive number of seconds")


def _count_of(name: str, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise InvalidArgumentError(f"{name} is {text!r}, but must be a whole number")
    return int(text)
