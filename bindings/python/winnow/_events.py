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


class EventThread(threading.Thread):
    """Calls `callback` with each event in `queue`, until it is stopped or `source` is dropped."""

    def __init__(
        self, source: _native.Source, queue: _native.EventQueue, callback: Callable[[Event], object]
    ) -> None:
        super().__init__(name="winnow-events", daemon=True)
        self._source = weakref.ref(source)
        self._queue = queue
        self._callback = callback
        self._stopping = threading.Event()

    def run(self) -> None:
        is_last_round = False
        while not is_last_round:
            is_last_round = self._stopping.wait(_POLL_SECONDS) or self._source() is None
            for kind, message, error in self._queue.drain():
                try:
                    self._callback(Event(_KINDS[kind], message, error))
                except Exception:
                    logging.getLogger("winnow").exception("on_event raised an exception")

    def stop(self) -> None:
        """Return once the events so far have been handed over."""
        if self.is_alive():  # It is not in a forked child.
            self._stopping.set()
            if self is not threading.current_thread():
                self.join()
