"""Running blocking calls for asyncio, so that one which is cancelled loses nothing."""

from __future__ import annotations

import asyncio
import functools
import logging
import os
from collections.abc import Callable
from concurrent import futures
from typing import Any, TypeVar

from . import _native
from ._errors import FailedPreconditionError
from ._receipts import answered_or_undone, take_back

_T = TypeVar("_T")


class Runner:
    """Runs the calls of one set or frontier on a thread of its own, for one event loop at a time.

    A thread cannot be stopped, so a call that has begun runs to its end even if it is cancelled,
    and is then undone. A call keeps its turn until it has given its answer or has been cancelled.
    So no later call can act on a change that is yet to be undone.
    """

    def __init__(self) -> None:
        self._process = os.getpid()
        self._thread = futures.ThreadPoolExecutor(1, "winnow-aio")
        self._turn: tuple[asyncio.AbstractEventLoop, asyncio.Lock] | None = None
        self._owed: list[Callable[[], object]] = []  # What cancelled calls have left to do.

    async def run(
        self,
        work: Callable[[], _T],
        *,
        undo: Callable[[_T], object] | None = None,
        must_run: bool = False,
    ) -> _T:
        """Run `work`. If its result reaches nobody, give that to `undo`."""
        if os.getpid() != self._process:
            raise FailedPreconditionError("this was opened before the process forked")
        loop = asyncio.get_running_loop()
        if self._turn is None or self._turn[0] is not loop:
            self._turn = loop, asyncio.Lock()
        turn = self._turn[1]
        call = None
        try:
            async with turn:
                call = self._thread.submit(work)
                return await asyncio.wrap_future(call)
        except asyncio.CancelledError:
            if call is not None and not call.cancel():
                self._owed.insert(0, functools.partial(_finish, call, undo))
            elif must_run:
                self._owed.append(work)
            raise
        finally:
            while self._owed and not turn.locked():
                # asyncio.run waits for the loop's own executor, and so for this.
                loop.run_in_executor(None, _log_failure, self._thread.submit(self._owed.pop(0)))

    async def add(self, add: Callable[..., _T], *arguments: object) -> _T:
        """Run a call that leaves receipts for its items."""
        receipts: list[_native.Receipt] = []
        return await self.run(
            lambda: answered_or_undone(add, *arguments, receipts=receipts),
            undo=lambda _: take_back(receipts),
        )


def _finish(call: futures.Future[_T], undo: Callable[[_T], object] | None) -> None:
    if call.exception() is None and undo is not None:
        undo(call.result())


def _log_failure(call: futures.Future[Any]) -> None:
    if (error := call.exception()) is not None:
        logging.getLogger("winnow").error("a cancelled call could not be ended", exc_info=error)
