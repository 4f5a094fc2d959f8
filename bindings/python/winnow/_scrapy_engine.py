"""What the add-on takes from inside Scrapy's engine, which has no signal for a request's end."""

from __future__ import annotations

from collections.abc import AsyncIterable, Callable
from typing import Any, Protocol

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.defer import maybeDeferred
from twisted.python.failure import Failure


class Watcher(Protocol):
    """It hears what becomes of one request once it has left the downloader."""

    def note_request(self, request: Request, *, is_successor: bool) -> None:
        """A callback has made a request, or the downloader a retry or a redirect."""

    def note_failure(self, reason: str) -> None: ...

    def note_end(self) -> None:
        """Its requests have been given to the scheduler, and its items have left the pipelines."""


class Engine:
    """A crawler's engine, from the moment at which it opens its scheduler."""

    def __init__(self, crawler: Crawler) -> None:
        self._signals = crawler.signals
        self._engine = crawler.engine
        # Scrapy 2.13 renamed these, and made the start requests asynchronous.
        self._has_async_start = hasattr(self._engine, "_start")
        self._slot = self._engine._slot if self._has_async_start else self._engine.slot
        self.scheduler = self._slot.scheduler
        # By the id of the response or failure that is being scraped.
        self._watchers: dict[int, Watcher] = {}
        self._answered: set[int] = set()

    @property
    def is_starting(self) -> bool:
        """Whether the spider may have more start requests."""
        rest = self._engine._start if self._has_async_start else self._slot.start_requests
        return rest is not None

    @property
    def watchers(self) -> list[Any]:
        """Those of the requests that are being scraped."""
        return list(self._watchers.values())

    def wake(self) -> None:
        """Have it ask the scheduler for requests."""
        self._slot.nextcall.schedule()

    def keep_delays_exact(self) -> None:
        self._engine.downloader.randomize_delay = False

    def watch_start(self, on_request: Callable[[Request], None]) -> None:
        def note(output: object) -> object:
            if isinstance(output, Request):
                on_request(output)
            return output

        if self._has_async_start:
            self._engine._start = _AsyncMap(note, self._engine._start)
        else:
            self._slot.start_requests = map(note, self._slot.start_requests)

    def watch(self, watcher_of: Callable[[Request], Watcher]) -> None:
        scraper = self._engine.scraper
        _wrap(self._engine, "_handle_downloader_output", self._follow, watcher_of)
        is_async = hasattr(scraper, "handle_spider_output_async")
        _wrap(scraper, "handle_spider_output" + "_async" * is_async, self._note_outputs)
        _wrap(scraper, "handle_spider_error", self._note_spider_error)
        # It comes last, so a response that gets here goes to its callback.
        scraper.spidermw.methods["process_spider_input"].append(self._note_answer)
        self._signals.connect(self._note_item_error, signals.item_error)

    def _follow(
        self,
        watcher_of: Callable[[Request], Watcher],
        handle: Callable[..., object],
        result: Request | Response | Failure,
        request: Request,
    ) -> object:
        watcher = self._watchers[id(result)] = watcher_of(request)
        if isinstance(result, Request):
            watcher.note_request(result, is_successor=True)
            self._answered.add(id(result))

        def end(outcome: object) -> object:
            if isinstance(outcome, Failure):
                watcher.note_failure(_describe(outcome))
            elif id(result) not in self._answered:
                watcher.note_failure(_describe(result))
            self._answered.discard(id(result))
            self._watchers.pop(id(result), None)
            watcher.note_end()
            return outcome

        return maybeDeferred(handle, result, request).addBoth(end)

    def _note_answer(self, response: Response, spider: object = None) -> None:
        if id(response) in self._watchers:
            self._answered.add(id(response))

    def _note_outputs(
        self,
        handle: Callable[..., object],
        outputs: Any,  # noqa: ANN401
        request: Request,
        response: object,
        *rest: object,
    ) -> object:
        def note(output: object) -> object:
            if isinstance(output, Request):
                self._watchers[id(response)].note_request(output, is_successor=False)
            return output

        if outputs is not None and id(response) in self._watchers:
            # Unlike a generator, these go on after an exception, as Scrapy expects.
            is_async = isinstance(outputs, AsyncIterable)
            outputs = _AsyncMap(note, outputs) if is_async else map(note, outputs)
        return handle(outputs, request, response, *rest)

    def _note_spider_error(
        self,
        handle: Callable[..., object],
        failure: Failure,
        request: Request,
        response: object,
        *rest: object,
    ) -> object:
        self._note_item_error(failure, response)
        return handle(failure, request, response, *rest)

    def _note_item_error(self, failure: Failure, response: object) -> None:
        if watcher := self._watchers.get(id(response)):
            watcher.note_failure(_describe(failure))


class _AsyncMap:
    def __init__(self, change: Callable[[object], object], source: AsyncIterable[object]) -> None:
        self._change, self._source = change, source.__aiter__()

    def __aiter__(self) -> _AsyncMap:
        return self

    async def __anext__(self) -> object:
        return self._change(await self._source.__anext__())


def _wrap(owner: object, name: str, wrapper: Callable[..., object], *first: object) -> None:
    """The wrapper gets `first`, the method that it replaces, and the call's arguments."""
    method = getattr(owner, name)
    setattr(owner, name, lambda *arguments: wrapper(*first, method, *arguments))


def _describe(result: Response | Failure) -> str:
    if isinstance(result, Failure):
        return f"{type(result.value).__name__}: {result.getErrorMessage()}".removesuffix(": ")
    return f"HTTP status {result.status}"
