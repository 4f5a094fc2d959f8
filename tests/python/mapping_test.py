"""A table that is cut short raises an error, whenever faulthandler takes the signal."""

import subprocess
import sys

import pytest

PROGRAM = """
import faulthandler, glob, mmap, os, sys, time
import winnow

faulthandler.disable()
if sys.argv[1] == "before":
    faulthandler.enable()
seen = winnow.SeenSet("seen")
items = [f"https://example.org/{number}" for number in range(30_000)]
seen.add_many(items)
seen.close()
db = winnow.open("seen")
assert items[0] in db
(table,) = glob.glob("seen/*.sst")
assert os.path.abspath(table) in open("/proc/self/maps").read()
if sys.argv[1] == "after":
    faulthandler.enable()
    time.sleep(0.011)
os.truncate(table, 5000)
try:
    items[-1] in db
except winnow.Error as error:
    print(error, flush=True)

with open("other", "w+b") as other:
    other.truncate(8192)
    pages = mmap.mmap(other.fileno(), 8192)
    other.truncate(0)
    pages[5000]
"""


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_cut_table_raises_and_another_fault_reaches_faulthandler(when: str) -> None:
    command = [sys.executable, "-c", PROGRAM, when]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ".sst: " in done.stdout, done.stderr
    assert "Fatal Python error: Bus error" in done.stderr
    assert done.returncode != 0
