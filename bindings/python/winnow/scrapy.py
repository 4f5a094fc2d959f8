"""A duplicate filter for Scrapy that keeps its fingerprints on disk.

Set `DUPEFILTER_CLASS = "winnow.scrapy.DupeFilter"`. It reads two settings of its own:

- `WINNOW_SEEN`: the set's folder, or a `valkey://` URL for a set that crawlers share. By default it
  is `seen.winnow` in `JOBDIR`, or with no `JOBDIR` a temporary folder that lasts for the crawl.
- `WINNOW_SEEN_TTL`: the seconds, or a timedelta, after which a page may be fetched again. The
  set remembers it, and 0 turns it off.
"""

from __future__ import annotations

import os
import tempfile
from typing import TYPE_CHECKING, Any

from scrapy.dupefilters import RFPDupeFilter
from scrapy.utils.job import job_dir

from ._errors import InvalidArgumentError
from ._seen_set import SeenSet
from ._values import Duration, Path, SetTtl

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler


class DupeFilter(RFPDupeFilter):  # type: ignore[misc]
    """Scrapy's own filter, with its fingerprinter, logging and statistics, over a `SeenSet`."""

    def __init__(
        self,
        where: Path | None = None,
        debug: bool = False,
        *,
        fingerprinter: Any = None,  # noqa: ANN401
        ttl: SetTtl = ...,
    ) -> None:
        super().__init__(None, debug, fingerprinter=fingerprinter)
        self._temporary = None
        if where is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="winnow-seen-")
            where = self._temporary.name
        self.seen = SeenSet(where, ttl)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> DupeFilter:
        """Make the filter that the crawler's settings ask for."""
        settings = crawler.settings
        where = settings.get("WINNOW_SEEN") or None
        if where is None and (job := job_dir(settings)):
            where = os.path.join(job, "seen.winnow")
        return cls(
            where,
            settings.getbool("DUPEFILTER_DEBUG"),
            fingerprinter=crawler.request_fingerprinter,
            ttl=_ttl_of(settings.get("WINNOW_SEEN_TTL")),
        )

    def request_seen(self, request: Request) -> bool:
        """Note the request, and return whether it had been seen already."""
        return not self.seen.add(self.fingerprinter.fingerprint(request))

    def close(self, reason: str) -> None:
        """Close the set, and remove it if it is temporary."""
        try:
            self.seen.close()
        finally:
            if self._temporary is not None:
                self._temporary.cleanup()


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
