"""Scrapy on a `Frontier`, so that a crawl loses no page however it stops.

Set `SCHEDULER = "winnow.scrapy.Scheduler"`. To keep Scrapy's own scheduler, set
`DUPEFILTER_CLASS = "winnow.scrapy.DupeFilter"` instead. Both read these settings:

- `WINNOW_SEEN`: a folder, or a `valkey://` URL that crawlers share. By default it is `seen.winnow`
  in `JOBDIR`, or with no `JOBDIR` a folder that lasts for the crawl.
- `WINNOW_SET`: which of the sets that are there. By default it is the spider's name.
- `WINNOW_SEEN_TTL`: the seconds, or a timedelta, after which a page may be fetched again. The
  set remembers it, and 0 turns it off.
- `WINNOW_WAIT`: the seconds for which a crawl waits for a server or a full disk, before it stops.
"""

from __future__ import annotations

import heapq
import itertools
import os
import secrets
import shutil
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from scrapy.core.scheduler import BaseScheduler
from scrapy.dupefilters import RFPDupeFilter
from scrapy.utils.job import job_dir
from scrapy.utils.misc import load_object
from scrapy.utils.project import data_path
from scrapy.utils.python import to_bytes

from ._errors import InvalidArgumentError
from ._scrapy_crawl import Crawl, Job, host_of
from ._scrapy_place import Place
from ._values import Duration, Path, SetTtl

if TYPE_CHECKING:
    from scrapy import Request, Spider
    from scrapy.crawler import Crawler

# While a request is in Scrapy's own queue, which may pickle it, this key of its `meta` names it.
_TICKET = "_winnow_ticket"


class DupeFilter(RFPDupeFilter):  # type: ignore[misc]
    """Scrapy's own filter, with its fingerprints, logging and statistics, over a `Frontier`.

    It stores each request that it lets through until that is done, and the next run takes up those
    that are left.
    """

    def __init__(
        self,
        where: Path | None = None,
        debug: bool = False,
        *,
        fingerprinter: Any = None,  # noqa: ANN401
        ttl: SetTtl = ...,
    ) -> None:
        super().__init__(None, debug, fingerprinter=fingerprinter)
        self._where, self._name, self._ttl = where, "", ttl
        self._crawler: Crawler | None = None
        self._place: Place | None = None
        self._crawl: Crawl | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> DupeFilter:
        """Make the filter that the crawler's settings ask for."""
        settings = crawler.settings
        made = cls(
            _where_of(crawler),
            settings.getbool("DUPEFILTER_DEBUG"),
            fingerprinter=crawler.request_fingerprinter,
            ttl=_ttl_of(settings.get("WINNOW_SEEN_TTL")),
        )
        made._name, made._crawler = _name_of(crawler), crawler
        if job := job_dir(settings):
            _discard_torn_queue(job)
        return made

    def open(self) -> None:
        """Open the frontier, and begin to follow the requests of the crawler's scheduler."""
        if self._place is not None:
            return
        self._place = Place(self._where, self._name, self._ttl)
        if self._crawler is not None and getattr(self._crawler.engine, "spider", None):
            self._crawl = Crawl(self._crawler, self._place, is_only_queue=False)
            _SchedulerWrapper(self._crawl)

    def request_seen(self, request: Request) -> bool:
        """Note the request, and return whether it had been seen already.

        One that is not on its way into the scheduler counts as done at once.
        """
        self.open()
        assert self._place is not None
        fingerprint = self.fingerprinter.fingerprint(request)
        if (own := self.request_fingerprint(request)) != fingerprint.hex():
            fingerprint = to_bytes(own)
        job = self._crawl and self._crawl.job_at_filter
        if self._crawl and job and not job.traits.is_filtered:
            return self._crawl.is_seen(job, fingerprint)
        if self._place.is_done_apart(fingerprint):
            return True
        if task := self._place.frontier.take(fingerprint, group=host_of(request)):
            task.done()
        return task is None

    def close(self, reason: str) -> None:
        """Leave the requests that are not done for the next run, and close the frontier."""
        if self._crawl is not None:
            self._crawl.backlog.close()
        if self._place is not None:
            self._place.close()


