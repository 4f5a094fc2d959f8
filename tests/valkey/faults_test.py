"""A wrong folder, a full disk and a damaged store give errors, and never a wrong answer."""

import contextlib
import errno
import itertools
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
import redis
from workload import IS_REDIS_8, catch_up, follow, has_child, needs_valkey, scan

from servers import HOST, Server, StartError, start_cluster, wait_until

Start = Callable[..., Server]

# Runs a command with a small disk, which only it sees, on the folder "disk".
MOUNT = 'mkdir -p disk && mount -t tmpfs -o size=16m tmpfs disk && exec "$@"'
ON_SMALL_DISK = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, "sh"]
SMALL = "dir disk/winnow memory 1mb"


@pytest.fixture
def can_mount(tmp_path: Path) -> None:
    if subprocess.run([*ON_SMALL_DISK, "true"], cwd=tmp_path).returncode != 0:
        pytest.skip("cannot mount a tmpfs")


def fill_disk(server: Server) -> Path:
    ballast = Path(f"/proc/{server.pid}/cwd/disk/ballast")
    with open(ballast, "ab", buffering=0) as file, pytest.raises(OSError) as failure:
        while True:
            file.write(bytes(1 << 20))
    assert failure.value.errno == errno.ENOSPC
    return ballast


def batch(count: int = 1000) -> list[bytes]:
    return [os.urandom(40) for _ in range(count)]


def fill_tables(server: Server, key: str) -> list[bytes]:
    items = batch(20_000)
    for first in range(0, len(items), 500):
        server("SEEN.ADD", key, *items[first : first + 500])
    wait_until(lambda: int(server.info("winnow_table_keys")) > 15_000, "most are in tables")
    return items


def check_saves_fail(server: Server) -> None:
    """They must leave the last good file alone."""
    good = (server.folder / "dump.rdb").read_bytes()
    with pytest.raises(redis.ResponseError):
        server("SAVE")
    server("CONFIG", "SET", "aof-use-rdb-preamble", "no", "stop-writes-on-bgsave-error", "no")
    for command, status in ("BGSAVE", "rdb_last_bgsave"), ("BGREWRITEAOF", "aof_last_bgrewrite"):
        server(command)
        wait_until(lambda: not has_child(server), "the child has ended")
        assert server.info(f"{status}_status") == "err"
    assert (server.folder / "dump.rdb").read_bytes() == good


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ("memory", "'memory' has no value"),
        ("memory lots", "must be a size"),
        ("memory 99999999999gb", "memory must be a whole number"),
        ("memory 1kb", "memory_budget"),
        ("bloom-commands maybe", "yes or no"),
        ("colour red", "'colour' is not known"),
        ("dir log", "Not a directory"),
    ],
)
def test_bad_argument_keeps_the_server_from_starting(
    start: Start, module: str, message: str
) -> None:
    with pytest.raises(StartError, match=message):
        start(module)


def test_folder_of_somebody_else_is_left_alone(start: Start, tmp_path: Path) -> None:
    precious = tmp_path / "theirs/store/precious"
    precious.parent.mkdir(parents=True)
    precious.write_text("kept")
    with pytest.raises(StartError, match="holds files that this module did not make"):
        start(f"dir {tmp_path}/theirs")
    assert sorted((tmp_path / "theirs").rglob("*")) == [precious.parent, precious]


def test_folder_of_a_running_server_is_left_alone(start: Start) -> None:
    first = start("memory 1mb")
    items = fill_tables(first, "set")
    (first.folder / "winnow/notes").write_text("kept")
    with pytest.raises(StartError, match="in use by another server"):
        start(f"dir {first.folder}/winnow")
    first("SAVE")
    first.kill()
    first.start()
    assert scan(first, "set") == sorted(items)
    assert (first.folder / "winnow/notes").read_text() == "kept"


