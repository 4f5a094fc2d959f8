"""Writes the race's figures in Markdown, as one table for each size."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from jobs import JOBS
from results import Heat
from workloads import ENGINES, MIB, RIVALS, WORKLOADS

Figures = dict[str, float]  # By engine.


@dataclass(frozen=True)
class Row:
    title: str
    figures: Figures
    speedup: float | None = None
    digits: int = 2  # Significant ones. Times are too noisy for more.


def number(value: float | None, digits: int = 2) -> str:
    """Rounds to significant digits, and writes no exponent."""
    if not value:
        return "" if value is None else "0"
    rounded = float(f"{value:.{digits}g}")
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(rounded))))
    return f"{rounded:,.{decimals}f}"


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


def gain_from_second_thread(heat: Heat, workload: str) -> Figures:
    return gather(
        heat, lambda engine: ratio(heat.nanos(engine, workload), heat.nanos(engine, f"{workload}2"))
    )


def rows_of(heat: Heat) -> Iterator[Row]:
    for workload in WORKLOADS:
        if workload.has_row:
            nanos = gather(heat, partial(heat.nanos, workload=workload.name))
            yield Row(f"{workload.title} (ns)", nanos, heat.speedup(workload.name))
    for name in ("absent", "present"):
        yield Row(f"two threads over one, {name} keys", gain_from_second_thread(heat, name))
    yield Row("write amplification", field(heat, "fill", "write_amplification"))
    yield Row("99.99th percentile of Put (µs)", field(heat, "fill", "latency_micros", "p99.99"))
    pause = field(heat, "fill", "latency_micros", "max", unit=1000)
    yield Row("longest pause in the fill (ms)", pause)
    disk = field(heat, "fill", "disk_bytes", unit=heat.configuration.keys)
    yield Row("disk use (bytes a key)", disk)
    yield Row("peak memory (MiB)", peak(heat, "peak_memory_bytes"))
    yield Row("peak memory by the engine's stats (MiB)", peak(heat, "reported_memory_bytes"))
    yield Row("false reads per 1,000 absent keys", field(heat, "absent", "false_reads_per_1000"))
    yield Row("bound on false reads", field(heat, "absent", "false_reads_bound_per_1000"))
    yield Row("filter bits per key", field(heat, "absent", "filter_bits_per_key"), digits=3)


def job_rows(heat: Heat) -> Iterator[Row]:
    for job in JOBS:
        nanos = gather(heat, partial(heat.nanos, workload=job.name))
        yield Row(f"{job.title} (ns)", nanos, heat.speedup(job.name))
    for name, calls in (("seenbatch", "5M"), ("seenlarge", "50M")):
        memory = field(heat, name, "peak_memory_bytes", unit=MIB)
        yield Row(f"seen-set, {calls} calls, peak memory (MiB)", memory)
    yield Row("digests, on disk (MiB)", field(heat, "digests", "disk_bytes", unit=MIB), digits=3)
    yield Row("large values, write amplification", field(heat, "large", "write_amplification"))


def cell(values: list[float | None], digits: int) -> str:
    """One figure for each shape of key. A dash keeps the place of one that was not measured."""
    texts = [number(value, digits) for value in values]
    return " / ".join(text or "-" for text in texts) if any(texts) else ""


def table_of(title: str, heats: list[Heat], rows_in: Callable[[Heat], Iterator[Row]]) -> str:
    """Each cell has a figure for each heat."""
    engines = [engine for engine in ENGINES if any(engine in heat.files for heat in heats)]
    header = ["", *(ENGINES[engine] for engine in engines), "speedup"]
    lines = [header, ["---"] + ["--:"] * (len(header) - 1)]
    for rows in zip(*map(rows_in, heats)):
        columns = [[row.figures.get(engine) for row in rows] for engine in engines]
        columns.append([row.speedup for row in rows])
        cells = [cell(column, rows[0].digits) for column in columns]
        if any(cells):
            lines.append([rows[0].title, *cells])
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"### {title}\n\n{table}"


def size_table(heats: list[Heat]) -> str:
    """The heats have one size, and differ in the shape of their keys."""
    shapes = " / ".join(heat.configuration.shape_title for heat in heats)
    return table_of(f"{heats[0].configuration.size_title} {shapes}", heats, rows_of)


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
    stores = [file for file in files if file["engine"] != "hashset"] or files
    versions = dict.fromkeys(f"{ENGINES[file['engine']]} {file['version']}" for file in stores)
    machines = dict.fromkeys(file["machine"] for file in files)
    results = [result for file in files for result in file["results"].values()]
    rivals = [ENGINES[rival] for rival in RIVALS if any(rival in heat.files for heat in heats)]
    text = f"{', '.join(versions)}, on {' and '.join(machines)}, {describe_runs(heats)}.\n"
    rounds = min(len(result.get("rounds", [result])) for result in results)
    if rounds > 1:
        text += f"Each figure is the median of {rounds} rounds.\n"
    if rivals:
        faster = "the faster of " if len(rivals) > 1 else ""
        text += f"A speedup is Winnow's speed over that of {faster}{' and '.join(rivals)}.\n"
    return text


def render(heats: list[Heat], jobs: Heat) -> str:
    """The heats must be in order of size."""
    by_size = itertools.groupby(heats, lambda heat: heat.configuration.keys)
    tables = [size_table(list(same)) for _, same in by_size]
    if jobs.files:
        heats = [jobs, *heats]
        tables.insert(0, table_of("The jobs", [jobs], job_rows))
    return "\n".join([provenance(heats), *tables])
