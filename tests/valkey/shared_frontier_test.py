"""winnow.Frontier at a URL, and the module's commands for it."""

import os
import signal
import time
import zlib
from collections.abc import Callable, Iterator

import pytest
import redis
from frontier_behaviours import *  # noqa: F403
from frontier_behaviours import keys_due
from proxy import Proxy
from workload import catch_up, follow, url_of

import winnow
from servers import HOST, Cluster, Server, start_cluster, wait_until
from winnow import Frontier, FrontierCounts

Start = Callable[..., Server]
OWNER = 2**63


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with start_cluster(tmp_path_factory.mktemp("cluster"), 3, 0) as started:
        yield started


@pytest.fixture
def where(cluster: Cluster, request: pytest.FixtureRequest) -> str:
    return cluster.url(request.node.name)


def fill(frontier: Frontier) -> winnow.Task:
    """Leaves tasks in every state, and returns the one that is leased."""
    frontier.push_many((f"page{n}", bytes(n), n % 3, f"host{n % 5}") for n in range(600))
    frontier.pop().done()
    frontier.pop().fail("gone")
    frontier.pop().retry(after=3600)
    return frontier.pop()


def check_and_drain(frontier: Frontier, leased: winnow.Task) -> None:
    assert frontier.counts() == FrontierCounts(queued=597, leased=1, done=1, failed=1)
    assert not any(frontier.push_many((f"page{n}", "", 0, f"host{n % 5}") for n in range(600)))
    leased.done()
    assert [frontier.pop().priority for _ in range(197)] == [2] * 196 + [1]


@pytest.mark.parametrize("way", ["store", "file", "aof", "rewritten aof"])
def test_everything_survives_a_kill(start: Start, way: str) -> None:
    server = start(appendonly="yes" if "aof" in way else "no", aof_use_rdb_preamble="no")
    with Frontier(url_of(server, "crawl"), revisit=3600) as frontier:
        leased = fill(frontier)
        if way == "file":
            server("SAVE")
            server("DEBUG", "RELOAD", "NOSAVE")
        if way == "rewritten aof":
            server("BGREWRITEAOF")
            server.wait_for_info("aof_rewrite_in_progress", "0")
        server.kill()
        server.start()
        check_and_drain(frontier, leased)


def test_replica_has_the_same_and_takes_over(start: Start) -> None:
    primary, early, late = start(), start(), start()
    follow(early, primary)
    url = f"valkey://{HOST}:{primary.port},{HOST}:{late.port}/crawl"
    with Frontier(url, revisit=3600) as frontier:
        leased = fill(frontier)
        follow(late, primary)
        leased.extend()
        for replica in early, late:
            catch_up(replica, primary)
            assert replica("DEBUG", "DIGEST") == primary("DEBUG", "DIGEST")
        primary.kill()
        late("REPLICAOF", "NO", "ONE")
        check_and_drain(frontier, leased)


def test_change_counts_only_once_the_replicas_have_it(start: Start) -> None:
    primary, replica = start(), start()
    follow(replica, primary)
    wait_until(lambda: primary("FRONTIER.REPLICAS") == 1, "the replica is up")
    url = f"valkey://{HOST}:{primary.port}/crawl?timeout=0.4"
    with Frontier(url) as careful, Frontier(url + "&wait=0") as hasty:
        os.kill(replica.pid, signal.SIGSTOP)
        with pytest.raises(winnow.UnavailableError):
            careful.push("a")
        assert hasty.push("b")


def test_replica_that_has_just_gone_is_waited_for_a_while(start: Start) -> None:
    primary, replica = start(), start()
    follow(replica, primary)
    wait_until(lambda: primary("FRONTIER.REPLICAS") == 1, "the replica is up")
    with Frontier(url_of(primary, "crawl?timeout=3")) as frontier:
        frontier.push("a")
        replica("REPLICAOF", "NO", "ONE")  # As a Sentinel begins a failover.
        wait_until(lambda: primary("FRONTIER.REPLICAS") == 0, "the replica has gone")
        before = time.monotonic()
        frontier.push("b")
        assert time.monotonic() - before >= 0.5
        assert frontier.push("c")


def test_tasks_move_with_their_slot(cluster: Cluster, where: str) -> None:
    with Frontier(where) as frontier:
        leased = fill(frontier)
        key = f"{where.rpartition('/')[2]}:tasks:{zlib.crc32(leased.group) % 16}"
        slot = cluster.primaries[0]("CLUSTER", "KEYSLOT", key)
        source, target, _ = sorted(cluster.primaries, key=lambda node: slot not in node.own_slots())
        cluster.move_slot(slot, source, target)
        assert target("EXISTS", key) == 1
        check_and_drain(frontier, leased)


def test_lost_replies_lose_no_task_and_spend_no_attempt(start: Start) -> None:
    with Proxy(start().port) as proxy, Frontier(f"valkey://{HOST}:{proxy.port}/crawl") as frontier:
        doomed = [b"PUSH", b"POP", b"DONE", b"TAKE"]

        def lose_its_reply(request: bytes) -> bool:
            is_doomed = bool(doomed) and b"FRONTIER." + doomed[0] in request
            proxy.on_reply = (lambda _: False) if is_doomed else bool
            if is_doomed:
                doomed.pop(0)
            return True

        proxy.on_request = lose_its_reply
        frontier.push_many(["a", "b"])
        task = frontier.pop()
        assert (task.key, task.attempt) == (b"a", 1)
        task.done()
        assert (frontier.take("c").attempt, keys_due(frontier), doomed) == (1, [b"b"], [])
        assert frontier.counts() == FrontierCounts(queued=0, leased=2, done=1, failed=0)


def test_commands_refuse_bad_arguments(start: Start) -> None:
    server = start()
    server("SET", "text", "")
    assert server("FRONTIER.PUSH", "key", "a", "", 0, "", "", 0) == [1]
    for command, words in [
        (("PUSH", "key", "a", "", 0, "", "", 0, "b"), "syntax error"),
        (("PUSH", "key", "b", "", "high", "", "", 0), "priority"),
        (("PUSH", "text", "a", "", 0, "", "", 0), "WRONGTYPE"),
        (("POP", "key", 7, 1, 0, 1, 0), "owner"),
        (("POP", "key", OWNER, 1, 0, 0, 0), "attempts"),
        (("FAIL", "key", OWNER, 1, "why", "PAYLOAD"), "syntax error"),
    ]:
        with pytest.raises(redis.ResponseError, match=words):
            server("FRONTIER." + command[0], *command[1:])
    with pytest.raises(redis.ResponseError, match="malformed"):
        server("SEEN.LOAD", "key", b"\x01\x7f", 4)
    assert server("FRONTIER.PEEK", "key") == [0, 0, 1, 0, 0, 0]
    assert server("FRONTIER.PEEK", "missing") == [None, None, 0, 0, 0, 0]
    assert (server("FRONTIER.DONE", "missing", OWNER, 1, 0), server("DBSIZE")) == (0, 2)
