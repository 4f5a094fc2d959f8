"""Times a column of URLs going into a SeenSet from Arrow, against C++ and a built-in set.

The URLs are those of the seen-set job, of which 60% repeat an earlier one. Each contestant starts
with them in memory, and learns which are new. A store has the default options, and its time covers
opening and closing it. The built-in set is timed on a list of str that is ready, and also with the
conversion of the column to that list.
"""

from __future__ import annotations

import argparse
import gc
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import pyarrow
from urls import draw_calls, url_of

import winnow

ADD_LINES = Path(__file__).parents[2] / "build/bin/add_lines"


def time_arrow(column: pyarrow.Array, per_call: int, is_new: list[bool]) -> int:
    with tempfile.TemporaryDirectory(prefix="winnow-arrays-") as folder:
        began = time.perf_counter_ns()
        with winnow.SeenSet(folder) as seen:
            starts = range(0, len(column), per_call)
            masks = [seen.add_many(column.slice(start, per_call)) for start in starts]
        took = time.perf_counter_ns() - began
    if [flag for mask in masks for flag in mask.tolist()] != is_new:
        raise SystemExit("SeenSet gave a wrong answer")
    return took


def time_cpp(lines: str, per_call: int, is_new: list[bool]) -> int:
    with tempfile.TemporaryDirectory(prefix="winnow-arrays-") as folder:
        printed = subprocess.check_output([ADD_LINES, lines, folder, str(per_call)])
    new, took = map(int, printed.split())
    if new != sum(is_new):
        raise SystemExit("C++ gave a wrong answer")
    return took


def time_builtin_set(column: pyarrow.Array, is_new: list[bool]) -> tuple[int, int]:
    """Without the conversion, and with it."""
    began = time.perf_counter_ns()
    urls = column.to_pylist()
    converted = time.perf_counter_ns()
    seen: set[str] = set()
    add = seen.add
    answers = [url not in seen and not add(url) for url in urls]
    ended = time.perf_counter_ns()
    if answers != is_new:
        raise SystemExit("the built-in set gave a wrong answer")
    return ended - converted, ended - began


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/pipelines.sh arrays", description=__doc__)
    parser.add_argument("--items", type=int, default=10_000_000, help="default: %(default)s")
    parser.add_argument("--per-call", type=int, help="by default, the whole column")
    parser.add_argument("--rounds", type=int, default=3, help="of which the median is shown")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    per_call = arguments.items if arguments.per_call is None else arguments.per_call
    if min(arguments.items, per_call, arguments.rounds) < 1:
        parser.error("--items, --per-call and --rounds must be at least 1")

    gc.disable()
    pages, is_new = draw_calls(arguments.items, arguments.seed)
    column = pyarrow.array(map(url_of, pages), pyarrow.large_string())
    with tempfile.NamedTemporaryFile("w", prefix="winnow-arrays-") as lines:
        lines.writelines(url_of(page) + "\n" for page in pages)
        lines.flush()
        rounds = [
            (
                time_arrow(column, per_call, is_new),
                time_cpp(lines.name, per_call, is_new),
                *time_builtin_set(column, is_new),
            )
            for _ in range(arguments.rounds)
        ]
    names = ("SeenSet, from Arrow", "Set, in C++", "set, from a list", "set, from Arrow")
    times = [statistics.median(each) / len(column) for each in zip(*rounds)]
    print(f"{len(column):,} URLs, {per_call:,} to a call\n{'':<22}{'ns each':>8}  SeenSet / this")
    for name, took in zip(names, times):
        print(f"{name:<22}{took:>8,.0f}{times[0] / took:>16.2f}")


if __name__ == "__main__":
    main()
