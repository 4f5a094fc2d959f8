"""`dedupe` and `query`, against Python's csv and json, and awk."""

import csv
import io
import itertools
import json
from pathlib import Path

import pytest
from tool import contents, on_terminal, out, records, refusal, run, save, shell, start

AWKWARD = [
    "a",
    "A",
    "a ",
    "007",
    "7",
    "1.0",
    "é",
    "\\",
    "a\\",
    "\t",
    "a\tb",
    "a,b",
    ";",
    '"',
    "x\ny",
]


def draw_cell(draw):
    return draw.choice(AWKWARD) + draw.choice(["", "", "1", "2"])


def firsts(rows, key, seen):
    return [row for row in rows if key(row) not in seen and not seen.add(key(row))]


def table_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("extension", "dialect"),
    [
        ("csv", {}),
        ("csv", {"delimiter": ";", "quoting": csv.QUOTE_ALL, "lineterminator": "\n"}),
        ("tsv", {"delimiter": "\t", "lineterminator": "\n"}),
    ],
)
def test_tables_agree_with_pythons_csv(draw, extension, dialect):
    header = ["n", "Last Name", "note", "town"]
    names = [f"{i}.{extension}" for i in range(3)]
    for name in names:
        rows = [[n, draw_cell(draw), draw_cell(draw), draw_cell(draw)] for n in range(1200)]
        save(name, table_text([header, *rows], **dialect))

    def read(name):
        with open(name, newline="", encoding="utf-8") as file:
            return list(csv.reader(file, **dialect))[1:]

    def key(row):
        return row[3], row[1]

    def printed(rows):
        return table_text([header, *rows], **dialect)

    keys, seen = "--key town --key last_name", set()
    expected = firsts(read(names[0]) + read(names[1]), key, seen)
    assert out(f"dedupe seen {names[0]} {names[1]} {keys}") == printed(expected)
    last = read(names[2])
    absent = [row for row in last if key(row) not in seen]
    present = [row for row in last if key(row) in seen]
    assert absent and present
    assert out(f"query seen {names[2]} {keys} --absent") == printed(absent)
    assert out(f"query seen {names[2]} {keys} --present") == printed(present)
    piped = Path(names[2]).read_bytes()
    assert out(f"dedupe seen {keys}", piped) == printed(firsts(last, key, seen))
    assert out("count seen") == f"{len(seen)}\n"


def test_json_lines_agree_with_pythons_json(draw):
    def draw_line():
        fields = [("user", {"tags": [{"id": 0}], "id": draw_cell(draw)}), ("id", draw.random())]
        fields.append(("day", draw.randrange(40)))
        draw.shuffle(fields)
        style = {"ensure_ascii": draw.random() < 0.5, "separators": draw.choice([None, (",", ":")])}
        return json.dumps(dict(fields), **style) + "\n"

    def key(line):
        row = json.loads(line)
        return row["user"]["id"], row["day"]

    early, late = ([draw_line() for _ in range(1500)] for _ in range(2))
    save("early.jsonl", "".join(early))
    keys, seen = "--key user.id --key day", set()
    assert out(f"dedupe seen early.jsonl {keys}") == "".join(firsts(early, key, seen))
    absent = [line for line in late if key(line) not in seen]
    assert out(f"query seen {keys} --absent", "".join(late)) == "".join(absent)
    assert out(f"dedupe seen - {keys}", "".join(late)) == "".join(firsts(late, key, seen))


def test_rows_keep_their_order_across_many_groups(draw):
    lines = [f'{{"n":{n},"id":{draw.randrange(30_000)},"b":[{n % 2}]}}\n' for n in range(50_000)]
    save("many.jsonl", "".join(lines))
    expected = firsts(lines, lambda line: (json.loads(line)["id"], line[-4]), set())
    assert out("dedupe seen many.jsonl --key b --key id") == "".join(expected)
    assert out("query seen many.jsonl --key b --key id --present") == "".join(lines)


@pytest.mark.parametrize("rest", ['"x":tru}', '"id":2}'])
def test_a_fault_after_the_key_is_found_in_a_file_and_in_a_pipe(rest):
    bad = f'{{"id":1,{rest}\n'
    save("bad.jsonl", bad)
    assert "bad.jsonl:1: " in refusal("dedupe seen bad.jsonl --key id")
    assert ":1: " in refusal("dedupe seen --key id --format jsonl", bad)
    assert out("dedupe seen bad.jsonl --key id --skip-bad-rows") == ""


def test_lines_and_numbered_columns_agree_with_awk(draw):
    for name in "ab":
        save(name, "".join(f"{draw.randrange(40)}\t{draw.randrange(90)}\n" for _ in range(2000)))
    assert out("dedupe lines a") == shell("awk '!seen[$0]++' a")
    assert out("query lines b --present") == shell("awk 'NR == FNR {s[$0]; next} $0 in s' a b")
    assert out("dedupe column a b --format tsv --key 2") == shell("awk '!seen[$2]++' a b")


def test_different_parts_never_make_one_key():
    parts = ["".join(part) for n in range(3) for part in itertools.product("a\t\\\0", repeat=n)]
    lines = "".join(json.dumps({"x": x, "y": y}) + "\n" for x in parts for y in parts)
    assert out("dedupe seen --key x --key y", lines) == lines