def test_deleted_set_gives_back_its_disk_space(start: Start) -> None:
    server = start("memory 1mb")
    fill_tables(server, "set")
    full = int(server.info("winnow_table_bytes"))
    server("UNLINK", "set")
    wait_until(lambda: int(server.info("winnow_table_bytes")) < full / 10, "the space is back")


@pytest.mark.usefixtures("can_mount")
def test_primary_with_a_full_disk_refuses_changes_until_there_is_space(start: Start) -> None:
    primary, replica = start(SMALL, ON_SMALL_DISK), start()
    follow(replica, primary)
    kept, refused = batch(200), batch()
    primary("SEEN.ADD", "set", *kept)
    primary("SEEN.ADD", "doomed", "item")
    dump = primary("DUMP", "set")
    ballast = fill_disk(primary)
    for command in (
        ("SEEN.ADD", "set", *refused),
        ("SEEN.ADD", "new", *refused),
        ("SEEN.DEL", "set", *kept),
    ):
        with pytest.raises(redis.ResponseError, match="^RESOURCE_EXHAUSTED: .*space"):
            primary(*command)
    for command in ("COPY", "set", "copy"), ("RESTORE", "copy", 0, dump):
        with pytest.raises(redis.ResponseError):
            primary(*command)
    assert primary("DEL", "doomed") == 1
    assert primary("KEYS", "*") == [b"set"]
    assert primary("SEEN.HAS", "set", kept[0], refused[0]) == [1, 0]

    ballast.unlink()
    assert primary("SEEN.ADD", "set", *refused) == [1] * len(refused)
    catch_up(replica, primary)
    assert replica("DEBUG", "DIGEST") == primary("DEBUG", "DIGEST")


@pytest.mark.usefixtures("can_mount")
def test_replica_with_a_full_disk_gives_errors_until_it_is_restarted(start: Start) -> None:
    primary = start()
    replica = start(SMALL, ON_SMALL_DISK, appendonly="yes", appendfsync="always")
    items = batch(200)
    for key in "added", "deleted", "untouched":
        primary("SEEN.ADD", key, *items)
    follow(replica, primary)
    wait_until(lambda: not has_child(replica) and replica.info("aof_enabled") == "1", "it logs")
    replica("SAVE")
    ballast = fill_disk(replica)
    primary("SEEN.ADD", "added", *batch())
    primary("SEEN.DEL", "deleted", *items)
    primary("SEEN.ADD", "new", *batch())
    primary("COPY", "untouched", "copied")
    primary("RESTORE", "restored", 0, primary("DUMP", "untouched"))
    catch_up(replica, primary)
    ballast.unlink()

    replica("REPLICAOF", "NO", "ONE")
    for key in "added", "deleted", "new", "copied", "restored":
        for command in "SEEN.HAS", "SEEN.ADD":
            with pytest.raises(redis.ResponseError, match="^DATA_LOSS: .*could not store a change"):
                replica(command, key, "item")
    assert replica.info("winnow_incomplete_sets") == "5"
    assert replica("SEEN.HAS", "untouched", items[0]) == [1]
    assert "No space left" in replica.log()
    check_saves_fail(replica)

    replica.kill()
    replica.start()
    assert replica("DEBUG", "DIGEST") == primary("DEBUG", "DIGEST")


@pytest.mark.usefixtures("can_mount")
def test_full_sync_onto_a_full_disk_leaves_the_replica_running(start: Start) -> None:
    primary, replica = start(), start(SMALL, ON_SMALL_DISK)
    primary("SEEN.ADD", "set", *batch())
    fill_disk(replica)
    follow(replica, primary)
    with pytest.raises(redis.ResponseError, match="^DATA_LOSS"):
        replica("SEEN.HAS", "set", "item")


