"""Draws the race's plots with matplotlib. Each function returns the text of an SVG file, or None if
the results lack what it shows. Nothing else imports matplotlib, so the race can run without it."""

from __future__ import annotations

import io

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import false_reads
import range_filters
from dbbench import Json, RaceError
from results import Heat
from table import number
from workloads import ENGINES, WORKLOADS, Configuration

# These can be told apart with any kind of colour vision.
ENGINE_COLOURS = {
    "winnow": "#0072b2",
    "rocksdb": "#e69f00",
    "leveldb": "#009e73",
    "lmdb": "#cc79a7",
}
RIBBON_COLOUR = "#d55e00"
GREY = "#666666"
HEAT_COLOURS = ("#9ecae1", "#3182bd", "#bcbddc", "#6a51a3")
PERCENTILES = ("p50", "p90", "p99", "p99.9", "p99.99", "max")

# Text stays text, and the same results give the same bytes.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "winnow", "font.size": 9})

Point = tuple[float, float]


def new_axes(title: str, note: str, height_inches: float = 4.8) -> Axes:
    figure = Figure(figsize=(8, height_inches), constrained_layout=True)
    figure.suptitle(title, fontweight="bold")
    axes = figure.add_subplot()
    axes.set_title(note, fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def svg_of(axes: Axes) -> str:
    text = io.StringIO()
    axes.figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def add_line(axes: Axes, points: list[Point], name: str, colour: str, style: str = "o-") -> None:
    axes.plot([x for x, _ in points], [y for _, y in points], style, color=colour, label=name)


def log_plot(axes: Axes, x_title: str, x_ticks: dict[float, str]) -> str:
    """Finishes a plot of lines, whose every y is above 0, with a logarithmic y axis."""
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.set_xticks(list(x_ticks), list(x_ticks.values()))
    axes.set_xlabel(x_title)
    axes.grid(axis="y", color="#dddddd")
    axes.legend()
    return svg_of(axes)


def speedups(heats: list[Heat]) -> str | None:
    """A bar for each workload and configuration."""
    workloads = [
        workload
        for workload in WORKLOADS
        if workload.has_row and any(heat.speedup(workload.name) for heat in heats)
    ]
    if not workloads:
        return None
    axes = new_axes(
        "Winnow's speed, as a multiple of the faster of RocksDB and LevelDB",
        "The dashed line is a tie.",
        1.5 + 0.14 * max(2, len(heats)) * len(workloads),
    )
    thickness = 0.85 / len(heats)
    for place, heat in enumerate(heats):
        offset = (place - (len(heats) - 1) / 2) * thickness
        ratios = {
            row + offset: ratio
            for row, workload in enumerate(workloads)
            if (ratio := heat.speedup(workload.name))
        }
        bars = axes.barh(
            list(ratios),
            list(ratios.values()),
            thickness,
            color=HEAT_COLOURS[place % len(HEAT_COLOURS)],
            label=heat.configuration.title,
        )
        axes.bar_label(bars, [number(ratio) for ratio in ratios.values()], padding=3, fontsize=7)
    axes.axvline(1, color=GREY, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(workloads)), [workload.title for workload in workloads])
    axes.set_ylim(len(workloads) - 0.5, -0.5)
    axes.legend(loc="lower right")
    return svg_of(axes)


def put_latencies(heat: Heat) -> str | None:
    note = f"During the random fill of {heat.configuration.title}. Lower is better."
    axes = new_axes("Microseconds for one Put", note)
    for engine in heat.engines:
        micros = [heat.figure(engine, "fill", "latency_micros", name) for name in PERCENTILES]
        if points := [(float(place), value) for place, value in enumerate(micros) if value]:
            add_line(axes, points, ENGINES[engine], ENGINE_COLOURS[engine])
    return log_plot(axes, "percentile", dict(enumerate(PERCENTILES))) if axes.lines else None


def points_by_bits(results: list[Json], figure: str) -> list[Point]:
    """Against the bits that the filters really take, where the engine tells. 0 cannot be drawn."""
    return [
        (result.get("filter_bits_per_key", result["bits_asked_for"]), result[figure])
        for result in results
        if result.get(figure)
    ]


def false_reads_by_bits(content: Json) -> str:
    """`content` is what false_reads.measure wrote."""
    results = content["results"]
    title = Configuration(content["keys"], content["shape"]).title
    note = f"After a random fill of {title}, with no manual compaction. Lower is better."
    axes = new_axes("False reads per 1,000 absent keys", note)
    for name, engine, kind in false_reads.CONTENDERS:
        if name in results:
            colour = RIBBON_COLOUR if kind == "ribbon" else ENGINE_COLOURS[engine]
            add_line(axes, points_by_bits(results[name], "false_reads_per_1000"), name, colour)
    if bound := points_by_bits(results.get("Winnow", []), "false_reads_bound_per_1000"):
        add_line(axes, bound, "bound for Winnow's tree", GREY, style="--")
    if not any(len(line.get_xdata()) for line in axes.lines):
        raise RaceError("there were no false reads to plot")
    return log_plot(axes, "bits of filter per key", {bits: str(bits) for bits in false_reads.BITS})


def blocks_by_range_bits(content: Json) -> str:
    """`content` is what range_filters.measure wrote."""
    note = f"After a random fill of {content['keys']:,} keys. Lower is better."
    axes = new_axes("Blocks touched by 1,000 scans of narrow ranges", note)
    colours = (ENGINE_COLOURS["winnow"], RIBBON_COLOUR)
    for (shape, keys), colour in zip(range_filters.SHAPES.items(), colours):
        for (name, place), style in zip(range_filters.BENCHMARKS.items(), ("o-", "s--")):
            points = [
                (result["bits_asked_for"], result["blocks_touched_per_1000"])
                for result in content["results"][shape][name]
                if result["blocks_touched_per_1000"]
            ]
            add_line(axes, points, f"{keys}, {place}", colour, style)
    ticks = {float(bits): str(bits) for bits in range_filters.BITS}
    return log_plot(axes, "range_bits_per_key", ticks)
