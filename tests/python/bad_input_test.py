"""Misuse raises an exception that names its cause, and never crashes."""

import copy
import multiprocessing
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import winnow

Call = Callable[[winnow.Store, object], object]

CALLS_ON_A_KEY: list[Call] = [
    lambda db, key: db[key],
    lambda db, key: key in db,
    lambda db, key: db.get(key),
    lambda db, key: db.get_many([key]),
    lambda db, key: db.contains_many([key]),
    lambda db, key: db.get_expiry(key),
    lambda db, key: db.explain(key),
    lambda db, key: db.put(key, ""),
    lambda db, key: db.put("key", key),
    lambda db, key: db.pop(key),
    lambda db, key: db.setdefault(key),
    lambda db, key: db.delete(key),
    lambda db, key: db.delete_prefix(key),
    lambda db, key: db.delete_range("", key),
    lambda db, key: db.put_if_absent(key),
    lambda db, key: db.put_many_if_absent(["fine", key]),
    lambda db, key: db.compare_and_swap(key, None, ""),
    lambda db, key: db.increment(key),
    lambda db, key: db.set_expiry(key, None),
    lambda db, key: db.transact(lambda transaction: transaction.put(key, "")),
    lambda db, key: db.cursor().seek(key),
]
OTHER_CALLS: list[Callable[[winnow.Store], object]] = [
    len,
    bool,
    list,
    winnow.Store.clear,
    winnow.Store.popitem,
    winnow.Store.snapshot,
    winnow.Store.refresh,
    winnow.Store.flush,
    winnow.Store.compact,
    winnow.Store.wait_for_compaction,
    winnow.Store.estimate_range,
    winnow.Store.export_filter,
    winnow.Store.stats,
    winnow.Store.metrics,
    lambda db: db.get_many([]),
    lambda db: db.write_if(winnow.WriteBatch()),
    lambda db: db.checkpoint("checkpoint"),
    lambda db: db.backup("backups"),
]


def check_every_call_raises(db: winnow.Store, error: type, words: str) -> None:
    for call in CALLS_ON_A_KEY:
        with pytest.raises(error, match=words):
            call(db, "key")
    for other in OTHER_CALLS:
        with pytest.raises(error, match=words):
            other(db)


def scan_that_has_read_ahead(db: winnow.Store) -> Iterator[bytes]:
    db.update(a="", b="", c="", d="")
    scan = iter(db)
    assert [next(scan), next(scan)] == [b"a", b"b"]
    return scan


@pytest.mark.parametrize("wrong", [None, 7, 1.5, ["a"], object()], ids=lambda x: type(x).__name__)
def test_wrong_type_of_key_or_value(db: winnow.Store, wrong: object) -> None:
    for call in CALLS_ON_A_KEY:
        with pytest.raises(TypeError, match=f"bytes or str, not {type(wrong).__name__}"):
            call(db, wrong)
    assert not db


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda db: db.put("\ud800", ""), UnicodeEncodeError, "surrogates"),
        (lambda db: db.put(bytes(65537), ""), winnow.InvalidArgumentError, "limit"),
        (lambda db: db.put("key", "", ttl="1h"), TypeError, "timedelta"),
        (lambda db: db.put("key", "", ttl=True), TypeError, "timedelta"),
        (lambda db: db.put("key", "", ttl=timedelta()), ValueError, "positive"),
        (lambda db: db.put("key", "", ttl=float("nan")), ValueError, "not a number"),
        (lambda db: db.put_many_if_absent("key"), TypeError, "not one str"),
        (lambda db: db.put_many_if_absent(7), TypeError, "iterable"),
        (lambda db: db.put_many_if_absent(str(1 / n) for n in (1, 0)), ZeroDivisionError, "zero"),
        (lambda db: db.items(prefix=7), TypeError, "not int"),
        (lambda db: db.compare_and_swap("key", 7, ""), TypeError, "not int"),
        (lambda db: db.delete_range("z", "a"), ValueError, "reversed"),
        (lambda db: db.increment("key", 1.5), TypeError, "integer"),
        (lambda db: db.increment("key", 2**63), ValueError, "delta"),
        (lambda db: db.write({}), TypeError, "WriteBatch"),
        (lambda db: db.transact(None), TypeError, "callable"),
        (lambda db: db.checkpoint("a\0b"), ValueError, "NUL"),
        (pickle.dumps, TypeError, "cannot be pickled"),
        (copy.copy, TypeError, "cannot be pickled"),
    ],
)
def test_bad_argument(db: winnow.Store, call: Callable, error: type, words: str) -> None:
    with pytest.raises(error, match=words):
        call(db)
    assert not db


