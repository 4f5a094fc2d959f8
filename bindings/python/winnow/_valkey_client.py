"""Batches of commands for a set's servers, which go on through redirections and failovers."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ._errors import ClosedError, UnavailableError
from ._valkey_connections import Command, Connection, Failure, Pool
from ._valkey_servers import Servers
from ._valkey_url import Address, SetUrl

# Where a redirection says that a command must go, and whether only this once.
_Redirection = tuple[Address, bool]
_MOST_REDIRECTIONS_PAST_DEADLINE = 2


class Outcome:
    def __init__(self, count: int) -> None:
        self.replies: list[Any] = [None] * count  # Or a Failure, for one that has none.
        self.may_have_run: set[int] = set()  # In a try before the one that gave the reply.
        self.failure: Failure | None = None  # The one that ended the tries.


class Client:
    """Thread-safe. A command is its name, its one key and the rest, and must be safe to repeat."""

    def __init__(self, url: SetUrl, *, waits_for_replicas: bool = False) -> None:
        """If it `waits_for_replicas` and the URL gives no number, it waits for all that are up."""
        self.url = url
        self._counts_replicas = waits_for_replicas and url.replicas_to_wait_for is None
        # For each primary, how many replicas it has had, and since when it has had fewer.
        self._replicas: dict[Address, tuple[int, float | None]] = {}
        self.timeout = url.timeout
        self.pool = Pool(url, db=url.database, **url.login)
        self.servers = Servers(url)
        self.is_closed = False

    def run(self, commands: Sequence[Command], *, writes: bool = False) -> list[Any]:
        """Return the replies, or raise."""
        outcome = self.attempt(commands, writes=writes)
        if outcome.failure:
            raise outcome.failure.error()
        return outcome.replies

    def attempt(
        self, commands: Sequence[Command], *, writes: bool, is_patient: bool = True
    ) -> Outcome:
        """Send each node its commands in one pipeline, and again those that fail in passing.

        It stops at an error that will not pass, or at the timeout. If it `writes`, a reply counts
        only once as many replicas have confirmed it as the URL asks for.
        """
        self.check_open()
        outcome = Outcome(len(commands))
        waiting: dict[int, _Redirection | None] = dict.fromkeys(range(len(commands)))
        deadline = time.monotonic() + self.timeout * is_patient
        late_tries, pause = 0, 0.001
        while True:
            self._try(commands, waiting, outcome.replies, writes)
            failures = {i: r for i in waiting if isinstance(r := outcome.replies[i], Failure)}
            outcome.may_have_run.update(i for i in failures if failures[i].may_have_run)
            outcome.failure = next((f for f in failures.values() if not self._may_pass(f)), None)
            if outcome.failure or not failures:
                return outcome
            waiting = {i: _redirection_of(failure) for i, failure in failures.items()}
            if time.monotonic() > deadline:
                late_tries += 1
                if late_tries > _MOST_REDIRECTIONS_PAST_DEADLINE or not all(waiting.values()):
                    outcome.failure = next(iter(failures.values()))
                    return outcome
            time.sleep(pause)
            pause = min(2 * pause, 0.25)
            if any(failure.word not in ("ASK", "TRYAGAIN") for failure in failures.values()):
                self.servers.refresh()

    def check_open(self) -> None:
        if self.is_closed:
            raise ClosedError(f"{self.url.without_secrets}: it is closed")

    def close(self) -> None:
        self.is_closed = True
        for pool in self.pool, self.servers.pool:
            pool.close_idle()

    def leave_to_parent(self) -> None:
        for pool in self.pool, self.servers.pool:
            pool.leave_to_parent()

    def _may_pass(self, failure: Failure) -> bool:
        is_former_primary = failure.word == "READONLY" and self.servers.can_change
        return failure.kind is UnavailableError or is_former_primary

    def _try(
        self,
        commands: Sequence[Command],
        waiting: dict[int, _Redirection | None],
        replies: list[Any],
        writes: bool,
    ) -> None:
        # A place of None is that of a reply which is not wanted.
        pipelines: dict[Address, list[tuple[int | None, Command]]] = defaultdict(list)
        owners = self.servers.owners_of([commands[i][1] for i in waiting])
        for (index, redirection), owner in zip(waiting.items(), owners):
            address, must_ask = redirection or (owner, False)
            if must_ask:
                pipelines[address].append((None, ("ASKING",)))
            pipelines[address].append((index, commands[index]))

        waits = writes and (self._counts_replicas or bool(self.url.replicas_to_wait_for))
        wait = self._wait_for(self.url.replicas_to_wait_for)
        connections = [self.pool.take(address) for address in pipelines]
        try:
            for connection, pipeline in zip(connections, pipelines.values()):
                connection.send([command for _, command in pipeline] + [wait] * waits)
            for pipeline in reversed(pipelines.values()):
                self._receive(connections[-1], [place for place, _ in pipeline], replies, waits)
                self.pool.give_back(connections.pop())
        finally:
            for connection in connections:
                connection.close()

    def _receive(
        self, connection: Connection, places: list[int | None], replies: list[Any], waits: bool
    ) -> None:
        received = [connection.receive() for _ in places]
        unconfirmed = self._failure_of_wait(connection) if waits else None
        for place, reply in zip(places, received):
            if place is not None:
                replies[place] = reply if isinstance(reply, Failure) else unconfirmed or reply
        if connection.has_failed:
            self.servers.note_failure(connection.address)

    def _wait_for(self, replicas: int | None) -> Command:
        """With no number, the first step is to ask for it."""
        if replicas is None:
            return ("FRONTIER.REPLICAS",)
        return ("WAIT", replicas, math.ceil(self.timeout * 1000 / 8))

    def _replicas_expected(self, primary: Address, online: int) -> int:
        """One that has just gone may be taking this primary's place, so it counts for a while."""
        now = time.monotonic()
        expected, fewer_since = self._replicas.get(primary, (0, None))
        if online >= expected or now > (fewer_since or now) + self.timeout / 6:
            self._replicas[primary] = online, None
            return online
        self._replicas[primary] = expected, fewer_since or now
        return expected

    def _failure_of_wait(self, connection: Connection) -> Failure | None:
        reply, wanted = connection.receive(), self.url.replicas_to_wait_for or 0
        if self._counts_replicas and not isinstance(reply, Failure):
            wanted = self._replicas_expected(connection.address, reply)
            if 0 < wanted <= reply:
                connection.send([self._wait_for(wanted)])
                reply = connection.receive()
        if isinstance(reply, Failure):
            failure = Failure(connection.address, reply.message, may_have_run=True)
            if reply.word in ("NOPERM", "unknown"):
                failure.kind = reply.kind
            return failure
        if reply >= wanted:
            return None
        message = f"{reply} replicas have confirmed the change, and the client waits for {wanted}"
        return Failure(connection.address, message, may_have_run=True)


def _redirection_of(failure: Failure) -> _Redirection | None:
    if failure.word not in ("ASK", "MOVED"):
        return None
    host, _, port = failure.message.split()[2].rpartition(":")
    return (host or failure.address[0], int(port)), failure.word == "ASK"
