"""Times the seen-set job from Python: SeenSet against a built-in set, plyvel and sqlite3.

Each call adds a URL and learns whether it is new. Of the calls, 60% repeat an earlier URL, chosen
uniformly. Every URL is a str object of its own, as when a crawler has just parsed it, and is made
before the clock starts. A time covers opening, all calls and closing, and every answer is checked.
"""

from __future__ import annotations

import argparse
import gc
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable

import plyvel
from urls import draw_calls, url_of

import winnow

BATCH = 1000
# Winnow's defaults, which the peers are given too.
WRITE_BUFFER_BYTES = 64 << 20
CACHE_BYTES = 64 << 20

Batches = list[list[str]]


def builtin_set(_folder: str, batches: Batches) -> list[bool]:
    seen: set[str] = set()
    answers = []
    for batch in batches:
        for url in batch:
            is_new = url not in seen
            if is_new:
                seen.add(url)
            answers.append(is_new)
    KEPT.append(seen)
    return answers


def winnow_add_many(folder: str, batches: Batches) -> list[bool]:
    answers = []
    with winnow.SeenSet(folder) as seen:
        for batch in batches:
            answers += seen.add_many(batch)
    return answers


def winnow_add(folder: str, batches: Batches) -> list[bool]:
    with winnow.SeenSet(folder) as seen:
        return [seen.add(url) for batch in batches for url in batch]


def plyvel_get_and_put(folder: str, batches: Batches) -> list[bool]:
    db = plyvel.DB(
        folder,
        create_if_missing=True,
        write_buffer_size=WRITE_BUFFER_BYTES,
        max_file_size=WRITE_BUFFER_BYTES,
        lru_cache_size=CACHE_BYTES,
        bloom_filter_bits=10,
    )
    answers = []
    for batch in batches:
        for url in batch:
            key = url.encode()
            is_new = db.get(key) is None
            if is_new:
                db.put(key, b"")
            answers.append(is_new)
    db.close()
    return answers


def sqlite_insert(folder: str, batches: Batches) -> list[bool]:
    """Like the stores, it commits each call so that it survives the process, and never syncs."""
    db = sqlite3.connect(f"{folder}/seen.sqlite", isolation_level=None)
    db.executescript(f"""
        PRAGMA locking_mode = EXCLUSIVE;
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = OFF;
        PRAGMA cache_size = -{(2 * WRITE_BUFFER_BYTES + CACHE_BYTES) >> 10};
        CREATE TABLE seen (url TEXT PRIMARY KEY) WITHOUT ROWID;
    """)
    cursor = db.cursor()
    insert = "INSERT OR IGNORE INTO seen VALUES (?)"
    answers = [cursor.execute(insert, (url,)).rowcount == 1 for batch in batches for url in batch]
    db.close()
    return answers


# What a contestant leaves here is freed after its clock has stopped.
KEPT: list[object] = []

CONTESTANTS: dict[str, Callable[[str, Batches], list[bool]]] = {
    "set": builtin_set,
    "add_many": winnow_add_many,
    "add": winnow_add,
    "plyvel": plyvel_get_and_put,
    "sqlite3": sqlite_insert,
}


def measure(name: str, pages: list[int], is_new: list[bool]) -> tuple[float, float]:
    """The time on the clock and the CPU time of all threads, in nanoseconds for each call."""
    batches = [[url_of(page) for page in pages[i : i + BATCH]] for i in range(0, len(pages), BATCH)]
    with tempfile.TemporaryDirectory(prefix="winnow-seen-set-") as folder:
        began, began_cpu = time.perf_counter_ns(), time.process_time_ns()
        answers = CONTESTANTS[name](folder, batches)
        took, took_cpu = time.perf_counter_ns() - began, time.process_time_ns() - began_cpu
    KEPT.clear()
    if answers != is_new:
        raise SystemExit(f"{name} gave a wrong answer")
    return took / len(pages), took_cpu / len(pages)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/seen_set_benchmark.sh", description=__doc__)
    parser.add_argument("--calls", type=int, default=5_000_000, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=1, help="of which the median is shown")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS))
    arguments = parser.parse_args()
    if arguments.calls < 1 or arguments.rounds < 1:
        parser.error("--calls and --rounds must be at least 1")

    gc.disable()
    calls = draw_calls(arguments.calls, arguments.seed)
    rounds = [
        {name: measure(name, *calls) for name in arguments.only} for _ in range(arguments.rounds)
    ]
    clock, cpu = (
        {name: statistics.median(each[name][column] for each in rounds) for name in arguments.only}
        for column in (0, 1)
    )
    print(f"{arguments.calls:,} calls, in ns for each\n{'':<20}{'clock':>8}{'CPU':>8}")
    for name in arguments.only:
        print(f"{name:<20}{clock[name]:>8,.0f}{cpu[name]:>8,.0f}")
    for above, below in (("add_many", "set"), ("plyvel", "add"), ("sqlite3", "add")):
        if above in clock and below in clock:
            ratios = f"{clock[above] / clock[below]:>8.2f}{cpu[above] / cpu[below]:>8.2f}"
            print(f"{f'{above} / {below}':<20}{ratios}")


if __name__ == "__main__":
    main()