def test_counter_that_is_not_one(db: winnow.Store) -> None:
    db.update(text="abc", large=str(2**63 - 1))
    with pytest.raises(winnow.FailedPreconditionError):
        db.increment("text")
    with pytest.raises(OverflowError):
        db.increment("large")


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"path": 7}, TypeError, "PathLike"),
        ({"read_only": True}, FileNotFoundError, "never"),
        ({"create_if_missing": False}, winnow.NotFoundError, "never"),
        ({"write_bufer_size": 1}, TypeError, "write_bufer_size"),
        ({"write_buffer_size": "1M"}, TypeError, "write_buffer_size"),
        ({"write_buffer_size": 1}, ValueError, "write_buffer_size"),
        ({"memory_budget": 1}, ValueError, "memory_budget"),
        ({"block_cache_size": 2**63}, ValueError, "block_cache_size"),
        ({"filter_memory_limit": -1}, ValueError, "filter_memory_limit"),
        ({"compression": "gzip"}, ValueError, "zstd"),
        ({"filter_bits_per_key": 65}, ValueError, "bits_per_key"),
        ({"filter_prefix": 0}, ValueError, "prefix"),
        ({"filter_prefix": ("//", 1)}, ValueError, "one byte"),
        ({"max_open_files": 2**31}, ValueError, "max_open_files"),
        ({"background_threads": 0}, ValueError, "background_threads"),
        ({"lock_timeout": -1}, ValueError, "lock_timeout"),
        ({"rewind_time": True, "read_only": True}, ValueError, "rewind_time"),
        ({"on_event": 7}, TypeError, "on_event"),
    ],
)
def test_bad_option(options: dict, error: type, words: str) -> None:
    with pytest.raises(error, match=words):
        winnow.open(**{"path": "never", **options})


def test_closed_store(db: winnow.Store) -> None:
    db.close()
    db.close()
    check_every_call_raises(db, winnow.ClosedError, "the store is closed")


def test_iterators_and_snapshots_that_outlive_their_store(db: winnow.Store) -> None:
    scan, unstarted, cursor, snapshot = (
        scan_that_has_read_ahead(db),
        iter(db.items()),
        db.cursor(),
        db.snapshot(),
    )
    cursor.first()
    db.close()
    for use in (scan.__next__, unstarted.__next__, cursor.next, lambda: cursor.key):
        with pytest.raises(winnow.ClosedError):
            use()
    with pytest.raises(winnow.ClosedError):
        snapshot.get("a")


def test_closed_snapshot(db: winnow.Store) -> None:
    with db.snapshot() as snapshot:
        keys = snapshot.keys()
    with pytest.raises(winnow.ClosedError, match="snapshot"):
        list(keys)


def test_transaction_outside_its_body(db: winnow.Store) -> None:
    def in_another_thread(transaction: winnow.Transaction) -> None:
        with ThreadPoolExecutor() as pool:
            pool.submit(transaction.get, "key").result()

    with pytest.raises(winnow.FailedPreconditionError, match="thread"):
        db.transact(in_another_thread)
    with pytest.raises(winnow.FailedPreconditionError, match="until its body returns"):
        db.transact(lambda transaction: transaction).put("key", "")


def test_store_closed_by_a_transaction(db: winnow.Store) -> None:
    def body(transaction: winnow.Transaction) -> None:
        db.close()
        transaction["key"] = transaction.get("key", "")

    with pytest.raises(winnow.ClosedError):
        db.transact(body)


def test_store_inherited_through_a_fork() -> None:
    db = winnow.open("store", on_event=lambda _: None)
    scan = scan_that_has_read_ahead(db)

    def child() -> None:
        check_every_call_raises(db, winnow.FailedPreconditionError, "forked; open it again")
        for use in (scan.__next__, db.close):
            with pytest.raises(winnow.FailedPreconditionError, match="forked"):
                use()
        assert len(winnow.open("store", read_only=True)) == 4

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0
    db["e"] = ""
    assert list(scan) == [b"c", b"d"]
    db.close()


def test_error_crosses_to_another_process() -> None:
    pool = multiprocessing.get_context("fork").Pool(1)
    with pool, pytest.raises(winnow.NotFoundError, match="missing"):
        pool.apply(winnow.verify, ["missing"])
