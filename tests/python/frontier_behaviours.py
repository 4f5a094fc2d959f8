"""What a Frontier does wherever it is. A module that imports these gives the fixture `where`."""

import signal
import subprocess
import sys
import time

import pytest

import winnow
from winnow import FailedTask, Frontier, FrontierCounts


def keys_due(frontier: Frontier) -> list[bytes]:
    return [task.key for task in iter(frontier.pop, None)]


def test_key_is_queued_once_and_higher_priorities_come_first(where: str) -> None:
    with Frontier(where) as frontier, pytest.raises(winnow.ClosedError):
        assert frontier.push("é", bytearray(b"data"), -1, "host")
        tasks = ["b", ("c", "", 2**63 - 1, "x"), ("d", "", 3, "y"), "é".encode(), "b"]
        assert frontier.push_many(iter(tasks), group="host") == [True, True, True, False, False]
        assert keys_due(frontier) == [b"c", b"d", b"b", "é".encode()]
        task = frontier.take("e", "data", 5)
        assert (task.key, task.payload, task.priority, task.group) == (b"e", b"data", 5, None)
        task.done()
        assert (frontier.knows("e"), frontier.knows("f"), frontier.take("e")) == (True, False, None)
        assert frontier.counts() == FrontierCounts(queued=0, leased=4, done=1, failed=0)
        frontier.close()
        frontier.pop()
    with Frontier(where, "other") as other:
        assert (other.pop(), other.next_due()) == (None, None)
    with Frontier(where) as frontier:
        task = frontier.pop()
        assert (task.key, task.group, task.attempt) == (b"c", b"x", 1)


def test_lease_that_has_passed_to_another_cannot_be_used(where: str) -> None:
    with Frontier(where, lease=0.02, revisit=0.02) as frontier:
        frontier.push("a")
        slow = frontier.pop()
        slow.extend()
        again = next(frontier.tasks())
        assert again.attempt == 2
        for call in slow.done, slow.retry, slow.fail, slow.extend, slow.release, slow.forget:
            with pytest.raises(winnow.AbortedError, match="no such lease"):
                call()
        again.done()
        time.sleep(0.03)
        assert frontier.push("a")


def test_retries_end_among_the_failures(where: str) -> None:
    with Frontier(where, attempts=3) as frontier:
        frontier.push("a", group="host")
        start = time.monotonic()
        for task in frontier.tasks():
            task.retry(0.02, reason="busy", payload=task.payload + b"!", priority=-task.attempt)
        assert time.monotonic() - start >= 0.04
        assert frontier.failed() == [FailedTask(b"a", b"!!!", -3, b"host", 3, "busy")]
        assert (frontier.push("a", group="host"), frontier.retry_failed()) == (False, 1)
        frontier.pop().release()
        task = frontier.pop()
        assert task.attempt == 1
        task.forget()
        assert frontier.counts() == FrontierCounts(0, 0, 0, 0)


def test_every_failure_is_listed(where: str) -> None:
    keys = [b"%03d" % number for number in range(100)]
    with Frontier(where) as frontier:
        for key in keys:
            frontier.take(key, bytes(10_000)).fail()
        assert [task.key for task in frontier.failed()] == keys


def test_group_rests_and_holds_up_no_other(where: str) -> None:
    with Frontier(where, lease=None, delay=3600) as frontier:
        frontier.push_many(["a1", "a2"], priority=9, group="a")
        frontier.push_many(["x", "y"], priority=2)
        frontier.push("b1", group="b", delay=0)
        frontier.push("b2", group="b")
        assert keys_due(frontier) == [b"a1", b"x", b"y", b"b1", b"b2"]
        assert 3000 < frontier.next_due() <= 3600


def test_tasks_of_a_worker_that_is_killed_come_again(where: str) -> None:
    worker = f"""if True:
        import os, winnow
        frontier = winnow.Frontier({where!r}, lease=None)
        frontier.push_many(["a", "b"])
        frontier.pop().done()
        frontier.pop()
        os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", worker]).returncode == -signal.SIGKILL
    with Frontier(where) as frontier:
        task = next(frontier.tasks())
        assert (task.key, task.attempt) == (b"b", 2)


def test_bad_arguments_are_named_and_change_nothing(where: str) -> None:
    for name, value in ("lease", 0), ("attempts", 0), ("revisit", -1), ("delay", float("inf")):
        with pytest.raises(winnow.InvalidArgumentError, match=name):
            Frontier(where, **{name: value})
    with Frontier(where) as frontier:
        for name, value in ("key", "k" * 65_001), ("group", "g" * 1025), ("priority", 2**63):
            with pytest.raises(winnow.InvalidArgumentError, match=name):
                frontier.push(**{"key": "a", name: value})
        for arguments in (None,), ("a", 1), ("a", "", 0.5), ("a", "", 0, 7):
            with pytest.raises(TypeError):
                frontier.push(*arguments)
        for tasks in "abc", [()], [("a", "", 0, "", 1)]:
            with pytest.raises(TypeError):
                frontier.push_many(tasks)
        assert frontier.counts().queued == 0
