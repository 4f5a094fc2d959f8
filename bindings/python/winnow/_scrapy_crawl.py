"""When a request is stored, and when it is done.

A request is done when its callback has returned, its items have left the pipelines, and each
request that it made is stored or, if that can only be held in memory, done.
"""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import secrets
import time
import weakref
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.httpobj import urlparse_cached

from ._errors import AbortedError
from ._frontier import LONGEST_SLEEP_SECONDS, Task
from ._scrapy_backlog import Backlog, logger
from ._scrapy_engine import Engine
from ._scrapy_place import Place
from ._scrapy_requests import Traits, decode, encode, without_retries

_SECONDS_BETWEEN_SWEEPS = 10
_MOST_HOST_CHARACTERS = 255


class Job:
    """A request that this process answers for, from when it is made or popped."""

    def __init__(self, crawl: Crawl, request: Request, is_start: bool = False) -> None:
        self._crawl = crawl
        self.request = request
        self.host = host_of(request)
        self.traits = Traits(is_start, is_filtered=False)
        self.predecessor: Job | None = None  # That of a retry or a redirect.
        self.parents: list[Job] = []  # They are not done until it is stored or done.
        self.waits = 1  # For its own end, and for each of its children.
        self.is_accepted = False
        self.is_stored = False
        self.task: Task | None = None
        self.fingerprint: bytes | None = None  # Of one that is filtered, and is held in memory.
        self.failure: str | None = None
        self.retry: tuple[bytes, int] | None = None  # The payload and priority that take over.

    def note_request(self, request: Request, *, is_successor: bool) -> None:
        self._crawl.origins[request] = self, is_successor

    def note_failure(self, reason: str) -> None:
        self.failure = self.failure or f"{self.request.method} {self.request.url}: {reason}"

    def note_end(self) -> None:
        self._crawl.count_down(self)


