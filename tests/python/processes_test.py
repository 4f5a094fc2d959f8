"""Read-only stores, sets and frontiers in other processes."""

import copy
import multiprocessing
import os
import pickle
import shutil
import threading
from collections.abc import Iterator

import pytest

import winnow

TEXT = " ".join(f"word{number}" for number in range(50))
ANSWERS = [b"brown", [b"wren"], True, [b"/a"], True, b"/text", 1]
INHERITED = []


@pytest.fixture
def readers() -> Iterator[list]:
    with winnow.open("store") as db:
        db["wren"] = "brown"
        db.set("urls", normalize="case").add("/a")
        db.near_set("texts").add(TEXT, "/text")
        db.frontier("crawl").push("/a")
    with winnow.open("store", read_only=True, on_event=lambda _: None) as db:
        INHERITED[:] = [
            db,
            winnow.SeenSet("store", name="urls", read_only=True),
            db.near_set("texts"),
            db.frontier("crawl"),
        ]
        yield list(INHERITED)
    INHERITED.clear()


def answers(given=None):
    db, urls, texts, frontier = given or INHERITED
    exported = urls.export_filter()
    counts = frontier.counts()
    return [
        db["wren"],
        list(db),
        "/A" in urls,
        list(urls),
        "/a" in exported,
        texts.find(TEXT),
        counts.queued,
    ]


def answers_elsewhere(given=None):
    os.chdir("/")
    return answers(given)


def test_work_in_the_workers_of_a_pool_that_has_threads(readers):
    # The pool renews its workers from a thread of its own.
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        assert pool.map(answers_elsewhere, [None] * 6, 1) == [ANSWERS] * 6
    assert answers() == ANSWERS


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_can_be_given_to_a_worker(readers, method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map(answers_elsewhere, [readers] * 2, 1) == [ANSWERS] * 2


def test_copy_opens_at_its_first_use_and_closes_by_itself(readers):
    db, urls, _, frontier = copies = pickle.loads(pickle.dumps(readers))
    with winnow.open("store") as writer:
        writer["lark"] = "grey"
        assert "lark" in db and "lark" not in readers[0]
        writer.frontier("crawl").push("/b")
        assert frontier.counts().queued == 1
        frontier.refresh()
        assert frontier.counts().queued == 2
    with winnow.SeenSet("union") as union:
        union.update(urls)
        assert list(union) == [b"/a"]
    for each in [*copies, *map(copy.copy, readers)]:
        each.close()
    assert answers(readers) == ANSWERS


def test_copy_that_was_never_used_closes_without_opening(readers):
    db, urls, texts, frontier = copies = copy.deepcopy(readers)
    lost = copy.copy(readers[0])
    shutil.rmtree("store")
    for each in copies:
        each.close()
    for call in (db.stats, urls.stats, lambda: len(texts), frontier.counts, lambda: copy.copy(db)):
        with pytest.raises(winnow.ClosedError):
            call()
    with pytest.raises(winnow.NotFoundError):
        lost.get("wren")


def test_threads_of_one_process_open_a_copy_once(readers):
    db = copy.copy(readers[0])
    sources = []
    start = threading.Barrier(8)

    def read():
        start.wait()
        db.get("wren")
        sources.append(db._source)

    threads = [threading.Thread(target=read) for _ in range(start.parties)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(sources) == 8 and len(set(map(id, sources))) == 1


def test_writers_cannot_be_pickled(db):
    for each in (db, db.set("urls"), db.near_set("texts"), db.frontier("crawl")):
        with pytest.raises(TypeError, match="unless it is read-only"):
            pickle.dumps(each)
