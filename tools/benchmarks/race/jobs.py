"""The jobs that Winnow is for, as arguments for dbbench. Each runs on a store of its own."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from workloads import ENGINES

STORES = tuple(engine for engine in ENGINES if engine != "hashset")
IN_MEMORY_RACE = ("winnow", "hashset")
URL_SET = "--key_shape=url --value_size=0"


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    count: int  # dbbench's --num, or with real keys its --writes.
    benchmarks: str  # The last one is timed.
    data_flags: str = ""
    winnow_flags: str = ""
    engines: tuple[str, ...] = STORES
    write_buffer: str = "16MiB"
    has_real_keys: bool = False

    def flags(self, engine: str, scale: float, real_keys: Path | None) -> list[str]:
        count = round(self.count * scale)
        keys = [f"--num={count}"]
        if self.has_real_keys:
            keys = [f"--keys_file={real_keys}", f"--writes={count}"]
        own = self.winnow_flags if engine == "winnow" else ""
        return keys + f"--write_buffer_size={self.write_buffer} {self.data_flags} {own}".split()


def seen_set(name: str, title: str, count: int, batch: int, engines: tuple[str, ...]) -> Job:
    """Under default options."""
    step = f"seenset:batch_size={batch}"
    return Job(name, title, count, step, URL_SET, engines=engines, write_buffer="64MiB")


JOBS = (
    seen_set("seenset", "seen-set, one key at a time", 5_000_000, 1, tuple(ENGINES)),
    replace(
        seen_set("seenthreads", "the same from two threads", 5_000_000, 1, ("winnow",)),
        benchmarks="seenset:threads=2",
    ),
    seen_set("seenbatch", "seen-set in batches, 5M calls", 5_000_000, 1000, tuple(ENGINES)),
    seen_set("seenlarge", "seen-set in batches, 50M calls", 50_000_000, 1000, IN_MEMORY_RACE),
    replace(
        seen_set("seenreal", "seen-set in batches, real keys", 18_000_000, 1000, IN_MEMORY_RACE),
        data_flags="--value_size=0",
        has_real_keys=True,
    ),
    Job(
        "digests",
        "digests",
        4_000_000,
        "seenset:repeat_ratio=0.3",
        "--key_shape=digest --value_size=8 --compression_ratio=1",
    ),
    Job("queue", "queue", 1_000_000, "queue:duration={seconds}"),
    Job(
        "large",
        "large values",
        40_000,
        "filluniquerandom:rounds=2",
        "--key_shape=random --value_size=16KiB --compression_ratio=1",
        engines=("winnow", "rocksdb", "leveldb"),
    ),
    Job(
        "ranges",
        "empty ranges",
        2_000_000,
        "filluniquerandom,emptyranges:duration={seconds}",
        "--key_shape=random",
        "--range_bits_per_key=12",
    ),
)
