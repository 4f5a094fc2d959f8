"""The commands on one server, and a set as an ordinary key."""

import random
from collections.abc import Callable, Iterator

import pytest
import redis
from workload import HOUR_MS, IS_REDIS_7_0, IS_VALKEY_9, scan

from servers import HOST, Server, wait_until

Start = Callable[..., Server]
LONG = b"x" * 70_000


@pytest.fixture(scope="module")
def shared(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    with Server(tmp_path_factory.mktemp("server"), "bloom-commands yes") as server:
        yield server


@pytest.fixture
def server(shared: Server) -> Server:
    shared("FLUSHALL")
    return shared


def test_add_has_and_del(server: Server) -> None:
    assert server("SEEN.HAS", "set", "a") == [0]
    assert server("SEEN.DEL", "set", "a") == 0
    assert server("EXISTS", "set") == 0
    assert server("SEEN.ADD", "set", "a", "", "a") == [1, 1, 0]
    assert server("SEEN.ADD", "set", "a", "b", LONG) == [0, 1, 1]
    assert server("SEEN.HAS", "set", "b", "c", "") == [1, 0, 1]
    assert server("SEEN.DEL", "set", "a", "a", "c") == 1
    assert server("SEEN.HAS", "other", "b") == [0]
    assert (server("SEEN.CARD", "set"), server("SEEN.CARD", "other")) == (3, 0)
    assert server("TYPE", "set") == b"winnowset"
    server("DEBUG", "RELOAD")
    assert scan(server, "set") == [b"", b"b", LONG]


def test_item_expires_and_adding_it_again_does_not_renew_it(server: Server) -> None:
    assert server("SEEN.ADDEX", "set", HOUR_MS, "slow") == [1]
    assert server("SEEN.ADDEX", "set", 1, "slow", "quick") == [0, 1]
    wait_until(lambda: server("SEEN.HAS", "set", "quick") == [0], "it has expired")
    assert scan(server, "set") == [b"slow"]
    assert server("SEEN.ADD", "set", "quick") == [1]


def test_neighbouring_sets_are_apart_when_ids_get_longer(server: Server) -> None:
    for number in range(600):
        server("SEEN.ADD", number, "", b"\xff", number)
    server("DEL", *(number for number in range(600) if number % 7))
    marker = server.info("total_commands_processed")
    ticks = []  # Released sets are removed by the timer that also updates this clock.
    wait_until(
        lambda: ticks.append(server.info("instantaneous_ops_per_sec")) or len(set(ticks)) > 2,
        marker,
    )
    for number in range(0, 600, 7):
        assert scan(server, number) == [b"", b"%d" % number, b"\xff"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("SEEN.ADD", "wrong number"),
        ("SEEN.ADD set", "wrong number"),
        ("SEEN.ADDEX set 5", "wrong number"),
        ("SEEN.ADDEX set 0 a", "milliseconds must be"),
        ("SEEN.ADDEX set -1 a", "milliseconds must be"),
        ("SEEN.ADDEX set 1.5 a", "milliseconds must be"),
        ("SEEN.ADDEX set 9223372036854775807 a", "milliseconds must be"),
        ("SEEN.PUT set never a", "expiry must be"),
        ("SEEN.LOAD set junk", "damaged"),
        ("SEEN.SCAN set first", "cursor must be"),
        ("SEEN.SCAN set 0 COUNT 0", "COUNT must be"),
        ("SEEN.SCAN set 0 COUNT", "syntax error"),
        ("SEEN.SCAN set 0 MATCH a", "syntax error"),
        ("SEEN.LOAD set junk 2", "damaged"),
        ("SEEN.LOAD set junk 4", "malformed"),
        ("SEEN.LOAD set junk 5", "kind must be"),
        ("SEEN.MERGE set SHORTER a 1 0", "syntax error"),
        ("SEEN.MERGE set LONGER a 1 0 b", "syntax error"),
        ("SEEN.HOLD set HUGE 1 0 a", "name must have from 1 to 64 bytes"),
        ("SEEN.HOLD set claim first 0 a", "call must be"),
        ("SEEN.HOLDVALUES set claim 1 0 a 1 b", "followed by its value"),
        ("SEEN.COMMIT set claim all", "count must be"),
        ("SEEN.HOLD string claim 1 0 a", "WRONGTYPE"),
        ("SEEN.CARD string", "WRONGTYPE"),
        ("BF.INFO set", "not found"),
        ("BF.INSERT set NOCREATE ITEMS a", "not found"),
        ("BF.INSERT set CAPACITY 0 ITEMS a", "capacity must be"),
        ("BF.INSERT set NONSCALING ITEMS", "at least one item"),
        ("BF.INSERT set a b", "syntax error"),
        ("SEEN.ADD string a", "WRONGTYPE"),
        ("SEEN.HAS string a", "WRONGTYPE"),
        ("SEEN.DEL string a", "WRONGTYPE"),
        ("SEEN.SCAN string 0", "WRONGTYPE"),
        ("BF.ADD set a b", "wrong number"),
        ("BF.RESERVE set 2 100", "error rate"),
        ("BF.RESERVE set 0.1 100 EXPANSION", "syntax error"),
    ],
)
def test_bad_command_changes_nothing(server: Server, command: str, message: str) -> None:
    server("SET", "string", "value")
    with pytest.raises(redis.ResponseError, match=message):
        server(*command.replace("HUGE", "x" * 65).split())
    assert server("KEYS", "*") == [b"string"]


