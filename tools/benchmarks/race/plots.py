"""The race's plots. Each function returns SVG, or None if the results lack what it shows."""

from __future__ import annotations

import svg
from results import Heat
from workloads import ENGINES, WORKLOADS

HEAT_COLOURS = ("#9ecae1", "#3182bd", "#bcbddc", "#6a51a3")
PERCENTILES = ("p50", "p90", "p99", "p99.9", "p99.99", "max")


def speedups(heats: list[Heat]) -> str | None:
    """A bar for each workload and configuration, with a mark at the workload's target."""
    rows = [
        (workload.title, workload.target, ratios)
        for workload in WORKLOADS
        if workload.target and any(ratios := [heat.speedup(workload.name) for heat in heats])
    ]
    if not rows:
        return None
    bar, left, top = 11, 210, 84
    row_height = max(2, len(heats)) * bar + 10
    bottom = top + row_height * len(rows)
    longest = max(max(target, *filter(None, ratios)) for _, target, ratios in rows)
    scale = 500 / max(longest, 1)
    colours = [HEAT_COLOURS[number % len(HEAT_COLOURS)] for number in range(len(heats))]

    canvas = svg.Canvas(760, bottom + 12, "Winnow's speed, as a multiple of the faster rival's")
    canvas.text(16, 45, "The dashed line is a tie. The red marks are the targets.")
    canvas.legend(68, [(heat.configuration.title, colour) for heat, colour in zip(heats, colours)])
    canvas.line([(left + scale, top - 4), (left + scale, bottom)], svg.GREY, dashed=True)
    for number, (title, target, ratios) in enumerate(rows):
        y, height = top + number * row_height, len(heats) * bar
        canvas.text(left - 8, y + height / 2 + 4, title, "end")
        for place, ratio in enumerate(ratios):
            if ratio is not None:
                canvas.rectangle(left, y + place * bar, ratio * scale, bar - 1, colours[place])
                meets_mark = 0 < (target - ratio) * scale < 26
                label_x = left + (target if meets_mark else ratio) * scale + 5
                canvas.text(label_x, y + place * bar + 9, f"{ratio:.1f}", style='font-size="10"')
        canvas.rectangle(left + target * scale - 1, y - 2, 2, height + 3, svg.RED)
    return canvas.render()


def put_latencies(heat: Heat) -> str | None:
    all_series = []
    for engine in heat.engines:
        micros = [heat.figure(engine, "fill", "latency_micros", name) for name in PERCENTILES]
        points = [(float(place), value) for place, value in enumerate(micros) if value]
        if points:
            all_series.append(svg.Series(ENGINES[engine], svg.ENGINE_COLOURS[engine], points))
    if not all_series:
        return None
    return svg.log_plot(
        "Microseconds for one Put",
        f"During the random fill of {heat.configuration.title}. Lower is better.",
        "percentile",
        {float(place): name for place, name in enumerate(PERCENTILES)},
        all_series,
    )
