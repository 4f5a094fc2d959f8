"""How Scrapy's requests are stored."""

import datetime
import decimal
import json
import sys
import uuid

import pytest
import scrapy

from winnow._scrapy_requests import Traits, decode, encode


class Shop(scrapy.Spider):
    name = "shop"

    def parse_product(self, response: object) -> None:
        pass


class Product(scrapy.Item):
    price = scrapy.Field()


SHOP = Shop()
URL = "http://127.0.0.1/"


def test_request_comes_back_as_it_was() -> None:
    now = datetime.datetime.now(datetime.timezone.utc)
    values = [b"\xff", "\ud800", (1, [2.5]), {3}, {"$": None}, {(): False}, now, now.date()]
    values += [now - now, uuid.uuid4(), Product(price=decimal.Decimal("1.10")), 10**30]
    request = scrapy.FormRequest(
        URL,
        SHOP.parse_product,
        formdata={"q": "é"},
        headers={"Accept": ["a", "b"]},
        cookies={"id": "7"},
        meta={"values": values, "zero": 0},
        encoding="latin-1",
        priority=-3,
        errback=SHOP.parse,
        flags=["new"],
    )
    copy, traits = decode(encode(request, Traits(True, False), SHOP), SHOP)
    assert (type(copy), traits) == (scrapy.FormRequest, (True, False))
    assert copy.to_dict(spider=SHOP) == request.to_dict(spider=SHOP)
    assert list(map(type, copy.meta["values"])) == list(map(type, values))


def test_request_that_would_come_back_changed_is_refused() -> None:
    loop = []
    loop.append(loop)
    for options in [
        {"callback": lambda response: None},
        {"callback": Shop().parse_product},
        {"meta": {"a": object()}},
        {"meta": {"a": loop}},
        {"body": bytes(17 << 20)},
    ]:
        with pytest.raises(ValueError):
            encode(scrapy.Request(URL, **options), Traits(), SHOP)


@pytest.mark.parametrize(
    "fields",
    [
        {"_class": "this.Request"},
        {"_class": "builtins.dict"},
        {"callback": "__init__"},
        {"callback": "from_crawler"},
        {"meta": {"$": "item", "value": ["this.Item", {}]}},
        {"meta": {"$": "eval", "value": "1"}},
    ],
)
def test_payload_can_name_nothing_but_what_the_spider_has(fields: dict) -> None:
    with pytest.raises((ValueError, KeyError)):
        decode(json.dumps([False, True, {"url": URL, **fields}]).encode(), SHOP)
    assert "this" not in sys.modules