class Crawl:
    """One run of a spider on a frontier."""

    def __init__(
        self,
        crawler: Crawler,
        place: Place,
        *,
        is_only_queue: bool,
        on_admitted: Callable[[Job], None] = lambda job: None,
    ) -> None:
        """Unless the frontier `is_only_queue`, requests are leased as they are stored."""
        settings = crawler.settings
        self.engine = Engine(crawler)
        self.backlog = Backlog(settings.getfloat("WINNOW_WAIT", 300), self.engine.wake)
        self.origins: weakref.WeakKeyDictionary[Request, tuple[Job, bool]]
        self.origins = weakref.WeakKeyDictionary()
        self.job_at_filter: Job | None = None
        self._spider, self._stats = crawler.spider, crawler.stats
        self._place, self._frontier = place, place.frontier
        self._is_only_queue = is_only_queue
        self._on_admitted = on_admitted
        self._host_settings = settings.getdict("DOWNLOAD_SLOTS")
        self._in_flight: dict[Request, list[Job]] = defaultdict(list)
        self._tasks_in_hand = 0
        self._next_sweep = time.monotonic() + _SECONDS_BETWEEN_SWEEPS
        # Those that the frontier cannot filter: of start requests, and of requests in memory.
        self._fingerprints: set[bytes] = set()
        self._start_requests: weakref.WeakSet[Request] = weakref.WeakSet()
        self._start_numbers = itertools.count()
        self._has_told_of_memory = False

        self._frontier.retry_failed()
        if queued := self._frontier.counts().queued:
            logger.info("Resuming crawl (%d requests scheduled)", queued)
        place.stop_waiting_for_servers()
        self.engine.watch_start(self._start_requests.add)
        self.engine.watch(self._job_of)
        crawler.signals.connect(self._stop_if_given_up, signals.spider_idle)

    # From the spider to the frontier.

    def enqueue(self, request: Request, accept: Callable[[Job], bool]) -> bool:
        """`accept` asks the duplicate filter, which calls `is_seen`."""
        origin, is_successor = self.origins.pop(request, (None, False))
        is_first = request in self._start_requests
        self._start_requests.discard(request)
        is_sitemap = getattr(request.callback, "__name__", "") == "_parse_sitemap"
        follows_start = origin is not None and is_successor and origin.traits.is_start
        job = Job(self, request, is_start=is_first or is_sitemap or follows_start)
        job.predecessor = origin if is_successor else None
        if not is_first:
            # One that was handed straight to the engine may come from any callback that is running.
            job.parents = [origin] if origin else self.engine.watchers
        for parent in job.parents:
            parent.waits += 1
        return self.backlog.do(partial(self._admit, job, accept), True)

    def is_seen(self, job: Job, fingerprint: bytes) -> bool:
        """Store the job under its fingerprint, unless that has been seen."""
        is_start = job.traits.is_start
        if fingerprint in self._fingerprints:
            return True
        if not is_start and self._place.is_done_apart(fingerprint):
            return True
        traits = job.traits._replace(is_filtered=True)
        if payload := self._payload_of(job, traits):
            is_new = self._store(job, fingerprint, payload)
        else:
            is_new = is_start or not self._frontier.knows(fingerprint, job.host)
            job.fingerprint = fingerprint if is_new else None
        job.traits = traits
        # A start request that is still to come is let through though it is done.
        if is_start or job.fingerprint or (is_new and self.engine.is_starting):
            self._fingerprints.add(fingerprint)
        return not is_new

    def _admit(self, job: Job, accept: Callable[[Job], bool]) -> bool:
        if not job.is_accepted:
            self.job_at_filter = job
            try:
                job.is_accepted = accept(job)
            finally:
                self.job_at_filter = None
        if job.is_accepted and not job.traits.is_filtered:
            self._store_unfiltered(job)
        job.predecessor = None
        if job.is_stored or not job.is_accepted:
            for parent in job.parents:
                self.count_down(parent)
            job.parents = []
        if job.is_accepted:
            self._on_admitted(job)
        elif job.task or job.fingerprint:  # A subclass of the filter has had second thoughts.
            self.count_down(job)
        return job.is_accepted

    def _store_unfiltered(self, job: Job) -> None:
        before = job.predecessor
        if not self._is_only_queue and (before or job.traits.is_start):
            return  # It waits in Scrapy's queue, and the next run would make it again.
        if before and before.task and before.host == job.host:
            if payload := self._payload_of(job, before.traits):
                before.retry = payload, _priority_of(job.request)
                job.is_stored = True
        elif payload := self._payload_of(job, job.traits):
            # Each run makes the same start requests, which must not pile up.
            number = next(self._start_numbers) if job.traits.is_start and not before else None
            salt = secrets.token_bytes(16) if number is None else b"%d" % number
            self._store(job, hashlib.sha256(salt + payload).digest(), payload)
            job.is_stored = True

    def _store(self, job: Job, key: bytes, payload: bytes) -> bool:
        task = key, payload, _priority_of(job.request), job.host
        options: dict[str, Any] = {
            "even_if_done": job.traits.is_start,
            "delay": self._host_settings.get(job.host, {}).get("delay"),
        }
        if self._is_only_queue:
            job.is_stored = self._frontier.push(*task, **options)
        else:
            job.task = self._frontier.take(*task, **options)
            job.is_stored = job.task is not None
            self._tasks_in_hand += job.is_stored
        return job.is_stored

    def _payload_of(self, job: Job, traits: Traits) -> bytes | None:
        try:
            return encode(job.request, traits, self._spider)
        except ValueError as error:
            if self._is_only_queue:
                self._stats.inc_value("scheduler/unserializable")
            if not self._has_told_of_memory:
                logger.info("%s is held in memory, as are others like it: %s", job.request, error)
                self._has_told_of_memory = True
            return None

    # From the frontier to the downloader.

    def pop(self) -> Request | None:
        while task := self.backlog.ask(self._frontier.pop, None):
            try:
                request, traits = decode(task.payload, self._spider)
            except Exception as error:
                self.backlog.do(partial(_set_aside, task, error), None)
                continue
            job = Job(self, request)
            job.task, job.traits = task, traits
            self._tasks_in_hand += 1
            if traits.is_filtered and self.engine.is_starting:
                self._fingerprints.add(task.key)
            self._stats.inc_value("scheduler/dequeued/disk")
            self._stats.inc_value("scheduler/dequeued")
            return self.dispatch(job, request)
        if not self.backlog.has_timer:
            self.is_unfinished()
        return None

    def dispatch(self, job: Job, request: Request) -> Request:
        job.request = request
        self._in_flight[request].append(job)
        return request

    def is_unfinished(self) -> bool:
        """Whether any crawler has work left. If so, the engine is woken when some may be due."""
        if not self._tasks_in_hand and time.monotonic() > self._next_sweep:
            self._next_sweep = time.monotonic() + _SECONDS_BETWEEN_SWEEPS
            self.backlog.ask(self._place.release_strays, None)
        if_unknown: float | None = LONGEST_SLEEP_SECONDS
        wait = self.backlog.ask(self._frontier.next_due, if_unknown)
        if wait is None or self.backlog.has_given_up:
            return False
        self.backlog.wake_after(min(wait, LONGEST_SLEEP_SECONDS))
        return True

    # From the spider's output to the request's end.

    def count_down(self, job: Job) -> None:
        job.waits -= 1
        if job.waits == 0:
            self.backlog.do(partial(self._finish, job), None)

    def _job_of(self, request: Request) -> Job:
        jobs = self._in_flight[request]
        job = jobs.pop() if jobs else Job(self, request)
        if not jobs:
            del self._in_flight[request]
        return job

    def _finish(self, job: Job) -> None:
        if job.fingerprint and not job.failure and not job.task:
            # If a kill leaves this task, `pop` knows it by its lack of a payload.
            job.task = self._frontier.take(job.fingerprint, group=job.host)
            self._tasks_in_hand += job.task is not None
            if not job.traits.is_start and not self.engine.is_starting:
                self._fingerprints.discard(job.fingerprint)
        if job.task:
            # A lease is lost only if the servers took this crawler for dead, and another has it.
            with contextlib.suppress(AbortedError):
                _end_task(job, job.task)
            self._tasks_in_hand -= 1
        for parent in job.parents:
            parent.failure = parent.failure or job.failure
            self.count_down(parent)
        job.parents = []

    def _stop_if_given_up(self) -> None:
        if self.backlog.has_given_up:
            raise CloseSpider("winnow_error")


def host_of(request: Request) -> str:
    return str(urlparse_cached(request).hostname or "")[:_MOST_HOST_CHARACTERS]


def _end_task(job: Job, task: Task) -> None:
    if job.failure:
        task.fail(job.failure, payload=without_retries(task.payload))
    elif job.retry:
        task.retry(payload=job.retry[0], priority=job.retry[1])
    elif job.traits.is_filtered:
        task.done()
    else:
        task.forget()


def _set_aside(task: Task, error: Exception) -> None:
    with contextlib.suppress(AbortedError):
        if not task.payload:
            task.done()
            return
        logger.error("A stored request cannot be read, and is put among the failures: %s", error)
        task.fail(f"it cannot be read: {error}")


def _priority_of(request: Request) -> int:
    return int(max(-(2**63), min(request.priority, 2**63 - 1)))
