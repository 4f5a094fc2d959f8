"""The command line of tools/race.sh."""

from __future__ import annotations

import argparse
import importlib.util
import itertools
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import dbbench
import false_reads
import range_filters
import table
from dbbench import RaceError
from jobs import JOBS
from results import Race, load_heats, load_jobs, read_json
from workloads import ENGINES, SHAPES, WORKLOADS, Configuration

DESCRIPTION = """\
Races Winnow against RocksDB, LevelDB and LMDB on the jobs and the standard
workload, and writes tables and plots. A round takes about 30 minutes, and needs
a quiet machine. Stores go in $TMPDIR, which should be on a real disk.

It installs nothing. The plots need matplotlib. Debian's RocksDB and LevelDB are
not fit for timing; get current release builds with:

  micromamba create -p ~/peers -c conda-forge rocksdb leveldb lmdb
"""
EXAMPLES = """\
examples:
  tools/race.sh --peers ~/peers
  tools/race.sh --peers ~/peers --sizes 2M --shapes url --workloads absent,hot
  tools/race.sh jobs --peers ~/peers --jobs seenset,seenbatch
  tools/race.sh --render-only --docs
  tools/race.sh false-reads --peers ~/peers --docs
  tools/race.sh range-filters --docs
"""
NO_MATPLOTLIB = "the plots need matplotlib (Debian: apt-get install python3-matplotlib)"
# With --docs, the tables replace what stands between these lines.
TABLES_START, TABLES_END = "<!-- tools/race.sh: start -->\n", "<!-- tools/race.sh: end -->\n"


