"""Pipelines to single servers.

It takes only connections from redis-py. Its clients and pools send commands again, close
connections that are in use, and name errors, all in ways that differ from one version to the next.
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Sequence
from typing import Any

import redis

from ._errors import (
    AbortedError,
    DataLossError,
    Error,
    FailedPreconditionError,
    InternalError,
    InvalidArgumentError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnavailableError,
)
from ._valkey_url import Address, SetUrl

Command = Sequence[Any]

_BY_FIRST_WORD: dict[str, type[Error]] = {
    "ABORTED": AbortedError,
    "DATA_LOSS:": DataLossError,
    "INTERNAL:": InternalError,
    "INVALID_ARGUMENT:": InvalidArgumentError,
    **dict.fromkeys(["MISCONF", "OOM", "RESOURCE_EXHAUSTED:"], ResourceExhaustedError),
    **dict.fromkeys(["AUTH", "NOAUTH", "NOPERM", "WRONGPASS"], PermissionDeniedError),
    **dict.fromkeys(
        ["ASK", "BUSY", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MOVED", "NOREPLICAS", "REDIRECT"],
        UnavailableError,
    ),
    **dict.fromkeys(["TRYAGAIN", "UNBLOCKED"], UnavailableError),
}


class Failure:
    """In place of a reply. If it `may_have_run`, nobody knows what became of the command."""

    def __init__(self, address: Address, message: str, *, may_have_run: bool = False) -> None:
        self.address = address
        self.message = message.removeprefix("ERR ")
        self.may_have_run = may_have_run
        self.word = self.message.partition(" ")[0]
        self.kind = _BY_FIRST_WORD.get(self.word, FailedPreconditionError)
        if may_have_run or self.message.startswith("max number of clients"):
            self.kind = UnavailableError

    def error(self) -> Error:
        message = self.message
        if message.startswith("unknown command"):
            message = "the server has not loaded winnow-valkey.so, or has an older one"
        return self.kind("{}:{}: {}".format(*self.address, message))


class _Parser(redis.connection.DefaultParser):  # type: ignore[misc]
    """It leaves each error as the server wrote it."""

    EXCEPTION_CLASSES: dict[str, Any] = {}


class Connection:
    """One that its user does not give back is never used again, since a reply may still be due."""

    def __init__(self, address: Address, link: redis.Connection) -> None:
        self.address = address
        self._link = link
        self._failure: Failure | None = None

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    def send(self, commands: Sequence[Command]) -> None:
        try:
            self._link.connect()
            self._link.send_packed_command(self._link.pack_commands(commands))
        except redis.ResponseError as refusal:  # Of the login.
            self._failure = Failure(self.address, str(refusal))
        except (redis.RedisError, OSError) as error:
            self._failure = Failure(self.address, str(error), may_have_run=True)

    def receive(self) -> Any:  # noqa: ANN401
        """Return the next reply, or a Failure."""
        if self._failure is None:
            try:
                return self._link.read_response()
            except redis.ResponseError as refusal:
                return Failure(self.address, str(refusal))
            except (redis.RedisError, OSError) as error:
                self._failure = Failure(self.address, str(error), may_have_run=True)
        return self._failure

    def close(self) -> None:
        self._link.disconnect()


class Pool:
    """Thread-safe with no lock, so neither a signal nor a fork can leave it locked."""

    def __init__(self, url: SetUrl, **settings: Any) -> None:  # noqa: ANN401
        self._link_class = redis.Connection if url.tls is None else redis.SSLConnection
        # A node that has gone silent must leave time to find the one that replaces it.
        self._settings = {"socket_timeout": url.timeout / 4, **(url.tls or {}), **settings}
        self._idle: dict[Address, list[Connection]] = {}
        self._all: weakref.WeakValueDictionary[int, Connection] = weakref.WeakValueDictionary()

    def take(self, address: Address) -> Connection:
        with contextlib.suppress(KeyError, IndexError):
            return self._idle[address].pop()
        host, port = address
        link = self._link_class(host=host, port=port, parser_class=_Parser, **self._settings)
        connection = Connection(address, link)
        self._all[id(connection)] = connection
        return connection

    def give_back(self, connection: Connection) -> None:
        if connection.has_failed:
            connection.close()
        else:
            self._idle.setdefault(connection.address, []).append(connection)

    def ask(self, address: Address, *command: Any) -> Any:  # noqa: ANN401
        """Return the reply, or a Failure."""
        connection = self.take(address)
        connection.send([command])
        reply = connection.receive()
        self.give_back(connection)
        return reply

    def close_idle(self) -> None:
        idle, self._idle = self._idle, {}
        for connections in list(idle.values()):
            with contextlib.suppress(IndexError):
                while True:
                    connections.pop().close()

    def leave_to_parent(self) -> None:
        """Close a forked child's copies, which would hide the parent's death from the servers."""
        self._idle = {}
        for connection in list(self._all.values()):
            connection.close()
