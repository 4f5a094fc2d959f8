"""The standard workload, as arguments for dbbench."""

from dataclasses import dataclass

ENGINES = {
    "winnow": "Winnow",
    "rocksdb": "RocksDB",
    "leveldb": "LevelDB",
    "lmdb": "LMDB",
    "hashset": "hash set",
}
# Winnow's speed is compared with theirs. LMDB has no log, compression or checksums.
RIVALS = ("rocksdb", "leveldb")
SHAPES = ("digits", "url")

MIB = 1 << 20
# Keys to write buffer, at the two standard sizes. Any other gets the quick size's proportion.
WRITE_BUFFERS = {2_000_000: 16 * MIB, 10_000_000: 64 * MIB}


@dataclass(frozen=True, order=True)
class Configuration:
    keys: int
    shape: str

    @property
    def write_buffer_size(self) -> int:
        return WRITE_BUFFERS.get(self.keys, max(64 << 10, 16 * MIB * self.keys // 2_000_000))

    @property
    def cache_size(self) -> int:
        return 4 * self.write_buffer_size

    @property
    def size_title(self) -> str:
        return f"{self.keys / 1e6:g}M" if self.keys >= 1_000_000 else f"{self.keys / 1e3:g}k"

    @property
    def shape_title(self) -> str:
        return "URLs" if self.shape == "url" else "digit keys"

    @property
    def title(self) -> str:
        return f"{self.size_title} {self.shape_title}"

    def flags(self) -> list[str]:
        return [
            f"--num={self.keys}",
            f"--key_shape={self.shape}",
            f"--write_buffer_size={self.write_buffer_size}",
            f"--cache_size={self.cache_size}",
        ]


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    benchmark: str
    planned: int = 0  # Operations made in advance: enough that they seldom come round again.
    warmup: int = 15_000  # Operations, the same for every engine. Only lookups and seeks have one.
    timed: bool = True  # False runs a fixed count.
    on_lmdb: bool = True
    has_row: bool = (
        True  # False if it only prepares the next, or is shown as a gain over one thread.
    )

    def step(self, configuration: Configuration, seconds: float) -> str:
        """The entry for dbbench's --benchmarks."""
        step = self.benchmark
        if self.name == "settle":
            return f"{step}:reads={configuration.keys // 40}"
        if self.planned:
            step += f":reads={min(self.planned, configuration.keys)}"
        # The first reads of present keys also fill a peer's block cache, at 2 KiB a block or more.
        warmup = configuration.cache_size // 2048 if self.name == "present" else self.warmup
        step += f":warmup={warmup}"
        return f"{step}:duration={seconds}" if self.timed else step


def ycsb(letter: str, mix: str, planned: int = 1_500_000, warmup: int = 15_000) -> Workload:
    name = f"ycsb{letter}"
    title = f"YCSB {letter.upper()}: {mix}"
    return Workload(name, title, name, planned, warmup, on_lmdb=False)


# In the order of running, on one store: pure reads meet the tree as the fill left it, YCSB comes in
# the order that its authors advise, and the last three discard the caches and the store.
WORKLOADS = (
    Workload("fill", "random fill, with compaction", "filluniquerandom:histogram", timed=False),
    Workload("absent", "absent key", "readmissing", 6_000_000),
    Workload(
        "absent2", "absent key, two threads", "readmissing:threads=2", 6_000_000, has_row=False
    ),
    Workload("batch", "absent keys in batches of 64", "multireadrandom:miss_ratio=1", 6_000_000),
    Workload("present", "present key", "readrandom", 1_000_000),
    Workload(
        "present2", "present key, two threads", "readrandom:threads=2", 1_000_000, has_row=False
    ),
    Workload("hot", "hot key", "readhot"),
    Workload("seek", "seek and 10 entries", "seekrandom", 500_000, 3_000),
    Workload("settle", "seeks that let an engine reshape its tree", "seekrandom", has_row=False),
    Workload("settled", "the same, once seeks have settled the tree", "seekrandom", 500_000, 3_000),
    Workload("scan", "full scan", "readseq"),
    ycsb("a", "50% updates"),
    ycsb("b", "5% updates"),
    ycsb("c", "only reads"),
    ycsb("f", "read-modify-write"),
    ycsb("d", "latest keys"),
    ycsb("e", "short scans", planned=300_000, warmup=3_000),
    Workload(
        "cold", "cold reads, half absent", "readrandom:cold:miss_ratio=0.5", 10_000, timed=False
    ),
    Workload(
        "coldbatch",
        "cold present keys in batches of 64",
        "multireadrandom:cold",
        10_000,
        warmup=0,
        timed=False,
    ),
    Workload("sync", "sync writes from 8 threads", "fillsync:threads=8", on_lmdb=False),
)
