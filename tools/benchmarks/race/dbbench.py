"""Builds and runs dbbench."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build-race"

Json = dict[str, Any]


class RaceError(Exception):
    """Ends the run with a message."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def build(peers: Path | None) -> Path:
    """Makes a release build of dbbench with the peers under `peers`, or else the system's."""
    if peers and not (peers / "include").is_dir():
        raise RaceError(f"--peers: {peers} has no include folder")
    say(f"Building dbbench in {BUILD}")
    configure = ["cmake", "-S", str(ROOT), "--preset", "release", "-B", str(BUILD)]
    # Forgets where libraries were found, since the prefix may have changed.
    configure += ["-UWINNOW_*", "-DBUILD_TESTING=OFF"]
    configure.append(f"-DCMAKE_PREFIX_PATH={peers.resolve() if peers else ''}")
    for command in (configure, ["cmake", "--build", str(BUILD), "--target", "dbbench"]):
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode != 0:
            say(done.stdout)
            raise RaceError(
                "the build failed; tools/support/packages.sh lists the packages that it needs"
            )
    return BUILD / "bin" / "dbbench"


def run(program: Path, engine: str, benchmarks: list[str], flags: list[str]) -> Json:
    """Returns the engine's part of dbbench's JSON."""
    command = [str(program), "--json", f"--engine={engine}", *flags]
    command.append(f"--benchmarks={','.join(benchmarks)}")
    environment = dict(os.environ)
    if engine != "winnow":  # Winnow asks for its own huge pages.
        environment["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False, env=environment)
    if done.returncode != 0:
        raise RaceError(f"this failed with exit code {done.returncode}: {' '.join(done.args)}")
    part: Json = json.loads(done.stdout)["engines"][0]
    return part


def check_engines(program: Path, engines: list[str]) -> None:
    """Fails now, and not minutes into the race, if an engine was not built in."""
    for engine in engines:
        try:
            run(program, engine, ["stats"], ["--num=1"])
        except RaceError as error:
            raise RaceError(f"cannot run {engine}; see --peers and --engines in --help") from error