def test_scan_returns_what_stays_in_the_set_whatever_else_changes(server: Server) -> None:
    items = sorted(b"%d" % number for number in range(100))
    server("SEEN.ADD", "set", *items)
    assert server("SEEN.SCAN", "missing", 0) == [b"0", []]
    cursor, page = server("SEEN.SCAN", "set", 0)
    assert (page, int(cursor) < 2**53) == (items[:10], True)
    server("SEEN.DEL", "set", *items[5:11])
    assert scan(server, "set", count=1) == items[:5] + items[11:]
    for _ in range(2):  # A call can be made again.
        assert server("SEEN.SCAN", "set", cursor, "count", 3)[1] == items[11:14]
    assert server("SEEN.SCAN", "set", 12345, "COUNT", 3)[1] == items[:3]


def test_scans_all_end_however_many_go_on_at_once(server: Server) -> None:
    items = [b"%d" % number + b"x" * 60_000 for number in range(3)]
    server("SEEN.ADD", "set", *items)
    cursors = [0] * 200  # Their places outweigh the memory for cursors.
    for item in items:
        replies = [server("SEEN.SCAN", "set", cursor, "COUNT", 1) for cursor in cursors]
        assert sum(page == [item] for _, page in replies) == len(cursors)
        cursors = [cursor for cursor, _ in replies]
    assert set(cursors) == {b"0"}


def test_key_goes_when_its_items_have_expired_but_not_when_they_are_deleted(server: Server) -> None:
    server("BF.RESERVE", "reserved", 0.1, 10)
    server("SEEN.ADD", "emptied", "a")
    server("SEEN.DEL", "emptied", "a")
    server("SEEN.ADD", "mixed", "lasting")
    server("SEEN.ADDEX", "slow", HOUR_MS, "lasting")
    for key in "mixed", "slow", "expired":
        server("SEEN.ADDEX", key, 1, "brief")
    wait_until(lambda: server("SEEN.CARD", "expired") == 0, "it has expired")
    server("COPY", "expired", "copied")
    wait_until(lambda: server("EXISTS", "expired", "copied") == 0, "the keys have gone")
    assert sorted(server("KEYS", "*")) == [b"emptied", b"mixed", b"reserved", b"slow"]


def test_copy_and_move_leave_their_client_in_its_database(server: Server) -> None:
    server("SET", "string", "value")
    server("COPY", "string", "copy", "DB", 1)
    assert server("KEYS", "*") == [b"string"]
    server("MOVE", "string", 2)
    assert server("KEYS", "*") == []


