"""The calls that a dict does not have."""

import gc
import os
import sys
from collections.abc import MutableMapping
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

import winnow

HOUR = timedelta(hours=1)


def hours_left(db: winnow.Store, key: str) -> int:
    return round((db.get_expiry(key) - datetime.now(timezone.utc)) / HOUR)


@pytest.mark.parametrize("path", ["é", b"\xff", Path("a"), os.fsdecode(b"\xfe")], ids=ascii)
def test_opens_any_kind_of_path(path: object) -> None:
    with winnow.open(path) as db:
        assert isinstance(db, MutableMapping)
        assert os.path.isdir(path)
        assert db.path == os.fsdecode(path)
        with pytest.raises(winnow.LockedError):
            winnow.open(path)
    assert db.closed


def test_dropping_a_store_releases_its_lock() -> None:
    winnow.open("store", on_event=print)["key"] = "value"
    assert list(winnow.open("store").items()) == [(b"key", b"value")]


def test_store_that_reports_to_its_owner_is_collected() -> None:
    class Service:
        def __init__(self) -> None:
            self.db = winnow.open("store", on_event=self.log)

        def log(self, event: winnow.Event) -> None:
            pass

    Service()
    gc.collect()
    winnow.open("store", lock_timeout=60).close()


@pytest.mark.parametrize("copy", ["dict", "unpacking", "update", "update_of_store"])
def test_copy_is_of_one_moment(db: winnow.Store, copy: str) -> None:
    def delete_during_the_copy(frame, event, argument) -> None:
        if event == "call" and frame.f_code.co_name in ("__getitem__", "__setitem__"):
            sys.setprofile(None)
            del db["b"]

    db.update(a="1", b="2")
    with winnow.open("other") as other:
        result = other if copy == "update_of_store" else {}
        sys.setprofile(delete_during_the_copy)
        if copy.startswith("update"):
            result.update(db)
        else:
            result = dict(db) if copy == "dict" else {**db}
        assert dict(result) == {b"a": b"1", b"b": b"2"}
    with pytest.raises(KeyError):
        db[b"b"]


def test_options_reach_the_engine() -> None:
    with winnow.open("store", filter_kind="bloom", filter_prefix=("/", 1)) as db:
        db.update({"a/1": "", "c/1": ""})
        db.flush()
        assert "bloom" in db.explain("a/1").steps[-1].filter.lower()
        assert not db.keys(prefix="b/")
        assert db.stats().prefix_filter_skips == 1
    sizes = {}
    for compression in ("none", "zstd"):
        with winnow.open(compression, compression=compression, filter_bits_per_key=0) as db:
            db["key"] = bytes(3000)
            db.flush()
            sizes[compression] = db.stats().flush_bytes_written
            assert db.stats().filter_memory_bytes == 0
    assert sizes["zstd"] < 3000 < sizes["none"]


def test_every_write_takes_a_ttl(db: winnow.Store) -> None:
    batch = winnow.WriteBatch()
    batch.put("batch", "")
    batch.put("own", "", ttl=2 * HOUR)
    db.write(batch, ttl=HOUR)
    db.put("put", "", ttl=3600)
    db.put_if_absent("absent", ttl=HOUR)
    db.put_many_if_absent(["many"], ttl=HOUR)
    db.compare_and_swap("swap", None, "", ttl=HOUR)
    db.increment("counter", ttl=HOUR)
    db.transact(lambda transaction: transaction.put("transaction", ""), ttl=HOUR)
    assert {key: hours_left(db, key) for key in db} == {**dict.fromkeys(db, 1), b"own": 2}
    assert len(db) == 8


def test_expiry_is_kept_changed_and_removed(db: winnow.Store) -> None:
    db.put("key", "1", ttl=HOUR)
    db.put("key", "2", keep_ttl=True)
    assert hours_left(db, "key") == 1
    assert db.set_expiry("key", 5 * HOUR)
    assert hours_left(db, "key") == 5
    assert db.set_expiry("key", timedelta(days=5_000_000))
    assert db.get_expiry("key").year == 9999
    assert db.set_expiry("key", None)
    assert db.get_expiry("key") is None
    assert not db.set_expiry("absent", HOUR)
    with pytest.raises(KeyError):
        db.get_expiry("absent")


def test_put_until_keeps_the_microsecond(db: winnow.Store) -> None:
    expiry = datetime(2200, 1, 2, 3, 4, 5, 678901, timezone(2 * HOUR))
    batch = winnow.WriteBatch()
    batch.put_until("future", "", expiry)
    batch.put_until("past", "", datetime(2000, 1, 1))
    db.write(batch)
    assert list(db) == [b"future"]
    assert db.get_expiry("future") == expiry


def test_sync_reaches_the_log(db: winnow.Store) -> None:
    db["first"] = ""
    before = db.stats().log_syncs
    db.put("key", "")
    assert db.stats().log_syncs == before
    db.put("key", "", sync=True)
    db.delete("key", sync=True)
    assert db.stats().log_syncs == before + 2


