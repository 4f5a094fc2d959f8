"""A Frontier that servers keep, with the module in bindings/valkey."""

from __future__ import annotations

import contextlib
import itertools
import math
import secrets
import threading
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ._errors import AbortedError, Error
from ._valkey_client import Client, Outcome
from ._valkey_connections import Command, Failure
from ._valkey_items import bytes_of, milliseconds
from ._valkey_keeper import Debt, Keeper
from ._valkey_url import parse_url, url_within
from ._values import Data, NewTask, Rules, Setback, TaskFields

# A group is in the key NAME:tasks:N, where N is its CRC-32 modulo this. All clients must agree on
# that, so it never changes. A pop asks every key, so there are few.
_KEYS = 16
_FIRST_OWNER = 2**63
_TASKS_IN_A_COMMAND = 1000

# A key of the servers', an owner and a number.
_Lease = tuple[bytes, int, int]


class ValkeyFrontier:
    """It has the methods of a native frontier."""

    def __init__(self, url: str, name: bytes, rules: Rules) -> None:
        parsed = parse_url(url_within(url, name))
        self.path = parsed.without_secrets
        # Unless it is, a call tries just once.
        self.is_patient = True
        self._keys = [f"{parsed.name}:tasks:{number}".encode() for number in range(_KEYS)]
        lease, self._attempts, revisit, delay = rules
        self._lease_ms, self._revisit_ms, self._delay_ms = map(
            milliseconds, (lease, revisit, delay)
        )
        self._owner = 0
        self._choosing_owner = threading.Lock()
        self._numbers = itertools.count(1)
        self._turns = itertools.count(secrets.randbelow(_KEYS))
        # A page's links and its own end go to different primaries. If a failover could lose the
        # first and keep the second, the pages behind it would never be reached.
        self._client = Client(parsed, waits_for_replicas=True)
        self._keeper = Keeper(self._client)
        try:
            self.counts()  # Which tells if the servers lack the module.
        except BaseException:
            self.close()
            raise

    def push(self, task: NewTask) -> bool:
        return self.push_many([task])[0]

    def push_many(self, tasks: list[NewTask]) -> list[bool]:
        by_key: dict[bytes, list[int]] = defaultdict(list)
        for place, task in enumerate(tasks):
            by_key[self._key_of(task[3])].append(place)
        parts = [
            (key, places[first : first + _TASKS_IN_A_COMMAND])
            for key, places in by_key.items()
            for first in range(0, len(places), _TASKS_IN_A_COMMAND)
        ]
        commands = [
            ("FRONTIER.PUSH", key, *(word for place in places for word in _words(tasks[place])))
            for key, places in parts
        ]
        answers = [False] * len(tasks)
        for (_, places), flags in zip(parts, self._run(commands, writes=True).replies):
            for place, flag in zip(places, flags):
                answers[place] = bool(flag)
        return answers

    def pop(self) -> tuple[TaskFields, _Lease] | None:
        # A node that is down must not hold up the groups of the others.
        peeks = [("FRONTIER.PEEK", key) for key in self._keys]
        outlooks = self._client.attempt(peeks, writes=False, is_patient=False).replies
        if leased := self._pop_best(outlooks):
            return leased
        if any(isinstance(outlook, Failure) for outlook in outlooks):
            return self._pop_best(self._run(peeks).replies)
        return None

    def take(self, task: NewTask) -> tuple[TaskFields, _Lease] | None:
        return self._lease("FRONTIER.TAKE", self._key_of(task[3]), *_words(task))[0]

    def peek(self) -> tuple[float, int]:
        outlooks = self._ask_each("FRONTIER.PEEK")
        if not any(queued or leased for _, _, queued, leased, *_ in outlooks):
            # A task may have gone to a key that was asked early, from one that was asked late.
            outlooks = self._ask_each("FRONTIER.PEEK")
        wait = min(math.inf if ms is None else ms / 1000 for _, ms, *_ in outlooks)
        return wait, sum(queued + leased for _, _, queued, leased, *_ in outlooks)

    def done(self, lease: _Lease) -> None:
        self._end("FRONTIER.DONE", lease, self._revisit_ms)

    def retry(self, lease: _Lease, after: float, setback: Setback) -> None:
        self._end("FRONTIER.RETRY", lease, milliseconds(after), *_setback_words(setback))

    def fail(self, lease: _Lease, setback: Setback) -> None:
        self._end("FRONTIER.FAIL", lease, *_setback_words(setback))

    def release(self, lease: _Lease) -> None:
        self._end("FRONTIER.RELEASE", lease)

    def forget(self, lease: _Lease) -> None:
        self._end("FRONTIER.FORGET", lease)

    def extend(self, lease: _Lease) -> None:
        if not self._run([("FRONTIER.EXTEND", *lease, self._lease_ms)], writes=True).replies[0]:
            raise self._lost_lease()

    def contains(self, key: Data, group: Data) -> bool:
        return bool(self._run([("FRONTIER.HAS", self._key_of(group), bytes_of(key))]).replies[0])

    def counts(self) -> tuple[int, int, int, int]:
        queued, leased, done, failed = map(sum, zip(*self._ask_each("FRONTIER.COUNTS")))
        return queued, leased, done, failed

    def failed(self) -> list[TaskFields]:
        failures: list[TaskFields] = []
        starts = dict.fromkeys(self._keys, b"")
        while starts:
            pages = self._run([("FRONTIER.FAILED", *each) for each in starts.items()]).replies
            failures += [_fields_of(task) for page in pages for task in page]
            starts = {key: page[-1][0] + b"\0" for key, page in zip(starts, pages) if page}
        return sorted(failures)

    def retry_failed(self) -> int:
        return sum(self._ask_each("FRONTIER.RETRYFAILED", writes=True))

    def release_all(self) -> None:
        """Give back every lease of this client's, with any that a stray command has taken."""
        if str(self._owner) in self._keeper.open_claims:
            self._ask_each("FRONTIER.LEAVE", self._owner, writes=True)

    def close(self) -> None:
        self.is_patient = False
        try:
            with contextlib.suppress(Error):  # The servers will soon find that it has gone.
                self.release_all()
        finally:
            self._client.close()

    def _key_of(self, group: Data) -> bytes:
        return self._keys[zlib.crc32(bytes_of(group)) % _KEYS]

    def _pop_best(self, outlooks: list[Any]) -> tuple[TaskFields, _Lease] | None:
        turn = next(self._turns)
        due = [
            (-outlook[0], (number - turn) % _KEYS, self._keys[number])
            for number, outlook in enumerate(outlooks)
            if not isinstance(outlook, Failure) and outlook[0] is not None
        ]
        for _, _, key in sorted(due):
            leased, is_late = self._lease("FRONTIER.POP", key, self._delay_ms)
            if leased and is_late:  # Its group's rest may be over already.
                with contextlib.suppress(AbortedError):
                    self.release(leased[1])
                return self.pop()
            if leased:
                return leased
        return None

    def _lease(
        self, command: str, key: bytes, *words: object
    ) -> tuple[tuple[TaskFields, _Lease] | None, bool]:
        """Return the task if there is one, and whether an earlier try may have leased it."""
        lease = key, self._live_owner(), next(self._numbers)
        try:
            outcome = self._run(
                [(command, *lease, self._lease_ms, self._attempts, *words)], writes=True
            )
        except BaseException:
            self._keeper.owe(Debt({key: [("FRONTIER.RELEASE", *lease)]}))
            raise
        [task] = outcome.replies
        return (_fields_of(task), lease) if task else None, bool(outcome.may_have_run)

    def _live_owner(self) -> int:
        """The keeper renews it as it does a claim. A forked child gets one of its own."""
        if str(self._owner) not in self._keeper.open_claims:
            with self._choosing_owner:
                if str(self._owner) not in self._keeper.open_claims:
                    self._owner = _FIRST_OWNER + secrets.randbits(63)
                    self._keeper.open_claims.add(str(self._owner))
                    self._keeper.wake()
        return self._owner

    def _end(self, command: str, lease: _Lease, *words: object) -> None:
        outcome = self._run([(command, *lease, *words)], writes=True)
        if not outcome.replies[0] and not outcome.may_have_run:
            raise self._lost_lease()

    def _lost_lease(self) -> AbortedError:
        return AbortedError(
            f"{self.path}: the frontier has no such lease: it has ended, or lapsed and been taken "
            "back"
        )

    def _ask_each(self, command: str, *words: object, writes: bool = False) -> list[Any]:
        return self._run([(command, key, *words) for key in self._keys], writes=writes).replies

    def _run(self, commands: Sequence[Command], *, writes: bool = False) -> Outcome:
        self._keeper.settle({command[1] for command in commands}, is_patient=self.is_patient)
        outcome = self._client.attempt(commands, writes=writes, is_patient=self.is_patient)
        if outcome.failure:
            if not self.is_patient:
                self._client.servers.refresh()
            raise outcome.failure.error()
        return outcome


def _words(task: NewTask) -> tuple[object, ...]:
    key, payload, priority, group, delay, even_if_done = task
    delay_ms = "" if delay is None else milliseconds(delay)
    return bytes_of(key), bytes_of(payload), priority, bytes_of(group), delay_ms, int(even_if_done)


def _setback_words(setback: Setback) -> list[object]:
    reason, payload, priority = setback
    words: list[object] = [reason]
    if payload is not None:
        words += ["PAYLOAD", bytes_of(payload)]
    if priority is not None:
        words += ["PRIORITY", priority]
    return words


def _fields_of(reply: list[Any]) -> TaskFields:
    key, payload, priority, group, attempt, reason = reply
    return key, payload, priority, group, attempt, reason
