"""Draws the race's plots with matplotlib. Each function returns the text of an SVG file, or None if
the results lack what it shows. Nothing else imports matplotlib, so the race can run without it."""

from __future__ import annotations

import io
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import false_reads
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


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    points: list[Point]  # Every y is above 0.
    style: str = "o-"  # A format string of matplotlib's.


def new_axes(title: str, note: str, height_inches: float) -> Axes:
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


def log_plot(
    title: str, note: str, x_title: str, x_ticks: dict[float, str], all_series: list[Series]
) -> str:
    """Lines over a logarithmic y axis."""
    axes = new_axes(title, note, 4.8)
    for series in all_series:
        x_values, y_values = [x for x, _ in series.points], [y for _, y in series.points]
        axes.plot(x_values, y_values, series.style, color=series.colour, label=series.name)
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
    all_series = []
    for engine in heat.engines:
        micros = [heat.figure(engine, "fill", "latency_micros", name) for name in PERCENTILES]
        points = [(float(place), value) for place, value in enumerate(micros) if value]
        if points:
            all_series.append(Series(ENGINES[engine], ENGINE_COLOURS[engine], points))
    if not all_series:
        return None
    return log_plot(
        "Microseconds for one Put",
        f"During the random fill of {heat.configuration.title}. Lower is better.",
        "percentile",
        {float(place): name for place, name in enumerate(PERCENTILES)},
        all_series,
    )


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
    all_series = [
        Series(
            name,
            RIBBON_COLOUR if kind == "ribbon" else ENGINE_COLOURS[engine],
            points_by_bits(results[name], "false_reads_per_1000"),
        )
        for name, engine, kind in false_reads.CONTENDERS
        if name in results
    ]
    if bound := points_by_bits(results.get("Winnow", []), "false_reads_bound_per_1000"):
        all_series.append(Series("bound for Winnow's tree", GREY, bound, style="--"))
    if not any(series.points for series in all_series):
        raise RaceError("there were no false reads to plot")
    title = Configuration(content["keys"], content["shape"]).title
    return log_plot(
        "False reads per 1,000 absent keys",
        f"After a random fill of {title}, with no manual compaction. Lower is better.",
        "bits of filter per key",
        {float(bits): str(bits) for bits in false_reads.BITS},
        all_series,
    )