def test_batch_is_written_only_if_its_expectations_hold(db: winnow.Store) -> None:
    batch = winnow.WriteBatch()
    batch.expect("seen", None)
    batch.put("seen", "")
    batch.add("count", 5)
    assert len(batch) == 2
    assert [db.write_if(batch), db.write_if(batch)] == [True, False]
    assert db.increment("count", -1) == 4
    batch.clear()
    assert (len(batch), batch.size_bytes) == (0, 0)


def test_transaction_runs_again_after_a_conflict(db: winnow.Store) -> None:
    seen = []

    def body(transaction: winnow.Transaction) -> bytes:
        seen.append(transaction.get("from", "absent"))
        db["from"] = "value"
        transaction["to"] = seen[-1]
        transaction.add("moves")
        return transaction["to"]

    assert db.transact(body) == b"value"
    assert seen == ["absent", b"value"]
    assert db == {b"from": b"value", b"to": b"value", b"moves": b"1"}


def test_transaction_that_raises_writes_nothing(db: winnow.Store) -> None:
    def body(transaction: winnow.Transaction) -> None:
        del transaction["key"]
        assert "key" not in transaction
        del transaction["key"]

    db["key"] = "value"
    with pytest.raises(KeyError, match="key"):
        db.transact(body)
    assert db["key"] == b"value"


def test_cursor_seeks_and_turns(db: winnow.Store) -> None:
    db.update(a="1", c="2", z="3")
    db.put("e", "4", ttl=HOUR)
    cursor = db.cursor(stop="z")
    assert not cursor.valid
    assert (cursor.seek("b"), cursor.key, cursor.value, cursor.expiry) == (True, b"c", b"2", None)
    assert (cursor.next(), cursor.expiry) == (True, db.get_expiry("e"))
    assert (cursor.prev(), cursor.key) == (True, b"c")
    assert (cursor.seek_for_prev("b"), cursor.key) == (True, b"a")
    assert (cursor.last(), cursor.key) == (True, b"e")
    assert (cursor.first(), cursor.prev()) == (True, False)
    with pytest.raises(winnow.FailedPreconditionError, match="not on a key"):
        _ = cursor.key


def test_long_scan_sees_one_moment(db: winnow.Store) -> None:
    keys = [b"%05d" % number for number in range(5000)]
    db.put_many_if_absent(keys)
    scan = iter(db)
    db.clear()
    assert list(scan) == keys


def test_reader_follows_its_writer(db: winnow.Store) -> None:
    with winnow.open("store", True) as reader:
        db["key"] = "value"
        assert not reader
        reader.refresh()
        assert reader == {b"key": b"value"}
        with pytest.raises(winnow.FailedPreconditionError, match="read-only"):
            reader["key"] = ""


def test_checkpoints_and_backups_hold_their_moments(db: winnow.Store) -> None:
    for value in ("1", "2", "3"):
        db["key"] = value
        assert db.backup(Path("backups")).backup.id == int(value)
    db.checkpoint(Path("checkpoint"))
    assert winnow.prune_backups("backups", keep=2) == [1]
    assert [(info.id, info.error) for info in winnow.list_backups("backups")] == [
        (2, None),
        (3, None),
    ]
    assert winnow.restore("backups", "older", id=2).id == 2
    assert winnow.restore("backups", "latest").id == 3
    copies = ("checkpoint", "older", "latest")
    assert [winnow.open(copy)["key"] for copy in copies] == [b"3", b"2", b"3"]
    with pytest.raises(FileExistsError):
        db.checkpoint("checkpoint")


def test_insight(db: winnow.Store) -> None:
    db.update(a="1", b="2")
    db.compact(start="a")
    db.wait_for_compaction()
    assert sum(level.keys for level in db.stats().levels) == db.estimate_range().keys == 2
    assert "\nwinnow_" in db.metrics()
    step = db.explain("a").steps[-1]
    assert (step.outcome, step.source) == ("found", "disk")
    assert db.export_filter(1e-6).contains_many(["a", "c"]) == [True, False]


def test_damage_is_raised_reported_and_repaired() -> None:
    events = []
    with winnow.open("store", compression="none", on_event=events.append) as db:
        db.put_many_if_absent([b"%05d" % number for number in range(2000)], "value")
        db.flush()
    assert [(event.kind, event.error) for event in events[:1]] == [("flush", None)]
    assert winnow.verify("store").ok

    [table] = Path("store").glob("*.sst")
    damaged = bytearray(table.read_bytes())
    damaged[len(damaged) // 3] ^= 1
    table.write_bytes(damaged)
    keys = []
    with winnow.open("store", on_event=events.append) as db:
        scan = iter(db)
        with pytest.raises(winnow.DataLossError, match=table.name) as raised:
            keys.extend(scan)
    assert raised.value.damaged_file == str(table)
    assert events[-1].kind == "damage"
    assert isinstance(events[-1].error, winnow.DataLossError)
    assert [damage.file for damage in winnow.verify("store").damage] == [str(table)]
    [lost] = winnow.repair("store").lost
    assert keys[-1] <= lost.start < lost.stop
    assert winnow.verify("store").ok
