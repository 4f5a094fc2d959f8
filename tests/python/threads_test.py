"""Waits let other threads run, and end on Ctrl-C."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import winnow


def test_threads_lose_no_update(db: winnow.Store) -> None:
    def add_one(transaction: winnow.Transaction) -> None:
        transaction["read"] = str(int(transaction.get("read", 0)) + 1)

    def work(_: int) -> None:
        for _ in range(200):
            db.transact(add_one)
            db.increment("blind")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert db == {b"read": b"800", b"blind": b"800"}


def test_one_thread_is_told_that_an_item_is_new() -> None:
    items = [str(number) for number in range(2000)]
    with winnow.SeenSet("seen") as seen, ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda _: [seen.add(item) for item in items], range(4))
        assert [sum(each) for each in zip(*answers)] == [1] * len(items)


def test_add_beside_a_discard_leaves_nothing_stale() -> None:
    """However the two are ordered, `in` then agrees with the store, which `contains_many` asks."""
    with winnow.SeenSet("seen") as seen, ThreadPoolExecutor(3) as pool:
        for item in map(str, range(1500)):
            calls = [(seen.add, item), (seen.add_many, [item]), (seen.discard, item)]
            for future in [pool.submit(*call) for call in calls]:
                future.result()
            assert [item in seen] == seen.contains_many([item])


def test_blocked_write_releases_the_gil_and_keeps_its_batch(db: winnow.Store) -> None:
    """On its ninth run a body holds other writers back, so one that kept the GIL would hang it."""
    batch = winnow.WriteBatch()
    batch.put("early", "")
    writer = threading.Thread(target=db.write, args=[batch])

    def body(transaction: winnow.Transaction) -> None:
        transaction.delete("absent")  # A body that writes nothing cannot conflict.
        if int(transaction.get("runs", 0)) < 8:
            db.increment("runs")
            return
        # With no forced switches, this thread runs again only once the writer releases the GIL.
        interval = sys.getswitchinterval()
        sys.setswitchinterval(1000)
        writer.start()
        sys.setswitchinterval(interval)
        assert "early" not in db
        batch.put("late", "")

    db.transact(body)
    writer.join()
    assert list(db) == [b"early", b"runs"]


def test_open_waits_for_the_lock(db: winnow.Store) -> None:
    with pytest.raises(TimeoutError, match="is locked by process"):
        winnow.open("store", lock_timeout=0.15)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(winnow.open, "store", lock_timeout=float("inf"))
        db["key"] = "value"
        db.close()
        assert waiting.result() == {b"key": b"value"}


def test_ctrl_c_ends_a_wait_for_the_lock(db: winnow.Store) -> None:
    # The signal comes from a thread that can run only once the wait has released the GIL.
    program = """
import os, signal, sys, threading, time, winnow
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.setswitchinterval(1000)
def interrupt():
    while sys._current_frames()[threading.main_thread().ident].f_code.co_name != "_open_within":
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
winnow.open("store", lock_timeout=3600)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert result.returncode == -signal.SIGINT
    assert b"_open_within" in result.stderr
    assert result.stderr.endswith(b"KeyboardInterrupt\n")


def test_exit_while_daemon_threads_use_the_store() -> None:
    program = """
import threading, time, winnow
db = winnow.open("store", write_buffer_size=1 << 14, on_event=lambda event: None)
def repeat(call):
    call()
    started.release()
    while True:
        call()
started = threading.Semaphore(0)
for call in (lambda: db.increment("n"), lambda: list(db), lambda: db.transact(lambda t: "k" in t)):
    threading.Thread(target=repeat, args=[call], daemon=True).start()
    started.acquire()
class YieldsDuringShutdown:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)
time.yields = YieldsDuringShutdown()
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, b"")


def test_failing_callback_is_logged(caplog: pytest.LogCaptureFixture) -> None:
    with winnow.open("store", on_event=lambda _: 1 / 0) as db:
        db["key"] = ""
        db.flush()
    assert "ZeroDivisionError" in caplog.text
