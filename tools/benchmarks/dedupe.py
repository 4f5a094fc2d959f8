"""Times winnow dedupe against other tools. The two take turns, and their medians are compared.

The first job deduplicates JSON Lines by a field, against jq and awk. The rows are events of about
270 bytes, and 30% of them repeat the id of an earlier row, chosen uniformly. Both outputs must hold
the same bytes. winnow writes its file with -o, and so syncs it too. Then it takes ten times the
input under a --memory limit, and its memory must stay within that. The exit code is 1
if winnow is less than seven times as fast, or passes the limit. $TMPDIR needs 19 times the input's
size. Memory is what is resident in samples 50 ms apart, but for mapped files, which are the page
cache.

With --urls, the job is instead whole lines of about 55 bytes, half of them repeats, against
LC_ALL=C sort -u. The exit code is 1 if winnow's time is over half of sort's.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

LEAST_SPEED_UP = 7
LARGE_FACTOR = 10
REPEATED_SHARE = 0.3
MOST_SHARE_OF_SORT = 0.5
URL_ENDINGS = ("/", ".html", "?ref=feed", "/comments")

# The quickest form that was found: jq prints only the ids, and awk reads the rows beside them, so
# that no row is written out by jq.
JQ_AND_AWK = (
    "jq -r .id {rows} | LC_ALL=C mawk -v rows={rows} '{{ getline row < rows }} !seen[$0]++ "
    "{{ print row }}'"
)


@dataclass
class Rows:
    path: Path
    count: int
    distinct: int


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    lines: int
    digest: str


def draw_event(draw: random.Random) -> str:
    """All of a row but its id."""
    words = " ".join(draw.choices(["red", "large", "sale", "caf\\u00e9", "gift", "new"], k=8))
    return (
        f'"time":"2024-05-{draw.randint(10, 28)}T{draw.randint(10, 23)}:30:00Z",'
        f'"user":{{"id":{draw.randrange(10**7)},"name":"user{draw.randrange(10**6)}"}},'
        f'"url":"https://shop.example.com/items/{draw.getrandbits(48):x}",'
        f'"price":{draw.randrange(1000)}.5,"paid":true,"tags":["web","eu"],"text":"{words}"}}\n'
    )


def write_rows(path: Path, size_bytes: int) -> Rows:
    draw = random.Random(1)
    events = [draw_event(draw) for _ in range(20_000)]
    rows = Rows(path, count=0, distinct=0)
    with path.open("w") as file:
        while file.tell() < size_bytes:
            lines = []
            for event in draw.choices(events, k=1000):
                if rows.distinct > 0 and draw.random() < REPEATED_SHARE:
                    number = int(draw.random() * rows.distinct)
                else:
                    number = rows.distinct
                    rows.distinct += 1
                # An odd multiplier gives each number an id of its own, in no order.
                event_id = (number + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128
                lines.append(f'{{"id":"{event_id:032x}",{event}')
            file.write("".join(lines))
            rows.count += len(lines)
    subprocess.run(["sync", path], check=True)
    return rows


def write_urls(path: Path, count: int) -> Rows:
    """They have the shape of dbbench's URLs."""
    draw = random.Random(1)
    numbers = draw.sample(range(2 * count), count)
    rows = Rows(path, count, distinct=0)
    with path.open("w") as file:
        for _ in range(count):
            if rows.distinct > 0 and draw.random() < 0.5:
                number = numbers[int(draw.random() * rows.distinct)]
            else:
                number = numbers[rows.distinct]
                rows.distinct += 1
            page = f"{number // 1000:07}/page-{number % 1000:03}{URL_ENDINGS[number % 4]}"
            file.write(f"https://www.example.com/articles/{page}\n")
    subprocess.run(["sync", path], check=True)
    return rows


def own_kib(process: int) -> int:
    """With that of its descendants."""
    total = 0
    with contextlib.suppress(OSError, IndexError):  # It may have ended.
        folder = Path(f"/proc/{process}")
        total = int((folder / "status").read_text().partition("RssAnon:")[2].split()[0])
        total += sum(
            map(own_kib, map(int, (folder / f"task/{process}/children").read_text().split()))
        )
    return total


