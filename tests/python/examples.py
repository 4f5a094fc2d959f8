"""Runs the Python blocks of a page: `python examples.py PAGE`.

Each block runs by itself in an empty folder, and must print what its "# Prints: " comments say.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path


def blocks_of(page: Path) -> list[str]:
    blocks = re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    assert blocks, f"{page} has no Python"
    return blocks


def check_block(code: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)
    assert printed.splitlines() == re.findall(r"# Prints: (.*)", code), f"{code}\ngave\n{printed}"


if __name__ == "__main__":
    for block in blocks_of(Path(sys.argv[1])):
        check_block(block)
