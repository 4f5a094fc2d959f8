"""SeenSet never calls a new item old, whatever becomes of a call or of its replies."""

import itertools
import os
import random
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from proxy import Proxy
from workload import IS_LONG, catch_up, follow, restart, url_of

import winnow
from servers import Server, start_cluster, wait_until

Start = Callable[..., Server]
OLD = [f"old/{number}" for number in range(5)]
NEW = [f"new/{number}" for number in range(20)]
ANSWERS = [False] * len(OLD) + [True] * len(NEW) + [False]
LASTING_THREAD = ThreadPoolExecutor(1)  # A server is killed when the thread that started it ends.
STAGES = [b"SEEN.HOLD", b"SEEN.COMMIT"]


@pytest.fixture
def server(start: Start) -> Server:
    return start()


@pytest.fixture
def proxy(server: Server) -> Iterator[Proxy]:
    with Proxy(server.port) as started:
        yield started


def lose_one_reply(proxy: Proxy, to: bytes, meanwhile: Callable[[], object] = list) -> list[bytes]:
    """The list gets the reply that was lost."""
    requests, lost = [], []

    def on_reply(data: bytes) -> bool:
        if lost or not any(to in request for request in requests):
            return True
        lost.append(data)
        LASTING_THREAD.submit(meanwhile).result()
        return False

    proxy.on_request = lambda data: requests.append(data) or True
    proxy.on_reply = on_reply
    return lost


def wait_briefly_for_replies(seen: winnow.SeenSet) -> None:
    """A call still tries again for its whole timeout, so a busy machine does not fail it."""
    pool = seen._set._client.pool
    pool._settings["socket_timeout"] = 0.3
    pool.close_idle()
    seen.add_many(OLD)


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("event", ["nothing", "restart", "failover"])
def test_add_whose_reply_is_lost_gives_the_same_answers(
    start: Start, server: Server, proxy: Proxy, stage: bytes, event: str
) -> None:
    def fail_over() -> None:
        replica = start()
        follow(replica, server)
        server.kill()
        replica("REPLICAOF", "NO", "ONE")
        proxy.server_port = replica.port

    events = {"nothing": list, "restart": lambda: restart(server), "failover": fail_over}
    with winnow.SeenSet(url_of(proxy)) as seen:
        seen.add_many(OLD)
        lost = lose_one_reply(proxy, stage, events[event])
        assert seen.add_many([*OLD, *NEW, NEW[0]]) == ANSWERS
        assert lost
        assert seen.contains_many(NEW) == [True] * len(NEW)


def test_commit_of_a_claim_whose_reply_is_lost_succeeds(proxy: Proxy) -> None:
    with winnow.SeenSet(url_of(proxy)) as seen:
        lost = lose_one_reply(proxy, b"SEEN.COMMIT")
        with seen.claim() as claim:
            claim.add_many(NEW)
        assert (len(lost), len(seen)) == (1, len(NEW))


def test_add_begins_again_if_its_items_are_lost_before_the_commit(
    server: Server, proxy: Proxy
) -> None:
    flushes = []

    def flush_once(data: bytes) -> bool:
        if b"SEEN.COMMIT" in data and not flushes:
            flushes.append(server("FLUSHALL"))
            with winnow.SeenSet(url_of(server)) as rival:
                flushes.append(rival.add(NEW[0]))
        return True

    proxy.on_request = flush_once
    with winnow.SeenSet(url_of(proxy)) as seen:
        assert seen.add_many(NEW) == [False] + [True] * (len(NEW) - 1)
        assert (flushes, len(seen)) == ([b"OK", True], len(NEW))


def test_add_outlasts_a_pause_that_is_longer_than_it_waits_for_a_reply(
    server: Server, proxy: Proxy
) -> None:
    sends = itertools.count(1)

    def resume_at_third_send(data: bytes) -> bool:
        if b"SEEN.RENEW" not in data and next(sends) == 3:
            os.kill(server.pid, signal.SIGCONT)
        return True

    with winnow.SeenSet(url_of(proxy)) as seen:
        wait_briefly_for_replies(seen)
        proxy.on_request = resume_at_third_send
        os.kill(server.pid, signal.SIGSTOP)
        assert seen.add_many([*OLD, *NEW, NEW[0]]) == ANSWERS


def test_items_of_a_call_that_gave_up_on_a_paused_server_are_still_new(server: Server) -> None:
    with winnow.SeenSet(url_of(server)) as seen:
        wait_briefly_for_replies(seen)
        seen._set._client.timeout = 0
        os.kill(server.pid, signal.SIGSTOP)
        with pytest.raises(winnow.UnavailableError):
            seen.add_many(NEW)
        os.kill(server.pid, signal.SIGCONT)
        seen._set._client.timeout = 60
        assert seen.add_many(NEW) == [True] * len(NEW)


