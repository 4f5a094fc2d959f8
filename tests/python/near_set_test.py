"""winnow.NearSet. tests/collections has the tests of its accuracy, its costs and crashes."""

import os
import random

import pytest

import winnow

PAGE = " ".join(f"word{number}" for number in range(200))


def test_an_edited_page_is_named_in_a_later_run() -> None:
    with winnow.NearSet("pages", 0.7) as pages:
        assert pages.add(PAGE, 7) is None
    with winnow.NearSet("pages") as pages:
        edited = PAGE.upper().replace(" WORD50 ", ", and\n")
        assert pages.add_many([edited, "other", "Other"], ["a", "b", "c"]) == [b"7", None, b"b"]
        assert (pages.threshold, len(pages), pages.find(edited)) == (0.7, 2, b"7")
        pages.discard(PAGE)
        assert pages.find_many([edited, "other"]) == [None, b"b"]


def test_short_texts_match_only_if_they_are_the_same(db: winnow.Store) -> None:
    texts = ["", "?", "!", "C++", "C#", "order 12345", "order 12346", "👍", "👎", b"\xff", b"\xfe"]
    short = db.near_set("short")
    assert short.add_many(texts, range(len(texts))) == [None] * len(texts)
    assert short.find_many([" ", "ORDER  12345 "]) == [b"0", b"5"]
    assert short.add_many(range(3000), range(3000)) == [None] * 3000


@pytest.mark.parametrize(
    "letters", ["acgt", "abcdefghijklmnopqrstuvwxyz", "天地玄黄宇宙洪荒日月盈昃", "กขคงจฉชซญดตถ"]
)
def test_texts_with_no_spaces_are_compared_by_their_parts(db: winnow.Store, letters: str) -> None:
    draw = random.Random(1)
    one, other = ("".join(draw.choices(letters, k=3000)) for _ in range(2))
    texts = db.near_set("texts")
    assert texts.add_many([one, other], ["one", "other"]) == [None, None]
    assert texts.find(one[:1000] + other[:7] + one[1000:]) == b"one"
    assert texts.find(one[:1500] + other[:1500]) is None


def test_a_claim_that_fails_records_nothing(db: winnow.Store) -> None:
    pages = db.near_set("pages")
    with pytest.raises(TimeoutError), pages.claim() as claim:
        assert claim.add_many([PAGE, PAGE + " more"], ["a", "b"]) == [None, b"a"]
        raise TimeoutError
    with pages.claim() as claim:
        assert claim.add(PAGE, "c") is None
    assert pages.find(PAGE) == b"c"


def test_an_add_whose_answers_are_lost_is_taken_back(db: winnow.Store, monkeypatch) -> None:
    def interrupted(add):
        def call(*arguments):
            add(*arguments)
            raise KeyboardInterrupt

        return call

    pages, seen = db.near_set("pages"), db.set("seen")
    pages.add("kept", "a")
    seen.add("kept")
    native = type(pages._set)
    monkeypatch.setattr(native, "add_many", interrupted(native.add_many))
    monkeypatch.setattr(seen, "_add", interrupted(seen._add))
    for item in "kept", PAGE:
        with pytest.raises(KeyboardInterrupt):
            pages.add(item, "b")
        with pytest.raises(KeyboardInterrupt):
            seen.add(item)
    assert (pages.find_many(["kept", PAGE]), list(seen)) == ([b"a", None], [b"kept"])


def test_mistakes_are_refused_clearly(db: winnow.Store) -> None:
    pages = db.near_set("pages")
    pages.add(PAGE, "a")
    for call, error, words in [
        (lambda: pages.add_many(["a", "b"], ["a"]), ValueError, "2 texts, but 1 ids"),
        (lambda: pages.add("a", bytes(70_000)), ValueError, "limit"),
        (lambda: pages.add(None, "a"), TypeError, "None"),
        (lambda: db.near_set("other", 80), ValueError, "from 0.1 to 1"),
        (lambda: db.near_set("pages", 0.9), RuntimeError, "0.8.*0.9"),
        (lambda: db.set("pages"), RuntimeError, "near-duplicates"),
        (lambda: winnow.NearSet("valkey://127.0.0.1/pages"), NotImplementedError, "folder"),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert (len(pages), db.sets(), os.listdir()) == (1, ["pages"], ["store"])