class _SchedulerWrapper:
    """It stands between the engine and a scheduler that has a DupeFilter."""

    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._queued: dict[str, Job] = {}
        self._has_leftovers = True
        scheduler = crawl.engine.scheduler
        self._enqueue, scheduler.enqueue_request = scheduler.enqueue_request, self.enqueue_request
        self._next, scheduler.next_request = scheduler.next_request, self.next_request
        self._has_queued = scheduler.has_pending_requests
        scheduler.has_pending_requests = self.has_pending_requests
        if folder := getattr(scheduler, "dqdir", None):
            _note_queue_open(folder)

    def enqueue_request(self, request: Request) -> bool:
        return self._crawl.enqueue(request, self._accept)

    def next_request(self) -> Request | None:
        if self._has_leftovers and (request := self._crawl.pop()):
            return request
        self._has_leftovers = False
        while self._crawl.backlog.is_clear and (request := self._next()):
            ticket = request.meta.pop(_TICKET, None)
            if ticket is None:
                return request
            # The frontier has the requests of an earlier run too, and knows which are done.
            if job := self._queued.pop(ticket, None):
                return self._crawl.dispatch(job, request)
        return self._crawl.pop()

    def has_pending_requests(self) -> bool:
        if self._crawl.backlog.has_given_up:
            return False
        if self._has_queued():
            return True
        while self._queued:
            _, job = self._queued.popitem()
            job.note_failure("the scheduler did not give it back")
            job.note_end()
        return self._crawl.is_unfinished()

    def _accept(self, job: Job) -> bool:
        meta = job.request.meta
        if _TICKET in meta:  # It may be this very request that is queued already.
            job.request = job.request.copy()
            meta = job.request.meta
        ticket = meta[_TICKET] = secrets.token_hex(8)
        try:
            if self._enqueue(job.request):
                self._queued[ticket] = job
        finally:
            if ticket not in self._queued:
                del meta[_TICKET]
        return ticket in self._queued


