"""Making a crawl wait while its frontier cannot be reached, without blocking the reactor."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from ._errors import Error, ResourceExhaustedError, UnavailableError

_T = TypeVar("_T")
_SECONDS_BETWEEN_TRIES = 0.2
_SECONDS_BETWEEN_WARNINGS = 30

logger = logging.getLogger("winnow.scrapy")


class Backlog:
    """Changes to a frontier, which are made in order, each as soon as it can be."""

    def __init__(self, patience_seconds: float, wake: Callable[[], None]) -> None:
        """`wake` is called when something may have come due."""
        self.has_given_up = False
        self._patience_seconds = patience_seconds
        self._wake = wake
        self._steps: deque[Callable[[], object]] = deque()
        self._failing_since: float | None = None
        self._next_warning = 0.0
        self._timer: Any = None

    @property
    def is_clear(self) -> bool:
        return not self._steps and not self.has_given_up

    @property
    def has_timer(self) -> bool:
        return self._timer is not None and bool(self._timer.active())

    def do(self, step: Callable[[], _T], otherwise: _T) -> _T:
        """Return the step's result, or `otherwise` if it has to wait. It may run more than once."""
        if self.has_given_up:
            return otherwise
        self._steps.append(step)
        if len(self._steps) > 1:
            return otherwise
        results = self._run()
        return results[0] if results else otherwise  # type: ignore[return-value]

    def ask(self, question: Callable[[], _T], otherwise: _T) -> _T:
        """The same for a call that need not be kept for later."""
        if not self.is_clear:
            return otherwise
        try:
            answer = question()
        except Error as error:
            self._note(error)
            return otherwise
        self._failing_since = None
        return answer

    def wake_after(self, seconds: float) -> None:
        """Unless it is to wake up anyway."""
        from twisted.internet import reactor  # Importing it installs one.

        if not self.has_timer:
            self._timer = reactor.callLater(seconds, self._on_timer)  # type: ignore[attr-defined]

    def close(self) -> None:
        """What cannot be done now is left for the next run to do again."""
        if not self.has_given_up:
            self._run()
        self.has_given_up = True
        if self.has_timer:
            self._timer.cancel()

    def _on_timer(self) -> None:
        if not self.has_given_up:
            self._run()
        self._wake()

    def _run(self) -> list[object]:
        """A step stays in line while it runs, so those that it adds wait for it."""
        results = []
        while self._steps:
            try:
                results.append(self._steps[0]())
            except Error as error:
                self._note(error)
                break
            except Exception:
                # Its request would be lost if the crawl went on and finished the page that made it.
                self._give_up("a request cannot be queued")
                break
            self._steps.popleft()
            self._failing_since = None
        return results

    def _note(self, error: Error) -> None:
        now = time.monotonic()
        self._failing_since = self._failing_since or now
        may_pass = isinstance(error, (UnavailableError, ResourceExhaustedError))
        if not may_pass or now - self._failing_since > self._patience_seconds:
            self._give_up(str(error))
            return
        if now >= self._next_warning:
            logger.warning("The crawl waits for its frontier: %s", error)
            self._next_warning = now + _SECONDS_BETWEEN_WARNINGS
        self.wake_after(_SECONDS_BETWEEN_TRIES)

    def _give_up(self, reason: str) -> None:
        logger.exception("The crawl stops, and its next run goes on from here: %s", reason)
        self.has_given_up = True
        self.wake_after(0)