def test_set_is_an_ordinary_key(server: Server) -> None:
    server("SEEN.ADD", "set", "a")
    server("PEXPIRE", "set", HOUR_MS)
    server("SEEN.ADD", "set", "b")
    assert server("TTL", "set") > 0
    assert server("COPY", "set", "copy", "DB", 1) == 1
    server("PEXPIRE", "set", 1)
    wait_until(lambda: server("SEEN.HAS", "set", "a") == [0], "the key has expired")
    server("SWAPDB", 0, 1)
    assert scan(server, "copy") == [b"a", b"b"]
    assert server("MEMORY", "USAGE", "copy") > 0
    server("FLUSHALL", "ASYNC")
    assert server("SEEN.ADD", "copy", "a") == [1]
    server.wait_for_info("winnow_sets", "1")


def test_only_a_change_disturbs_a_watch_or_is_announced(server: Server) -> None:
    server("CONFIG", "SET", "notify-keyspace-events", "Kd")
    client = redis.Redis(HOST, server.port)
    listener = client.pubsub()
    listener.subscribe("__keyspace@0__:set")
    events = (message["data"] for message in listener.listen())
    assert next(events) == 1
    server("SEEN.ADD", "set", "a")
    for command, is_change in ("SEEN.ADD", False), ("SEEN.DEL", True):
        assert server("WATCH", "set") == b"OK"
        client.execute_command(command, "set", "a")
        server("MULTI")
        assert server("EXEC") == (None if is_change else [])
    assert [next(events), next(events)] == [b"seen.add", b"seen.del"]


def test_acl_key_patterns_apply(server: Server) -> None:
    server("ACL", "SETUSER", "crawler", "on", ">secret", "~mine:*", "%R~theirs", "+@all")
    client = redis.Redis(HOST, server.port, username="crawler", password="secret")
    assert client.execute_command("SEEN.ADD", "mine:1", "a") == [1]
    assert client.execute_command("SEEN.HAS", "theirs", "a") == [0]
    refused = [("SEEN.ADD", "theirs"), ("SEEN.DEL", "theirs"), ("SEEN.HAS", "other")]
    if not IS_REDIS_7_0:
        server("ACL", "SETUSER", "crawler", "-@write")
        refused.append(("SEEN.ADD", "mine:1"))
    for command in refused:
        with pytest.raises(redis.exceptions.NoPermissionError):
            client.execute_command(*command, "a")


def test_bloom_commands_are_exact_and_only_there_if_asked_for(server: Server, start: Start) -> None:
    bloom = redis.Redis(HOST, server.port).bf()
    assert bloom.create("filter", 0.5, 1, expansion=2)
    with pytest.raises(redis.ResponseError, match="item exists"):
        bloom.create("filter", 0.5, 1, noScale=True)
    assert [bloom.add("filter", "a"), bloom.add("filter", "a")] == [1, 0]
    assert bloom.madd("filter", *range(1000)) == [1] * 1000
    assert bloom.mexists("filter", *range(2000)) == [1] * 1000 + [0] * 1000
    assert [bloom.exists("filter", "a"), bloom.exists("missing", "a")] == [1, 0]
    with pytest.raises(redis.ResponseError, match="unknown command"):
        start()("BF.ADD", "filter", "a")


def test_bloom_filter_tells_its_count_and_what_was_asked_of_it(server: Server) -> None:
    bloom = redis.Redis(HOST, server.port).bf()
    assert bloom.insert("small", ["a", "b", "a"], capacity=1, error=0.1, noScale=True) == [1, 1, 0]
    assert bloom.insert("small", ["b", "c"], noCreate=True) == [0, 1]
    bloom.create("large", 0.01, 1000, expansion=4)
    server("DEBUG", "RELOAD")
    for key, figures in ("small", (3, 3, 1, None)), ("large", (1000, 0, 1, 4)):
        info = bloom.info(key)
        assert (info.capacity, info.insertedNum, info.filterNum, info.expansionRate) == figures
    assert server("BF.INFO", "large", "capacity") == [1000]
    assert (server("BF.CARD", "small"), server("BF.CARD", "missing")) == (3, 0)


def test_refused_command_leaves_its_set_usable(server: Server) -> None:
    server("BF.ADD", "set", "a")
    with pytest.raises(redis.ResponseError, match="item exists"):
        server("BF.RESERVE", "set", 0.1, 10)
    assert (server("BF.EXISTS", "set", "a"), server("SAVE")) == (1, b"OK")


