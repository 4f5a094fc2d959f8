"""winnow.SeenSet at a URL."""

import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy
import pytest
from examples import blocks_of, check_block
from workload import catch_up, follow, scan, url_of

import winnow
from servers import HOST, Cluster, Server, start_cluster, start_sentinel, wait_until

Start = Callable[..., Server]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with start_cluster(tmp_path_factory.mktemp("cluster"), 3, 0) as started:
        yield started


def test_set_is_spread_over_the_cluster_and_shared(cluster: Cluster) -> None:
    urls = [b"/page/%d" % number for number in range(1000)]
    with winnow.SeenSet(cluster.url("set")) as one, winnow.SeenSet(cluster.url("set")) as other:
        assert one.add_many([*urls[:500], urls[0]]) == [True] * 500 + [False]
        assert other.add_many(iter(urls)) == [False] * 500 + [True] * 500
        assert all(node("DBSIZE") > 200 for node in cluster.primaries)
        assert (one.add("é"), other.add("é".encode()), one.add_many([])) == (True, False, [])
        other.discard(bytearray("é".encode()))
        assert ("é" in one, urls[0] in one) == (False, True)
        assert one.contains_many([urls[1], "new"]) == [True, False]
        assert sorted(one) == sorted(urls)
        one.clear()
        assert other.add(urls[0])
    with pytest.raises(winnow.ClosedError):
        one.add("item")


def test_example_of_the_manual_prints_what_it_says(start: Start) -> None:
    [code] = blocks_of(Path(__file__).parents[2] / "docs/valkey.md")
    check_block(code.replace("localhost:6379", f"{HOST}:{start().port}"))


def test_set_follows_a_slot_that_moves(cluster: Cluster) -> None:
    source, target = cluster.primaries[:2]
    slot = source("CLUSTER", "KEYSLOT", "b")
    items = [f"item/{number}" for number in range(20)]
    with winnow.SeenSet(cluster.url("{b}")) as seen:
        assert all(seen.add_many(items[:10]))
        target("CLUSTER", "SETSLOT", slot, "IMPORTING", source.node_id())
        source("CLUSTER", "SETSLOT", slot, "MIGRATING", target.node_id())
        assert seen.add_many(items[:15]) == [False] * 10 + [True] * 5
        keys = source("CLUSTER", "GETKEYSINSLOT", slot, 100)
        source("MIGRATE", HOST, target.port, "", 0, 300_000, "KEYS", *keys)
        for node in target, source, cluster.primaries[2]:
            node("CLUSTER", "SETSLOT", slot, "NODE", target.node_id())
        # The answers for the slots that stayed must outlast the retry for the one that moved.
        assert seen.add_many(items) == [False] * 15 + [True] * 5


def test_one_server_keeps_items_for_their_ttl_under_fixed_keys(start: Start) -> None:
    server = start()
    with winnow.SeenSet(url_of(server), ttl=3600) as seen:
        assert (bool(seen), seen.add("slow"), len(seen)) == (False, True, 1)
    with winnow.SeenSet(url_of(server), ttl=1e-6) as seen:
        assert seen.add_many(["slow", "quick"]) == [False, True]
        wait_until(lambda: "quick" not in seen, "it has expired")
    assert scan(server, f"name:{zlib.crc32(b'slow') % 4096}") == [b"slow"]


def test_scan_that_a_restart_cuts_gives_each_item_once(start: Start) -> None:
    server = start()
    items = [b"%04d" % number for number in range(2500)]
    longs = {b"x" * 70_000 + b"%d" % number for number in range(8)}  # These come in no order.
    server("SEEN.ADD", "name:0", *items, *longs)
    with winnow.SeenSet(url_of(server)) as seen:
        walk = iter(seen)
        first = next(walk)
        server.kill()
        server.start()
        given = [first, *walk]
        assert given[:2500] == items
        assert (len(given), set(given[2500:]) == longs) == (2508, True)


def test_user_who_may_not_ask_for_info_can_use_a_cluster(cluster: Cluster) -> None:
    for node in cluster.primaries:
        node("ACL", "SETUSER", "plain", "on", ">word", "~*", "+@all", "-@dangerous")
    with winnow.SeenSet(cluster.url("plain").replace("//", "//plain:word@")) as seen:
        assert seen.add_many(map(str, range(50))) == [True] * 50


def test_url_may_give_a_database_and_several_hosts(start: Start) -> None:
    primary, replica, dead = start(), start(), start()
    dead.kill()
    follow(replica, primary)
    hosts = ",".join(f"{HOST}:{each.port}" for each in (dead, replica, primary))
    with winnow.SeenSet(f"valkey://{hosts}/name?db=3") as seen:
        assert seen.add("a")
        assert (primary("DBSIZE"), primary.info("db3").split(",")[0]) == (0, "keys=1")
        catch_up(replica, primary)
        replica("REPLICAOF", "NO", "ONE")
        follow(primary, replica)
        assert seen.add_many(["a", "b"]) == [False, True]


