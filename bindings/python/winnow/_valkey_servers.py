"""Finding the server that has a key: alone, behind Sentinels, or in a cluster."""

from __future__ import annotations

import random
import time
from typing import Any

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from ._errors import FailedPreconditionError, InvalidArgumentError
from ._valkey_connections import Failure, Pool
from ._valkey_url import Address, SetUrl

# After a planned failover the old primary takes writes for some seconds, and then discards them. So
# there is no error to wait for, and a Sentinel's answer is good only for this long.
_SENTINEL_SECONDS = 0.1


class Servers:
    """Thread-safe. What it knows may be out of date, and a server's error then says so."""

    def __init__(self, url: SetUrl) -> None:
        self.pool = Pool(url, **url.login_to_ask)
        self._url = url
        self._mode = b""
        self._sentinel = url.sentinel
        self.primaries = url.addresses[:1]
        self._by_slot: list[Address | None] = []
        self._nodes: list[Address] = []
        self._failed_at: dict[Address, float] = {}
        self._good_until = 0.0
        if failure := self._find():
            raise failure.error()

    @property
    def can_change(self) -> bool:
        return self._mode != b"standalone" or len(self._url.addresses) > 1

    def owners_of(self, keys: list[bytes]) -> list[Address]:
        """For a slot with no owner it gives some node, which then has the error for it."""
        if self._mode == b"sentinel" and time.monotonic() > self._good_until:
            self.refresh()
        some, by_slot = self.primaries[0], self._by_slot
        return [by_slot[key_slot(key)] or some for key in keys] if by_slot else [some] * len(keys)

    def note_failure(self, address: Address) -> None:
        self._failed_at[address] = time.monotonic()

    def refresh(self) -> None:
        """If nobody answers, what is known stays."""
        if self.can_change:
            start = time.monotonic()
            self._find()
            end = time.monotonic()
            self._good_until = end + max(_SENTINEL_SECONDS, 4 * (end - start))

    def _find(self) -> Failure | None:
        nodes = random.sample(self._nodes, len(self._nodes))
        addresses = dict.fromkeys([*nodes, *self._url.addresses])
        failure = replica = None
        for address in sorted(addresses, key=lambda each: self._failed_at.get(each, 0)):
            try:
                if self._learn_from(address):
                    return None
                replica = replica or address
            except _UnansweredError as unanswered:
                failure = unanswered.failure
                self.note_failure(address)
        if replica is None:
            return failure
        self.primaries = [replica]  # It can still answer reads.
        return None

    def _learn_from(self, address: Address) -> bool:
        """Return whether this server is a primary, or has told where those are."""
        # Unlike INFO, HELLO is allowed to every user.
        hello = _as_dict(self._ask(address, "HELLO", 2))
        self._mode = hello[b"mode"]
        if self._mode == b"sentinel":
            self.primaries = [self._ask_sentinel(address)]
        elif self._url.sentinel:
            raise FailedPreconditionError("{}:{}: is not a Sentinel".format(*address))
        elif self._mode == b"cluster":
            self._read_slots(address)
        elif hello[b"role"] == b"master":
            self.primaries = [address]
        else:
            return False
        return True

    def _ask_sentinel(self, address: Address) -> Address:
        if self._sentinel is None:
            watched = self._ask(address, "SENTINEL", "MASTERS")
            names = [_as_dict(primary)[b"name"].decode() for primary in watched]
            if len(names) != 1:
                raise InvalidArgumentError(
                    f"{self._url.hosts}: the Sentinel watches {names}; choose with ?sentinel=NAME"
                )
            self._sentinel = names[0]
        primary = self._ask(address, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._sentinel)
        if primary is None:
            raise _UnansweredError(Failure(address, f"it watches no {self._sentinel!r}"))
        return primary[0].decode(), int(primary[1])

    def _read_slots(self, asked: Address) -> None:
        by_slot: list[Address | None] = [None] * REDIS_CLUSTER_HASH_SLOTS
        primaries: dict[Address, None] = {}
        nodes: dict[Address, None] = {}
        for first, last, *holders in self._ask(asked, "CLUSTER", "SLOTS"):
            # No host means the one that was asked.
            addresses = [((host or b"").decode() or asked[0], port) for host, port, *_ in holders]
            by_slot[first : last + 1] = [addresses[0]] * (last + 1 - first)
            primaries[addresses[0]] = None
            nodes |= dict.fromkeys(addresses)
        self._by_slot, self._nodes = by_slot, list(nodes)
        self.primaries = list(primaries) or [asked]

    def _ask(self, address: Address, *command: Any) -> Any:  # noqa: ANN401
        reply = self.pool.ask(address, *command)
        if isinstance(reply, Failure):
            raise _UnansweredError(reply)
        return reply


class _UnansweredError(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def _as_dict(pairs: list[Any]) -> dict[bytes, Any]:
    return dict(zip(pairs[::2], pairs[1::2]))
