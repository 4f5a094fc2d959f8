"""Times a crawler's round from Python: Frontier against two queues in SQLite.

A queue is filled with URLs, a hundred to a host, or with nine tenths of them on one host. A new
process then opens it. In each round it pops a task, pushes a new URL of the same host, and marks
the task done, so the queue keeps its length. Each call is a commit of its own, and none syncs.

`sqlite` is one table, with one statement for each call, and knows nothing of hosts. `sqlite-hosts`
also keeps each host's delay, as Frontier does. Both use a write-ahead log and 64 MiB of cache.
"""

from __future__ import annotations

import argparse
import itertools
import multiprocessing
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import winnow

TASKS_PER_HOST = 100
DELAY_SECONDS = 0.001
LEASE_SECONDS = 300
PAYLOAD = b'{"depth":3,"callback":"parse"}'
BATCH = 10_000

# A URL, payload, priority and host.
Row = tuple[bytes, bytes, int, bytes]


def url_of(host: bytes, page: int) -> bytes:
    return b"https://%s/articles/%010d.html" % (host, page * 2654435761 % 2**32)


def rows_of(tasks: int, is_skewed: bool) -> Iterator[Row]:
    hosts = [b"www.site-%d.example" % (n * 7919) for n in range(tasks // TASKS_PER_HOST)]
    in_turn = itertools.cycle(hosts)
    for page in range(tasks):
        host = hosts[0] if is_skewed and page % 10 else next(in_turn)
        yield url_of(host, page), PAYLOAD, 0, host


class WinnowQueue:
    def __init__(self, folder: str) -> None:
        frontier = winnow.Frontier(folder, lease=LEASE_SECONDS, delay=DELAY_SECONDS)
        self.fill, self.push, self.close = frontier.push_many, frontier.push, frontier.close
        self._pop = frontier.pop
        self.done = winnow.Task.done

    def pop(self) -> tuple[Any, Any] | None:
        """Return a task and its host."""
        task = self._pop()
        return None if task is None else (task, task.group)


class SqliteQueue:
    """A task's state is 0 while it is queued, 1 while it is leased, and 2 once it is done."""

    QUEUE_ORDER = "priority DESC, id"
    INSERT = "INSERT OR IGNORE INTO tasks (url, payload, priority, host) VALUES (?, ?, ?, ?)"

    def __init__(self, folder: str) -> None:
        self.db = sqlite3.connect(os.path.join(folder, "queue.db"), isolation_level=None)
        self.db.executescript(f"""
            PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536;
            CREATE TABLE IF NOT EXISTS tasks (
                id INTEGER PRIMARY KEY, url BLOB UNIQUE, payload BLOB, priority INTEGER, host BLOB,
                state INTEGER DEFAULT 0, attempt INTEGER DEFAULT 0, deadline REAL);
            CREATE INDEX IF NOT EXISTS queued ON tasks ({self.QUEUE_ORDER}) WHERE state = 0;
            CREATE INDEX IF NOT EXISTS leased ON tasks (deadline) WHERE state = 1;
        """)
        self.close = self.db.close

    def fill(self, rows: list[Row]) -> None:
        self.db.execute("BEGIN")
        self.db.executemany(self.INSERT, rows)
        self.db.execute("COMMIT")

    def push(self, *row: object) -> bool:
        return self.db.execute(self.INSERT, row).rowcount == 1

    def pop(self) -> tuple[Any, Any] | None:
        return self.lease("", ())

    def lease(self, condition: str, values: tuple[object, ...]) -> tuple[Any, Any] | None:
        now = time.time()
        tasks = self.db.execute(
            f"""UPDATE tasks SET state = 1, attempt = attempt + 1, deadline = ? WHERE id = coalesce(
                (SELECT id FROM tasks WHERE state = 1 AND deadline <= ? LIMIT 1),
                (SELECT id FROM tasks WHERE state = 0 {condition}
                 ORDER BY priority DESC, id LIMIT 1))
            RETURNING id, attempt, host, url, payload""",
            (now + LEASE_SECONDS, now, *values),
        ).fetchall()
        return (tasks[0][:2], tasks[0][2]) if tasks else None

    def done(self, lease: tuple[int, int]) -> None:
        ended = self.db.execute(
            "UPDATE tasks SET state = 2, payload = NULL WHERE id = ? AND attempt = ? AND state = 1",
            lease,
        )
        assert ended.rowcount == 1


class SqliteHostQueue(SqliteQueue):
    """The host that has been due for longest comes first, and priorities hold only within it."""

    QUEUE_ORDER = "host, priority DESC, id"

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self.db.executescript("""
            CREATE TABLE IF NOT EXISTS hosts (
                host BLOB PRIMARY KEY, due REAL, queued INTEGER) WITHOUT ROWID;
            CREATE INDEX IF NOT EXISTS ready ON hosts (due) WHERE queued > 0;
            CREATE TRIGGER IF NOT EXISTS counted AFTER INSERT ON tasks BEGIN
                INSERT INTO hosts VALUES (new.host, 0, 1)
                ON CONFLICT DO UPDATE SET queued = queued + 1;
            END;
        """)

    def pop(self) -> tuple[Any, Any] | None:
        now = time.time()
        self.db.execute("BEGIN")
        hosts = self.db.execute(
            """UPDATE hosts SET due = ?, queued = queued - 1 WHERE host =
                (SELECT host FROM hosts WHERE queued > 0 AND due <= ? ORDER BY due LIMIT 1)
            RETURNING host""",
            (now + DELAY_SECONDS, now),
        ).fetchall()
        task = self.lease("AND host = ?", hosts[0]) if hosts else None
        self.db.execute("COMMIT")
        return task


QUEUES: dict[str, Callable[[str], Any]] = {
    "winnow": WinnowQueue,
    "sqlite": SqliteQueue,
    "sqlite-hosts": SqliteHostQueue,
}


def fill(name: str, folder: str, tasks: int, is_skewed: bool) -> None:
    queue = QUEUES[name](folder)
    rows = rows_of(tasks, is_skewed)
    while batch := list(itertools.islice(rows, BATCH)):
        queue.fill(batch)
    queue.close()
    if name == "winnow":  # The merges that the filling has left are no part of a round.
        with winnow.open(folder) as db:
            db.wait_for_compaction()


def own_kib() -> int:
    """Resident memory, but for mapped files, which are the page cache."""
    return int(Path("/proc/self/status").read_text().partition("RssAnon:")[2].split()[0])


def measure(name: str, folder: str, tasks: int, rounds: int) -> list[float]:
    """Return the microseconds of a pop, a push, a done and all three, their CPU, and the MB."""
    queue = QUEUES[name](folder)
    clock = time.perf_counter
    popping = pushing = finishing = 0.0
    peak_kib = 0
    cpu_at_start = time.process_time()
    for page in range(tasks, tasks + rounds):
        start = clock()
        task, host = queue.pop()
        popped = clock()
        url = url_of(host, page)
        found = clock()
        is_new = queue.push(url, PAYLOAD, 0, host)
        pushed = clock()
        queue.done(task)
        finishing += clock() - pushed
        popping += popped - start
        pushing += pushed - found
        assert is_new
        if page % 1000 == 0:
            peak_kib = max(peak_kib, own_kib())
    cpu = time.process_time() - cpu_at_start
    queue.close()
    times = popping, pushing, finishing, popping + pushing + finishing, cpu
    return [*(seconds / rounds * 1e6 for seconds in times), peak_kib * 1024 / 1e6]


def in_new_process(work: Callable[..., Any], *arguments: object) -> Any:  # noqa: ANN401
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    shapes = ["even", "skewed"]
    parser.add_argument("--tasks", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--shapes", nargs="+", choices=shapes, default=shapes)
    parser.add_argument("--queues", nargs="+", choices=QUEUES, default=list(QUEUES))
    parser.add_argument("--rounds", type=int, default=200_000)
    flags = parser.parse_args()
    if min(flags.tasks) < 1000 * TASKS_PER_HOST or flags.rounds < 1:
        parser.error(f"a host must always be due, which needs {1000 * TASKS_PER_HOST} tasks")

    headings = "pop us", "push us", "done us", "round us", "CPU us", "peak MB"
    print(f"{'tasks':>10} {'shape':8}{'queue':14}" + "".join(f"{each:>10}" for each in headings))
    for tasks, shape, name in itertools.product(flags.tasks, flags.shapes, flags.queues):
        with tempfile.TemporaryDirectory() as folder:
            in_new_process(fill, name, folder, tasks, shape == "skewed")
            figures = in_new_process(measure, name, folder, tasks, flags.rounds)
        cells = "".join(f"{figure:10.1f}" for figure in figures)
        print(f"{tasks:10} {shape:8}{name:14}{cells}", flush=True)


if __name__ == "__main__":
    main()
