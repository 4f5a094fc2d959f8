"""A site on loopback, and Scrapy processes that crawl it."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

PAGES = 40
EVERY_PAGE = list(range(PAGES))

# tools/crawl_test.sh sets it.
IS_LONG = bool(os.environ.get("WINNOW_CRAWL_LONG"))
long_form = pytest.mark.skipif(not IS_LONG, reason="tools/crawl_test.sh runs it")

SCHEDULER = {"SCHEDULER": "winnow.scrapy.Scheduler"}
FILTER = {"DUPEFILTER_CLASS": "winnow.scrapy.DupeFilter"}
either_way = pytest.mark.parametrize("way", [SCHEDULER, FILTER], ids=["scheduler", "filter"])

# A test may add methods, or define another class of this name.
SPIDER = """
import scrapy

class Spider(scrapy.Spider):
    name = "site"

    def start_requests(self):
        yield scrapy.Request(self.first)

    def parse(self, response):
        yield from response.follow_all(css="a")
"""


class Page(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        site, page = self.server.site, int(self.path[1:])
        run = int(self.headers["User-Agent"])
        # A retry is stored with the headers of the run that made it.
        site.runs[-1 if run in site.finished_runs else run].append((time.monotonic(), page))
        site.on_fetch(page)
        status, headers, body = site.answer(page)
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass


class Host(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_: object) -> None:
        """Crawlers are killed in the middle of their requests."""


class Site:
    """Each page is linked from just one before it, so a page that is lost takes others with it."""

    def __init__(self, hosts: list[Host], pages: int) -> None:
        self.hosts, self.pages = hosts, pages
        # When each page was asked for. A request may arrive after its run has been killed.
        self.runs: list[list[tuple[float, int]]] = [[]]
        self.finished_runs: set[int] = set()
        self.on_fetch: Callable[[int], None] = lambda page: None
        # A status, headers and a body, for the pages that are not as usual.
        self.special: dict[int, tuple[int, dict[str, str], str]] = {}
        self.log = ""

    @property
    def arrivals(self) -> list[tuple[float, int]]:
        return self.runs[-1]

    @property
    def fetched(self) -> list[int]:
        return [page for _, page in self.arrivals]

    def url(self, page: int) -> str:
        return "http://{}:{}/{}".format(*self.hosts[page % len(self.hosts)].server_address, page)

    def answer(self, page: int) -> tuple[int, dict[str, str], str]:
        links = [to for to in (0, page, *range(3 * page + 1, 3 * page + 4)) if to < self.pages]
        usual = "".join(f'<a href="{self.url(to)}">link</a>' for to in links)
        return self.special.get(page, (200, {}, usual))

    def start_spider(
        self, folder: Path = Path(), first_page: int = 0, code: str = SPIDER, **settings: object
    ) -> subprocess.Popen:
        """Its log is the file `crawl.log` in the folder."""
        (folder / "temporary").mkdir(parents=True, exist_ok=True)
        (folder / "spider.py").write_text(code)
        settings = {
            "CONCURRENT_REQUESTS": 4,
            "HTTPPROXY_ENABLED": False,
            "REQUEST_FINGERPRINTER_IMPLEMENTATION": "2.7",
            "TELNETCONSOLE_ENABLED": False,
            "USER_AGENT": len(self.runs) - 1,
            **settings,
        }
        with open(folder / "crawl.log", "w") as log:
            return subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", sys.executable, "-m", "scrapy", "runspider"]
                + ["spider.py", f"-afirst={self.url(first_page)}"]
                + [f"--set={name}={value}" for name, value in settings.items()],
                cwd=folder,
                env={**os.environ, "TMPDIR": str((folder / "temporary").resolve())},
                stderr=log,
            )

    def crawl(
        self, code: str = SPIDER, kill_at: int | None = None, **settings: object
    ) -> list[int]:
        """Returns the pages that were fetched, and leaves Scrapy's log in `log`."""
        self.runs.append([])
        spider = self.start_spider(code=code, **settings)
        if kill_at is not None:
            self.on_fetch = lambda page: page == kill_at and spider.kill()
        self.log = log_at_end(spider)
        if spider.returncode == 0:
            self.finished_runs.add(len(self.runs) - 1)
        self.on_fetch = lambda page: None
        return sorted(self.fetched)


def log_at_end(spider: subprocess.Popen, folder: Path = Path()) -> str:
    try:
        spider.wait(timeout=150)
    finally:
        spider.kill()
        log = (folder / "crawl.log").read_text()
        print(log[-6000:])
    return log


@contextlib.contextmanager
def serve_site(pages: int = PAGES, hosts: int = 1) -> Iterator[Site]:
    with contextlib.ExitStack() as stack:
        site = Site([], pages)
        for number in range(hosts):
            host = stack.enter_context(Host((f"127.0.0.{number + 1}", 0), Page))
            host.site = site
            site.hosts.append(host)
            threading.Thread(target=host.serve_forever, args=[0.01]).start()
            stack.callback(host.shutdown)
        yield site