def list_of(choices: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for item in text.split(","):
            if item not in choices:
                raise argparse.ArgumentTypeError(f"{item!r} is not one of {', '.join(choices)}")
        return list(dict.fromkeys(text.split(",")))

    return parse


def sizes(text: str) -> list[int]:
    counts = []
    for item in text.split(","):
        match = re.fullmatch(r"(\d+(?:\.\d+)?)([km]?)", item.lower())
        count = round(float(match[1]) * {"": 1, "k": 1e3, "m": 1e6}[match[2]]) if match else 0
        if count < 10_000:
            raise argparse.ArgumentTypeError(f"{item!r} is not a size of 10k or more, such as 2M")
        counts.append(count)
    return counts


def positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not above 0")
    return float(text)


def rounds(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not 1 or more")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/race.sh",
        description=DESCRIPTION,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    names = [workload.name for workload in WORKLOADS]
    add(
        "mode",
        nargs="?",
        choices=("speed", "jobs", "false-reads", "range-filters"),
        default="speed",
        help="speed includes the jobs, unless --sizes or --workloads is given without --jobs; "
        "jobs runs only those; "
        "false-reads plots them against bits per key, for the first size and shape; "
        "range-filters plots the blocks that empty ranges touch, for the first size",
    )
    add("--peers", type=Path, metavar="DIR", help="the prefix that holds the peers' libraries")
    add("--dbbench", type=Path, metavar="FILE", help="use this dbbench, and build nothing")
    add("--sizes", type=sizes, metavar="LIST", help="in keys (2M,10M; false-reads: 500k)")
    for flag, choices in (("--shapes", SHAPES), ("--engines", ENGINES), ("--workloads", names)):
        add(
            flag,
            type=list_of(choices),
            default=list(choices),
            metavar="LIST",
            help=f"some of: {', '.join(choices)}",
        )
    jobs = [job.name for job in JOBS]
    add("--jobs", type=list_of(jobs), metavar="LIST", help=f"some of: {', '.join(jobs)}")
    add("--real-keys", type=Path, metavar="FILE", help="one to a line, for the job seenreal")
    add("--job-scale", type=positive, default=1, help="a factor on the jobs' sizes (1)")
    add("--seconds", type=positive, default=1.3, help="how long to time each workload (1.3)")
    add(
        "--rounds",
        type=rounds,
        default=1,
        metavar="N",
        help="run the race this many times, and report each figure's median (1)",
    )
    add(
        "--output",
        type=Path,
        default=dbbench.BUILD / "results",
        metavar="DIR",
        help="for raw JSON, tables and plots (build-race/results); results that are there "
        "stay until they are measured again",
    )
    add("--render-only", action="store_true", help="run nothing: use the JSON in --output")
    add(
        "--docs",
        action="store_true",
        help="also put the plots in docs/images, and the tables in docs/performance.md",
    )
    return parser.parse_args()


def measure(arguments: argparse.Namespace) -> None:
    counting = arguments.mode == "false-reads"
    has_filters = ("winnow", "rocksdb", "leveldb")
    engines = [engine for engine in arguments.engines if not counting or engine in has_filters]
    program = (arguments.dbbench or dbbench.build(arguments.peers)).resolve()
    if arguments.mode == "range-filters":
        arguments.output.mkdir(parents=True, exist_ok=True)
        range_filters.measure(program, (arguments.sizes or [2_000_000])[0], arguments.output)
        return
    dbbench.check_engines(program, engines)
    arguments.output.mkdir(parents=True, exist_ok=True)
    if counting:
        configuration = Configuration((arguments.sizes or [500_000])[0], arguments.shapes[0])
        false_reads.measure(program, configuration, engines, arguments.output)
        return
    race = Race(program, arguments.output, arguments.seconds)
    key_counts = arguments.sizes or [2_000_000, 10_000_000]
    is_whole = not arguments.sizes and len(arguments.workloads) == len(WORKLOADS)
    possible = [job.name for job in JOBS if arguments.real_keys or not job.has_real_keys]
    job_names = arguments.jobs or (possible if is_whole or arguments.mode == "jobs" else [])
    if impossible := [name for name in job_names if name not in possible]:
        raise RaceError(f"the job {impossible[0]} needs --real-keys")
    stores = [engine for engine in engines if engine != "hashset" and arguments.mode == "speed"]
    # Rounds come outermost, so that a slow spell of the machine spoils only one sample of a figure.
    for _ in range(arguments.rounds):
        for job, engine in itertools.product(JOBS, engines):
            if job.name in job_names and engine in job.engines:
                race.run_job(job, engine, arguments.job_scale, arguments.real_keys)
        for keys, shape, engine in itertools.product(key_counts, arguments.shapes, stores):
            race.run(Configuration(keys, shape), engine, arguments.workloads)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    dbbench.say(f"Wrote {path}")


def publish_tables(tables: str) -> None:
    page = dbbench.ROOT / "docs" / "performance.md"
    before, start, rest = page.read_text(encoding="utf-8").partition(TABLES_START)
    _, end, after = rest.partition(TABLES_END)
    if not end:
        raise RaceError(f"{page} lacks the lines {TABLES_START.strip()} and {TABLES_END.strip()}")
    write(page, f"{before}{start}\n{tables}\n{end}{after}")


def draw(arguments: argparse.Namespace) -> dict[str, str | None]:
    """Returns the plots by file name."""
    import plots  # Not at the top, since matplotlib may be missing.

    if arguments.mode == "false-reads":
        content = read_json(arguments.output / false_reads.FILE_NAME)
        return {"false-reads.svg": plots.false_reads_by_bits(content)}
    if arguments.mode == "range-filters":
        content = read_json(arguments.output / range_filters.FILE_NAME)
        return {"range-filters.svg": plots.blocks_by_range_bits(content)}
    heats = load_heats(arguments.output)
    if not heats:
        return {}
    largest = max(heats, key=lambda heat: heat.configuration.keys)
    return {
        "race-speed.svg": plots.speedups(heats),
        "race-put-latency.svg": plots.put_latencies(largest),
    }


def render(arguments: argparse.Namespace, can_plot: bool) -> None:
    tables = None
    if arguments.mode in ("speed", "jobs"):
        heats, jobs = load_heats(arguments.output), load_jobs(arguments.output)
        if not heats and not jobs.files:
            raise RaceError(f"{arguments.output} holds no results of a race")
        tables = table.render(heats, jobs)
        write(arguments.output / "race.md", tables)
    images = draw(arguments) if can_plot else {}
    for name, image in images.items():
        if image:
            write(arguments.output / name, image)
        if image and arguments.docs:
            write(dbbench.ROOT / "docs" / "images" / name, image)
    if tables and arguments.docs:
        publish_tables(tables)
    print(tables or "", end="", flush=True)


def main() -> int:
    arguments = parse_arguments()
    can_plot = importlib.util.find_spec("matplotlib") is not None
    try:
        if not can_plot:
            if arguments.docs:
                raise RaceError(NO_MATPLOTLIB)
            dbbench.say(f"race.sh: {NO_MATPLOTLIB}; --render-only can draw them later")
        if not arguments.render_only:
            measure(arguments)
        render(arguments, can_plot)
    except BrokenPipeError:
        sys.stdout = sys.stderr  # So that nothing is flushed into the closed pipe at exit.
    except (RaceError, OSError) as error:
        dbbench.say(f"race.sh: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
