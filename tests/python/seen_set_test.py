import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

import winnow


def test_agrees_with_a_set_across_reopens() -> None:
    draw = random.Random(1)
    pool = ["", "x" * 3000] + [str(number) * draw.choice([1, 9, 90]) for number in range(600)]
    model: set[str] = set()
    for _ in range(3):
        with winnow.SeenSet("seen", write_buffer_size=1 << 14) as seen:
            for step in range(200):
                one, *items = draw.choices(pool, k=draw.randrange(1, 50))
                answers = [seen.add(one), *seen.add_many(items)]
                for item, is_new in zip([one, *items], answers):
                    assert is_new is (item not in model)
                    model.add(item)
                for gone in (one, *draw.choices(pool, k=10)):
                    assert (gone in seen) is (gone in model)
                    seen.discard(gone)
                    model.discard(gone)
                assert seen.contains_many(items) == [item in model for item in items]
                if step == 100:
                    seen.clear()
                    model.clear()
            assert list(seen) == sorted(item.encode() for item in model)
            assert len(seen) == len(model)


@pytest.mark.parametrize("later_ttl", [None, 3600])
def test_item_that_has_expired_is_new_again(later_ttl: float) -> None:
    with winnow.SeenSet("seen", ttl=3600) as seen:
        seen.add("item")
    with winnow.SeenSet("seen", ttl=later_ttl) as seen:
        assert not seen.add("item")
        seen._store.set_expiry("item", 1e-6)  # Stands for the hour.
        seen._store.flush()
        assert seen.add("item")


def test_set_inherited_through_a_fork() -> None:
    def child() -> None:
        for call in (seen.add, seen.__contains__, seen.discard, lambda item: seen.add_many([item])):
            with pytest.raises(winnow.FailedPreconditionError, match="forked"):
                call("item")

    with winnow.SeenSet("seen") as seen:
        seen.add("item")
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join()
        assert (process.exitcode, "item" in seen) == (0, True)


def test_adding_again_does_not_renew_a_ttl() -> None:
    for hours in (1, 5):
        with winnow.SeenSet("seen", ttl=timedelta(hours=hours)) as seen:
            seen.add("one")
            seen.add_many(["many"])
    with winnow.open("seen") as db:
        left = [db.get_expiry(key) - datetime.now(timezone.utc) for key in db]
    assert [round(each / timedelta(hours=1)) for each in left] == [1, 1]


def test_survives_a_kill() -> None:
    program = "import os, winnow; s = winnow.SeenSet('seen'); s.add('a'); os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    with winnow.SeenSet("seen") as seen:
        assert list(seen) == [b"a"]


def test_reader_follows_a_writer() -> None:
    with winnow.SeenSet("seen") as seen, winnow.SeenSet("seen", read_only=True) as reader:
        seen.add("item")
        reader.refresh()
        seen.clear()
        assert (bool(seen), bool(reader)) == (False, True)


def test_bad_input() -> None:
    with pytest.raises(winnow.InvalidArgumentError, match="starts with valkey://"):
        winnow.SeenSet("s3://bucket/name")
    with pytest.raises(ValueError, match="positive"):
        winnow.SeenSet("seen", ttl=-1)
    assert os.listdir() == []
    with winnow.SeenSet("seen") as seen:
        with pytest.raises(TypeError):
            seen.add_many(["item", None])
        with pytest.raises(ValueError, match="limit"):
            seen.add_many(["item", bytes((256 << 20) + 1)])
        assert seen.add("item")
    with pytest.raises(winnow.ClosedError):
        seen.add("item")


def test_block_commits_its_claim_unless_it_raises(db: winnow.Store) -> None:
    seen = db.set("urls")
    with pytest.raises(KeyError), seen.claim() as claim:
        claim.add("failed")
        raise KeyError
    with seen.claim() as claim:
        claim.add("given up")
        claim.release()
    seen.claim().add("dropped")
    with seen.claim() as claim:
        assert claim.add_many(["failed", "given up", "dropped"]) == [True] * 3
    assert len(seen) == 3


def test_items_in_a_buffer_that_is_used_again(db: winnow.Store) -> None:
    items = [b"%03d" % number for number in range(50)]

    def read():
        buffer = bytearray(3)
        for item in items:
            buffer[:] = item
            yield buffer

    seen = db.set("seen")
    assert all(seen.add_many(read()))
    assert all(db.set("claimed").claim().add_many(read()))
    assert all(db.put_many_if_absent(read()))
    assert list(seen) == list(db) == items
    assert db.set("values").first_values(read(), read()) == [None] * 50
    assert db.set("values").first_values(items, [""] * 50) == items
    seen.discard(items[-1])
    assert seen.contains_many(read()) == [True] * 49 + [False]
    bloom = winnow.BloomFilter(50, 1e-6)
    bloom.add_many(read())
    for built in bloom, winnow.RibbonFilter(read(), 1e-6):
        assert all(built.contains_many(items))


@pytest.mark.parametrize("call", ["add_many", "first_values", "claim", "put_many_if_absent"])
def test_ctrl_c_that_costs_the_answers_adds_nothing(db: winnow.Store, call: str) -> None:
    def press_ctrl_c_once_the_call_is_under_way() -> None:
        while db.stats().keys_read == keys_read:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    items = [b"%d" % number for number in range(100_000)]
    seen = db.set("")
    seen.add(items[0])
    claim = seen.claim()
    add = {
        "add_many": seen.add_many,
        "first_values": lambda items: [not value for value in seen.first_values(items, items)],
        "claim": claim.add_many,
        "put_many_if_absent": db.put_many_if_absent,
    }[call]
    keys_read, answers = db.stats().keys_read, []
    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=press_ctrl_c_once_the_call_is_under_way).start()
        answers = add(items)
        time.sleep(60)
    assert sum(answers[1:]) + sum(seen.add_many(items)) == len(items) - 1


def test_a_tilde_is_the_home_folder(monkeypatch: pytest.MonkeyPatch) -> None:
    os.mkdir("home")
    monkeypatch.setenv("HOME", os.path.abspath("home"))
    for path in "~/seen", Path("~/seen"), b"~/seen", "home/seen":
        with winnow.SeenSet(path) as seen:
            assert seen.add("item") is (path == "~/seen")
    assert os.listdir() == ["home"]


@pytest.mark.parametrize("opener", [winnow.SeenSet, winnow.open])
@pytest.mark.parametrize("path", [Path("valkey://host/seen"), "~nobody-by-this-name/seen"])
def test_no_stray_folder_is_made(opener, path) -> None:
    with pytest.raises(winnow.InvalidArgumentError):
        opener(path)
    assert os.listdir() == []
