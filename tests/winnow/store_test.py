"""The commands that count, compare, change and copy stores, against a dict and comm."""

import json
import os
import re
from pathlib import Path

import pytest
from tool import WINNOW, contents, make_store, out, records, refusal, run, save, shell, start


def draw_rows(draw, count=400):
    """Keys that meet often, made of the bytes that a line of text has trouble with."""
    keys = (bytes(draw.choices(b'ab \t\n\\"\xff', k=draw.randrange(5))) for _ in range(count))
    return {key: draw.choice([b"", b"1", b"2"]) for key in keys}


def test_count_and_keys_only_agree_with_a_dict(draw):
    rows = draw_rows(draw)
    make_store("store", rows)
    for limits, keys in [
        ("", list(rows)),
        ("--prefix ff", [key for key in rows if key.startswith(b"\xff")]),
        ("--from 22 --to 62", [key for key in rows if b'"' <= key < b"b"]),
    ]:
        assert out(f"count store --hex {limits}") == f"{len(keys)}\n"
        listed = records(f"scan store --keys-only --hex {limits}")
        assert listed == [{"key_hex": key.hex()} for key in sorted(keys)]


def test_an_estimate_is_near_the_count():
    run("load store -", "".join(f"{n:05}\n" for n in range(30_000)))
    assert int(out("count store --estimate")) == pytest.approx(30_000, rel=0.05)
    (part,) = records("count store --prefix 1 --estimate")
    assert part["keys"] == pytest.approx(10_000, rel=0.1) and not part["exact"]


def test_diff_and_intersect_agree_with_comm(draw):
    stores = {}
    for name, count in (("a", 3000), ("b", 100)):
        stores[name] = {b"%d" % draw.randrange(4000): b"%d" % (n % 2) for n in range(count)}
        make_store(name, stores[name])
        save(f"{name}.txt", b"".join(key + b"\n" for key in sorted(stores[name])))
    assert out("intersect a b") == out("intersect b a") == shell("comm -12 a.txt b.txt")
    assert out("diff a b --only a", code=1) == shell("comm -23 a.txt b.txt")
    assert out("diff a b --only b", code=1) == shell("comm -13 a.txt b.txt")
    marked = shell(r"comm -3 a.txt b.txt | sed -E 's/^\t/>\t/; t; s/^/<\t/'")
    assert out("diff a b --keys-only", code=1) == marked
    a, b = stores.values()
    changed = [f"!\t{key.decode()}" for key in sorted(a) if b.get(key, a[key]) != a[key]]
    assert changed == [line for line in out("diff a b", code=1).split("\n") if line[:1] == "!"]
    assert out("diff a a") == ""


def test_printed_keys_can_be_deleted_whatever_their_bytes(draw):
    a, b = draw_rows(draw), draw_rows(draw)
    make_store("a", a)
    make_store("b", b)
    (result,) = records("delete a --keys-from -", run("intersect a b").stdout * 2)
    assert result["deleted"] == result["absent"] == len(a.keys() & b.keys())
    assert contents("a") == {key: a[key] for key in a.keys() - b.keys()}
    run("delete b --keys-from - --hex", run("scan b --keys-only --hex").stdout)
    assert contents("b") == {}


def test_prefixes_and_ranges_are_deleted_as_from_a_dict(draw):
    rows = draw_rows(draw)
    make_store("store", rows)
    for choice, is_chosen in [
        ("--prefix ff", lambda key: key.startswith(b"\xff")),
        ("--from 20 --to 6162", lambda key: b" " <= key < b"ab"),
        ("--all", lambda key: True),
    ]:
        run(f"delete store --hex {choice}")
        rows = {key: value for key, value in rows.items() if not is_chosen(key)}
        assert contents("store") == rows


def test_a_slip_deletes_nothing():
    run("put store a 1")
    assert "give --all" in refusal("delete store --prefix ''")
    assert "both --from and --to" in refusal("delete store --from a")
    assert "only one of" in refusal("delete store a --prefix a")
    assert "KEY is required" in refusal("delete store")
    assert "--all" in refusal("batch store", 'delete-prefix ""\n')
    save("keys", "a\nb\tc\n")
    assert "keys:2: " in refusal("delete store --keys-from keys")
    assert contents("store") == {b"a": b"1"}


def test_what_dedupe_recorded_can_be_deleted_by_the_same_keys():
    rows = "x,y\n1,a\\b\n2,c\n"
    run("dedupe seen --key x --key y", rows)
    run("delete seen --keys-from - --key x --key y", "y,x\na\\b,1\n")
    assert out("dedupe seen --key x --key y", rows) == "x,y\n1,a\\b\n"


def test_a_batch_agrees_with_a_dict(draw):
    rows, lines = {}, ["# A comment", ""]
    for _ in range(300):
        key, other = sorted(f"k {draw.randrange(300)}" for _ in range(2))
        number = draw.randrange(-9, 9)
        verb = draw.choices(
            ["put", "add", "delete", "delete-prefix", "delete-range"], [40, 40, 10, 2, 1]
        )[0]
        words = {"put": [number], "add": [number], "delete-range": [other]}.get(verb, [])
        form = draw.choice(["\t{}", ' "{}"'])
        lines.append(verb + "".join(map(form.format, [key, *words])))
        if verb in ("put", "add"):
            rows[key] = number + (rows.get(key, 0) if verb == "add" else 0)
        for held in list(rows):
            gone = {"delete": held == key, "delete-prefix": held.startswith(key)}
            if gone.get(verb, verb == "delete-range" and key <= held < other):
                del rows[held]
    run("batch store", "\n".join(lines))
    assert contents("store") == {key.encode(): b"%d" % value for key, value in rows.items()}


