"""False reads against bits per key. These are counts, so the machine need not be quiet."""

import json
from pathlib import Path

import dbbench
from workloads import Configuration

BITS = (4, 7, 10, 13, 16)
FILE_NAME = "false-reads.json"
# Name, engine and filter.
CONTENDERS = (
    ("Winnow", "winnow", "auto"),
    ("RocksDB, Ribbon", "rocksdb", "ribbon"),
    ("RocksDB, Bloom", "rocksdb", "bloom"),
    ("LevelDB", "leveldb", "bloom"),
)


def measure(program: Path, configuration: Configuration, engines: list[str], folder: Path) -> None:
    results: dict[str, list[dbbench.Json]] = {}
    for name, engine, kind in CONTENDERS:
        if engine not in engines:
            continue
        # Rare false reads need every absent key tried, and RocksDB counts only a quarter of its
        # reads. LevelDB's are common, so a short run is enough.
        reads = {"rocksdb": 4 * configuration.keys, "leveldb": 20_000}.get(engine)
        lookups = f"multireadrandom:miss_ratio=1:reads={reads or configuration.keys}"
        for bits in BITS:
            flags = [*configuration.flags(), f"--filter={kind}", f"--bloom_bits={bits}"]
            flags.append("--distribution=shuffled")
            output = dbbench.run(program, engine, ["filluniquerandom", lookups], flags)
            result = {"bits_asked_for": bits, "version": output["version"], **output["results"][1]}
            results.setdefault(name, []).append(result)
            dbbench.say(f"{name}, {bits} bits: {result['false_reads_per_1000']:.3f} per 1,000")
    content = {"keys": configuration.keys, "shape": configuration.shape, "results": results}
    (folder / FILE_NAME).write_text(json.dumps(content, indent=1) + "\n")
