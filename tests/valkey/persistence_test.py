"""Each item is new exactly once, across saves, rewrites, restarts and syncs."""

import os
import shutil
import signal
from collections.abc import Callable
from pathlib import Path

import pytest
from workload import (
    SMALL_STORE,
    Workload,
    catch_up,
    check,
    follow,
    has_child,
    needs_valkey,
    run_through_compactions,
    stopped_child,
)

from servers import HOST, Server, wait_until

Start = Callable[..., Server]


def test_save_during_compaction_holds_the_moment_of_its_fork(start: Start, tmp_path: Path) -> None:
    server = start(SMALL_STORE)
    workload = Workload(server)
    workload.run()
    moment, digest = workload.moment(), server("DEBUG", "DIGEST")
    with stopped_child(server, lambda: server("BGSAVE")):
        run_through_compactions(workload, server)
        server("DEL", *server("KEYS", "*"))  # FLUSHALL would cancel the save.
        workload.model.clear()
        run_through_compactions(workload, server)
    workload.run_until(lambda: not has_child(server), "the save has ended")
    assert server.info("rdb_last_bgsave_status") == "ok"
    workload.check()

    (tmp_path / "copy").mkdir()
    shutil.copy(server.folder / "dump.rdb", tmp_path / "copy")
    copy = start(SMALL_STORE, folder=tmp_path / "copy")
    check(copy, moment)
    assert copy("DEBUG", "DIGEST") == digest  # It covers the times of expiry too.


@pytest.mark.parametrize("preamble", ["yes", "no"])
def test_aof_is_rewritten_and_survives_a_kill(start: Start, preamble: str) -> None:
    server = start(
        SMALL_STORE + " slow-lookup 0" * (preamble == "no"),
        appendonly="yes",
        appendfsync="no",
        aof_use_rdb_preamble=preamble,
        auto_aof_rewrite_percentage=0,
    )
    workload = Workload(server)
    workload.run()
    server("SEEN.ADD", "empty", "item")
    server("SEEN.DEL", "empty", "item")
    with stopped_child(server, lambda: server("BGREWRITEAOF")):
        run_through_compactions(workload, server)
    workload.run_until(lambda: not has_child(server), "the rewrite has ended")
    assert server.info("aof_last_bgrewrite_status") == "ok"
    digest = server("DEBUG", "DIGEST")

    server.kill()
    server.start()
    assert server("DEBUG", "DIGEST") == digest
    workload.run()
    workload.check()


def test_kill_in_the_middle_of_a_save_loses_nothing(start: Start) -> None:
    server = start(SMALL_STORE)
    workload = Workload(server)
    workload.run()
    server("SAVE")
    workload.run()
    with stopped_child(server, lambda: server("BGSAVE")):  # The orphan must not keep the folder.
        workload.run()
        server.kill()
        server.start()
    workload.check()
    workload.run()
    server("DEBUG", "RELOAD")
    workload.check()


@pytest.mark.parametrize(("diskless", "load"), [("no", "disabled"), ("yes", "swapdb")])
def test_full_resync_replaces_what_the_replica_had(start: Start, diskless: str, load: str) -> None:
    primary = start(SMALL_STORE, repl_diskless_sync=diskless)
    replica = start(SMALL_STORE, repl_diskless_load=load)
    workload = Workload(primary)
    workload.run()
    follow(replica, primary)
    workload.run()

    def resync() -> None:
        replica("REPLICAOF", "NO", "ONE")
        replica("SEEN.ADD", "{a}0", "only on the replica")
        forks = primary.info("total_forks")
        replica("REPLICAOF", HOST, primary.port)
        wait_until(lambda: primary.info("total_forks") != forks, "the primary has forked")

    with stopped_child(primary, resync):
        run_through_compactions(workload, primary)
    workload.run_until(lambda: replica.info("master_link_status") == "up", "the sync has ended")
    catch_up(replica, primary)
    assert replica("DEBUG", "DIGEST") == primary("DEBUG", "DIGEST")
    replica.wait_for_info("winnow_sets", str(len(workload.model)))

    replica("REPLICAOF", "NO", "ONE")
    workload.execute = replica
    workload.run()
    workload.check()


@pytest.mark.parametrize("module", ["", pytest.param("slow-lookup 0", marks=needs_valkey)])
def test_wait_covers_an_add(start: Start, module: str) -> None:
    primary, replica = start(module), start()
    follow(replica, primary)
    primary("SEEN.ADD", "set", "first")
    assert primary("WAIT", 1, 0) == 1
    os.kill(replica.pid, signal.SIGSTOP)
    assert primary("SEEN.ADD", "set", "second") == [1]
    assert primary("WAIT", 1, 10) == 0
    os.kill(replica.pid, signal.SIGCONT)
    assert primary("WAIT", 1, 0) == 1
    assert replica("SEEN.HAS", "set", "second") == [1]
