"""A store's events, and the thread that hands them to a callback."""

from __future__ import annotations

import logging
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass

from . import _native
from ._errors import Error

_KINDS = ("flush", "compaction", "stall", "job_failed", "damage", "recovery_loss")
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Event:
    """Something that a store did or found, apart from any call's result.

    `kind` is "flush", "compaction", "stall", "job_failed", "damage" or "recovery_loss". The last
    three have an `error`.
    """

    kind: str
    message: str
    error: Error | None


class Events:
    """Calls `callback` with each event in `queue`, on a thread of its own.

    The callback may lead back to the store, as a bound method does. So the thread holds this only
    weakly, and ends once it is stopped or collected.
    """

    def __init__(self, queue: _native.EventQueue, callback: Callable[[Event], object]) -> None:
        self._queue = queue
        self.callback = callback
        self._stopping = threading.Event()
        self._thread = threading.Thread(
            target=_run, args=(weakref.ref(self), self._stopping), name="winnow-events", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        """Return once the events so far have been handed over."""
        if self._thread.is_alive():  # It is not in a forked child.
            self._stopping.set()
            if self._thread is not threading.current_thread():
                self._thread.join()

    def hand_over(self) -> None:
        for kind, message, error in self._queue.drain():
            try:
                self.callback(Event(_KINDS[kind], message, error))
            except Exception:
                logging.getLogger("winnow").exception("on_event raised an exception")


def _run(held: weakref.ref[Events], stopping: threading.Event) -> None:
    is_last_round = False
    while not is_last_round:
        is_last_round = stopping.wait(_POLL_SECONDS)
        if (events := held()) is None:
            return
        events.hand_over()
        del events
