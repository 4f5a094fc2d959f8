"""Runs the race, and keeps its raw figures: one JSON file for each configuration and engine."""

from __future__ import annotations

import json
import os
import platform
import statistics
import time
from dataclasses import dataclass, field
from pathlib import Path

import dbbench
from dbbench import Json, RaceError
from jobs import Job
from workloads import ENGINES, RIVALS, WORKLOADS, Configuration, Workload

NO_CONFIGURATION = Configuration(0, "")  # That of the jobs, each of which has its own keys.


@dataclass
class Heat:
    """All engines' results in one configuration."""

    configuration: Configuration
    files: dict[str, Json] = field(default_factory=dict)  # By engine.

    @property
    def engines(self) -> list[str]:
        return [engine for engine in ENGINES if engine in self.files]

    def results(self, engine: str) -> Json:
        """dbbench's results, by workload."""
        results: Json = self.files.get(engine, {}).get("results", {})
        return results

    def figure(self, engine: str, workload: str, *path: str) -> float | None:
        value = self.results(engine).get(workload)
        for name in path:
            value = None if value is None else value.get(name)
        return None if value is None else float(value)

    def nanos(self, engine: str, workload: str) -> float | None:
        """Wall-clock time for an operation."""
        rate = self.figure(engine, workload, "ops_per_second")
        return 1e9 / rate if rate else None

    def speedup(self, workload: str) -> float | None:
        """How many times as fast Winnow is as the faster rival."""
        ours = self.nanos("winnow", workload)
        rivals = [nanos for rival in RIVALS if (nanos := self.nanos(rival, workload))]
        return min(rivals) / ours if ours and rivals else None


def describe_machine() -> str:
    model = platform.machine()
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            model = line.partition(":")[2].strip()
    return f"{len(os.sched_getaffinity(0))} cores of {model}"


def read_json(path: Path) -> Json:
    try:
        content: Json = json.loads(path.read_text())
    except ValueError as error:
        raise RaceError(f"{path} is not JSON: {error}") from error
    return content


def medians(rounds: list[Json]) -> Json:
    """One workload's result, with each figure's median over the rounds that have it."""
    merged: Json = {}
    for name, first in rounds[0].items():
        values = [each[name] for each in rounds if each.get(name) is not None]
        if isinstance(first, dict):
            merged[name] = medians(values)
        elif isinstance(first, (int, float)):
            merged[name] = statistics.median(values)
        else:
            merged[name] = first
    return merged


@dataclass
class Race:
    program: Path
    folder: Path
    seconds: float
    started: str = field(default_factory=lambda: time.strftime("%F %T UTC", time.gmtime()))
    # By file and workload.
    rounds: dict[tuple[Path, str], list[Json]] = field(default_factory=dict)

    def run(self, configuration: Configuration, engine: str, names: list[str]) -> None:
        """Runs a round of these workloads after one fill. Kept results of other workloads stay."""
        chosen: list[Workload] = [
            workload
            for workload in WORKLOADS
            if workload.name in ("fill", *names) and (workload.on_lmdb or engine != "lmdb")
        ]
        steps = [workload.step(configuration, self.seconds) for workload in chosen]
        start = time.monotonic()
        output = dbbench.run(self.program, engine, steps, configuration.flags())
        dbbench.say(f"{configuration.title}, {engine}: {time.monotonic() - start:.0f} s")

        path = self.folder / f"race-{configuration.keys}-{configuration.shape}-{engine}.json"
        names = [workload.name for workload in chosen]
        self._keep(path, configuration, engine, output, names)

    def run_job(self, job: Job, engine: str, scale: float, real_keys: Path | None) -> None:
        steps = job.benchmarks.format(seconds=self.seconds).split(",")
        start = time.monotonic()
        output = dbbench.run(self.program, engine, steps, job.flags(engine, scale, real_keys))
        dbbench.say(f"{job.title}, {engine}: {time.monotonic() - start:.0f} s")
        del output["results"][:-1]
        self._keep(
            self.folder / f"jobs-{engine}.json", NO_CONFIGURATION, engine, output, [job.name]
        )

    def _keep(
        self, path: Path, configuration: Configuration, engine: str, output: Json, names: list[str]
    ) -> None:
        results = read_json(path)["results"] if path.exists() else {}
        for name, result in zip(names, output["results"]):
            rounds = self.rounds.setdefault((path, name), [])
            rounds.append(result)
            results[name] = medians(rounds) | {"race_started": self.started, "rounds": rounds}
        content = {
            "keys": configuration.keys,
            "shape": configuration.shape,
            "engine": engine,
            "version": output["version"],
            "machine": describe_machine(),
            "results": results,
        }
        path.write_text(json.dumps(content, indent=1) + "\n")


def load_heats(folder: Path) -> list[Heat]:
    heats: dict[Configuration, Heat] = {}
    for path in folder.glob("race-*.json"):
        content = read_json(path)
        configuration = Configuration(content["keys"], content["shape"])
        heats.setdefault(configuration, Heat(configuration)).files[content["engine"]] = content
    return [heats[configuration] for configuration in sorted(heats)]


def load_jobs(folder: Path) -> Heat:
    files = map(read_json, folder.glob("jobs-*.json"))
    return Heat(NO_CONFIGURATION, {content["engine"]: content for content in files})
