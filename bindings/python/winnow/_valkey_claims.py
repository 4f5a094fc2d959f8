"""Adding items at a URL. Every add is a claim, so nothing is seen until its answer has arrived."""

from __future__ import annotations

import base64
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from typing import Any, Optional

from ._arrays import Flags, Items
from ._errors import AbortedError, FailedPreconditionError, UnavailableError
from ._key_rule import KeyRule
from ._valkey_client import Outcome
from ._valkey_connections import Command, Failure
from ._valkey_items import Batch, milliseconds
from ._valkey_keeper import Debt, Keeper
from ._values import Item

# For each of a key's items None if it is new, and else its first value if values were given.
Answers = dict[bytes, list[Optional[bytes]]]


class Holding:
    """One claim on the servers. Whatever interrupts it, `take_back` makes its items new again."""

    def __init__(self, keeper: Keeper, *, keeps_items: bool) -> None:
        self.name = base64.b64encode(os.urandom(12)).decode()
        self._keeper = keeper
        self._keeps_items = keeps_items
        self._process = os.getpid()
        self._calls = 0
        self._unanswered: Iterable[bytes] = ()
        # For each key that is still to commit, how many items it holds.
        self.counts: dict[bytes, int] = {}
        # The items that were new, or only the last of each key.
        self.items: dict[bytes, list[bytes]] = {}
        self._may_have_committed = False

    @property
    def is_inherited(self) -> bool:
        return os.getpid() != self._process

    def hold(self, batch: Batch, keys: Iterable[bytes], ttl_ms: int) -> Answers:
        keys = dict.fromkeys(keys)
        self._keeper.wake()
        self._keeper.settle(keys)
        self._keeper.open_claims.add(self.name)
        self._calls += 1
        self._unanswered = keys
        name = "SEEN.HOLD" if batch.values is None else "SEEN.HOLDVALUES"
        replies = self._keeper.client.run(
            [(name, key, self.name, self._calls, ttl_ms, *batch.arguments(key)) for key in keys],
            writes=True,
        )
        answers: Answers = {}
        for key, reply in zip(keys, replies):
            answers[key] = reply if batch.values else [None if flag else b"" for flag in reply]
            if new := [item for item, it in zip(batch.items_of(key), answers[key]) if it is None]:
                self.counts[key] = self.counts.get(key, 0) + len(new)
                self.items[key] = new if self._keeps_items else new[-1:]
        self._unanswered = ()
        return answers

    def commit(self) -> tuple[list[bytes], Outcome]:
        """Return the keys that it was sent to, and what came of it. Those that commit are done."""
        keys = list(self.counts)
        self._may_have_committed = self._keeps_items
        outcome = self._keeper.client.attempt([self._commit_of(key) for key in keys], writes=True)
        for key, reply in zip(keys, outcome.replies):
            if reply == 1:
                del self.counts[key]
        return keys, outcome

    def commit_later(self, keys: list[bytes]) -> None:
        by_key = {key: [self._commit_of(key)] for key in keys}
        self._keeper.owe(Debt(by_key, changes_members=True, claim_to_renew=self.name))

    def finish(self) -> None:
        self._keeper.open_claims.discard(self.name)

    def give_up(self) -> None:
        """It takes no lock and sends nothing, so a finalizer may call it."""
        if self.is_inherited:
            return
        members = self.items if self._may_have_committed else {}
        by_key: dict[bytes, list[Command]] = {
            key: [("SEEN.RELEASE", key, self.name)]
            for key in {*self._unanswered, *self.counts, *members}
        }
        for key, items in members.items():
            by_key[key].append(("SEEN.DEL", key, *items))
        self._keeper.owe(Debt(by_key, changes_members=bool(members)))
        self._unanswered, self.counts, self.items = (), {}, {}
        self.finish()

    def take_back(self) -> None:
        self.give_up()
        # A call that has waited for a server in vain does not wait for it once more.
        if not isinstance(sys.exc_info()[1], UnavailableError):
            self._keeper.try_to_settle()

    def _commit_of(self, key: bytes) -> Command:
        return "SEEN.COMMIT", key, self.name, self.counts[key]