@pytest.mark.usefixtures("can_mount")
def test_set_that_is_deleted_on_a_full_disk_does_not_come_back(start: Start) -> None:
    holder = start(None, ON_SMALL_DISK)  # Its disk outlives the other server.
    server = start(f"dir /proc/{holder.pid}/cwd/disk/winnow memory 1mb")
    for key in "kept", "deleted", "replaced":
        server("SEEN.ADD", key, "item")
    ballast = fill_disk(holder)
    with pytest.raises(redis.ResponseError, match="space"):
        for size in itertools.chain([1000] * 1000, [1] * 1000):
            server("SEEN.ADD", "kept", *batch(size))
    with contextlib.suppress(redis.ResponseError):  # Not even a small record fits after this.
        for number in range(1000):
            server("SEEN.ADD", "kept", number)
    with pytest.raises(redis.ResponseError, match="space"):
        server("SEEN.ADDEX", "kept", 1000, *batch())
    server("DEL", "deleted")
    server("SET", "replaced", "text")
    server.kill()
    ballast.unlink()
    server.start()
    assert (server("KEYS", "*"), server("SEEN.HAS", "kept", "item")) == ([b"kept"], [1])


@pytest.mark.skipif(not IS_REDIS_8, reason="only Redis 8 imports slots in this way")
@pytest.mark.usefixtures("can_mount")
def test_slot_that_is_imported_onto_a_full_disk_gives_errors(tmp_path: Path) -> None:
    with start_cluster(tmp_path, 2, 0, SMALL, launcher=ON_SMALL_DISK) as cluster:
        source, target = cluster.primaries
        items = batch()
        source("SEEN.ADD", "b", *items)
        slot = source("CLUSTER", "KEYSLOT", "b")
        fill_disk(target)
        target("CLUSTER", "MIGRATION", "IMPORT", slot, slot)
        wait_until(lambda: slot in target.own_slots(), "the slot has moved")
        with pytest.raises(redis.ResponseError, match="^DATA_LOSS"):
            target("SEEN.HAS", "b", items[0])


@needs_valkey
@pytest.mark.usefixtures("can_mount")
def test_slot_stays_where_it_is_if_the_target_has_a_full_disk(tmp_path: Path) -> None:
    with start_cluster(tmp_path, 2, 0, SMALL, launcher=ON_SMALL_DISK) as cluster:
        source, target = cluster.primaries
        items = batch()
        source("SEEN.ADD", "b", *items)
        slot = source("CLUSTER", "KEYSLOT", "b")
        fill_disk(target)
        source("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", slot, slot, "NODE", target.node_id())
        ends = {b"failed", b"success"}
        wait_until(lambda: ends & set(source("CLUSTER", "GETSLOTMIGRATIONS")[0]), "it has ended")
        assert scan(source, "b") == sorted(items)
        target.wait_for_info("winnow_sets", "0")


@pytest.mark.parametrize("module", ["memory 1mb", "memory 1mb slow-lookup 0"])
def test_damaged_store_gives_errors_until_it_is_rebuilt(start: Start, module: str) -> None:
    server, other = start(module), start()
    items = fill_tables(server, "set")
    server("SAVE")
    for table in (server.folder / "winnow/store").glob("*.sst"):
        try:
            with open(table, "r+b") as file:
                file.write(bytes(os.fstat(file.fileno()).st_size // 2))
        except FileNotFoundError:
            continue  # A compaction has replaced it.

    for command in ("SEEN.HAS", *items), ("SEEN.ADD", *items), ("SEEN.SCAN", 0, "COUNT", 10**6):
        with pytest.raises(redis.ResponseError, match=r"^DATA_LOSS: .*\.sst"):
            server(command[0], "set", *command[1:])
    for node, *command in (
        (server, "COPY", "set", "copy"),
        (server, "MIGRATE", HOST, other.port, "set", 0, 300_000),
        (other, "RESTORE", "set", 0, server("DUMP", "set")),
    ):
        with pytest.raises(redis.ResponseError):
            node(*command)
    assert (server("KEYS", "*"), other("KEYS", "*")) == ([b"set"], [])
    check_saves_fail(server)

    server.kill()
    server.start()
    assert scan(server, "set") == sorted(items)
    assert any((server.folder / "winnow/damaged-store").glob("*.sst"))