def measure(command: str, folder: Path) -> Run:
    """Runs a shell command. Its output goes to the file `output`, which -o may then replace."""
    usage, output = folder / "usage", folder / "output"
    timed = shlex.join(
        ["time", "-f", "%e %U %S", "-o", str(usage), "bash", "-o", "pipefail", "-c", command]
    )
    line = f"command {timed} > {shlex.quote(str(output))}"
    peak_kib = 0
    with subprocess.Popen(["bash", "-o", "pipefail", "-c", line]) as shell:
        while shell.poll() is None:
            peak_kib = max(peak_kib, own_kib(shell.pid))
            time.sleep(0.05)
    if shell.returncode != 0:
        sys.exit(f"this failed with exit code {shell.returncode}: {command}")
    seconds, user, system = map(float, usage.read_text().split())
    digest, lines = hashlib.sha256(), 0
    with output.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
            lines += block.count(b"\n")
    output.unlink()
    return Run(seconds, user + system, peak_kib / 1024, lines, digest.hexdigest())


def report(name: str, rows: Rows, run: Run) -> Run:
    if run.lines != rows.distinct:
        sys.exit(f"{name} printed {run.lines} rows, but {rows.distinct} are distinct")
    megabytes = rows.path.stat().st_size / 1e6
    print(
        f"{name:14} {megabytes:7.0f} {rows.count:11,} {run.seconds:8.2f} {run.cpu_seconds:12.2f} "
        f"{run.peak_mib:9.1f}",
        flush=True,
    )
    return run


def take_turns(
    peer: str, theirs: str, ours: str, rows: Rows, store: Path, turns: int
) -> tuple[float, bool]:
    """Returns winnow's median time over the peer's, and whether all outputs were the same."""
    runs: list[Run] = []
    for _ in range(turns):
        for name, command in ((peer, theirs), ("winnow dedupe", ours)):
            runs.append(report(name, rows, measure(command, store.parent)))
        shutil.rmtree(store)
    seconds = [run.seconds for run in runs]
    share = statistics.median(seconds[1::2]) / statistics.median(seconds[::2])
    return share, len({run.digest for run in runs}) == 1


def race_sort(winnow: str, count: int, folder: Path, turns: int) -> int:
    rows = write_urls(folder / "urls", count)
    store, source = folder / "seen", shlex.quote(str(rows.path))
    ours = f"{shlex.join([winnow, 'dedupe', str(store)])} < {source}"
    share, _ = take_turns("sort -u", f"LC_ALL=C sort -u {source}", ours, rows, store, turns)
    print(f"\nwinnow takes {share:.2f} times as long as sort")
    return 0 if share <= MOST_SHARE_OF_SORT else 1


def race_jq(winnow: str, size_bytes: int, memory_mib: int, folder: Path, turns: int) -> int:
    rows = write_rows(folder / "rows.jsonl", size_bytes)
    store = folder / "seen"
    theirs = JQ_AND_AWK.format(rows=shlex.quote(str(rows.path)))
    ours = shlex.join([winnow, "dedupe", str(store), str(rows.path), "--key", "id"])
    ours += f" -o {shlex.quote(str(folder / 'output'))}"
    share, agree = take_turns("jq and awk", theirs, ours, rows, store, turns)
    if not agree:
        sys.exit("the outputs differ")

    rows = write_rows(rows.path, LARGE_FACTOR * size_bytes)
    limit = f"--memory {memory_mib}MiB"
    large = report("winnow dedupe", rows, measure(f"{ours} {limit}", folder))
    print(f"\nwinnow is {1 / share:.1f} times as fast,", end=" ")
    print(f"and took {large.peak_mib:.0f} MiB under {limit}")
    return 0 if 1 / share >= LEAST_SPEED_UP and large.peak_mib <= memory_mib else 1


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--winnow", default="build/bin/winnow", help="default: %(default)s")
    parser.add_argument("--megabytes", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--memory-mib", type=int, default=256, help="default: %(default)s")
    parser.add_argument("--turns", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--urls", type=int, metavar="COUNT", help="such as 5000000")
    flags = parser.parse_args()

    print(f"{'':14} {'MB':>7} {'rows':>11} {'seconds':>8} {'CPU seconds':>12} {'peak MiB':>9}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if flags.urls:
            return race_sort(flags.winnow, flags.urls, folder, flags.turns)
        return race_jq(flags.winnow, flags.megabytes * 10**6, flags.memory_mib, folder, flags.turns)


if __name__ == "__main__":
    sys.exit(main())
