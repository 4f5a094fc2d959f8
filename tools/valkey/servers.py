"""Servers and clusters on loopback, for the module's demonstration, benchmark and tests.

WINNOW_VALKEY_SERVER names the server's program, and WINNOW_VALKEY_MODULE the module.
"""

from __future__ import annotations

import contextlib
import os
import random
import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import redis

HOST = "127.0.0.1"
SLOTS = 16384
PATIENCE_SECONDS = 15

_IS_READY = re.compile("Ready to accept connections|Sentinel ID is")
_ports_given: set[int] = set()


def wait_until(
    condition: Callable[[], object], what: str, seconds: float = PATIENCE_SECONDS
) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.005)


def free_port() -> int:
    """One below those that the kernel hands out, so that it is still free after a restart."""
    while True:
        port = random.SystemRandom().randrange(10000, 32000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind((HOST, port))
            if port not in _ports_given:
                _ports_given.add(port)
                return port


class StartError(Exception):
    """A server ended before it was ready. The message is its log."""


class Server:
    """One server with a folder of its own. Calling it runs a command, and gives the raw reply."""

    def __init__(
        self,
        folder: Path,
        module: str | None = "",
        launcher: Sequence[str] = (),
        first_arguments: Sequence[str] = (),
        **settings: object,
    ) -> None:
        """Prepare it. `module` is the module's arguments after `dir`, or None to load no module."""
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.program = os.environ["WINNOW_VALKEY_SERVER"]
        self.port = free_port()
        self.settings = {
            "bind": HOST,
            "port": self.port,
            "cluster_port": free_port(),
            "save": "",
            "enable_debug_command": "local",
            "repl_diskless_sync_delay": 0,
            **settings,
        }
        self._module = module
        self._launcher = launcher
        self._first_arguments = first_arguments
        self._process: subprocess.Popen[bytes] | None = None
        self.client = redis.Redis(HOST, self.port, socket_timeout=PATIENCE_SECONDS)
        self.client.response_callbacks.clear()

    def start(self, patience_seconds: float = PATIENCE_SECONDS) -> None:
        # setpriv has it killed if this process dies.
        command = ["setpriv", "--pdeathsig", "KILL", *self._launcher]
        command += [self.program, *self._first_arguments]
        for name, value in self.settings.items():
            command += ["--" + name.replace("_", "-"), *(str(value).split() or [""])]
        if self._module is not None:
            command += ["--loadmodule", os.path.abspath(os.environ["WINNOW_VALKEY_MODULE"])]
            command += ["dir", "winnow", *self._module.split()]
        with open(self.folder / "log", "wb") as log:
            process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        self._process = process
        wait_until(
            lambda: process.poll() is not None or _IS_READY.search(self.log()),
            "the server is ready",
            patience_seconds,
        )
        if process.poll() is not None:
            raise StartError(self.log())

    def kill(self) -> None:
        """As kill -9 does."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()
        self.client.connection_pool.disconnect()

    def __enter__(self) -> Server:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    def __call__(self, *command: object) -> Any:  # noqa: ANN401
        return self.client.execute_command(*command)

    @property
    def pid(self) -> int:
        assert self._process is not None
        return self._process.pid

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def info(self, field: str) -> str:
        """A field of INFO, or "" if it has none of this name."""
        text: str = self("INFO", "everything").decode()
        return text.partition(f"\n{field}:")[2].partition("\r")[0]

    def wait_for_info(self, field: str, value: str) -> None:
        wait_until(lambda: self.info(field) == value, f"{field} is {value}")

    def node_id(self) -> bytes:
        return bytes(self("CLUSTER", "MYID"))

    def own_slots(self) -> list[int]:
        """Those that this node of a cluster believes to be its own."""
        return [
            slot
            for first, last, owner, *_ in self("CLUSTER", "SLOTS")
            if owner[1] == self.port
            for slot in range(first, last + 1)
        ]


class Cluster:
    """Each primary has an equal share of the slots, and the replica at its own index, if any."""

    def __init__(self, primaries: list[Server], replicas: list[Server]) -> None:
        self.primaries = primaries
        self.replicas = replicas
        nodes = primaries + replicas
        for index, node in enumerate(primaries):
            first, end = (SLOTS * each // len(primaries) for each in (index, index + 1))
            node("CLUSTER", "ADDSLOTSRANGE", first, end - 1)
        for index, node in enumerate(nodes):
            node("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            for other in nodes[:index]:
                node("CLUSTER", "MEET", HOST, other.port, other.settings["cluster_port"])
        ids = [node.node_id() for node in nodes]
        wait_until(
            lambda: all(each in node("CLUSTER", "NODES") for node in nodes for each in ids),
            "the nodes have met",
        )
        for primary, replica in zip(primaries, replicas):
            replica("CLUSTER", "REPLICATE", primary.node_id())
        for replica in replicas:
            replica.wait_for_info("master_link_status", "up")
        wait_until(
            lambda: all(
                b"cluster_state:ok" in node("CLUSTER", "INFO")
                and node("CLUSTER", "NODES").count(b"slave") == len(replicas)
                for node in nodes
            ),
            "the cluster is up",
        )

    def move_slot(self, slot: int, source: Server, target: Server) -> None:
        """Key by key, as the servers' own tool does."""
        target("CLUSTER", "SETSLOT", slot, "IMPORTING", source.node_id())
        source("CLUSTER", "SETSLOT", slot, "MIGRATING", target.node_id())
        while keys := source("CLUSTER", "GETKEYSINSLOT", slot, 100):
            source("MIGRATE", HOST, target.port, "", 0, 300_000, "KEYS", *keys)
        for node in target, source:
            node("CLUSTER", "SETSLOT", slot, "NODE", target.node_id())

    def url(self, name: str) -> str:
        return f"valkey://{HOST}:{self.primaries[0].port}/{name}"


@contextlib.contextmanager
def start_cluster(
    folder: Path,
    primaries: int,
    replicas: int,
    module: str = "",
    **settings: Any,  # noqa: ANN401
) -> Iterator[Cluster]:
    with contextlib.ExitStack() as stack:
        nodes = [
            stack.enter_context(
                Server(folder / f"node-{index}", module, cluster_enabled="yes", **settings)
            )
            for index in range(primaries + replicas)
        ]
        yield Cluster(nodes[:primaries], nodes[primaries:])


def start_sentinel(folder: Path, name: str, primary: Server) -> Server:
    """Use it in a `with` statement."""
    sentinel = Server(folder, None, first_arguments=["sentinel.conf", "--sentinel"])
    (folder / "sentinel.conf").write_text(f"sentinel monitor {name} {HOST} {primary.port} 1\n")
    return sentinel
