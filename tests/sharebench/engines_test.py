"""sharebench at a small size. It fails by itself unless each item is new exactly once."""

import os
import subprocess

ENGINES = ["alone", "shared", "set-alone", "set-shared", "lmdb", "sqlite", "sqlite-unsafe"]


def sharebench(*arguments):
    command = [os.environ["SHAREBENCH"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_every_engine_gets_a_row(tmp_path):
    run = sharebench(tmp_path / "set", *ENGINES, "--num=2000", "--processes=3")
    assert run.returncode == 0, run.stderr
    rows = [line.split()[:2] for line in run.stdout.splitlines()[1:]]
    assert rows == [[name, "1" if name.endswith("alone") else "3"] for name in ENGINES]
    assert not (tmp_path / "set").exists()


def test_a_folder_that_exists_is_left_alone(tmp_path):
    (tmp_path / "mine").write_text("kept")
    assert "it exists" in sharebench(tmp_path, "shared", "--num=10").stderr
    assert (tmp_path / "mine").read_text() == "kept"