def test_a_batch_is_all_or_nothing():
    run("batch store", "expect-absent owner\nput owner ann\n")
    run("batch store", "put x 1\nexpect owner bob\n", code=1)
    assert "standard input:2: " in refusal("batch store", "put x 1\nput y two words\n")
    assert "standard input:2: " in refusal("batch store", "put x 1\nget y\n")
    assert "owner" in refusal("batch store", "put x 1\nadd owner 1\n")
    run("batch store", "expect owner ann\nput owner \\xff\\n\n")
    assert contents("store") == {b"owner": b"\xff\n"}


def test_a_value_file_is_stored_as_it_is_and_a_dash_is_data():
    value = b"\x1f\x8b\x08" + bytes(range(256)) * 300
    save("value", value)
    run("put store file --value-file value")
    run("put store piped --value-file -", value)
    run("put store - -")
    assert contents("store") == {b"file": value, b"piped": value, b"-": b"-"}
    os.truncate("value", (256 << 20) + 1)
    assert "at most 256" in refusal("put store large --value-file value")


def test_load_keeps_whole_rows_and_first_values(draw):
    lines = [json.dumps({"user": {"id": draw.randrange(5000)}, "n": n}) for n in range(6000)]
    save("rows.jsonl", "\n".join([*lines[:9], "{bad", *lines[9:]]))
    expected = {b"7": b"there"}
    make_store("store", expected)
    for line in lines:
        expected.setdefault(b"%d" % json.loads(line)["user"]["id"], line.encode())
    load = "load store rows.jsonl --key user.id --value-row --if-absent --ttl 1h"
    assert "rows.jsonl:10: " in refusal(load)
    (result,) = records(f"{load} --skip-bad-rows")
    loaded = len(expected) - 1
    assert (result["rows"], result["present"], result["skipped"]) == (loaded, 6000 - loaded, 1)
    assert contents("store") == expected
    assert sum("expiry" in row for row in records("dump store")) == loaded


def test_writers_that_wait_all_get_their_turn():
    shell(f"seq 24 | xargs -P4 -I{{}} '{WINNOW}' put store {{}} v --wait 5m")
    assert out("count store") == "24\n"


@pytest.mark.skipif("WINNOW_SANITIZED" in os.environ, reason="ASan needs more memory")
def test_every_writer_takes_wait_and_memory():
    lines = ["put store k v", "delete store k", "batch store", "load store -", "dedupe store"]
    lines += ["compact store", "repair store"]
    with start("dedupe store") as writer:
        writer.stdin.write(b"a\n")
        writer.stdout.readline()
        assert "--wait 30s" in refusal("put store k v")
        for line in lines:
            assert "the time of --wait is over" in refusal(f"{line} --wait 1ms")
    for line in [*lines, "backup store backups --incremental", "restore backups copy"]:
        run(f"{line} --wait 1s --memory 64MiB")
    assert "less than 1MiB" in refusal("dedupe store --memory 256")


def test_memory_caps_the_write_buffers():
    lines = "".join(f"{n:0200}\n" for n in range(15_000))
    run("dedupe free", lines)
    run("dedupe capped --memory 32MiB", lines)
    flushed = {store: records(f"stats {store}")[0]["table_keys"] for store in ("free", "capped")}
    assert flushed["free"] == 0 and flushed["capped"] > 5000


def test_a_backup_shares_no_file_with_its_store():
    run("load store - --format lines", "".join(f"{number}\n" for number in range(1000)))
    run("compact store")
    run("backup store copy")
    assert {file.stat().st_nlink for file in Path("copy").glob("*.sst")} == {1}
    assert contents("copy") == contents("store")


def test_each_kept_backup_restores_its_moment(draw):
    moments = {}
    for backup in (1, 2, 3):
        make_store("store", draw_rows(draw))
        moments[backup] = contents("store")
        (made,) = records("backup store backups --incremental --keep 2")
        assert made["id"] == backup and (made["bytes_copied"] < made["bytes"]) == (backup > 1)
    assert [backup["id"] for backup in records("restore backups --list")] == [2, 3]
    run("restore backups latest")
    run("restore backups older --id 2")
    assert (contents("latest"), contents("older")) == (moments[3], moments[2])
    refusal("restore backups pruned --id 1")
    assert "older" in refusal("restore backups older")
    assert "--keep needs --incremental" in refusal("backup store copy --keep 1")


def test_stats_has_the_same_figures_in_each_form():
    run("load store -", "".join(f"{n}\n" for n in range(5000)))
    (stats,) = records("stats store")
    metrics = out("stats store --prometheus").splitlines()
    assert all(re.fullmatch(r"# (HELP|TYPE) .+|winnow_\w+(\{.+\})? \S+", line) for line in metrics)
    assert f"winnow_filter_memory_bytes {stats['filter_memory_bytes']}" in metrics
    half, twice = (1000 * stats[f"false_reads_at_{size}_memory"] for size in ("half", "twice"))
    text = out("stats store")
    assert f"{half:.2f} with half the filter memory, {twice:.2f} with twice" in text
    assert f"probes       {stats['levels'][0]['probe_share']:.0%} run 0\n" in text


def test_watch_follows_a_writer_until_its_reader_goes():
    run("load store -", "a\n")
    with start("stats store --watch --interval 10ms --json") as watcher:
        counts = (json.loads(line)["table_keys"] for line in watcher.stdout)
        assert next(counts) == 1
        run("load store -", "b\nc\n")
        assert 3 in counts
        watcher.stdout.close()
    assert watcher.returncode == 0
