"""dbbench's large values and empty ranges, and the names that it shares with db_bench."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

import pytest

LARGE_VALUES = "--num=100 --key_shape=random --value_size=16KiB --compression_ratio=1"


def dbbench(flags: str) -> subprocess.CompletedProcess[str]:
    command = [os.environ["DBBENCH"], "--write_buffer_size=256KiB", *flags.split()]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def results(flags: str) -> list[dict[str, Any]]:
    run = dbbench(f"--json {flags}")
    if "was built without" in run.stderr:
        pytest.skip(run.stderr)
    assert run.returncode == 0, run.stderr
    return list(json.loads(run.stdout)["engines"][0]["results"])


def operations(flags: str) -> list[int]:
    return [result["operations"] for result in results(flags)]


each_engine = pytest.mark.parametrize("engine", ["winnow", "rocksdb", "leveldb", "lmdb"])


@each_engine
def test_large_values_are_written_in_rounds_and_read_back(engine: str, tmp_path: Path) -> None:
    steps = "filluniquerandom:rounds=2,readrandom,overwrite:rounds=3:threads=2,readseq"
    fill, read, overwrite, scan = results(
        f"--engine={engine} --db={tmp_path} {LARGE_VALUES} --benchmarks={steps}"
    )
    assert [step["operations"] for step in (fill, overwrite, scan)] == [200, 300, 100]
    assert read["found"] == 100
    assert overwrite["live_bytes"] == 100 * (8 + 16384)
    assert overwrite["space_amplification"] == overwrite["disk_bytes"] / overwrite["live_bytes"]
    assert overwrite["space_amplification"] >= 1
    assert overwrite["peak_space_amplification"] >= overwrite["space_amplification"]
    assert engine == "lmdb" or fill["write_amplification"] >= 1
    assert any(tmp_path.glob("*.blob")) == (engine == "rocksdb")


def test_rocksdb_has_no_blob_files_if_told_so(tmp_path: Path) -> None:
    flags = f"--engine=rocksdb --db={tmp_path} {LARGE_VALUES} --large_value_bytes=0"
    results(f"{flags} --benchmarks=fillseq,flush")
    assert any(tmp_path.glob("*.sst"))
    assert not any(tmp_path.glob("*.blob"))


def test_a_fill_replaces_a_store_with_value_files(tmp_path: Path) -> None:
    flags = f"--db={tmp_path} {LARGE_VALUES} --benchmarks=fillseq"
    results(flags)
    (tmp_path / "009999.val").write_text("old")
    results(flags)
    assert not (tmp_path / "009999.val").exists()


@each_engine
@pytest.mark.parametrize("shape", ["random", "sparse"])
def test_about_one_range_in_a_thousand_holds_a_key(engine: str, shape: str) -> None:
    steps = "filluniquerandom,flush,emptyranges,nearranges,readmissing:reads=500,readseq"
    _, _, empty, near, missing, scan = results(
        f"--engine={engine} --key_shape={shape} --num=5000 --reads=10000 --benchmarks={steps}"
    )
    assert (missing["found"], scan["operations"]) == (0, 5000)
    for ranges in (empty, near):
        assert ranges["lookups"] == 10000
        assert 1 <= ranges["found"] <= 30
        assert engine == "lmdb" or ranges["blocks_touched_per_1000"] > 900


@pytest.mark.parametrize(
    "engine", ["winnow", "winnow --map_files=false", "rocksdb", "leveldb", "lmdb"]
)
@pytest.mark.parametrize(
    ("flags", "new_share"),
    [
        ("--key_shape=url --value_size=0 --batch_size=100 --threads=2", 0.4),
        ("--key_shape=digest --value_size=8 --repeat_ratio=0.3", 0.7),
    ],
)
def test_seen_set_stores_each_new_key_once(engine: str, flags: str, new_share: float) -> None:
    adds, scan = results(
        f"--engine={engine} --num=10000 {flags} --benchmarks=seenset,readseq:threads=1"
    )
    assert adds["operations"] == 10000
    assert scan["operations"] == pytest.approx(10000 * new_share, abs=200)


def test_hash_set_runs_only_the_seen_set() -> None:
    flags = "--engine=hashset --num=1000 --value_size=0"
    assert operations(f"{flags} --benchmarks=seenset,seenset:batch_size=7") == [1000, 1000]
    for more in "fillseq", "seenset:threads=2":
        assert "hashset runs only seenset" in dbbench(f"{flags} --benchmarks={more}").stderr


@pytest.mark.parametrize("via", ["set", "claims", "claim"])
def test_seen_set_through_a_named_set(via: str) -> None:
    flags = f"--num=1000 --value_size=0 --via={via}"
    steps = "seenset,seenset:batch_size=7:threads=2"
    assert operations(f"{flags} --benchmarks={steps}") == [1000, 1000]
    for more in "--benchmarks=seenset,readseq", "--benchmarks=seenset --engine=hashset":
        assert "--via is for runs of only seenset" in dbbench(f"{flags} {more}").stderr


def test_each_thread_does_its_writes() -> None:
    steps = "fillrandom,overwrite,updaterandom,readrandomwriterandom,readrandom,deleterandom"
    flags = f"--num=400 --threads=2 --benchmarks={steps}"
    assert operations(f"{flags} --writes=50 --reads=30") == [100, 100, 100, 100, 60, 400]
    assert operations(f"{flags} --writes=50 --reads=70") == [100, 100, 140, 140, 140, 400]
    assert operations(f"{flags} --writes=-1 --reads=-1") == [400, 400, 800, 800, 800, 400]


def test_updates_and_mixed_writes_reach_the_store() -> None:
    steps = "updaterandom,readseq,readrandomwriterandom,readrandomwriterandom:readwritepercent=25"
    update, scan, usual, chosen = results(f"--num=2000 --benchmarks={steps}")
    assert update["found"] + scan["operations"] == update["lookups"] == 2000
    assert usual["lookups"] == pytest.approx(1800, abs=60)
    assert chosen["lookups"] == pytest.approx(500, abs=80)


def test_seek_nexts_sets_how_far_a_seek_reads() -> None:
    steps = "fillseq,flush,seekrandom:seek_nexts=0,seekrandom:seek_nexts=600"
    *_, short, long = results(f"--num=2000 --reads=100 --cache_size=0 --benchmarks={steps}")
    assert short["block_reads_per_1000"] < 1500
    assert long["block_reads_per_1000"] > 8000


def test_negative_bloom_bits_are_the_default() -> None:
    run = dbbench("--bloom_bits=-1 --json --benchmarks=stats")
    assert json.loads(run.stdout)["settings"]["bloom_bits"] == 10


def test_intervals_go_to_stderr_and_add_up() -> None:
    steps = "--num=500 --benchmarks=fillseq,flush,readrandom:duration=0.3"
    run = dbbench(f"--json {steps} --stats_interval_seconds=0.02")
    lines = re.findall(r"readrandom\S+ at [\d.]+ s: (\d+) ops.* in all (\d+) ops", run.stderr)
    done = json.loads(run.stdout)["engines"][0]["results"][2]["operations"]
    assert sum(int(part) for part, _ in lines) == int(lines[-1][1]) <= done


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--benchmarks=readrandom --writes=5", "--writes does not apply"),
        ("--benchmarks=fillseq,ycsbe --seek_nexts=5", "--seek_nexts does not apply"),
        ("--benchmarks=fillseq,readseq:rounds=2", "--rounds does not apply to readseq"),
        ("--benchmarks=ycsba --readwritepercent=5", "--readwritepercent does not apply"),
        ("--benchmarks=queue --stats_interval_seconds=1", "--stats_interval_seconds does not"),
        ("--benchmarks=emptyranges", "emptyranges needs --key_shape"),
        ("--key_shape=random --key_size=9", "--key_size does not go with"),
        ("--key_shape=sparse --num=1000 --key_size=5", "--key_size from 6 to 19"),
        ("--key_shape=sparse --key_size=20", "to 19, not 20"),
        ("--writes=0", "--writes"),
        ("--benchmarks=fillseq --repeat_ratio=0.5", "--repeat_ratio does not apply"),
        ("--benchmarks=seenset:batch_size=2", "needs --value_size=0"),
        ("--compaction_style=1", "--compaction_style"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused_by_name(flags: str, words: str) -> None:
    run = dbbench(flags)
    assert (run.returncode, run.stdout) == (2, "")
    assert words in run.stderr


@pytest.mark.parametrize("flag", ["--range_bits_per_key", "--large_value_bytes"])
def test_a_feature_that_no_engine_of_the_run_has_is_refused(flag: str) -> None:
    results("--engine=lmdb --benchmarks=stats")
    assert f"{flag} is only for winnow" in dbbench(f"--engine=lmdb {flag}=12").stderr
