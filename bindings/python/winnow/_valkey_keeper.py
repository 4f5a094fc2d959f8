"""What a client owes its servers between calls: signs of life, and the ends of its claims."""

from __future__ import annotations

import contextlib
import os
import threading
import time
import weakref
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from functools import partial

from ._errors import Error
from ._valkey_client import Client
from ._valkey_connections import Command, Failure

# A server takes an owner for silent after four times this.
_RENEWAL_SECONDS = 0.5


@dataclass(eq=False)
class Debt:
    """Commands that must reach their keys before any other of this client's does."""

    by_key: dict[bytes, list[Command]]
    changes_members: bool = False
    claim_to_renew: str | None = None


class Keeper:
    """Thread-safe. Its thread starts short-lived ones, so that no node delays another."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._start_afresh()
        _keepers.add(self)
        self.wake()

    def _start_afresh(self) -> None:
        self.open_claims: set[str] = set()
        self._claims_at_last_tick: set[str] = set()
        self._debts: list[Debt] = []
        self._paying = threading.Lock()
        self._jobs: dict[Hashable, threading.Thread] = {}
        self._has_thread = False

    def wake(self) -> None:
        """Start the thread, unless this process has it."""
        if not self._has_thread:
            threading.Thread(target=_keep, args=[weakref.ref(self)], daemon=True).start()
            self._has_thread = True

    def owe(self, debt: Debt) -> None:
        """It takes no lock, so a finalizer may call it."""
        if debt.by_key:
            self._debts.append(debt)

    def settle(
        self, keys: Collection[bytes] | None, *, is_read: bool = False, is_patient: bool = True
    ) -> None:
        """Pay what is owed to these keys, or to all, or else raise."""
        if not self._debts or not self._due(keys, is_read):
            return
        with self._paying:
            due = self._due(keys, is_read)
            payments = [(debt, key, each) for debt, key in due for each in debt.by_key[key]]
            outcome = self.client.attempt(
                [command for _, _, command in payments], writes=True, is_patient=is_patient
            )
            unpaid = {
                key
                for (_, key, _), reply in zip(payments, outcome.replies)
                if isinstance(reply, Failure)
            }
            self._strike([(debt, key) for debt, key in due if key not in unpaid])
        if outcome.failure:
            raise outcome.failure.error()

    def try_to_settle(self) -> None:
        with contextlib.suppress(Error):
            self.settle(None, is_patient=False)

    def forgive_changes(self) -> None:
        """For a set that has been cleared."""
        with self._paying:
            self._strike(self._due(None, is_read=True))

    def leave_to_parent(self) -> None:
        self.client.leave_to_parent()
        self._start_afresh()

    def tick(self) -> None:
        claims = set(self.open_claims)
        lasting, self._claims_at_last_tick = claims & self._claims_at_last_tick, claims
        debts = tuple(self._debts)
        names = claims | {debt.claim_to_renew for debt in debts if debt.claim_to_renew}
        if lasting or debts:  # No call may come to show that a claim's keys have moved.
            self._in_background("refresh", self.client.servers.refresh)
        if debts:
            self._in_background("settle", self.try_to_settle)
        for address in self.client.servers.primaries if names else ():
            renew = partial(self.client.pool.ask, address, "SEEN.RENEW", *names)
            self._in_background(address, renew)

    def _due(self, keys: Collection[bytes] | None, is_read: bool) -> list[tuple[Debt, bytes]]:
        return [
            (debt, key)
            for debt in tuple(self._debts)
            if debt.changes_members or not is_read
            for key in list(debt.by_key)
            if keys is None or key in keys
        ]

    def _strike(self, paid: list[tuple[Debt, bytes]]) -> None:
        for debt, key in paid:
            del debt.by_key[key]
        for debt in tuple(self._debts):
            if not debt.by_key:
                self._debts.remove(debt)

    def _in_background(self, name: Hashable, job: Callable[[], object]) -> None:
        def run() -> None:
            with contextlib.suppress(Error):
                job()

        if name not in self._jobs or not self._jobs[name].is_alive():
            self._jobs[name] = threading.Thread(target=run, daemon=True)
            with contextlib.suppress(RuntimeError):  # No thread is to be had until the next tick.
                self._jobs[name].start()


def _keep(reference: weakref.ref[Keeper]) -> None:
    while True:
        time.sleep(_RENEWAL_SECONDS)
        keeper = reference()
        if keeper is None or keeper.client.is_closed:
            return
        keeper.tick()
        del keeper


def _leave_all_to_parent() -> None:
    for keeper in list(_keepers):
        keeper.leave_to_parent()


_keepers: weakref.WeakSet[Keeper] = weakref.WeakSet()
os.register_at_fork(after_in_child=_leave_all_to_parent)