def test_answers_are_given_if_only_the_commit_cannot_get_through(
    server: Server, proxy: Proxy
) -> None:
    with winnow.SeenSet(url_of(proxy)) as seen, winnow.SeenSet(url_of(server)) as other:
        seen._set._client.timeout = 0
        proxy.on_request = lambda data: b"SEEN.COMMIT" not in data
        assert seen.add_many(NEW) == [True] * len(NEW)
        assert not any(other.contains_many(NEW))
        proxy.on_request = bool
        wait_until(lambda: all(other.contains_many(NEW)), "the commit has arrived")


def test_add_raises_unless_enough_replicas_confirm_it(start: Start, server: Server) -> None:
    replica = start()
    follow(replica, server)
    with winnow.SeenSet(url_of(server, "name?wait=1")) as seen:
        seen._set._client.timeout = 0.6  # So it is sent again, which changes nothing.
        os.kill(replica.pid, signal.SIGSTOP)
        with pytest.raises(winnow.UnavailableError, match="0 replicas have confirmed"):
            seen.add_many(NEW)
        os.kill(replica.pid, signal.SIGCONT)
        seen._set._client.timeout = 60
        assert seen.add_many(NEW) == [True] * len(NEW)
    server.kill()
    with winnow.SeenSet(url_of(replica)) as seen:
        assert len(seen) == len(NEW)


def test_items_are_new_after_an_interrupt_at_any_line(server: Server) -> None:
    interrupted = set()

    def add_until_line(seen: winnow.SeenSet, items: list[str], last: int) -> list[bool]:
        lines = itertools.count()

        def trace(frame: object, event: str, argument: object) -> object:
            if event == "line" and next(lines) == last:
                interrupted.add(last)
                raise KeyboardInterrupt
            return trace

        sys.settrace(trace)
        try:
            return seen.add_many(items)
        finally:
            sys.settrace(None)

    seed = int(os.environ.get("WINNOW_SEED", random.randrange(2**32)))
    print(f"WINNOW_SEED={seed}")
    step = 1 if IS_LONG else 3
    with winnow.SeenSet(url_of(server)) as seen, winnow.SeenSet(url_of(server)) as other:
        seen.add("old")
        for line in itertools.count(seed % step, step):
            items = ["old", f"{line}/a", f"{line}/b"]
            try:
                assert add_until_line(seen, items, line) == [False, True, True]
                if line not in interrupted:  # Python ignores an exception in a finalizer.
                    break
            except KeyboardInterrupt:
                assert (seen if line % 2 else other).add_many(items) == [False, True, True], line
    assert line > 300


def test_items_are_new_after_one_node_has_refused_its_part(tmp_path: Path) -> None:
    items = [f"item/{number}" for number in range(100)]
    with (
        start_cluster(tmp_path, 3, 0) as cluster,
        winnow.SeenSet(cluster.url("name")) as seen,
        winnow.SeenSet(cluster.url("name")) as other,
    ):
        cluster.primaries[2]("CONFIG", "SET", "maxmemory", 1)
        with pytest.raises(winnow.ResourceExhaustedError, match="OOM"):
            seen.add_many(items)
        cluster.primaries[2]("CONFIG", "SET", "maxmemory", 0)
        assert seen.add_many(items[:50]) + other.add_many(items[50:]) == [True] * 100


def test_threads_and_a_claim_lose_nothing_while_a_slot_moves(tmp_path: Path) -> None:
    has_moved = threading.Event()

    def add_until_moved(seen: winnow.SeenSet, thread: int) -> int:
        for batch in itertools.count(1):
            assert all(seen.add_many(f"{thread}/{batch}/{number}" for number in range(10)))
            if has_moved.is_set():
                return batch * 10

    with (
        start_cluster(tmp_path, 2, 2, cluster_node_timeout=300_000) as cluster,
        winnow.SeenSet(cluster.url("{b}")) as seen,
        ThreadPoolExecutor(3) as pool,
    ):
        slot = cluster.primaries[0]("CLUSTER", "KEYSLOT", "b")
        claim = seen.claim()
        claim.add_many(NEW)
        adders = [pool.submit(add_until_moved, seen, thread) for thread in range(3)]
        try:
            wait_until(lambda: cluster.primaries[0]("DBSIZE") > 300, "there are keys to move")
            cluster.move_slot(slot, *cluster.primaries)
        finally:
            has_moved.set()
        added = sum(adder.result() for adder in adders)
        claim.commit()
        assert len(seen) == added + len(NEW)
        catch_up(cluster.replicas[1], cluster.primaries[1])
        assert cluster.replicas[1]("DEBUG", "DIGEST") == cluster.primaries[1]("DEBUG", "DIGEST")
