"""The module under a wrong clock, a service's limits, and TLS."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
from workload import url_of

import winnow
from servers import HOST, Server, free_port, wait_until

Start = Callable[..., Server]

CLOCK_A_DAY_AHEAD = """
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (syscall(SYS_clock_gettime, clock, time) != 0) return -1;
  time->tv_sec += clock == CLOCK_REALTIME ? 86400 : 0;
  return 0;
}
"""

# Runs a command that dies if it makes one of the calls in systemd's @resources that set a priority.
WITHOUT_PRIORITIES = """
import ctypes, os, sys
library = ctypes.CDLL("libseccomp.so.2")
library.seccomp_init.restype = ctypes.c_void_p
allow, kill = ctypes.c_uint32(0x7FFF << 16), ctypes.c_uint32(1 << 31)
rules = ctypes.c_void_p(library.seccomp_init(allow))
for call in b"setpriority sched_setattr sched_setparam sched_setscheduler ioprio_set".split():
    assert library.seccomp_rule_add(rules, kill, library.seccomp_syscall_resolve_name(call), 0) == 0
assert library.seccomp_load(rules) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""


def add_random_items(server: Server) -> None:
    server("SEEN.ADD", "set", *(os.urandom(1000) for _ in range(100)))


def test_item_with_a_ttl_is_kept_after_the_clock_has_gone_back(start: Start) -> None:
    server = start()
    server.kill()
    clock = server.folder / "clock.so"
    compile_it = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", clock]
    plain = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    subprocess.run(compile_it, input=CLOCK_A_DAY_AHEAD, text=True, check=True, env=plain)
    start_clock = "import winnow\nwith winnow.open('winnow/store') as db: db.put('z', '', ttl=1)"
    ahead = {**os.environ, "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')}:{clock}"}
    subprocess.run([sys.executable, "-c", start_clock], cwd=server.folder, env=ahead, check=True)

    server.start()
    assert [server("SEEN.ADDEX", "set", 600_000, "a") for _ in range(2)] == [[1], [0]]
    with winnow.SeenSet(url_of(server), ttl=600) as seen:
        assert [seen.add("a"), seen.add("a")] == [True, False]
    expiry_ms = server("SEEN.SCAN", "set", 0, "WITHDETAILS")[1][2]
    assert expiry_ms / 1000 > int(server("TIME")[0]) + 80_000


def test_server_that_may_not_set_priorities_lives_through_compactions(start: Start) -> None:
    server = start("memory 1mb", [sys.executable, "-c", WITHOUT_PRIORITIES])
    wait_until(
        lambda: add_random_items(server) or int(server.info("winnow_compactions")) > 1,
        "it has compacted",
    )


def test_tables_leave_descriptors_for_every_client(start: Start) -> None:
    server = start("memory 1mb", maxclients=20)
    tables = lambda: len(list((server.folder / "winnow/store").glob("*.sst")))  # noqa: E731
    wait_until(lambda: add_random_items(server) or tables() > 160, "there are many tables", 60)
    server("SEEN.CARD", "set")
    server("DEBUG", "DIGEST")  # It reads every table.
    clients = [socket.create_connection((HOST, server.port)) for _ in range(19)]
    for client in clients:
        client.sendall(b"PING\r\n")
    assert [client.recv(100) for client in clients] == [b"+PONG\r\n"] * 19


@pytest.mark.parametrize("name", [f"IP:{HOST}", "DNS:elsewhere.invalid"])
def test_tls_needs_a_certificate_for_the_host(start: Start, tmp_path: Path, name: str) -> None:
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    start(tls_port=port, tls_key_file=key, tls_cert_file=certificate, tls_auth_clients="no")
    url = f"valkeys://{HOST}:{port}/name?ssl_ca_certs={certificate}"
    if name.startswith("IP"):
        with winnow.SeenSet(url) as seen:
            assert seen.add("a")
    else:
        with pytest.raises(winnow.UnavailableError, match="not valid for"):
            winnow.SeenSet(url)
