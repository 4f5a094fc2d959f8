"""Clients add overlapping items to a cluster while faults strike, and their answers are checked.

Connections are cut all the time. One after another, servers are paused and killed, and slots move.
There are two runs. In the first every replica confirms each change and no client is killed, so each
item must be told new exactly once. In the second nothing is confirmed and clients are killed too,
so each item must be told new at least once. The seed fixes the faults, but not their timing.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import redis

import winnow
from servers import HOST, Cluster, Server, start_cluster, wait_until

CLIENTS = 4
ITEMS_PER_SECOND = 3000  # At which the window moves that all clients draw from.
WINDOW = 2000
BATCH = 100
NODE_TIMEOUT_SECONDS = 2
PATIENCE_SECONDS = 120


def entries_of(diary: Path) -> Iterator[tuple[str, list[str]]]:
    for line in diary.read_text().splitlines():
        if line.endswith(" ."):  # A kill may have cut it short.
            kind, *items, _ = line.split()
            yield kind, items


def run_client(url: str, diary: Path, seed: str, uses_claims: bool, start: float) -> None:
    """Adds until there is a file `stop`. After a kill it first does its last batch again."""
    draw = random.Random(seed)
    diary.touch()
    last = dict(entries_of(diary)).get("offered", [])
    with open(diary, "a", buffering=1) as file:

        def note(kind: str, items: list[str]) -> None:
            file.write(f"\n{kind} {' '.join(items)} .\n")

        def add(seen: winnow.SeenSet, items: list[str]) -> None:
            note("offered", items)
            while True:
                try:
                    with seen.claim() as claim:
                        is_new = (claim.add_many if uses_claims else seen.add_many)(items)
                        note("new", list(itertools.compress(items, is_new)))
                    return
                except (winnow.AbortedError, winnow.UnavailableError) as error:
                    note("raised", [type(error).__name__])

        with winnow.SeenSet(url) as seen:
            add(seen, last)
            while not diary.with_name("stop").exists():
                first = int((time.monotonic() - start) * ITEMS_PER_SECOND)
                add(seen, [str(first + draw.randrange(WINDOW)) for _ in range(BATCH)])


class Run:
    def __init__(self, cluster: Cluster, folder: Path, seed: int, is_exact: bool) -> None:
        self.cluster = cluster
        self.nodes = cluster.primaries + cluster.replicas
        self.folder = folder
        self.seed = seed
        self.is_exact = is_exact
        self.draw = random.Random(seed)
        self.faults: Counter[str] = Counter()
        hosts = ",".join(f"{HOST}:{node.port}" for node in self.nodes)
        self.url = f"valkey://crawler:word@{hosts}/items?timeout=12&wait={int(is_exact)}"
        self.start = time.monotonic()
        self.clients = [self.start_client(number) for number in range(CLIENTS)]

    def start_client(self, number: int) -> multiprocessing.process.BaseProcess:
        diary, seed = (
            self.folder / f"client-{number}",
            f"{self.seed}/{number}/{self.faults.total()}",
        )
        client = multiprocessing.get_context("spawn").Process(
            target=run_client,
            args=(self.url, diary, seed, number % 2 == 1, self.start),
            daemon=True,
        )
        client.start()
        return client

    def primaries(self) -> list[Server]:
        return [node for node in self.nodes if node.info("role") == "master"]

    def is_whole(self) -> bool:
        with contextlib.suppress(redis.RedisError):
            views = {tuple((s[0], s[2][1]) for s in n("CLUSTER", "SLOTS")) for n in self.nodes}
            links = [node.info("master_link_status") for node in self.nodes]
            states = [b"cluster_state:ok" in node("CLUSTER", "INFO") for node in self.nodes]
            states += [b"fail" not in node("CLUSTER", "NODES") for node in self.nodes]
            states += ["state=online" in node.info("slave0") for node in self.primaries()]
            return len(views) == 1 and links.count("up") == 3 and all(states)
        return False

    def cut_connections(self, stop: threading.Event) -> None:
        draw = random.Random(self.seed)
        while not stop.wait(draw.uniform(0, 0.4)):
            with (
                contextlib.suppress(redis.RedisError),
                contextlib.closing(
                    redis.Redis(HOST, draw.choice(self.nodes).port, socket_timeout=0.2)
                ) as node,
            ):
                self.faults["cut"] += node.execute_command("CLIENT", "KILL", "USER", "crawler")

    def pause(self) -> None:
        node = self.draw.choice(self.nodes)
        os.kill(node.pid, signal.SIGSTOP)
        time.sleep(self.draw.uniform(0.1, 2.5 * NODE_TIMEOUT_SECONDS))
        os.kill(node.pid, signal.SIGCONT)

    def kill(self) -> None:
        node = self.draw.choice(self.nodes)
        if self.draw.random() < 0.5:
            node("BGSAVE", "SCHEDULE")
            time.sleep(self.draw.uniform(0, 0.5))
        node.kill()
        time.sleep(self.draw.choice([0, 2.5 * NODE_TIMEOUT_SECONDS]))
        node.start(PATIENCE_SECONDS)

    def move_slots(self) -> None:
        source, target = self.draw.sample(self.primaries(), 2)
        for slot in self.draw.sample(source.own_slots(), 100):
            wait_until(partial(self.try_move, slot, source, target), "it moves", PATIENCE_SECONDS)
        self.wait_for_replica(target)

    def try_move(self, slot: int, source: Server, target: Server) -> bool:
        try:
            self.cluster.move_slot(slot, source, target)
        except redis.ResponseError as error:
            if not str(error).startswith("NOREPLICAS"):  # Valkey waits only briefly for them.
                raise
            return slot in target.own_slots() and slot not in source.own_slots()
        return True

    def move_slots_atomically(self) -> None:
        source, target = self.draw.sample(self.primaries(), 2)
        slots = sorted(self.draw.sample(source.own_slots(), 100))
        ranges = [end for slot in slots for end in (slot, slot)]
        if source.info("valkey_version"):
            source("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", *ranges, "NODE", target.node_id())
        else:
            target("CLUSTER", "MIGRATION", "IMPORT", *ranges)
        wait_until(lambda: slots[0] in target.own_slots(), "they have moved", PATIENCE_SECONDS)
        self.wait_for_replica(target)

    def wait_for_replica(self, primary: Server) -> None:
        """No client's WAIT covers the keys that a migration has brought."""
        primary("SPUBLISH", self.channel_of(primary), "")
        primary("WAIT", 1, 10_000)

    def channel_of(self, primary: Server) -> int:
        slots = set(primary.own_slots())
        return next(n for n in itertools.count() if primary("CLUSTER", "KEYSLOT", n) in slots)

    def kill_client(self) -> None:
        """Only one that uses claims, since an add counts an item as seen before it is noted."""
        number = self.draw.randrange(1, CLIENTS, 2)
        self.clients[number].kill()
        self.clients[number].join()
        self.clients[number] = self.start_client(number)

    def strike(self, seconds: float) -> None:
        faults = [self.pause, self.kill, self.kill, self.move_slots]
        version = self.nodes[0].info("valkey_version") or self.nodes[0].info("redis_version")
        least = (9, 0) if self.nodes[0].info("valkey_version") else (8, 4)
        faults += [self.move_slots_atomically] * (tuple(map(int, version.split("."))) >= least)
        faults += [self.kill_client] * (0 if self.is_exact else 2)
        stop = threading.Event()
        cutter = threading.Thread(target=self.cut_connections, args=[stop], daemon=True)
        cutter.start()
        while time.monotonic() < self.start + seconds:
            time.sleep(self.draw.uniform(0.5, 1.5))
            wait_until(self.is_whole, "the cluster is whole", PATIENCE_SECONDS)
            fault = self.draw.choice(faults)
            fault()
            self.faults[fault.__name__] += 1
        stop.set()
        cutter.join()
        wait_until(self.is_whole, "the cluster is whole", PATIENCE_SECONDS)
        (self.folder / "stop").touch()
        for client in self.clients:
            client.join(PATIENCE_SECONDS)
            if client.exitcode != 0:
                sys.exit(f"a client has ended with {client.exitcode}")

    def check(self) -> bool:
        noted: dict[str, Counter[str]] = {kind: Counter() for kind in ("offered", "new", "raised")}
        for diary in self.folder.glob("client-*"):
            for kind, items in entries_of(diary):
                noted[kind].update(items)
        offered, new = noted["offered"], noted["new"]
        never = sum(item not in new for item in offered)
        again = sum(count > 1 for count in new.values())
        with winnow.SeenSet(self.url) as seen:
            members = len(seen)
        epochs = self.nodes[0]("CLUSTER", "INFO").partition(b"current_epoch:")[2].split()[0]
        print(f"  faults: {dict(self.faults)}; the cluster's epoch is {int(epochs)}")
        print(
            f"  {offered.total():,} adds of {len(offered):,} items; raised: {dict(noted['raised'])}"
        )
        print(f"  never told new: {never}; told new again: {again}; in the set: {members:,}")
        is_exact = again == 0 and members == len(offered)
        return bool(offered) and never == 0 and (is_exact or not self.is_exact)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300, help="of each run (default 300)")
    parser.add_argument("--seed", type=int, default=random.randrange(2**32))
    parser.add_argument("--only", choices=["exact", "unconfirmed"], help="one of the two runs")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else ["exact", "unconfirmed"]:
        print(f"The {name} run, with --seed {arguments.seed}", flush=True)
        with (
            tempfile.TemporaryDirectory(prefix="winnow-chaos-") as folder,
            start_cluster(
                Path(folder),
                3,
                3,
                "memory 16mb",
                cluster_node_timeout=NODE_TIMEOUT_SECONDS * 1000,
                cluster_allow_replica_migration="no",
                user="crawler on >word ~* +@all",
            ) as cluster,
        ):
            run = Run(cluster, Path(folder), arguments.seed, name == "exact")
            run.strike(arguments.seconds)
            if not run.check():
                sys.exit("That is wrong.")


if __name__ == "__main__":
    main()
