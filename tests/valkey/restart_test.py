"""The store outlives its process, and never brings back what was deleted or replaced."""

import shutil
import socket
from collections.abc import Callable
from pathlib import Path

import pytest
from workload import HOUR_MS, SMALL_STORE, Workload, catch_up, follow, has_child, restart, scan

from servers import HOST, Server, StartError, start_cluster, wait_until

Start = Callable[..., Server]
RELEASE_2 = Path(__file__).with_name("release-2")


def contents(server: Server) -> dict:
    """Each set of the first four databases, and when its key expires."""
    found = {}
    for database in 3, 2, 1, 0:
        server("SELECT", database)
        for key in server("KEYS", "*"):
            if server("TYPE", key) == b"winnowset":
                found[database, key] = scan(server, key), server("PEXPIRETIME", key)
    return found


def save(server: Server) -> None:
    """A replica may be up before its primary knows that the child has ended."""
    wait_until(lambda: not has_child(server), "the server has no child")
    server("SAVE")


def download_rdb(server: Server) -> bytes:
    """As a tool for backups gets it: it never touches the server's disk."""
    with socket.create_connection((HOST, server.port), 60) as link, link.makefile("rb") as stream:
        link.sendall(b"REPLCONF capa eof rdb-only 1\r\n")
        assert stream.readline() == b"+OK\r\n"
        link.sendall(b"SYNC\r\n")
        while not (line := stream.readline()).startswith(b"$EOF:"):
            assert line
        return stream.read().partition(line[len(b"$EOF:") : -2])[0]


@pytest.mark.parametrize("saves", [False, True])
def test_kill_loses_nothing_that_was_answered(start: Start, saves: bool) -> None:
    server = start(SMALL_STORE)
    workload = Workload(server)
    for _ in range(2):
        workload.run()
        if saves:
            server("BGSAVE")
            wait_until(lambda: not has_child(server), "the save has ended")
        workload.run()
        restart(server)
        workload.check()


def test_restart_finds_each_key_as_the_last_command_left_it(start: Start) -> None:
    server = start()
    for key in "abcdefghij":
        server("SEEN.ADD", key, f"first in {key}")
    server("SET", "was text", "text")
    server("SAVE")
    dump = server("DUMP", "a")
    for commands in [
        [("DEL", "a")],
        [("SET", "b", "text")],
        [("RENAME", "c", "d")],
        [("MOVE", "d", 1)],
        [("COPY", "e", "copy", "DB", 2)],
        [("RESTORE", "e", HOUR_MS, dump, "REPLACE")],
        [("PERSIST", "e")],
        [("MULTI",), ("PEXPIRE", "f", HOUR_MS), ("RENAME", "f", "renamed"), ("EXEC",)],
        [("EVAL", "return redis.call('EXPIRE', KEYS[1], 3600)", 1, "g")],
        [("UNLINK", "h", "was text"), ("SEEN.ADD", "h", "second"), ("SEEN.ADD", "was text", "x")],
        [("SWAPDB", 0, 3)],
        [("SELECT", 1), ("FLUSHDB", "ASYNC"), ("SELECT", 0)],
        [("FLUSHALL",)],
    ]:
        before = contents(server)
        for command in commands:
            server(*command)
        after = contents(server)
        restart(server)
        assert contents(server) == after != before, commands


def test_key_that_expires_while_the_server_is_down_is_gone(start: Start) -> None:
    server = start()
    server("SEEN.ADD", "set", "a")
    server("SAVE")
    server("PEXPIRE", "set", 200)
    restart(server)
    wait_until(lambda: server("EXISTS", "set") == 0, "the key has expired")


def test_restart_does_not_write_the_items_of_its_last_file_again(start: Start) -> None:
    server = start("memory 1mb")
    for first in range(0, 40_000, 1000):
        server("SEEN.ADD", "set", *(f"{number:040}" for number in range(first, first + 1000)))
    server("SAVE")
    assert int(server.info("winnow_flushes")) > 5
    restart(server)
    assert int(server.info("winnow_keys_read")) < 100
    assert server("SEEN.CARD", "set") == 40_000


