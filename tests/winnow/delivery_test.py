"""`dedupe` records no row that has not arrived, wherever its output leads."""

import os
import shlex
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import pytest
from tool import WINNOW, out, refusal, run, save, shell, start


def numbered(count):
    return "".join(f"https://example.com/{number}\n" for number in range(count))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.parametrize("count", [10, 1000, 100_000])
@pytest.mark.parametrize("source", ["winnow dedupe seen rows", "cat rows | winnow dedupe seen"])
def test_rows_that_head_leaves_come_again(count, source):
    save("rows", numbered(count))
    script = source.replace("winnow", WINNOW)
    assert shell(f"set +o pipefail; {script} | head -5") == numbered(5)
    assert shell(f"{script} | cat") == numbered(count)
    assert shell(f"{script} | wc -l") == "0\n"


@pytest.mark.parametrize("reads_all", [False, True])
def test_a_socket_is_followed_as_a_pipe_is(reads_all):
    save("rows", numbered(10))
    ours, theirs = socket.socketpair()
    with ours, theirs:
        dedupe = subprocess.Popen([WINNOW, "dedupe", "seen", "rows"], stdout=theirs)
        theirs.close()
        while ours.recv(4096) and reads_all:
            pass
    assert dedupe.wait() == 0
    assert out("dedupe seen rows") == ("" if reads_all else numbered(10))


def test_a_stream_records_as_it_goes_and_only_what_was_read():
    with start("dedupe seen") as dedupe:
        dedupe.stdin.write(b"a\n")
        assert dedupe.stdout.readline() == b"a\n"
        wait_until(lambda: out("query seen --present", "a\n") == "a\n")
        dedupe.stdin.write(b"b\nc\n")
        assert dedupe.stdout.readline() == b"b\n"
    assert out("dedupe seen", "a\nb\nc\n") == "b\nc\n"


def test_an_earlier_output_is_never_destroyed():
    run("dedupe seen -o new", "a\n")
    os.chmod("new", 0o600)
    assert "--overwrite" in refusal("dedupe seen -o new", "b\n")
    assert "not UTF-8" in refusal("dedupe seen -o new --overwrite", b"b\n" * 9000 + b"\xff\n")
    assert Path("new").read_text() == "a\n"
    os.symlink("new", "link")
    assert out("dedupe seen -o link --overwrite", "a\nb\n") == ""
    assert Path("new").read_text() == "b\n"
    assert stat.S_IMODE(os.stat("new").st_mode) == 0o600
    run("dedupe seen -o empty", "a\n")
    run("dedupe seen -o empty", "c\n")
    assert sorted(os.listdir()) == ["empty", "link", "new", "seen"]


def test_two_runs_do_not_share_an_output():
    with start("dedupe one -o new") as first:
        first.stdin.write(b"a\n")
        wait_until(lambda: Path(".new.unfinished").exists() and Path(".new.unfinished").read_text())
        assert "another run" in refusal("dedupe two -o new", "b\n")
        save("new", "mine\n")
    assert (first.returncode, Path("new").read_text()) == (2, "mine\n")
    assert out("dedupe one", "a\n") == "a\n"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-o missing/new", "No such file"),
        ("-o /dev/null", "not a regular file"),
        ("-o new --exec cat", "only one"),
        ("--overwrite", "needs -o"),
        ("--exec 'cat; exit 7'", "exited with 7"),
        ("--exec 'cat; kill -9 $$'", "signal 9"),
        ("--exec 'head -5'", "before it had read every row"),
        ("--exec no-such-program", "exited with 127"),
    ],
)
def test_a_failure_records_nothing(flags, cause):
    assert cause in refusal(f"dedupe seen {flags}", numbered(10))
    assert out("dedupe seen --exec 'wc -l'", numbered(10)) == "10\n"
    assert out("dedupe seen --exec 'wc -l'", numbered(10)) == "0\n"


def test_a_late_bad_row_in_a_file_records_nothing():
    rows = "".join(f'{{"id":{number}}}\n' for number in range(30_000))
    save("rows.jsonl", rows + '{"id":tru}\n')
    assert "rows.jsonl:30001: " in refusal("dedupe seen rows.jsonl --key id")
    assert out("dedupe seen rows.jsonl --key id --skip-bad-rows") == rows


@pytest.mark.skipif("WINNOW_SANITIZED" in os.environ, reason="LeakSanitizer cannot be traced")
@pytest.mark.parametrize(
    ("output", "steps"), [("-o new", ["file", "rename", "folder"]), ("> new", ["file"])]
)
def test_the_output_is_on_the_disk_before_the_commit_is_written(output, steps):
    save("rows", numbered(10))
    calls = "fsync,rename,renameat,renameat2,pwrite64"
    shell(f"strace -f -y -o trace -e {calls} {WINNOW} dedupe seen rows {output}")
    kinds = {
        "rename": 'unfinished",',
        "file": "fsync(1<",
        "folder": f"<{Path.cwd()}>)",
        "log": "pwrite64",
    }
    seen = [
        kind
        for line in Path("trace").read_text().splitlines()
        for kind, sign in kinds.items()
        if sign in line and (kind != "log" or ".log>" in line)
    ]
    assert seen[-len(steps) - 2 :] == ["log", *steps, "log"]


OUTPUTS = {
    "file": "{dedupe} -o {name}",
    "redirect": "{dedupe} > {name}",
    "command": "{dedupe} --exec 'exec cat > {name}'",
    "pipe": "{dedupe} | cat > {name}",
}


def processes_in_group(group):
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if os.getpgid(int(folder.name)) == group:
                yield int(folder.name)
        except ProcessLookupError:
            pass


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("source", ["file", "stream"])
def test_no_row_is_missed_whoever_is_killed_and_when(draw, output, source):
    rows = numbered(20_000)
    save("rows", rows)
    dedupe = f"{shlex.quote(WINNOW)} dedupe seen --wait 1m --write-buffer 256KiB"
    if source == "file":
        dedupe += " rows"
    else:
        dedupe = "for n in 5000 10000 20000; do head -$n rows; sleep 0.015; done | " + dedupe

    def begin(name):
        script = OUTPUTS[output].format(dedupe=dedupe, name=name)
        return subprocess.Popen(["bash", "-c", script], start_new_session=True)

    started = time.monotonic()
    assert begin("timed").wait() == 0
    seconds = time.monotonic() - started
    for _ in range(4):
        shell("rm -rf seen new*")
        for attempt in range(2):
            job = begin(f"new{attempt}")
            time.sleep(draw.uniform(0.1, 1.1) * seconds)
            names = draw.choice([("winnow",), ("cat",), ("winnow", "cat")])
            for process in processes_in_group(job.pid):
                try:
                    if Path(f"/proc/{process}/comm").read_text().strip() in names:
                        os.kill(process, signal.SIGKILL)
                except (ProcessLookupError, FileNotFoundError):
                    pass
            job.wait()
        assert begin("new2").wait() == 0
        texts = [path.read_text() for path in Path().glob("new*")]
        assert set(rows.split()) <= {row for text in texts for row in text.split()}
        assert output != "file" or set(texts) <= {rows, ""}
