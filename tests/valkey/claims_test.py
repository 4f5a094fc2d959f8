"""The commands of claims, and what becomes of a claim whose owner falls silent."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator

import pytest
import redis
from workload import HOUR_MS, catch_up, follow, has_child, restart, scan, url_of

import winnow
from servers import Server, wait_until

Start = Callable[..., Server]

OWNER = """
import os, sys, winnow
claim = winnow.SeenSet(sys.argv[1]).claim()
claim.add_many(["a", "b"])
if os.fork() == 0:
    print("holding", flush=True)
    os.read(int(sys.argv[2]), 1)
    os._exit(0)
input()
try:
    claim.commit()
except winnow.AbortedError:
    print("aborted", flush=True)
"""


@contextlib.contextmanager
def owner_of_a_and_b(server: Server) -> Iterator[subprocess.Popen]:
    """Another process, with a forked child that outlives it."""
    end_of_test, keep_open = os.pipe()
    pipe = subprocess.PIPE
    command = [sys.executable, "-c", OWNER, url_of(server), str(end_of_test)]
    owner = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, pass_fds=[end_of_test])
    try:
        assert owner.stdout.readline() == "holding\n"
        yield owner
    finally:
        owner.kill()
        owner.wait()
        os.close(keep_open)
        os.close(end_of_test)


def test_call_that_comes_again_gives_the_same_answers(start: Start) -> None:
    server = start()
    server("SEEN.ADD", "set", "old")
    for _ in range(2):
        assert server("SEEN.HOLD", "set", "mine", 1, 0, "old", "a", "a") == [0, 1, 0]
    for _ in range(2):
        reply = server("SEEN.HOLDVALUES", "set", "mine", 2, HOUR_MS, "a", 1, "b", 2, "b", 3)
        assert reply == [b"", None, b"2"]
    assert server("SEEN.HOLDVALUES", "set", "rival", 1, 0, "b", 4) == [b"2"]
    assert (server("SEEN.CARD", "set"), server("SEEN.HAS", "set", "a")) == (1, [0])
    assert [server("SEEN.COMMIT", "set", "mine", 2) for _ in range(2)] == [1, 0]
    _, found = server("SEEN.SCAN", "set", 0, "WITHDETAILS")
    assert found[:5] + [found[5] > 0] == [b"a", b"", 0, b"b", b"2", True]
    assert server.info("winnow_claims") == "0"


def test_commit_takes_nothing_but_what_the_owner_was_told(start: Start) -> None:
    server = start()
    server("SEEN.HOLD", "set", "claim", 1, 0, "told", "not told")
    assert server("SEEN.COMMIT", "set", "claim", 1) == 0
    wait_until(lambda: server("EXISTS", "set") == 0, "the key that it made has gone")


def test_call_that_arrives_after_the_release_holds_nothing(start: Start) -> None:
    server = start()
    server("SEEN.RELEASE", "set", "claim")
    with pytest.raises(redis.ResponseError, match="^ABORTED"):
        server("SEEN.HOLD", "set", "claim", 1, 0, "a")
    assert server("SEEN.ADD", "set", "a") == [1]


@pytest.mark.parametrize("way", ["restart", "rdb", "aof", "dump", "replica"])
def test_claim_goes_with_its_key_and_is_silent_until_it_is_renewed(start: Start, way: str) -> None:
    settings = {"appendonly": "yes", "aof_use_rdb_preamble": "no"} if way == "aof" else {}
    first = server = start("lease 3600", **settings)
    if way in ("dump", "replica"):
        server = start()
    if way == "replica":
        follow(server, first)
    first("SEEN.HOLD", "set", "claim", 7, 0, "a", b"x" * 70_000)
    if way == "dump":
        server("RESTORE", "set", 0, first("DUMP", "set"))
    elif way == "replica":
        catch_up(server, first)
        server("REPLICAOF", "NO", "ONE")
    elif way == "rdb":
        server("SAVE")
        server.kill()
        shutil.rmtree(server.folder / "winnow")
        server.start()
    else:
        if way == "aof":
            server("BGREWRITEAOF")
            wait_until(lambda: not has_child(server), "the rewrite has ended")
        restart(server)

    assert scan(server, "set") == []
    with pytest.raises(redis.ResponseError, match="owner is silent"):
        server("SEEN.ADD", "set", "b", "a")
    server("MULTI")
    server("SEEN.RENEW", "claim")
    server("SEEN.ADD", "set", "b", "a")
    server("SEEN.HOLD", "set", "claim", 7, 0, "a")
    server("SEEN.COMMIT", "set", "claim", 2)
    assert server("EXEC") == [b"OK", [1, 0], [1], 1]
    assert server("SEEN.CARD", "set") == 3


def test_job_that_is_killed_and_started_again_at_once_finds_its_items_new(start: Start) -> None:
    server = start("lease 3600")
    with owner_of_a_and_b(server) as owner, winnow.SeenSet(url_of(server)) as seen:
        assert seen.add("a") is False
        owner.kill()
        owner.wait()
        server("PING")  # The server has now had word of the closed connection.
        assert seen.add_many(["a", "b"]) == [True, True]


def test_lease_is_renewed_while_the_owner_runs_and_lapses_when_it_stops(start: Start) -> None:
    server = start("lease 3")

    def renewals() -> int:
        return int(server.info("cmdstat_seen.renew").partition(",")[0][len("calls=") :] or 0)

    with owner_of_a_and_b(server) as owner, winnow.SeenSet(url_of(server)) as seen:
        wait_until(lambda: renewals() >= 2, "the owner has renewed its lease")
        owner.send_signal(signal.SIGSTOP)
        wait_until(lambda: seen.add("a"), "the item is new")
        owner.send_signal(signal.SIGCONT)
        print(file=owner.stdin, flush=True)
        assert owner.stdout.readline() == "aborted\n"
        assert seen.add("b")


def test_claim_that_is_dropped_or_whose_set_is_closed_is_released(start: Start) -> None:
    server = start()
    with winnow.SeenSet(url_of(server)) as seen:
        assert [seen.claim().add("a") for _ in range(2)] == [True, True]
        claim = seen.claim()
        claim.add("a")
    assert server.info("winnow_claims") == "0"
    with pytest.raises(winnow.AbortedError):
        claim.commit()


def test_commit_raises_after_another_client_has_cleared_the_set(start: Start) -> None:
    server = start()
    with winnow.SeenSet(url_of(server)) as seen, winnow.SeenSet(url_of(server)) as other:
        claim = seen.claim()
        claim.add("a")
        other.clear()
        other.add("a")
        with pytest.raises(winnow.AbortedError):
            claim.commit()