@pytest.mark.parametrize("backup", ["older", "downloaded", "foreign", "on purpose"])
def test_any_other_file_replaces_the_store(start: Start, backup: str) -> None:
    server = start()
    source = start() if backup == "foreign" else server
    source("SEEN.ADD", "set", "saved")
    source("SAVE")
    file = server.folder / "dump.rdb"
    data = (source.folder / "dump.rdb").read_bytes()
    if backup == "downloaded":
        data = download_rdb(server)
    for key in "set", "later":
        server("SEEN.ADD", key, "later")
    if backup == "older":
        server("BGSAVE")
        wait_until(lambda: not has_child(server), "the save has ended")
    server.kill()
    file.write_bytes(data)
    if backup == "on purpose":
        shutil.rmtree(server.folder / "winnow")
    server.start()
    assert contents(server) == {(0, b"set"): ([b"saved"], -1)}
    server("SEEN.ADD", "set", "since")
    restart(server)
    assert scan(server, "set") == [b"saved", b"since"]


def test_file_that_fails_to_load_leaves_the_store_alone(start: Start) -> None:
    server, other = start(), start()
    server("SEEN.ADD", "set", "mine")
    other("SEEN.ADD", "set", "theirs")
    other("SAVE")
    server.kill()
    (server.folder / "dump.rdb").write_bytes((other.folder / "dump.rdb").read_bytes()[:-9])
    with pytest.raises(StartError):
        server.start()
    (server.folder / "dump.rdb").unlink()
    server.start()
    assert scan(server, "set") == [b"mine"]


def test_replica_that_stands_where_the_file_does_gets_what_came_after(start: Start) -> None:
    primary, replica = start(repl_ping_replica_period=3600), start()
    follow(replica, primary)
    primary("SEEN.ADD", "set", "saved")
    catch_up(replica, primary)
    save(primary)
    restart(primary)
    wait_until(lambda: primary.info("connected_slaves") == "1", "the replica is back")
    assert primary.info("sync_full") == "0"  # The store is no newer than the file.

    catch_up(replica, primary)
    save(primary)
    replica("REPLICAOF", HOST, 1)
    primary("SEEN.ADD", "set", "later")
    restart(primary)
    follow(replica, primary)
    assert scan(replica, "set") == [b"later", b"saved"]


def test_replica_that_took_over_keeps_its_store(start: Start) -> None:
    primary, replica = start(), start()
    primary("SEEN.ADD", "set", "synced")
    replica("SEEN.ADD", "stale", "item")
    follow(replica, primary)
    replica("REPLICAOF", "NO", "ONE")
    replica("SEEN.ADD", "set", "added")
    restart(replica)
    assert contents(replica) == {(0, b"set"): ([b"added", b"synced"], -1)}


def test_nodes_of_a_cluster_agree_after_each_is_killed(tmp_path: Path) -> None:
    with start_cluster(tmp_path, 1, 1, cluster_node_timeout=300_000) as cluster:
        primary, replica = cluster.primaries[0], cluster.replicas[0]
        primary("SEEN.ADD", "{a}1", "first")
        catch_up(replica, primary)
        for node in primary, replica:
            save(node)
        # If the replica ran these a second time, it would lose the first item.
        primary("RENAME", "{a}1", "{a}2")
        primary("SEEN.ADD", "{a}1", "second")
        catch_up(replica, primary)
        digest = primary("DEBUG", "DIGEST")
        for node in replica, primary:
            restart(node)
            wait_until(lambda: primary.info("connected_slaves") == "1", "the replica is back")
            catch_up(replica, primary)
            assert primary("DEBUG", "DIGEST") == replica("DEBUG", "DIGEST") == digest


@pytest.mark.parametrize("form", ["rdb", "aof", "dump"])
def test_what_release_2_wrote_loads_whole(start: Start, tmp_path: Path, form: str) -> None:
    folder = tmp_path / "upgraded"
    shutil.copytree(RELEASE_2 / form, folder)
    server = start(folder=folder, appendonly="yes" if form == "aof" else "no")
    if form == "dump":
        for key in "urls", "timed", "empty":
            server("RESTORE", key, 0, (folder / key).read_bytes())
    urls = [b"", b"x" * 65_500, *(b"https://example.com/%d" % number for number in range(3000))]
    for added in [], [b"since"]:
        assert scan(server, "urls") == sorted(urls + added)
        _, timed = server("SEEN.SCAN", "timed", 0, "WITHDETAILS")
        assert timed == [b"lasting", b"", 0, b"until 2200", b"", 7_258_118_400_000]
        assert (server("EXISTS", "empty"), server("SEEN.CARD", "empty")) == (1, 0)
        server("SEEN.ADD", "urls", "since")
        restart(server)
