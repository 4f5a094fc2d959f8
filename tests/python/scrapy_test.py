"""Real crawls, each in a process of its own, of a site that is served on loopback."""

import os
import random
import re
import time
from collections import Counter
from collections.abc import Iterator

import pytest
from crawl_site import (
    EVERY_PAGE,
    FILTER,
    IS_LONG,
    PAGES,
    SCHEDULER,
    SPIDER,
    Site,
    either_way,
    long_form,
    serve_site,
)
from scrapy import Request
from scrapy.utils.request import fingerprint

import winnow
from winnow.scrapy import DupeFilter


@pytest.fixture
def site() -> Iterator[Site]:
    with serve_site() as server:
        yield server


def statistic(site: Site, name: str) -> int:
    found = re.search(rf"'{name}': (\d+)", site.log)
    return int(found[1]) if found else 0


def failed_pages(folder: str) -> dict[int, str]:
    with winnow.Frontier(folder, "site") as frontier:
        found = [re.match(r"GET \S+/(\d+): (.*)", task.reason) for task in frontier.failed()]
    return {int(each[1]): each[2] for each in found}


@either_way
def test_crawl_that_is_killed_again_and_again_repeats_only_what_was_in_flight(way: dict) -> None:
    kills = 100 if IS_LONG else 1
    seed = int(os.environ.get("WINNOW_SEED", random.randrange(2**32)))
    print(f"WINNOW_SEED={seed}")
    draw = random.Random(seed)
    # Four requests are in the downloader, and it waits once three responses are being scraped.
    settings = {**way, "JOBDIR": "job", "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 2048}
    most_in_flight = 4 + 3
    with serve_site(pages=20 * kills + 20) as site:
        for _ in range(kills):
            site.runs.append([])
            spider = site.start_spider(**settings)
            if not IS_LONG or draw.random() < 0.9:
                fetches = draw.randrange(1, 25)
                while len(site.arrivals) < fetches and spider.poll() is None:
                    time.sleep(0.001)
                time.sleep(draw.random() * 0.03)
            else:
                time.sleep(draw.random())  # While it starts.
            assert spider.poll() is None or not IS_LONG
            spider.kill()
            spider.wait()
        site.crawl(**settings)
        assert "ERROR" not in site.log

    later: set[int] = set()
    repeats = []
    for arrivals in reversed(site.runs):
        run = [page for _, page in arrivals]
        assert len(run) == len(set(run))
        repeats.append(len(later.intersection(run) - {0}))  # Each run makes its start request.
        later.update(run)
    print(f"{site.pages} pages; {sum(repeats)} were fetched again, at most {max(repeats)} a kill")
    assert sorted(later) == list(range(site.pages))
    assert max(repeats) <= most_in_flight


@long_form
@either_way
@pytest.mark.parametrize("setting", ["JOBDIR", "WINNOW_SEEN"])
def test_crawl_that_is_stopped_fetches_each_page_once(site: Site, way: dict, setting: str) -> None:
    settings = {**way, setting: "job"}
    before = site.crawl(**settings, CLOSESPIDER_PAGECOUNT=10)
    assert 10 <= len(before) < PAGES
    assert sorted(before + site.crawl(**settings)) == [0, *EVERY_PAGE]
    assert statistic(site, "dupefilter/filtered") > 0
    assert "ERROR" not in site.log
    assert len(winnow.SeenSet("job" + "/seen.winnow" * (setting == "JOBDIR"), name="site")) == PAGES


TROUBLED = (
    SPIDER
    + """
        page = int(response.url.rpartition("/")[2])
        yield {"page": page}
        if page == 21 and self.settings.getbool("TROUBLE"):
            raise KeyError("title")

    def process_item(self, item, spider=None):
        if item["page"] == 22 and self.trouble:
            raise OSError("the database is down")
        return item

    @classmethod
    def update_settings(cls, settings):
        cls.trouble = settings.getbool("TROUBLE")
        pipeline = type("Pipeline", (), {"process_item": cls.process_item, "trouble": cls.trouble})
        settings.set("ITEM_PIPELINES", {pipeline: 1})
"""
)


@either_way
def test_pages_that_fail_are_fetched_by_the_next_run(site: Site, way: dict) -> None:
    settings = {**way, "WINNOW_SEEN": "seen", "code": TROUBLED}
    redirect = 302, {"Location": site.url(99)}, ""
    site.special = {4: (503, {}, ""), 20: redirect, 99: (500, {}, "")}
    behind = [13, 14, 15]
    assert Counter(site.crawl(**settings, TROUBLE=True)) == Counter(
        [*set(EVERY_PAGE).difference(behind), 4, 4, 99, 99, 99]
    )
    assert failed_pages("seen") == {
        4: "HTTP status 503",
        99: "HTTP status 500",
        21: "KeyError: 'title'",
        22: "OSError: the database is down",
    }
    del site.special[4]
    assert site.crawl(**settings) == [0, 4, *behind, 21, 22, 99, 99, 99]


IN_MEMORY = """
import scrapy

class Spider(scrapy.Spider):
    name = "site"

    def start_requests(self):
        yield scrapy.Request(self.first, dont_filter=True)

    async def parse(self, response):
        for request in response.follow_all(css="a"):
            page = int(request.url.rpartition("/")[2])
            if page in (4, 13):
                request = request.replace(callback=lambda response: self.parse(response))
            if page == 5:
                request.meta["function"] = print
            if page:
                yield request
"""


@either_way
def test_request_that_is_held_in_memory_survives_a_kill(site: Site, way: dict) -> None:
    settings = {**way, "WINNOW_SEEN": "seen", "code": IN_MEMORY}
    before = site.crawl(**settings, kill_at=13)
    after = site.crawl(**settings)
    assert sorted({*before, *after}) == EVERY_PAGE
    assert {1, 4, 13} <= set(after)  # Each of them waits for the next.
    assert len(after) == len(set(after))
    if IS_LONG:
        assert site.crawl(**settings) == [0]


ORDERED = """
import scrapy

class Product(scrapy.Item):
    name = scrapy.Field()

class Spider(scrapy.Spider):
    name = "site"

    def start_requests(self):
        yield scrapy.Request(self.first)

    def parse(self, response):
        self.crawler.engine.pause()
        for page, priority in (1, 0), (2, -5), (3, 10**30), (3, 0), (4, 1):
            yield self.ask(response, page, priority=priority)
        yield self.ask(response, 4, priority=-9, dont_filter=True)
        yield response.follow("/5", lambda response: None)
        from twisted.internet import reactor
        reactor.callLater(0.2, self.go_on)

    def go_on(self):
        self.crawler.engine.unpause()
        self.crawler.engine.crawl(scrapy.Request(self.first))

    def ask(self, response, page, **options):
        return response.follow(f"/{page}", self.check, meta={"item": Product(name=b"\\xff")},
                               cb_kwargs={"pair": (page, {1: None})}, **options)

    def check(self, response, pair):
        assert response.meta["item"] == Product(name=b"\\xff") and pair[1] == {1: None}
        assert not any("winnow" in key for key in response.meta)
"""


def test_scheduler_keeps_priorities_meta_and_statistics(site: Site) -> None:
    site.crawl(ORDERED, **SCHEDULER, CONCURRENT_REQUESTS=1)
    assert site.fetched == [0, 5, 3, 4, 1, 2, 4]
    assert "ERROR" not in site.log
    for name in "enqueued", "dequeued":
        counts = [statistic(site, f"scheduler/{name}{end}") for end in ("", "/disk", "/memory")]
        assert counts == [7, 6, 1]
    assert statistic(site, "scheduler/unserializable") == 1
    assert statistic(site, "dupefilter/filtered") == 2
    assert os.listdir(".scrapy/winnow") == []


@long_form
def test_scheduler_alone_resumes_and_forgets_a_crawl_that_has_finished(site: Site) -> None:
    before, after = site.crawl(**SCHEDULER, kill_at=30), site.crawl(**SCHEDULER)
    assert sorted({*before, *after}) == EVERY_PAGE and 1 not in after
    assert site.crawl(**SCHEDULER) == EVERY_PAGE


@long_form
@either_way
def test_sitemaps_are_read_by_every_run(site: Site, way: dict) -> None:
    code = """if True:
        from scrapy import spiders
        class Spider(spiders.SitemapSpider):
            name = "site"
            sitemap_urls = property(lambda self: [self.first])
            def parse(self, response): pass"""

    def sitemap(kind: str, entry: str, *pages: int) -> tuple:
        entries = "".join(f"<{entry}><loc>{site.url(page)}</loc></{entry}>" for page in pages)
        return 200, {"Content-Type": "text/xml"}, f"<{kind}>{entries}</{kind}>"

    site.special[0] = 301, {"Location": site.url(1)}, ""
    site.special[1] = sitemap("sitemapindex", "sitemap", 1, 2, 2)
    for listed, new in ([10, 11], [10, 11]), ([10, 11, 12], [12]):
        site.special[2] = sitemap("urlset", "url", *listed)
        assert site.crawl(code, **way, WINNOW_SEEN="seen") == [0, 1, 2, *new]


@long_form
@either_way
def test_rules_and_a_long_list_of_start_requests_fetch_each_page_once(site: Site, way) -> None:
    code = """if True:
        from scrapy import Request, linkextractors, spiders
        class Spider(spiders.CrawlSpider):
            name = "site"
            rules = [spiders.Rule(linkextractors.LinkExtractor())]
            def start_requests(self):
                for page in range(30):
                    yield Request(self.first[:-1] + str(page))"""
    assert site.crawl(code, **way, WINNOW_SEEN="seen") == EVERY_PAGE
    assert "held in memory" not in site.log


@long_form
@either_way
def test_each_spider_has_its_set_and_may_take_that_of_release_2(site: Site, way: dict) -> None:
    with winnow.SeenSet("seen") as old:
        old.add_many(fingerprint(Request(site.url(page))) for page in (2, 3, 4))
    assert site.crawl(**way, WINNOW_SEEN="seen") == EVERY_PAGE
    assert site.crawl(**way, WINNOW_SEEN="seen", WINNOW_SET="") == [0, 1, 5, 6, *range(16, 22)]


@long_form
@either_way
def test_pages_are_fetched_again_after_their_ttl(site: Site, way: dict) -> None:
    settings = {**way, "WINNOW_SEEN": "seen", "WINNOW_SET": ""}
    assert site.crawl(**settings, WINNOW_SEEN_TTL=3600) == EVERY_PAGE
    assert site.crawl(**settings) == [0]
    with winnow.open("seen") as db:
        for key in db:
            assert db.get_expiry(key) is not None
            db.set_expiry(key, 1e-6)  # Stands for the hour.
    assert site.crawl(**settings) == EVERY_PAGE


@long_form
@pytest.mark.parametrize("base", ["scrapy.dupefilters.RFPDupeFilter", "winnow.scrapy.DupeFilter"])
def test_scheduler_uses_the_fingerprint_of_the_filter(site: Site, base: str) -> None:
    code = f"""{SPIDER}
    import scrapy.dupefilters, winnow.scrapy
    class ByLength({base}):
        def request_fingerprint(self, request):
            return str(len(request.url))
    custom_settings = {{"DUPEFILTER_CLASS": ByLength}}"""
    assert site.crawl(code, **SCHEDULER, WINNOW_SEEN="seen", first_page=10) == [0, 10]


def test_filter_uses_the_fingerprint_of_a_subclass() -> None:
    class ByLanguage(DupeFilter):
        def request_fingerprint(self, request: Request) -> str:
            return super().request_fingerprint(request) + request.meta["language"]

    seen = ByLanguage("seen")
    requests = [Request("http://127.0.0.1/", meta={"language": each}) for each in ("", "de", "de")]
    assert list(map(seen.request_seen, requests)) == [False, False, True]
    seen.close("finished")
    assert seen.fingerprinter.fingerprint(requests[0]) in winnow.SeenSet("seen")


@long_form
def test_filter_with_no_folder_leaves_nothing(site: Site) -> None:
    assert site.crawl(**FILTER) == EVERY_PAGE
    assert os.listdir("temporary") == []


def test_bad_ttl_stops_the_crawl(site: Site) -> None:
    assert site.crawl(**FILTER, WINNOW_SEEN_TTL="1 day") == []
    assert "WINNOW_SEEN_TTL is '1 day'" in site.log
