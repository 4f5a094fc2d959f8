"""Files as people save them: each gives the clean file's keys, or a message that says why not."""

import csv
import gzip
import io
import json
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from tool import contents, out, refusal, run, save


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def tarred(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


PACKINGS = {
    "": lambda name, data: data,
    ".gz": lambda name, data: gzip.compress(data) + bytes(700),
    ".zst": lambda name, data: subprocess.check_output(["zstd", "-q", "--long=31"], input=data),
    ".zip": lambda name, data: zipped({"in/": "", f"in/{name}": data, f"__MACOSX/._{name}": "x"}),
    ".tar.gz": lambda name, data: tarred({name: data}),
}
PIECES = ["a", "word", "007", "é", "東", "🙂", " b", ",", ";", '"', "\\", "{", "1.0"]
JUNK = "\udcff"  # A byte that is not UTF-8.


def draw_keys(draw):
    return ["k" + "".join(draw.choices(PIECES, k=draw.randrange(3))) for _ in range(60)]


def spell_list(draw, keys):
    return "rows.txt", "", "".join(key + draw.choice(["\n", "\n", "\n\n", "\n \n"]) for key in keys)


def spell_table(draw, keys):
    delimiter = draw.choice(",;\t")
    header = ["word", "town, county", "2024", "note"]
    order = draw.sample(range(4), 4)
    notes = ["", "", "two\nlines", '"', "a\tb", "x", draw.choice(["", JUNK])]
    rows = [header] + [[key, *draw.choices(notes, k=3)] for key in [*keys, ""]]
    rows = [[row[column] for column in order] for row in rows]
    for row in rows if draw.random() < 0.5 else []:
        while row and row[-1] == "":
            row.pop()
    text = io.StringIO()
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(rows)
    return "rows.tsv" if delimiter == "\t" else "rows.csv", "--key word", text.getvalue()


def spell_padded_table(draw, keys):
    rows = [("n", "word"), *enumerate(key.replace('"', '""') for key in keys)]
    return "rows.csv", "--key word", "".join(f'"{n}", "{key}"\n' for n, key in rows)


def spell_plain_tsv(draw, keys):
    cells = ['"', '"', "x", '"Hello', 'there"', '"a" b']
    lines = ["\t".join([*draw.choices(cells, k=2), key, draw.choice(cells)]) for key in keys]
    return "rows.tsv", "--key word", "\n".join(["form\tlemma\tword\ttag", *lines]) + "\n"


def spell_json(draw, keys):
    others = [float("nan"), float("-inf"), "\ud83d", '}]"', {"word": ["{"]}, None]
    rows = [{"other": draw.choice(others), "word": key} for key in [*keys, "", None]]
    indent = draw.choice([None, 2, "\t"])
    if draw.random() < 0.5:
        text = json.dumps(rows, indent=indent)
    else:
        text = "".join(json.dumps(row, indent=indent) + "\n" for row in rows)
    return draw.choice(["rows.json", "rows"]), "--key word", text


def save_somehow(draw, name, text):
    endings = draw.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
    text = "".join(draw.choice(endings) if char == "\n" else char for char in text)
    mark, encoding = draw.choice([("", "utf-8"), *[("\ufeff", e) for e in ("utf-8", "utf-16-be")]])
    if encoding != "utf-8":
        text = text.replace(JUNK, "?")
    suffix = draw.choice(["", "", *PACKINGS])
    save(name + suffix, PACKINGS[suffix](name, (mark + text).encode(encoding, "surrogateescape")))
    return name + suffix


def settle_quotes(name, flags):
    """With tabs in quotes and short rows, a line may read both ways. The tool must then ask."""
    result = run(f"dedupe probe-{name} {name} {flags}", code=None)
    if result.returncode == 0:
        return flags
    assert "--quotes strip or --quotes keep" in result.stderr
    return flags + " --quotes strip"


SPELLINGS = [spell_list, spell_table, spell_padded_table, spell_plain_tsv, spell_json]


@pytest.mark.parametrize("spell", SPELLINGS, ids=lambda spell: spell.__name__)
def test_every_command_finds_the_clean_files_keys(draw, spell):
    for trial in range(5):
        keys = draw_keys(draw)
        wanted = {key.encode(): b"" for key in keys}
        name, flags, text = spell(draw, keys)
        name = save_somehow(draw, name, text)
        one, two = f"one{trial}", f"two{trial}"

        if name.startswith("rows.tsv") and spell is spell_table:
            flags = settle_quotes(name, flags)
        save("new", run(f"dedupe {one} {name} {flags}").stdout)
        assert contents(one) == wanted, text
        run(f"load {two} {name} {flags or '--format lines'}")
        assert contents(two) == wanted, text
        present = run(f"query {two} {name} {flags} --present --json").stdout
        assert present.count(b'{"line') == len(keys)
        run(f"delete {two} --keys-from {name} {flags or '--format lines'}")
        assert contents(two) == {}
        run(f"dedupe {two} new {flags}")
        assert contents(two) == wanted, text
        if not flags:
            run("filter build keys.filter --kind ribbon --fp 1e-9", Path(name).read_bytes())
            clean = "".join(key + "\n" for key in keys)
            assert out("filter query keys.filter", "\n \n" + clean) == clean


@pytest.mark.parametrize(
    ("name", "flags", "text", "wanted"),
    [
        ("t", "", "\ufeffa\r\n\r\nb\na\rb", "a\r\nb\n"),
        ("t", "--format bytes", "a\r\n\na\n\n", "a\r\n\na\n"),
        ("t.csv", "--key k", "n,k\n1,a\n2,\n3,a\n4,\n", "n,k\n1,a\n2,\n4,\n"),
        ("t.csv", "--key k", "k,x,y\na,1,2\nb,1\na\n", "k,x,y\na,1,2\nb,1\n"),
        ("t.csv", "--key word", "word\nwood\nword\nword\n", "word\nwood\nword\n"),
        ("t.csv", "--key 2024", "town,2024\na,7\nb,7\n", "town,2024\na,7\n"),
        ("t.csv", "--key =1", ",0,1\n0,a,x\n1,b,x\n", ",0,1\n0,a,x\n"),
        ("t.csv", "--header --key '#1'", ",0,1\n0,a,x\n0,b,y\n", ",0,1\n0,a,x\n"),
        ("t.csv", "--key b", '"a", "b"\n4, 20\n6, 20\n', '"a", "b"\n4, 20\n'),
        ("t.csv", "", 'a,b\n1,"x\ny"\n2,"x\ny"\n1,"x\ny"\n', 'a,b\n1,"x\ny"\n2,"x\ny"\n'),
        ("t.csv", "--no-header", "a,b\n1,2\na,b\n", "a,b\n1,2\n"),
        ("t.tsv", "--key k", 'k\tx\n"\t1\na\t2\n"\t3\na\t4\n', 'k\tx\n"\t1\na\t2\n'),
        ("t.tsv", "--key k", 'k\t"x, y"\n"a"\t1\na\t2\n', 'k\t"x, y"\n"a"\t1\n'),
        ("t.tsv", "--key k", 'x\tk\ty\n"\t\t"\ta\tb\n"1\t2"\ta\n', 'x\tk\ty\n"\t\t"\ta\tb\n'),
        ("t", "--key k", '{"k":""}\n{"k":""}\n{"k":null}\n', '{"k":""}\n{"k":""}\n{"k":null}\n'),
        ("t", "--key k", '[{"k":1},{"k":2},{"k":1}]', '[\n{"k":1},\n{"k":2}\n]\n'),
        ("t", "", '[\n {"k":1}\n][\n {"k": 1}\n]\n', '[\n {"k":1}\n]\n'),
        ("t", "", '{\n "k": 1\n}\n{\n "k": 2\n}\n' * 2, '{\n "k": 1\n}\n{\n "k": 2\n}\n'),
        ("t.json", "--key k", "[]", "[\n]\n"),
        ("t", "", "[INFO] a\n{b\n{b\n", "[INFO] a\n{b\n"),
    ],
)
def test_the_right_rows_are_printed_as_they_came(name, flags, text, wanted):
    save(name, text)
    assert out(f"dedupe seen {name} {flags}") == wanted


def test_a_blank_key_is_printed_every_time():
    for _ in range(2):
        assert out("dedupe seen --key k", "n,k\n1,\n") == "n,k\n1,\n"
    assert out("query seen --key k --absent", "n,k\n1,\n") == "n,k\n1,\n"
    assert out("query seen --key k --present", "n,k\n1,\n") == "n,k\n"


@pytest.mark.parametrize("flags", ["", "--key id --key sku"])
def test_columns_may_come_in_another_order(flags):
    save("one.csv", "id,sku\n1,bolt\n")
    save("two.csv", 'SKU;id\nbolt;1\n"nut, ""big""";2\nwasher\n')
    save("three.csv", "sku,id\nbolt,1\n1,bolt\n")
    assert out(f"dedupe seen one.csv two.csv {flags}") == (
        'id,sku\n1,bolt\n2,"nut, ""big"""\n,washer\n'
    )
    assert out(f"dedupe seen three.csv {flags and '--key sku --key 2'}") == "sku,id\n1,bolt\n"


def test_whole_rows_with_other_columns_are_refused():
    save("one.csv", "id\n1\n")
    save("two.csv", "id,more\n1,a\n")
    run("dedupe seen one.csv")
    assert 'whole rows with the columns "id", "more"' in refusal("dedupe seen two.csv")


def test_a_set_remembers_that_it_compares_bytes():
    run("dedupe exact --format bytes", "a\r\n")
    assert out("dedupe exact", "a\r\na\n") == "a\n"
    assert "byte for byte" in refusal("dedupe exact --format lines", "a\n")
    run("dedupe text", "a\r\n")
    assert "--rekey" in refusal("dedupe text --format bytes", "a\r\n")


def test_an_array_on_one_line_may_be_longer_than_any_row():
    save("rows.json", json.dumps([{"id": number % 3} for number in range(50_000)]))
    assert json.loads(out("dedupe seen rows.json --key id --max-row 1KiB")) == [
        {"id": number} for number in range(3)
    ]


@pytest.mark.parametrize(
    ("name", "flags", "data", "cause"),
    [
        ("t", "", "a\nb\n".encode("utf-16-le"), "UTF-16 with no byte order mark"),
        ("t", "--key a", "a,b\n".encode("utf-16-be"), "UTF-16 with no byte order mark"),
        ("t", "", b"caf\xe9\n", "not UTF-8"),
        ("t", "", b"PAR1\x15\x04\n", "Parquet"),
        ("t.zip", "", zipped({"a": "1\n", "b": "2\n"}), 'holds "a" and also "b"'),
        ("t.tgz", "", tarred({"a": b"1\n", "b": b"2\n"}), 'holds "a" and also "b"'),
        ("t.tgz", "", tarred({"a": b"1\n"})[:-6], "cut short"),
        ("t.zip", "", zipped({"a": "rows\n" * 99})[:40], "cut short"),
        ("t.xlsx", "", zipped({"[Content_Types].xml": "<Types/>"}), "workbook"),
        ("t.csv", "--header --key 1", ",0,1\n0,a,x\n", "give '#1' for the first, or '=1'"),
        ("t.tsv", "--key k", 'x\tk\ty\n"1\t2"\ta\n"\t\t"\ta\tb\n', "plain text on line 2"),
        ("t.json", "--key k", '[{"k":1},\n{"k":2}', "t.json:2: bad JSON: the array is never"),
        ("t.json", "--key k", '[{"k":1},\n{"k":', "t.json:2: bad JSON: this object is never"),
        ("t.json", "--key k", '[{"k":1},\n2]', "t.json:2: bad JSON: what starts here"),
        ("t.json", "--key k", '[\n{"k":1},\n{\n"x":2}]', 't.json:3: no field is named "k"'),
        ("t.json", "--key k", '{"k":"\\ud83d"}', "half of a character"),
    ],
    ids=lambda value: value if isinstance(value, str) else "data",
)
def test_what_cannot_be_read_is_named_and_records_nothing(name, flags, data, cause):
    save(name, data)
    result = run(f"dedupe seen {name} {flags}", code=2)
    assert cause in result.stderr
    assert result.stdout == b"" and not Path("seen").exists()
