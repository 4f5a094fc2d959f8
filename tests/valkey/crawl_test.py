"""Scrapy processes that share a crawl at a URL, while they and their servers are killed."""

import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pytest
from crawl_site import (
    EVERY_PAGE,
    FILTER,
    IS_LONG,
    PAGES,
    SCHEDULER,
    SPIDER,
    either_way,
    log_at_end,
    long_form,
    serve_site,
)
from scrapy import Request
from scrapy.utils.request import fingerprint
from workload import url_of

import winnow
from servers import Server, start_cluster, wait_until

Start = Callable[..., Server]
HOSTS = 8
DELAY_SECONDS = 0.4 if IS_LONG else 0.2

# It notes the times between which each request was given out.
TIMED_SPIDER = (
    SPIDER
    + """
    import winnow.scrapy

    class Timed(winnow.scrapy.Scheduler):
        def next_request(self):
            import time
            before = time.monotonic()
            if request := super().next_request():
                with open("times", "a") as times:
                    times.write(f"{before} {time.monotonic()} {request.url.rpartition('/')[2]}\\n")
            return request

    custom_settings = {"SCHEDULER": Timed}
"""
)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def has_begun(folder: Path) -> bool:
    return "Crawled 0 pages" in (folder / "crawl.log").read_text()


def least_gap(times: list[tuple[float, float, int]]) -> float:
    """Each is the earliest and the latest moment at which a page can have been given out."""
    return min(
        max(one[1] - other[0], other[1] - one[0])
        for one, other in itertools.combinations(times, 2)
        if (one[2] - other[2]) % HOSTS == 0
    )


def share_a_crawl(url: str, kill_server: Callable[[], None]) -> None:
    folders = [Path(f"crawler-{number}") for number in range(4 if IS_LONG else 2)]
    with serve_site(pages=400 if IS_LONG else 60, hosts=HOSTS) as site:
        settings = {"code": TIMED_SPIDER, "WINNOW_SEEN": url, "DOWNLOAD_DELAY": DELAY_SECONDS}
        have_begun = threading.Event()
        victims_pages = folders[0] / "times"

        def on_fetch(page: int) -> None:
            have_begun.wait(100)
            # It is killed while a page that it has asked for is on its way.
            may_die = len(site.arrivals) > site.pages // 5 and victims_pages.exists()
            if may_die and victims_pages.read_text().endswith(f" {page}\n"):
                crawlers[0].kill()

        site.on_fetch = on_fetch
        crawlers = [site.start_spider(folder, **settings) for folder in folders]
        wait_until(lambda: all(map(has_begun, folders)), "the crawlers have begun", 100)
        have_begun.set()
        wait_until(lambda: len(site.arrivals) >= site.pages // 2, "half is fetched", 100)
        crawlers[0].kill()
        kill_server()
        logs = [log_at_end(*each) for each in zip(crawlers, folders)]

    assert all("'finish_reason': 'finished'" in log and "ERROR" not in log for log in logs[1:])
    assert sorted(set(site.fetched)) == list(range(site.pages))
    repeats = Counter(site.fetched) - Counter(range(site.pages))
    lines = [times.read_text().splitlines() for times in Path().glob("crawler-*/times")]
    given = [(float(a), float(b), int(page)) for a, b, page in map(str.split, sum(lines, []))]
    at_site = least_gap([(moment, moment, page) for moment, page in site.arrivals])
    print(f"shares {list(map(len, lines))}, repeats {dict(repeats)}")
    print(f"least gap {least_gap(given):.3f} s as given out, {at_site:.3f} s at the site")
    assert least_gap(given) >= DELAY_SECONDS
    assert repeats.total() - repeats[0] <= HOSTS
    with winnow.Frontier(url, "site") as frontier:
        assert (frontier.next_due(), frontier.failed()) == (None, [])


def test_crawlers_go_on_when_a_lone_server_is_killed_and_started_again(start: Start) -> None:
    server = start("lease 3")

    def restart() -> None:
        server.kill()
        time.sleep(0.5)
        server.start()

    share_a_crawl(url_of(server, "crawl"), restart)


@long_form
def test_crawlers_go_on_when_a_primary_of_a_cluster_is_killed(tmp_path: Path) -> None:
    with start_cluster(tmp_path, 3, 3, cluster_node_timeout=1500) as cluster:

        def kill_the_busiest() -> None:
            busiest = max(cluster.primaries[1:], key=lambda node: node("DBSIZE"))
            assert busiest("DBSIZE") > 0
            busiest.kill()

        share_a_crawl(cluster.url("crawl"), kill_the_busiest)


def test_two_filters_fetch_each_page_once_between_them(start: Start) -> None:
    url = url_of(start(), "crawl")
    firsts = (0, 2)
    both_have_begun = threading.Barrier(2, timeout=100)
    with serve_site() as site:
        site.on_fetch = lambda page: page in firsts and both_have_begun.wait()
        folders = [Path(str(first)) for first in firsts]
        crawlers = [
            site.start_spider(*each, **FILTER, WINNOW_SEEN=url) for each in zip(folders, firsts)
        ]
        logs = [log_at_end(*each) for each in zip(crawlers, folders)]
    assert sorted(site.fetched) == EVERY_PAGE
    assert all("Crawled (200)" in log and "ERROR" not in log for log in logs)


@long_form
@either_way
def test_crawl_that_is_killed_and_run_again_at_once_reaches_every_page(start: Start, way) -> None:
    settings = {**way, "WINNOW_SEEN": url_of(start(), "crawl")}
    with serve_site() as site:
        assert sorted({*site.crawl(**settings, kill_at=3), *site.crawl(**settings)}) == EVERY_PAGE


@long_form
@either_way
@pytest.mark.parametrize("patience", [0.3, 60])
def test_crawl_waits_for_a_full_server_or_stops_with_an_error(start: Start, way, patience) -> None:
    server = start()
    settings = {**way, "WINNOW_SEEN": url_of(server, "crawl"), "WINNOW_WAIT": patience}
    recovery = threading.Timer(2, server, ("CONFIG", "SET", "maxmemory", 0))

    def fill_the_server(page: int) -> None:
        if page == 2:
            server("CONFIG", "SET", "maxmemory", 1)
            recovery.start()

    with serve_site() as site:
        site.on_fetch = fill_the_server
        first = site.crawl(**settings)
        assert "The crawl waits for its frontier" in site.log
        assert ("'finish_reason': 'winnow_error'" in site.log) == (patience < 2)
        assert (first == EVERY_PAGE) == (patience > 2)
        recovery.join()
        assert sorted({*first, *site.crawl(**settings)}) == EVERY_PAGE


@long_form
def test_crawl_may_take_the_set_of_release_2(start: Start) -> None:
    url = url_of(start(), "crawl")
    with serve_site() as site, winnow.SeenSet(url) as old:
        old.add_many(fingerprint(Request(site.url(page))) for page in range(2, PAGES))
        assert site.crawl(**SCHEDULER, WINNOW_SEEN=url, WINNOW_SET="") == [0, 1]