def test_a_top_level_name_wins_over_a_path():
    lines = ['{"a.b":1,"a":{"b":2}}\n', '{"a":{"b":1}}\n', '{"a":{"b":2}}\n']
    assert out("dedupe seen --key a.b", "".join(lines)) == lines[0] + lines[2]


def test_large_numbers_and_long_keys_stay_apart():
    ids = [10**30, 10**30 + 1, "x" * 70_000 + "1", "x" * 70_000 + "2"]
    lines = "".join(json.dumps({"id": one}) + "\n" for one in ids)
    assert out("dedupe seen --key id", lines * 2) == lines
    assert out("query seen --key id --present", lines) == lines


@pytest.mark.parametrize(
    ("lookalike", "reason"),
    [("zoe\u0308 b", "(NFC)"), ("zo\u00eb\u00a0b", "no-break"), ("zo\u00eb b ", "at one end")],
)
def test_a_key_that_only_looks_like_another_is_new_and_gets_one_note(lookalike, reason):
    keys = "--key id --key n"
    assert run(f"dedupe seen {keys}", "id,n\nzo\u00eb b,1\n\u6771\u4eac,1\n").stderr == ""
    rows = f"id,n\n{lookalike},1\n{lookalike},2\n"
    result = run(f"query seen {keys} --absent", rows)
    assert result.stdout.decode() == rows
    assert result.stderr.count(reason) == 1 and "standard input:2: " in result.stderr


def test_a_format_with_no_key_compares_cells_and_not_their_quotes():
    assert out("dedupe seen --format csv --header", 'a,b\n1,2\n"1","2"\n1,3\n') == "a,b\n1,2\n1,3\n"


def test_a_byte_order_mark_and_a_missing_last_line_break_do_not_join_rows():
    save("a.csv", "\ufeffid,x\r\n1,a")
    save("b.csv", "\ufeffID,x\r\n1,b\r\n2,c")
    assert out("dedupe seen a.csv b.csv --key id") == "\ufeffid,x\r\n1,a\r\n2,c\r\n"


def test_files_with_other_columns_are_refused():
    save("a.csv", "id,x\n1,a\n")
    save("b.csv", "y,id\nb,2\n")
    assert "b.csv is a table" in refusal("dedupe seen a.csv b.csv --key id")
    assert not Path("seen").exists()


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("rows.jsonl", b'{"other":9}', 'no field is named "id"'),
        ("rows.jsonl", b'{"id":9,"x":tru}', "bad JSON"),
        ("rows.jsonl", b'{"id":8,"id":9}', "more than one"),
        ("rows.jsonl", b'{"id":"\xff"}', "not UTF-8"),
        ("rows.csv", b"9,a,b", "has 3 fields"),
        ("rows.csv", b'"9"x,a', "closing quote"),
        ("rows.csv", b"\xff,a", "not UTF-8"),
    ],
)
def test_a_bad_row_is_named_and_loses_nothing(name, bad, cause):
    is_table = name.endswith("csv")
    before = b"id,x\n1,a\n" if is_table else b'{"id":0}\n{"id":1}\n'
    after = b"2,b\n" if is_table else b'{"id":2}\n'
    text = before + bad + b"\n" + after
    save(name, text)

    from_file = run(f"dedupe seen {name} --key id", code=2)
    assert f"{name}:3: " in from_file.stderr and cause in from_file.stderr
    assert from_file.stdout == b"" and not Path("seen").exists()

    from_pipe = run("dedupe seen --key id", text, code=2)
    assert "standard input:3: " in from_pipe.stderr and from_pipe.stdout == before
    assert f"{name}:3: " in refusal(f"query seen {name} --key id --absent")
    again = run(f"dedupe seen {name} --key id --skip-bad-rows")
    assert again.stdout == (b"id,x\n" if is_table else b"") + after
    assert f"skipped {name}:3: " in again.stderr and "skipped 1 bad row\n" in again.stderr


def test_an_open_quote_is_not_skipped_with_the_rows_below_it():
    message = refusal("dedupe seen --key id --skip-bad-rows", 'id,x\n1,"a\n2,b\n3,c\n')
    assert "standard input:2: a quote is never closed" in message


def test_query_changes_nothing_and_works_beside_a_slow_writer():
    assert "no Winnow store" in refusal("query seen --absent", "a\n")
    with start("dedupe seen --key id") as writer:
        for row in (b"id,x\n", b"1,a\n", b"2,b\n"):
            writer.stdin.write(row)
            assert writer.stdout.readline() == row
        assert out("query seen --absent", "1\n3\n3\n") == "3\n3\n"
    assert contents("seen") == {b"1": b"", b"2": b""}
    assert "--absent or --present" in refusal("query seen")


def test_json_output_wraps_each_row():
    assert records("dedupe seen --key id", "id,x\n1,a\n") == [{"header": "id,x"}, {"line": "1,a"}]


def test_only_a_terminal_gets_a_count_and_escapes():
    save("rows", "a\x1b\nb\nb\n")
    assert run("dedupe quiet rows").stderr == ""
    assert "2 new, 1 seen before" in on_terminal("dedupe seen rows", "stderr")
    assert "3 present, 0 absent" in on_terminal("query seen rows --present", "stderr")
    assert on_terminal("dedupe other rows", "stdout") == "a\\x1b\r\nb\r\n"


def test_a_flag_for_rows_is_refused_for_whole_lines():
    assert "no columns, header" in refusal("dedupe seen --format bytes --header", "a\n")