def test_set_follows_a_sentinel_before_the_old_primary_knows(start: Start, tmp_path: Path) -> None:
    primary, replica = start(), start()
    follow(replica, primary)
    with start_sentinel(tmp_path / "sentinel", "crawl", primary) as sentinel:
        with pytest.raises(winnow.FailedPreconditionError, match="watches no 'other'"):
            winnow.SeenSet(url_of(sentinel, "name?sentinel=other"))
        with winnow.SeenSet(url_of(sentinel)) as seen:
            assert seen.add("before")
            catch_up(replica, primary)
            # As in a planned failover, the old primary still takes writes.
            replica("REPLICAOF", "NO", "ONE")
            sentinel("SENTINEL", "REMOVE", "crawl")
            sentinel("SENTINEL", "MONITOR", "crawl", HOST, replica.port, 1)
            replica("SEEN.ADD", f"name:{zlib.crc32(b'there') % 4096}", "there")
            wait_until(lambda: "there" in seen, "the set has followed")
            assert seen.add_many(["before", "after"]) == [False, True]
    assert (primary("DBSIZE"), replica("DBSIZE")) == (1, 3)


def test_errors_name_their_cause(start: Start) -> None:
    server, bare = start(), start(None)
    for url, message in [
        (url_of(server, ""), "ends in its name"),
        ("valkey:///name", "no host"),
        (f"valkey://{HOST}:port/name", "must be numbers"),
        (url_of(server, "name?timeout=0"), "positive"),
        (url_of(server, "name?wait=all"), "whole number"),
        (url_of(server, "name?ssl_keyfile=key"), "no parameter 'ssl_keyfile'"),
        (url_of(server, "name?colour=red"), "no parameter 'colour'"),
    ]:
        with pytest.raises(winnow.InvalidArgumentError, match=message):
            winnow.SeenSet(url)
    for option in "sync", "read_only":
        with pytest.raises(winnow.InvalidArgumentError, match=f"{option} is an option"):
            winnow.SeenSet(url_of(server), **{option: True})
    with pytest.raises(winnow.FailedPreconditionError, match="has not loaded winnow-valkey.so"):
        winnow.SeenSet(url_of(bare))

    server("ACL", "SETUSER", "crawler", "on", ">p@ss", "~name:*", "+@all", "-info")
    for url in url_of(server, user="crawler:wrong@"), url_of(server, "other", "crawler:p%40ss@"):
        with pytest.raises(winnow.PermissionDeniedError):
            winnow.SeenSet(url)
    with winnow.SeenSet(url_of(server, user="crawler:p%40ss@")) as seen:
        assert repr(seen) == f"<winnow.SeenSet '{url_of(server)}'>"
        for items, error in [
            ("ab", TypeError),
            ([1.0], TypeError),
            (["a", bytes((256 << 20) + 1)], ValueError),
        ]:
            with pytest.raises(error):
                seen.add_many(items)
        assert server("DBSIZE") == 0


def test_set_gives_up_on_a_server_that_stays_down(start: Start) -> None:
    server = start()
    with winnow.SeenSet(url_of(server, "name?timeout=20")) as seen:
        seen._set._client.timeout = 0.05  # The socket's own stays long, for a busy machine.
        server.kill()
        with pytest.raises(winnow.UnavailableError, match=str(server.port)):
            seen.add("item")


def test_set_makes_keys_and_takes_arrays_as_one_in_a_folder_does(
    cluster: Cluster, tmp_path: Path
) -> None:
    rule = {"normalize": "case", "hash": True}
    stored = []
    for where in tmp_path / "seen", cluster.url("rule"):
        with winnow.SeenSet(where, **rule) as seen:
            assert seen.add_many(["Ann", "ANN", 7]) == [True, False, True]
        with winnow.SeenSet(where) as seen, seen.claim() as claim:
            assert (seen.normalize, seen.hash) == (("case",), True)
            assert claim.add_many(numpy.array(["aNN", "Bo"])).tolist() == [False, True]
            assert seen.contains_many(numpy.array([7, 8])).tolist() == [True, False]
            seen.discard("ann")
            with pytest.raises(TypeError, match="row 1"):
                seen.add_many(["Cy", None])
            stored.append(list(seen))
        with pytest.raises(winnow.FailedPreconditionError, match="case.*space"):
            winnow.SeenSet(where, normalize="space")
    assert stored[0] == stored[1] and len(stored[0]) == 1
    with (
        winnow.SeenSet(tmp_path / "seen") as local,
        winnow.SeenSet(cluster.url("rule")) as far,
        pytest.raises(winnow.FailedPreconditionError, match="hashed"),
    ):
        far.update(local)
