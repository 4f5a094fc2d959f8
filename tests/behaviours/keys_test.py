"""Normalised and hashed keys: their properties, and that the tool and Python make the same ones."""

import hashlib
import itertools
import json
import os
import random
import re
import subprocess
import unicodedata
import urllib.parse

import pytest

import winnow

FIRST_SEED = int(os.environ.get("WINNOW_SEED", "1"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("WINNOW_RUNS", "2")))
RULES = [
    names for size in (1, 2, 3) for names in itertools.combinations(("url", "case", "space"), size)
]
PIECES = [
    *"///.%?#$&=:@[]|\\aB41éÉßẞİıΣςﬁᾈ😀\u0301\u0323\u0345\u212a\u1100\u1161\u11a8",
    *("..", "%2e", "%2E", "%2F", "%2f", "%41", "%7e", "%c3%a9", "%25", "#/", "#!", "$41"),
]
SPACES = list(" \t\n\r\x85\xa0\u2003\u2028\u3000")
STARTS = [
    "http://a",
    "HTTP://Ex.COM:80",
    "https://U:p@h:443",
    "x://[::A]:",
    "ftp://É%41",
    "",
    "//a",
]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=SEEDS, ids="seed={}".format)
def draw(request):
    return random.Random(request.param)


def random_items(draw):
    def item():
        pieces = PIECES + (SPACES if draw.random() < 0.3 else [])
        return draw.choice(STARTS) + "".join(draw.choices(pieces, k=draw.randrange(9)))

    return [item() for _ in range(1500)]


def keys_of(items, normalize, **options):
    """What a set stores for each item."""
    with winnow.open("python") as db:
        db.drop_set("keys")
        seen = db.set("keys", normalize=normalize, **options)
        firsts = seen.first_values(items, range(len(items)))
    rows = map(json.loads, tool("scan python --set keys --hex --json").splitlines())
    by_first = {bytes.fromhex(row["value_hex"]): bytes.fromhex(row["key_hex"]) for row in rows}
    return [by_first[first or b"%d" % number] for number, first in enumerate(firsts)]


def tool(line, stdin=b""):
    command = [os.environ["WINNOW"], *line.split()]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.parametrize("rule", RULES, ids="+".join)
def test_a_key_is_its_own_key_and_the_tool_makes_the_same(rule, draw):
    items = [item for item in random_items(draw) if item.strip()]
    keys = keys_of(items, rule)
    assert keys_of(keys, rule) == keys
    rows = "".join(json.dumps({"key": item}) + "\n" for item in items).encode()
    flags = " ".join(f"--normalize {name}" for name in rule)
    tool(f"dedupe plain --key key --format jsonl {flags}", rows)
    tool(f"dedupe hashed --key key --format jsonl {flags} --hash", rows)
    with winnow.SeenSet("plain") as plain, winnow.SeenSet("hashed") as hashed:
        assert (hashed.normalize, hashed.hash) == (rule, True)
        assert set(plain) == set(keys)
        assert set(hashed) == {hashlib.blake2b(key, digest_size=16).digest() for key in keys}
        assert all(hashed.contains_many(items))


@pytest.mark.parametrize("name", ["", "named"])
def test_a_load_applies_the_rule_to_lines_and_not_to_a_dump(name, tmp_path):
    for store in ("first", "second"):
        winnow.SeenSet(store, name=name, normalize="case", hash=True).close()
    which = f"--set {name}" if name else ""
    (tmp_path / "keys").write_text("One\nTWO\n")
    tool(f"load first {tmp_path / 'keys'} {which}")
    (tmp_path / "dump").write_bytes(tool(f"dump first {which}"))
    tool(f"load second {tmp_path / 'dump'} {which}")
    for store in ("first", "second"):
        with winnow.SeenSet(store, name=name) as seen:
            assert (len(seen), seen.contains_many(["one", "two"])) == (2, [True, True])


def test_case_and_space_follow_unicode(draw):
    items = random_items(draw)
    folded = [unicodedata.normalize("NFD", item).casefold() for item in items]
    assert keys_of(items, "case") == [unicodedata.normalize("NFC", f).encode() for f in folded]
    assert keys_of(items, "space") == [" ".join(item.split()).encode() for item in items]
    untouched = [b"A\xff", ("A" + "\u0301\u0323" * 200_000).encode()]
    assert keys_of(untouched, "case", hash=True) == keys_of(untouched, (), hash=True)


def page_of(url):
    """What tells one page from another in a URL of the host "a", by a model of RFC 3986."""

    def unescape(escape):
        character = urllib.parse.unquote(escape[0], "latin-1")
        return character if re.fullmatch("[A-Za-z0-9._~-]", character) else escape[0].upper()

    url = re.sub("%[0-9A-Fa-f]{2}", unescape, url)
    path, query, fragment = re.fullmatch(r"http://a/([^?#]*)([^#]*)(.*)", url).groups()
    segments = []
    for segment in path.split("/"):
        if segment == "..":
            del segments[-1:]
        elif segment != ".":
            segments.append(segment)
    segments += [""] if segment in (".", "..") else []
    return f"http://a/{'/'.join(segments)}{query}{fragment if fragment[:2] in ('#/', '#!') else ''}"


def test_urls_are_merged_only_as_the_standard_allows(draw):
    pieces = [piece for piece in PIECES if piece not in ("%", "\\")] + ["/", "..", "/../"] * 8
    urls = ["http://a/" + "".join(draw.choices(pieces, k=draw.randrange(9))) for _ in range(3000)]
    assert dict(zip(urls, keys_of(urls, "url"))) == {url: page_of(url).encode() for url in urls}


def test_urls_by_example():
    same = {
        "HTTP://Example.COM:80": "http://example.com/",
        "https://example.com:443?q#top": "https://example.com/?q",
        "http://example.com:/%7Eann/./a/../%c3%a9": "http://example.com/~ann/%C3%A9",
        "http://EXAMPLE.com/É?a[]=1|2#top": "http://example.com/É?a[]=1|2",
    }
    assert keys_of(list(same), "url") == [key.encode() for key in same.values()]
    kept = [
        *("http://example.com:443/", "http://Ann@example.com/", "http://www.example.com/A/"),
        *("http://a/?", "http://a/?b=1&a=2", "http://a/a%2Fb//c", "http://a/#/b", "http://a/#!b"),
        *("Issue#1", "Note:#1", "/a/../b", "http://A/ and #1", "http://A\\B/../c", "http://a/#/%"),
    ]
    assert keys_of(kept, "url") == [url.encode() for url in kept]
    long = ["HTTP://a/" + "b/" * size for size in (4000, 1_000_000)]
    assert keys_of(long, "url", hash=True) == keys_of([long[0].lower(), long[1]], (), hash=True)
