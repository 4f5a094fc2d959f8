"""Random commands whose replies are held against a model, and ways to catch a server mid-save."""

import contextlib
import os
import random
import signal
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from servers import HOST, Server, wait_until

IS_LONG = bool(os.environ.get("WINNOW_VALKEY_LONG"))
STEPS = 3000 if IS_LONG else 60
# The long form has more items, and both forms flush and compact all the time.
SMALL_STORE = "memory 16mb" if IS_LONG else "memory 1mb"
TAGS = "abcdef"
HOUR_MS = 3_600_000

Model = dict[str, set[bytes]]
Execute = Callable[..., Any]

_version = subprocess.check_output([os.environ["WINNOW_VALKEY_SERVER"], "--version"], text=True)
IS_VALKEY = _version.startswith("Valkey")
IS_VALKEY_9 = " v=9." in _version
IS_REDIS_7_0 = not IS_VALKEY and " v=7.0." in _version
IS_REDIS_8 = not IS_VALKEY and " v=8." in _version
needs_valkey = pytest.mark.skipif(not IS_VALKEY, reason="the server is not Valkey")


def url_of(server: Server, name: str = "name", user: str = "") -> str:
    return f"valkey://{user}{HOST}:{server.port}/{name}"


def restart(server: Server) -> None:
    server.kill()
    server.start()


def scan(execute: Execute, key: str, count: int = 5000) -> list[bytes]:
    cursor, items = execute("SEEN.SCAN", key, 0, "COUNT", count)
    while cursor != b"0":
        cursor, more = execute("SEEN.SCAN", key, cursor, "COUNT", count)
        items += more
    return items


def check(execute: Execute, model: Model) -> None:
    for key in (f"{{{tag}}}{number}" for tag in TAGS for number in range(2)):
        if model.get(key) != set():  # The key of an empty set may have gone.
            assert execute("EXISTS", key) == (key in model), key
        assert execute("SEEN.CARD", key) == len(model.get(key, ())), key
        is_same = scan(execute, key) == sorted(model.get(key, ()))
        assert is_same, key  # A plain comparison would take minutes to describe.


class Workload:
    """It has two keys for each hash tag, so it can copy and rename them in a cluster too."""

    def __init__(self, execute: Execute) -> None:
        seed = int(os.environ.get("WINNOW_SEED", random.randrange(2**32)))
        print(f"WINNOW_SEED={seed}")
        self.execute = execute
        self.model: Model = {}
        self.changes_keys = True
        self._draw = random.Random(seed)
        self._used = [b"", b"\0", b"\xff" * 9]

    def run(self, steps: int = STEPS) -> None:
        for _ in range(steps):
            self.step()

    def run_until(self, condition: Callable[[], object], what: str) -> None:
        wait_until(lambda: self.run(5) or condition(), what)

    def check(self) -> None:
        check(self.execute, self.model)

    def moment(self) -> Model:
        return {key: set(items) for key, items in self.model.items()}

    def step(self) -> None:
        tag, number = self._draw.choice(TAGS), self._draw.randrange(2)
        key = f"{{{tag}}}{number}"
        if self.changes_keys and self._draw.randrange(STEPS // 4) == 0:
            return self._change_key(key, f"{{{tag}}}{1 - number}")
        held = self.model.get(key, set())
        action = self._draw.choices(["add", "hour", "instant", "has", "del"], [10, 4, 1, 2, 3])[0]
        items = self._items(0.7 if action in ("add", "hour") else 0.05)
        if action == "has":
            assert self.execute("SEEN.HAS", key, *items) == [item in held for item in items]
        elif action == "del":
            assert self.execute("SEEN.DEL", key, *items) == len(held.intersection(items))
            held.difference_update(items)
        else:
            self._add(key, items, {"add": None, "hour": HOUR_MS, "instant": 1}[action])

    def _items(self, new_share: float) -> list[bytes]:
        items = []
        for _ in range(self._draw.choice([1, 10, 100, 300])):
            if self._draw.random() < new_share:
                self._used.append(b"https://example.com/" + self._draw.randbytes(24))
                items.append(self._used[-1])
            else:
                most_age = min(self._draw.choice([3, 3000, 10**9]), len(self._used))
                items.append(self._used[-1 - self._draw.randrange(most_age)])
        return items

    def _add(self, key: str, items: list[bytes], ttl_ms: int | None) -> None:
        held = self.model.setdefault(key, set())
        new: set[bytes] = set()
        expected = []
        for item in items:
            expected.append(item not in held and item not in new)
            if expected[-1]:
                new.add(item)
        command = ("SEEN.ADD", key) if ttl_ms is None else ("SEEN.ADDEX", key, ttl_ms)
        assert self.execute(*command, *items) == expected
        if ttl_ms != 1:
            held.update(new)
        elif new:
            wait_until(lambda: not any(self.execute("SEEN.HAS", key, *new)), "they have expired")

    def _change_key(self, key: str, other: str) -> None:
        if not self.model.get(key):
            return
        action = self._draw.choice(["DEL", "UNLINK", "RENAME", "COPY", "RESTORE"])
        if action in ("DEL", "UNLINK"):
            assert self.execute(action, key)
            del self.model[key]
        elif action == "RENAME":
            assert self.execute("RENAME", key, other)
            self.model[other] = self.model.pop(key)
        else:
            if action == "COPY":
                assert self.execute("COPY", key, other, "REPLACE")
            else:
                assert self.execute("RESTORE", other, 0, self.execute("DUMP", key), "REPLACE")
            self.model[other] = set(self.model[key])


def _state_of(pid: int) -> str:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "gone"


def _title_of(pid: int) -> bytes:
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""


def _stop_child(server: Server) -> int | None:
    """Returns the id of the server's child, if it had one and that is now stopped."""
    for pid in map(int, Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()):
        # A child takes a title of its own once it has let go of the server's port and folder.
        wait_until(lambda pid=pid: _title_of(pid) != _title_of(server.pid), "the child has begun")
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGSTOP)
            wait_until(
                lambda pid=pid: _state_of(pid) in ("T", "Z", "gone"), "the child has stopped"
            )
            if _state_of(pid) == "T":
                return pid
    return None


@contextlib.contextmanager
def stopped_child(server: Server, fork: Callable[[], object]) -> Iterator[int]:
    """Calls `fork`, which returns once the server has forked, and holds the child mid-way."""
    server("CONFIG", "SET", "rdb-key-save-delay", 20_000)
    fork()
    while (pid := _stop_child(server)) is None:  # It finished before this process ran again.
        wait_until(lambda: not has_child(server), "the server knows that the child has ended")
        fork()
    server("CONFIG", "SET", "rdb-key-save-delay", 0)
    try:
        yield pid
    finally:
        os.kill(pid, signal.SIGCONT)


def has_child(server: Server) -> bool:
    return "1" in (server.info("rdb_bgsave_in_progress"), server.info("aof_rewrite_in_progress"))


def run_through_compactions(workload: Workload, server: Server) -> None:
    goal = int(server.info("winnow_compactions")) + 2
    workload.run_until(lambda: int(server.info("winnow_compactions")) >= goal, "it has compacted")


def follow(replica: Server, primary: Server) -> None:
    replica("REPLICAOF", HOST, primary.port)
    catch_up(replica, primary)


def catch_up(replica: Server, primary: Server) -> None:
    replica.wait_for_info("master_link_status", "up")
    primary("PUBLISH", "wake", "")  # A primary may hold back the stream until it has more to send.
    offset = int(primary.info("master_repl_offset"))
    wait_until(lambda: int(replica.info("slave_repl_offset")) >= offset, "the replica has it all")