def add(keeper: Keeper, batch: Batch, ttl_ms: int, receipts: list[Any]) -> list[bytes | None]:
    """Hold the items and commit them, and begin again for any key that has lost them between."""
    answers: Answers = {}
    maybe_added: Answers = {}
    keys = list(batch.places)
    deadline = time.monotonic() + keeper.client.timeout
    while keys:
        holding = Holding(keeper, keeps_items=True)
        receipts.append(holding)
        try:
            answers |= holding.hold(batch, keys, ttl_ms)
        except AbortedError:
            if time.monotonic() > deadline:
                raise
            holding.give_up()
            continue
        for key in maybe_added.keys() & keys:
            pairs = zip(maybe_added[key], answers[key])
            answers[key] = [None if before is None else now for before, now in pairs]

        sent, outcome = holding.commit()
        # The answers are known. To raise would lose the items whose commit is yet to arrive.
        holding.commit_later([k for k, r in zip(sent, outcome.replies) if isinstance(r, Failure)])
        holding.finish()
        keys = []
        for index, key in enumerate(sent):
            if outcome.replies[index] == 0:
                keys.append(key)
                if index in outcome.may_have_run:
                    maybe_added[key] = answers[key]
                else:
                    del holding.items[key]
        if keys and time.monotonic() > deadline + keeper.client.timeout:
            raise AbortedError("the servers keep losing the items before they are committed")
    return batch.in_order(answers)


class ValkeyClaim:
    """It has the methods of a native claim."""

    def __init__(
        self,
        keeper: Keeper,
        keys: list[bytes],
        rule: KeyRule,
        ttl: float,
        count: Callable[[list[bool]], None],
    ) -> None:
        self._keeper = keeper
        self._keys = keys
        self._rule = rule
        self._ttl = ttl
        self._count = count
        self._holding = Holding(keeper, keeps_items=False)
        self._lock = threading.RLock()
        self._may_have_committed: set[bytes] = set()
        self._has_begun_commit = self._is_committed = self._is_released = False
        self._give_up = weakref.finalize(self, self._holding.give_up)

    def add(self, item: Item, ttl: float | None, receipts: list[bool]) -> bool:
        return bool(self.add_many([item], ttl, receipts)[0])

    def add_many(self, items: Items, ttl: float | None, receipts: list[bool]) -> Flags:
        batch = Batch(self._keys, self._rule, items)
        self._check_open()
        with self._lock:
            self._check_open()
            if self._has_begun_commit:
                raise FailedPreconditionError("the claim has been committed")
            receipts.append(True)
            answers = self._holding.hold(batch, batch.places, milliseconds(ttl or self._ttl))
        flags = [answer is None for answer in batch.in_order(answers)]
        self._count(flags)
        return batch.as_given(flags)

    def commit(self) -> None:
        self._check_open()
        with self._lock:
            self._check_open()
            if self._is_committed:
                return
            self._has_begun_commit = True
            earlier, self._may_have_committed = self._may_have_committed, set(self._holding.counts)
            keys, outcome = self._holding.commit()
            self._may_have_committed = earlier | {keys[i] for i in outcome.may_have_run}
            refused = [key for key, reply in zip(keys, outcome.replies) if reply == 0]
            if not self._were_committed(refused):
                self.release()
                raise AbortedError("the claim has ended: its lease lapsed, or its items were lost")
            if outcome.failure:
                raise outcome.failure.error()
            self._is_committed = True
            self._holding.finish()
            self._give_up.detach()

    def release(self) -> None:
        if self._holding.is_inherited:
            return
        with self._lock:
            if not self._is_committed and not self._is_released:
                self._is_released = True
                self._holding.take_back()

    def _were_committed(self, keys: list[bytes]) -> bool:
        """A key's commit is all or nothing, so one item shows whether an earlier try arrived."""
        if not self._may_have_committed.issuperset(keys):
            return False
        witnesses = [("SEEN.HAS", key, *self._holding.items[key]) for key in keys]
        return all(reply == [1] for reply in self._keeper.client.run(witnesses))

    def _check_open(self) -> None:
        if self._holding.is_inherited:
            raise FailedPreconditionError("the claim belongs to the process that made it")
        if self._is_released:
            raise AbortedError("the claim has been released")
