"""Fills a server with URLs by SADD, Kvrocks by SADD, and a server by SEEN.ADD, and compares them.

Each gets the same batches of 100 new URLs, spread over 4,096 keys, on one connection that keeps 16
to 32 batches in flight. Then each gets some of those batches again. Last, each but Kvrocks makes a
background save while it gets new batches one at a time. Every reply is checked.

WINNOW_KVROCKS names Kvrocks's program. Without it, Kvrocks is left out.
"""

from __future__ import annotations

import argparse
import math
import os
import random
import socket
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from servers import HOST, Server

BATCH = 100
KEYS = 4096
BATCHES_PER_SEND = 16
TEMPLATES = 10_007  # A prime, so that a key does not get one template twice.
ROUND = b"@@@@"
WORDS = Path("/usr/share/dict/american-english-insane")
ENDINGS = ("/", ".html", "?ref=feed", "/comments")


class Batches:
    """A batch is a template of 100 URLs with the number of its round filled in, which is quick.

    A URL has one of 100,000 hosts, two dictionary words and a random number. Only URLs of different
    keys have these in common, so the templates do not help compression.
    """

    def __init__(self) -> None:
        draw = random.Random(1)
        words = [word for word in WORDS.read_text().split() if word.isascii() and word.isalpha()]
        hosts = [f"https://www.{word.lower()}.com" for word in draw.sample(words, 100_000)]
        count = TEMPLATES * BATCH
        urls = [
            f"{host}/{section}/{title}-{draw.getrandbits(20)}".lower().encode()
            + ROUND
            + ending.encode()
            for host, section, title, ending in zip(
                *(draw.choices(each, k=count) for each in (hosts, words, words, ENDINGS))
            )
        ]
        self.mean_bytes = sum(map(len, urls)) / count
        self._templates = [
            b"".join(b"$%d\r\n%s\r\n" % (len(url), url) for url in urls[first : first + BATCH])
            for first in range(0, count, BATCH)
        ]

    def commands(self, name: bytes, numbers: Iterable[int]) -> Iterator[bytes]:
        start = b"*%d\r\n$%d\r\n%s\r\n$9\r\nurls:" % (BATCH + 2, len(name), name)
        for number in numbers:
            urls = self._templates[number % TEMPLATES].replace(
                ROUND, b"%04d" % (number // TEMPLATES)
            )
            yield b"%s%04d\r\n%s" % (start, number % KEYS, urls)


class Connection:
    def __init__(self, server: Server) -> None:
        self._socket = socket.create_connection((HOST, server.port), timeout=60)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._replies = self._socket.makefile("rb")

    def send(self, commands: bytes) -> None:
        self._socket.sendall(commands)

    def expect(self, replies: bytes) -> None:
        for first in range(0, len(replies), 4096):
            part = replies[first : first + 4096]
            if (got := self._replies.read(len(part))) != part:
                raise SystemExit(f"a reply is wrong: {got[:200]!r}")

    def rate_of(self, commands: Iterator[bytes], reply: bytes) -> float:
        """Items a second."""
        start = time.perf_counter()
        sent = waiting = 0
        while some := list(islice(commands, BATCHES_PER_SEND)):
            self.send(b"".join(some))
            self.expect(reply * waiting)
            waiting = len(some)
            sent += waiting
        self.expect(reply * waiting)
        return sent * BATCH / (time.perf_counter() - start)

    def times_of(self, commands: Iterator[bytes], reply: bytes) -> Iterator[float]:
        for command in commands:
            start = time.perf_counter()
            self.send(command)
            self.expect(reply)
            yield time.perf_counter() - start


def memory_of(server: Server, field: str) -> int:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024


def cpu_seconds_of(server: Server, thread: str = "") -> float:
    fields = Path(f"/proc/{server.pid}/{thread}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Kvrocks(Server):
    """It has its own defaults, which include a Bloom filter and a block cache of up to 4 GiB."""

    def __init__(self, folder: Path, settings: str) -> None:
        super().__init__(folder, None, first_arguments=settings.split())
        self.program = os.environ["WINNOW_KVROCKS"]
        self.settings = {"bind": HOST, "port": self.port, "dir": folder, "log_dir": "stdout"}

    def info(self, field: str) -> str:
        text: str = self("INFO").decode()
        return text.partition(f"\n{field}:")[2].partition("\r")[0]


def times_during_save(server: Server, times: Iterator[float]) -> list[float]:
    """At most 1,000 batches a second, so that the sets do not grow much meanwhile."""
    start = time.perf_counter()
    server("BGSAVE")
    during = [time.perf_counter() - start]  # Other clients wait for the fork too.
    while server.info("rdb_bgsave_in_progress") == "1":
        for each in islice(times, 100):
            during.append(each)
            time.sleep(0.001)
    if server.info("rdb_last_bgsave_status") != "ok":
        raise SystemExit(server.log())
    return during


def measure(server: Server, name: bytes, batches: Batches, count: int) -> dict[str, float]:
    all_new, none_new = b":%d\r\n" % BATCH, b":0\r\n"
    if name != b"SADD":
        all_new, none_new = (b"*%d\r\n" % BATCH + b":%d\r\n" % flag * BATCH for flag in (1, 0))
    items = count * BATCH
    connection = Connection(server)
    client_start = time.process_time()
    rate = connection.rate_of(batches.commands(name, range(count)), all_new)
    figures = {
        "new URLs, thousands a second": rate / 1e3,
        "  CPU of the server, ns each": cpu_seconds_of(server) / items * 1e9,
        "  CPU of the client, ns each": (time.process_time() - client_start) / items * 1e9,
    }
    if not isinstance(server, Kvrocks):  # Its commands run on other threads.
        seconds = cpu_seconds_of(server, f"task/{server.pid}")
        figures["  CPU of its main thread, ns each"] = seconds / items * 1e9
    repeats = random.Random(2).sample(range(count), min(count, 10_000))
    rate = connection.rate_of(batches.commands(name, repeats), none_new)
    figures["repeated URLs, thousands a second"] = rate / 1e3
    figures["resident memory, MB"] = memory_of(server, "VmRSS") / 1e6
    figures["  its own, and not the page cache's"] = memory_of(server, "RssAnon") / 1e6
    figures["resident memory at its peak, MB"] = memory_of(server, "VmHWM") / 1e6
    if isinstance(server, Kvrocks):
        return figures
    if stored := int(server.info("winnow_table_keys") or 0):
        for part, field in (
            ("filters", "filter_memory"),
            ("indexes", "index_memory"),
            ("tables", "table"),
        ):
            figures[f"{part}, bytes each"] = int(server.info(f"winnow_{field}_bytes")) / stored

    start = time.perf_counter()
    more = batches.commands(name, range(count, TEMPLATES * 10_000))
    times = sorted(times_during_save(server, connection.times_of(more, all_new)))
    figures["background save, seconds"] = time.perf_counter() - start
    figures["  median reply, ms"] = times[len(times) // 2] * 1e3
    figures["  slowest reply, ms"] = times[-1] * 1e3
    figures["RDB file, bytes each"] = (server.folder / "dump.rdb").stat().st_size / items
    if name != b"SADD":
        server.kill()
        start = time.perf_counter()
        server.start(patience_seconds=math.inf)
        figures["restart from it, seconds"] = time.perf_counter() - start
        Connection(server).rate_of(batches.commands(name, repeats[:1000]), none_new)
    return figures


def print_table(results: dict[str, dict[str, float]]) -> None:
    """The last server has every figure, and the ratios are its own to each of the others'."""
    *peers, last = results
    print(f"{'':40}", *(f"{name:>10}" for name in [*results, *(f"/{peer}" for peer in peers)]))
    for label, figure in results[last].items():
        others = [results[peer].get(label) for peer in peers]
        cells = [f"{each:10,.2f}" if each else " " * 10 for each in [*others, figure]]
        cells += [f"{figure / other:10.3f}" if other else " " * 10 for other in others]
        print(f"{label:40}", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, default=50, help="of URLs (default 50)")
    parser.add_argument("--module", default="", help='its arguments, such as "memory 256mb"')
    parser.add_argument("--folder", default="build", help="for the servers' files (default build)")
    parser.add_argument("--kvrocks", default="", help='its arguments, such as "--workers 2"')
    parser.add_argument("--only", choices=["SADD", "Kvrocks", "SEEN.ADD"], action="append")
    arguments = parser.parse_args()
    count = round(arguments.millions * 1e6 / BATCH)
    if not 0 < count <= 5_000 * TEMPLATES:
        parser.error("--millions must be from 0.0001 to 5000")

    batches = Batches()
    print(f"{count * BATCH:,} URLs of {batches.mean_bytes:.1f} bytes", flush=True)
    makers: dict[str, Callable[[Path], Server]] = {
        "SADD": lambda folder: Server(folder, None),
        "Kvrocks": lambda folder: Kvrocks(folder, arguments.kvrocks),
        "SEEN.ADD": lambda folder: Server(folder, arguments.module),
    }
    if "WINNOW_KVROCKS" not in os.environ:
        del makers["Kvrocks"]
    results = {}
    for name in (name for name in makers if name in (arguments.only or makers)):
        with (
            tempfile.TemporaryDirectory(dir=os.path.abspath(arguments.folder)) as folder,
            makers[name](Path(folder)) as server,
        ):
            versions = (server.info(f"{kind}_version") for kind in ("kvrocks", "valkey", "redis"))
            print(f"{name} on version {next(filter(None, versions))}...", flush=True)
            command = b"SEEN.ADD" if name == "SEEN.ADD" else b"SADD"
            results[name] = measure(server, command, batches, count)
    print_table(results)


if __name__ == "__main__":
    main()