def test_slow_lookup_goes_to_a_thread_but_not_in_multi_or_a_script(start: Start) -> None:
    server = start("slow-lookup 0 bloom-commands yes")
    server("SEEN.ADD", "set", "a")
    server("MULTI")
    server("SEEN.ADD", "set", "a", "b")
    server("SEEN.HAS", "set", "b", "c")
    assert server("EXEC") == [[0, 1], [1, 0]]
    assert server("EVAL", "return redis.call('SEEN.ADD', KEYS[1], 'b', 'c')", 1, "set") == [0, 1]
    assert server.info("winnow_slow_lookups") == "0"

    assert server("SEEN.HAS", "set", "c", "d") == [1, 0]
    assert server("BF.ADD", "set", "d") == 1
    assert server("SEEN.ADDEX", "set", HOUR_MS, "d", "e", "e") == [0, 1, 0]
    assert server("SEEN.DEL", "set", "a", "a", "z") == 1
    assert server.info("winnow_slow_lookups") == ("1" if IS_REDIS_7_0 else "4")
    for _ in range(2):
        assert server("SEEN.HOLD", "set", "claim", 1, 0, "b", "f", "f") == [0, 1, 0]
    assert server("SEEN.ADD", "set", "f") == [0]


def test_long_pipeline_of_slow_lookups_is_answered_whole(start: Start) -> None:
    server = start("memory 1mb")
    items = [f"{number:0200}" for number in range(20_000)]
    for first in range(0, len(items), 500):
        server("SEEN.ADD", "set", *items[first : first + 500])
    pipeline = server.client.pipeline(transaction=False)
    draw = random.Random(1)
    for _ in range(20):
        pipeline.execute_command("SEEN.HAS", "set", *draw.sample(items, 2000))
    assert pipeline.execute() == [[1] * 2000] * 20
    if IS_VALKEY_9:
        assert server.info("winnow_slow_lookups") == "0"


def test_of_clients_that_race_for_an_item_one_is_told_that_it_is_new(start: Start) -> None:
    server = start("slow-lookup 0")
    connections = [redis.Connection(HOST, server.port) for _ in range(5)]
    for batch in range(40):
        items = [f"{batch}/{number}" for number in range(50)]
        for connection in connections:
            connection.send_command("SEEN.ADD", "set", *items)
        leaver = redis.Connection(HOST, server.port)
        leaver.send_command("SEEN.HAS", "set", *items)
        leaver.disconnect()
        replies = [connection.read_response() for connection in connections]
        assert list(map(sum, zip(*replies))) == [1] * 50


@pytest.mark.parametrize("count", [9, 200], ids=["plain", "packed"])
def test_damaged_dump_is_refused_or_is_some_set(server: Server, count: int) -> None:
    server("SEEN.ADDEX", "set", HOUR_MS, *(f"https://example.com/{each}" for each in range(count)))
    server("SEEN.HOLD", "set", "claim", 1, 0, "held")
    server("DEBUG", "SET-SKIP-CHECKSUM-VALIDATION", 0)
    server("CONFIG", "SET", "rdbcompression", "no")
    dump = server("DUMP", "set")
    with pytest.raises(redis.ResponseError, match="checksum"):
        server("RESTORE", "copy", 0, dump[:20] + b"?" + dump[21:])

    # The module must hold up without the server's checksum too.
    server("DEBUG", "SET-SKIP-CHECKSUM-VALIDATION", 1)
    body, footer = dump[:-10], dump[-10:]
    for size in range(len(body)):
        with pytest.raises(redis.ResponseError):
            server("RESTORE", "copy", 0, body[:size] + b"\xfe" + footer)
    draw = random.Random(1)
    refused = 0
    for _ in range(500):
        damaged = bytearray(body)
        damaged[draw.randrange(1, len(body))] = draw.randrange(256)
        try:
            server("RESTORE", "copy", 0, bytes(damaged) + footer, "REPLACE")
            scan(server, "copy")
        except redis.ResponseError:
            refused += 1
    assert refused > 100
    wait_until(lambda: server.info("winnow_sets") == str(server("DBSIZE")), "no set is left over")
