"""Runs the real `winnow`, which $WINNOW names."""

import json
import os
import pty
import shlex
import subprocess
from pathlib import Path

WINNOW = os.environ["WINNOW"]


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def save(name, data):
    Path(name).write_bytes(as_bytes(data))


def run(line, stdin=b"", code=0):
    """Standard error is text, and standard output is bytes."""
    result = subprocess.run(
        [WINNOW, *shlex.split(line)], input=as_bytes(stdin), capture_output=True, timeout=300
    )
    result.stderr = result.stderr.decode()
    assert code in (None, result.returncode), f"winnow {line}: {result.stderr}"
    return result


def out(line, stdin=b"", code=0):
    return run(line, stdin, code).stdout.decode()


def refusal(line, stdin=b""):
    return run(line, stdin, code=2).stderr


def start(line):
    pipe = subprocess.PIPE
    return subprocess.Popen([WINNOW, *shlex.split(line)], stdin=pipe, stdout=pipe, bufsize=0)


def on_terminal(line, stream):
    """What the tool writes to `stream`, "stdout" or "stderr", when that is a terminal."""
    ours, theirs = pty.openpty()
    streams = {"stdout": subprocess.DEVNULL, stream: theirs}
    subprocess.run([WINNOW, *shlex.split(line)], check=True, **streams)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        return terminal.read(4096).decode()


def records(line, stdin=b"", code=0):
    return [json.loads(text) for text in run(f"{line} --json", stdin, code).stdout.splitlines()]


def contents(store):
    rows = records(f"dump {store} --hex")
    return {bytes.fromhex(row["key_hex"]): bytes.fromhex(row["value_hex"]) for row in rows}


def make_store(store, rows):
    lines = "".join(f'"{key.hex()}","{value.hex()}"\n' for key, value in rows.items())
    run(f"load {store} - --format csv --hex", lines)


def shell(script):
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", script],
        env={**os.environ, "LC_ALL": "C"},
        stdout=subprocess.PIPE,
        check=True,
    ).stdout.decode()
