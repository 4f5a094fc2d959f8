"""False reads against bits per key. These are counts, so the machine need not be quiet."""

from __future__ import annotations

import json
from pathlib import Path

import dbbench
import svg
from results import read_json
from workloads import Configuration

BITS = (4, 7, 10, 13, 16)
FILE_NAME = "false-reads.json"
# Name, engine, filter and colour.
CONTENDERS = (
    ("Winnow", "winnow", "auto", svg.BLUE),
    ("RocksDB, Ribbon", "rocksdb", "ribbon", svg.RED),
    ("RocksDB, Bloom", "rocksdb", "bloom", svg.ORANGE),
    ("LevelDB", "leveldb", "bloom", svg.GREEN),
)


def measure(program: Path, configuration: Configuration, engines: list[str], folder: Path) -> None:
    results: dict[str, list[dbbench.Json]] = {}
    for name, engine, kind, _ in CONTENDERS:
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


def points(results: list[dbbench.Json], figure: str) -> list[svg.Point]:
    """Against the bits that the filters really take, where the engine tells. 0 cannot be drawn."""
    return [
        (result.get("filter_bits_per_key", result["bits_asked_for"]), result[figure])
        for result in results
        if result.get(figure)
    ]


def plot(folder: Path) -> str:
    content = read_json(folder / FILE_NAME)
    results = content["results"]
    all_series = [
        svg.Series(name, colour, points(results[name], "false_reads_per_1000"))
        for name, _, _, colour in CONTENDERS
        if name in results
    ]
    if bound := points(results.get("Winnow", []), "false_reads_bound_per_1000"):
        all_series.append(svg.Series("bound for Winnow's tree", svg.GREY, bound, dashed=True))
    if not any(series.points for series in all_series):
        raise dbbench.RaceError("there were no false reads to plot")
    title = Configuration(content["keys"], content["shape"]).title
    return svg.log_plot(
        "False reads per 1,000 absent keys",
        f"After a random fill of {title}, with no manual compaction. Lower is better.",
        "bits of filter per key",
        {float(bits): str(bits) for bits in BITS},
        all_series,
    )