class Scheduler(BaseScheduler):  # type: ignore[misc]
    """A scheduler whose queue and duplicate filter are one `Frontier`.

    Higher priorities come first, hosts take turns, and a host's requests come in the order in which
    they were made. `DOWNLOAD_DELAY` holds across all the crawlers that share a URL.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._place: Place | None = None
        self._crawl: Crawl
        self._in_memory: list[tuple[int, int, Job]] = []
        self._numbers = itertools.count()
        self._where = _where_of(crawler)
        self._ttl = _ttl_of(crawler.settings.get("WINNOW_SEEN_TTL"))
        self._lasts_for_one_crawl = self._where is None and self._ttl in (..., None)
        self._given_filter = self.df = _make_filter(crawler)
        if type(self.df).request_seen is RFPDupeFilter.request_seen:
            self.df = DupeFilter(fingerprinter=crawler.request_fingerprinter)
            self.df.request_fingerprint = self._given_filter.request_fingerprint

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Scheduler:
        """Make the scheduler that the crawler's settings ask for."""
        return cls(crawler)

    def open(self, spider: Spider) -> object:
        """Open the frontier, and queue the failures of earlier runs again."""
        name = _name_of(self._crawler)
        where = self._where or data_path(os.path.join("winnow", quote(name, safe="") + ".winnow"))
        delay = getattr(spider, "download_delay", self._crawler.settings.getfloat("DOWNLOAD_DELAY"))
        place = Place(where, name, self._ttl, float(delay))
        try:
            self._crawl = Crawl(self._crawler, place, is_only_queue=True, on_admitted=self._count)
        except BaseException:
            place.close()
            raise
        self._place = place
        # A random wait in one crawler would bring its fetch close to another's.
        if place.is_shared:
            self._crawl.engine.keep_delays_exact()
        if isinstance(self.df, DupeFilter):
            self.df._place, self.df._crawl = place, self._crawl
        return self._given_filter.open()

    def close(self, reason: str) -> object:
        """Leave the requests that are not done for the next run, and close the frontier."""
        if self._place is not None:
            self._crawl.backlog.close()
            self._place.close(removes_folder=self._lasts_for_one_crawl and reason == "finished")
        return self._given_filter.close(reason)

    def enqueue_request(self, request: Request) -> bool:
        """Store a request, and return True, unless it is a duplicate."""
        return self._crawl.enqueue(request, self._accept)

    def next_request(self) -> Request | None:
        """Return the best request that is due. As in Scrapy, those in memory come first."""
        if not self._in_memory or not self._crawl.backlog.is_clear:
            return self._crawl.pop()
        _, _, job = heapq.heappop(self._in_memory)
        self._add_to_statistics("scheduler/dequeued", "memory")
        return self._crawl.dispatch(job, job.request)

    def has_pending_requests(self) -> bool:
        """Return whether any request is queued, or is in flight in any crawler."""
        if self._in_memory:
            return not self._crawl.backlog.has_given_up
        return self._crawl.is_unfinished()

    def __len__(self) -> int:
        return len(self._in_memory) + (self._place.frontier.counts().queued if self._place else 0)

    def _accept(self, job: Job) -> bool:
        if job.request.dont_filter or not self.df.request_seen(job.request):
            return True
        self._given_filter.log(job.request, self._crawler.spider)
        return False

    def _count(self, job: Job) -> None:
        if not job.is_stored:
            heapq.heappush(self._in_memory, (-job.request.priority, next(self._numbers), job))
        self._add_to_statistics("scheduler/enqueued", "disk" if job.is_stored else "memory")

    def _add_to_statistics(self, name: str, place: str) -> None:
        self._crawler.stats.inc_value(f"{name}/{place}")
        self._crawler.stats.inc_value(name)


def _make_filter(crawler: Crawler) -> Any:  # noqa: ANN401
    kind = load_object(crawler.settings["DUPEFILTER_CLASS"])
    if hasattr(kind, "from_crawler"):
        return kind.from_crawler(crawler)
    return kind.from_settings(crawler.settings) if hasattr(kind, "from_settings") else kind()


# Scrapy's queue in a JOBDIR is whole only after a clean stop, which ends in writing this file. The
# frontier has all of its requests, so a queue with no such file can go.
_QUEUE_STATE = "active.json"


def _note_queue_open(folder: str) -> None:
    if os.path.exists(state := os.path.join(folder, _QUEUE_STATE)):
        os.remove(state)


def _discard_torn_queue(job: str) -> None:
    folder = os.path.join(job, "requests.queue")
    state = os.path.join(folder, _QUEUE_STATE)
    if not os.path.exists(state) or os.path.getsize(state) == 0:
        shutil.rmtree(folder, ignore_errors=True)


def _where_of(crawler: Crawler) -> Path | None:
    where: Path | None = crawler.settings.get("WINNOW_SEEN") or None
    if where is None and (job := job_dir(crawler.settings)):
        return os.path.join(job, "seen.winnow")
    return where


def _name_of(crawler: Crawler) -> str:
    name = crawler.settings.get("WINNOW_SET")
    if name is None:
        name = getattr(crawler.spider or crawler.spidercls, "name", None) or ""
    return str(name)


def _ttl_of(setting: Duration | str | None) -> SetTtl:
    """A setting from the command line is text. As elsewhere in Scrapy, 0 turns a limit off."""
    if setting is None or setting == "":
        return ...
    if not isinstance(setting, str):
        return setting or None
    try:
        return float(setting) or None
    except ValueError:
        raise InvalidArgumentError(
            f"WINNOW_SEEN_TTL is {setting!r}, but must be a number of seconds"
        ) from None
