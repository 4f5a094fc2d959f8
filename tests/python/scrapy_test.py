"""Real crawls, each in a process of its own, of a site that is served on loopback."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import winnow

PAGES = 40
EVERY_PAGE = list(range(PAGES))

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
    """Each page has links to it from several others."""

    def do_GET(self) -> None:
        page = int(self.path[1:])
        self.server.fetched.append(page)
        links = (0, page, page + 1, 2 * page, 3 * page + 2)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write("".join(f'<a href="/{to % PAGES}">link</a>' for to in links).encode())

    def log_message(self, *_: object) -> None:
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 64

    def crawl(self, **settings: object) -> list[int]:
        """Returns the pages that were fetched, and leaves Scrapy's log in `log`."""
        self.fetched: list[int] = []
        Path("spider.py").write_text(SPIDER)
        Path("temporary").mkdir(exist_ok=True)
        settings = {
            "DUPEFILTER_CLASS": "winnow.scrapy.DupeFilter",
            "CONCURRENT_REQUESTS": 2,
            "HTTPPROXY_ENABLED": False,
            "TELNETCONSOLE_ENABLED": False,
            **settings,
        }
        self.log = subprocess.run(
            [sys.executable, "-m", "scrapy", "runspider", "spider.py"]
            + [f"-afirst=http://127.0.0.1:{self.server_port}/0"]
            + [f"--set={name}={value}" for name, value in settings.items()],
            env={**os.environ, "TMPDIR": os.path.abspath("temporary")},
            capture_output=True,
            text=True,
            timeout=300,
        ).stderr
        print(self.log)
        return sorted(self.fetched)


@pytest.fixture
def site() -> Iterator[Site]:
    with Site(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_crawl_that_is_stopped_and_resumed_fetches_each_page_once(site: Site) -> None:
    before = site.crawl(JOBDIR="job", CLOSESPIDER_PAGECOUNT=10)
    assert 10 <= len(before) < PAGES
    assert sorted(before + site.crawl(JOBDIR="job")) == EVERY_PAGE
    assert "dupefilter/filtered" in site.log
    assert "ERROR" not in site.log
    assert len(winnow.SeenSet("job/seen.winnow")) == PAGES


def test_pages_are_fetched_again_after_their_ttl(site: Site) -> None:
    settings = {"WINNOW_SEEN": "seen", "WINNOW_SEEN_TTL": 3600}
    assert site.crawl(**settings) == EVERY_PAGE
    assert site.crawl(**settings) == []
    with winnow.open("seen") as db:
        for fingerprint in db:
            assert db.get_expiry(fingerprint) is not None
            db.set_expiry(fingerprint, 1e-6)  # Stands for the hour.
    assert site.crawl(**settings) == EVERY_PAGE


def test_crawl_with_no_folder_leaves_nothing(site: Site) -> None:
    assert site.crawl() == EVERY_PAGE
    assert os.listdir("temporary") == []


def test_bad_ttl_stops_the_crawl(site: Site) -> None:
    assert site.crawl(WINNOW_SEEN_TTL="1 day") == []
    assert "WINNOW_SEEN_TTL is '1 day'" in site.log
