"""Judges the race against its targets, and writes the tables in Markdown."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from results import Heat
from workloads import ENGINES, MIB, RIVALS, WORKLOADS

Figures = dict[str, float]  # By engine.


@dataclass(frozen=True)
class Row:
    title: str
    unit: str
    figures: Figures
    target: str
    score: float | None  # What the target is about: a ratio, or Winnow's own figure.
    least: float = 0
    most: float = float("inf")
    suffix: str = "x"

    def verdict(self) -> str:
        if self.score is None:
            return ""
        score = f"{self.score:.2f}{self.suffix}"
        return score if self.least <= self.score <= self.most else f"**{score}, missed**"


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 20 else f"{value:.2f}"


def ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top is not None and bottom else None


def gather(heat: Heat, figure: Callable[[str], float | None]) -> Figures:
    return {engine: value for engine in heat.engines if (value := figure(engine)) is not None}


def field(heat: Heat, workload: str, *path: str, unit: float = 1) -> Figures:
    return gather(heat, lambda engine: ratio(heat.figure(engine, workload, *path), unit))


def peak(heat: Heat, name: str) -> Figures:
    """The highest that a figure of memory came in any workload, in MiB."""

    def highest(engine: str) -> float | None:
        results = heat.results(engine).values()
        return ratio(max((each[name] for each in results if name in each), default=None), MIB)

    return gather(heat, highest)


def speed_rows(heat: Heat) -> Iterator[Row]:
    for workload in WORKLOADS:
        if workload.target is not None:
            name, least = workload.name, workload.target
            nanos = gather(heat, lambda engine: heat.nanos(engine, name))
            yield Row(workload.title, "ns", nanos, f"{least:g}x as fast", heat.speedup(name), least)
    for name in ("absent", "present"):
        gains = gather(heat, lambda e: ratio(heat.nanos(e, name), heat.nanos(e, f"{name}2")))
        title = f"two threads over one, {name} keys"
        yield Row(title, "", gains, "at least 1.8x", gains.get("winnow"), least=1.8)


def cost_rows(heat: Heat) -> Iterator[Row]:
    for title, unit, figures in (
        ("write amplification", "", field(heat, "fill", "write_amplification")),
        ("99.99th percentile of Put", "µs", field(heat, "fill", "latency_micros", "p99.99")),
    ):
        score = ratio(figures.get("winnow"), figures.get("rocksdb"))
        yield Row(title, unit, figures, "at most 1x RocksDB's", score, most=1)

    disk = field(heat, "fill", "disk_bytes", unit=heat.configuration.keys)
    smaller = min((disk[rival] for rival in RIVALS if rival in disk), default=None)
    score = ratio(disk.get("winnow"), smaller)
    yield Row("disk use", "bytes a key", disk, "at most 1.1x the smaller", score, most=1.1)

    memory, reported = peak(heat, "peak_memory_bytes"), peak(heat, "reported_memory_bytes")
    score = ratio(memory.get("winnow"), reported.get("winnow"))
    yield Row("peak memory", "MiB", memory, "0.85x to 1.15x the stats", score, 0.85, 1.15)
    yield Row("peak memory by the engine's stats", "MiB", reported, "", None)


def filter_rows(heat: Heat) -> Iterator[Row]:
    false = field(heat, "absent", "false_reads_per_1000")
    title = "false reads per 1,000 absent keys"
    yield Row(title, "", false, "at most 4", false.get("winnow"), most=4, suffix="")

    bound = field(heat, "absent", "false_reads_bound_per_1000")
    score = ratio(false.get("winnow"), bound.get("winnow"))
    yield Row("bound on false reads", "", bound, "within 1.35x of it", score, most=1.35)

    bits = field(heat, "absent", "filter_bits_per_key")
    yield Row("filter bits per key", "", bits, "at most 10.2", bits.get("winnow"), 0, 10.2, "")


def rows_of(heat: Heat) -> list[Row]:
    return [*speed_rows(heat), *cost_rows(heat), *filter_rows(heat)]


def markdown(header: list[str], rows: list[list[str]], text_columns: int) -> str:
    rule = ["---"] * text_columns + ["--:"] * (len(header) - text_columns)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows))


def summary(heats: list[Heat]) -> str:
    lines = [
        [rows[0].title, rows[0].target, *(row.verdict() for row in rows)]
        for rows in zip(*map(rows_of, heats))
        if any(row.score is not None for row in rows)
    ]
    return markdown(["", "target", *(heat.configuration.title for heat in heats)], lines, 2)


def details(heat: Heat) -> str:
    lines = [
        [
            f"{row.title} ({row.unit})" if row.unit else row.title,
            *(number(row.figures.get(engine)) for engine in heat.engines),
        ]
        for row in rows_of(heat)
        if row.figures
    ]
    table = markdown(["", *(ENGINES[engine] for engine in heat.engines)], lines, 1)
    return f"### {heat.configuration.title}\n\n{table}"


def describe_runs(heats: list[Heat]) -> str:
    """Warns, in bold, if a ratio may compare figures from different runs."""
    by_heat = [
        {each["race_started"] for engine in heat.engines for each in heat.results(engine).values()}
        for heat in heats
    ]
    count = len(set().union(*by_heat))
    if any(len(runs) > 1 for runs in by_heat):
        return f"**in {count} separate runs**"
    return "in one run" if count == 1 else "in one run for each size and shape"


def provenance(heats: list[Heat]) -> str:
    files = [heat.files[engine] for heat in heats for engine in heat.engines]
    versions = dict.fromkeys(f"{ENGINES[file['engine']]} {file['version']}" for file in files)
    machines = dict.fromkeys(file["machine"] for file in files)
    results = [result for file in files for result in file["results"].values()]
    rivals = [ENGINES[rival] for rival in RIVALS if any(rival in heat.files for heat in heats)]
    text = f"{', '.join(versions)}, on {' and '.join(machines)}, {describe_runs(heats)}.\n"
    rounds = min(len(result.get("rounds", [result])) for result in results)
    if rounds > 1:
        text += f"Each figure is the median of {rounds} rounds.\n"
    if rivals:
        faster = "the faster of " if len(rivals) > 1 else ""
        text += f"Speeds are compared with {faster}{' and '.join(rivals)}.\n"
    return text


def render(heats: list[Heat]) -> str:
    return "\n".join([provenance(heats), summary(heats), *map(details, heats)])
