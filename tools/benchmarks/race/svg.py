"""Just enough SVG for the plots. They have a white ground, so they read on a dark page too."""

from __future__ import annotations

import math
from dataclasses import dataclass
from html import escape

# Told apart with any kind of colour vision.
BLUE, ORANGE, GREEN, PINK, RED, GREY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#d55e00",
    "#666666",
)
ENGINE_COLOURS = {"winnow": BLUE, "rocksdb": ORANGE, "leveldb": GREEN, "lmdb": PINK}

Point = tuple[float, float]


class Canvas:
    def __init__(self, width: int, height: int, title: str) -> None:
        self.width, self.height = width, height
        self.parts = [f"<title>{escape(title)}</title>"]
        self.rectangle(0, 0, width, height, "#ffffff")
        self.text(16, 26, title, style='font-size="15" font-weight="bold"')

    def rectangle(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        size = f'width="{width:.1f}" height="{height:.1f}"'
        self.parts.append(f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{colour}"/>')

    def line(self, points: list[Point], colour: str, width: int = 1, dashed: bool = False) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        dashes = ' stroke-dasharray="5 4"' if dashed else ""
        stroke = f'stroke="{colour}" stroke-width="{width}"{dashes}'
        self.parts.append(f'<polyline points="{path}" fill="none" {stroke}/>')

    def dot(self, x: float, y: float, colour: str) -> None:
        self.parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{colour}"/>')

    def text(self, x: float, y: float, text: str, anchor: str = "start", style: str = "") -> None:
        place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {style}'.rstrip()
        self.parts.append(f"<text {place}>{escape(text)}</text>")

    def legend(self, y: float, entries: list[tuple[str, str]]) -> None:
        """A row of names, each with its colour."""
        x = 16.0
        for name, colour in entries:
            self.rectangle(x, y - 10, 11, 11, colour)
            self.text(x + 16, y, name)
            x += 34 + 6.6 * len(name)

    def render(self) -> str:
        size = f'width="{self.width}" height="{self.height}"'
        start = (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {self.width} '
            f'{self.height}" font-family="sans-serif" font-size="12" fill="#222222">'
        )
        return "\n".join([start, *self.parts, "</svg>\n"])


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    points: list[Point]  # Every y is above 0.
    dashed: bool = False


def log_plot(
    title: str, note: str, x_title: str, x_ticks: dict[float, str], all_series: list[Series]
) -> str:
    """Lines over a logarithmic y axis."""
    canvas = Canvas(760, 460, title)
    canvas.text(16, 45, note)
    canvas.legend(68, [(series.name, series.colour) for series in all_series])
    points = [point for series in all_series for point in series.points]
    x_values = [*x_ticks, *(x for x, _ in points)]
    left, span = min(x_values), (max(x_values) - min(x_values)) or 1
    lowest = math.floor(math.log10(min(y for _, y in points)))
    highest = math.floor(math.log10(max(y for _, y in points))) + 1

    def place(x: float, y: float) -> Point:
        height = (math.log10(y) - lowest) / (highest - lowest)
        return 90 + 630 * (x - left) / span, 410 - 320 * height

    for decade in range(lowest, highest + 1):
        _, y = place(left, 10**decade)
        canvas.line([(75, y), (735, y)], "#dddddd")
        canvas.text(68, y + 4, f"{10**decade:,.{max(0, -decade)}f}", "end")
    for value, label in x_ticks.items():
        canvas.text(place(value, 1)[0], 428, label, "middle")
    canvas.text(405, 449, x_title, "middle")
    for series in all_series:
        placed = [place(*point) for point in series.points]
        canvas.line(placed, series.colour, 2, series.dashed)
        for x, y in [] if series.dashed else placed:
            canvas.dot(x, y, series.colour)
    return canvas.render()
