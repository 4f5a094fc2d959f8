"""What `dedupe` takes for a repeat, and the files that tell what it dropped."""

import json
from pathlib import Path

import pytest
from tool import out, records, refusal, run, save, start

PAGE = " ".join(f"word{number}" for number in range(200))


def text_of(name):
    return Path(name).read_bytes().decode()


@pytest.mark.parametrize(
    ("name", "rows", "new", "repeats"),
    [
        ("a.txt", "a\nb\na\n", "a\nb\n", "a\n"),
        ("a.csv", 'k\r\na\r\n"a"\r\n', "k\r\na\r\n", 'k\r\n"a"\r\n'),
        ("a.json", '[{"k":1},{"k":1},{"k":1}]', '[\n{"k":1}\n]\n', '[\n{"k":1},\n{"k":1}\n]\n'),
    ],
)
def test_duplicates_are_kept_as_a_file_of_the_same_kind(name, rows, new, repeats):
    save(name, rows)
    assert out(f"dedupe seen {name} --duplicates repeats") == new
    assert text_of("repeats") == repeats


def test_every_row_goes_to_one_file_or_the_other(draw):
    rows = [f"{draw.randrange(15_000)}\n" for _ in range(30_000)]
    run("dedupe seen -o new --duplicates repeats", "".join(rows))
    assert text_of("new") == "".join(dict.fromkeys(rows))
    assert sorted((text_of("new") + text_of("repeats")).splitlines(True)) == sorted(rows)


def test_duplicates_appear_only_with_a_commit_and_replace_nothing():
    run("dedupe seen --exec 'cat; false' --duplicates repeats", "a\na\n", code=None)
    assert [path.name for path in Path().iterdir()] == ["seen"]
    save("repeats", "kept\n")
    assert "--overwrite" in refusal("dedupe seen --duplicates repeats", "a\na\n")
    assert "two outputs" in refusal("dedupe seen --duplicates same -o ./same", "a\n")
    assert out("dedupe seen --duplicates repeats --overwrite", "a\na\n") == "a\n"
    assert text_of("repeats") == "a\n"


def test_a_streams_duplicates_are_written_as_it_goes():
    with start("dedupe seen --duplicates repeats") as dedupe:
        for rows in b"a\na\n", b"b\n":
            dedupe.stdin.write(rows)
            assert dedupe.stdout.readline() == rows[:2]
        assert text_of("repeats") == "a\n"


def test_a_set_remembers_its_rules_for_every_command():
    assert out("dedupe seen --normalize case --hash", "Ann\nANN\nBo\nCy\n") == "Ann\nBo\nCy\n"
    assert out("query seen --absent", "ann\nDi\n") == "Di\n"
    message = refusal("dedupe seen --normalize space", "ann\n")
    assert all(words in message for words in ("normalised: case", "normalised: space", "--rekey"))
    assert records("sets seen")[0]["flags"] == "--normalize case --hash"
    run("put seen DI value")
    assert out("get seen di") == "value"
    run("delete seen aNN")
    run("delete seen --keys-from - --format lines", "BO\n")
    assert out("dedupe seen", "ann\nbo\ncy\ndi\n") == "ann\nbo\n"
    run("delete seen --keys-from -", out("intersect seen seen"))
    assert int(out("count seen")) == 0
    run("dedupe plain", "Ann\n")
    assert "--rekey" in refusal("dedupe plain --hash", "Ann\n")
    assert "url, case" in refusal("dedupe new --normalize lower", "Ann\n")


@pytest.mark.parametrize("flags", ["--key 1 --key 2", "--format csv"])
def test_each_part_of_a_key_is_normalised_by_itself(flags):
    rows = 'a b,c\na,b c\n"a\tb ", c\nHTTP://a#1,x\nhttp://a/,x\n\xa0,\n\xa0,\n'
    printed = out(f"dedupe seen {flags} --normalize space --normalize url", rows)
    assert printed == "a b,c\na,b c\nHTTP://a#1,x\n\xa0,\n\xa0,\n"


def test_near_duplicates_of_an_earlier_run_are_dropped_and_named():
    save("monday.txt", f"other\n{PAGE}\n")
    run("dedupe pages monday.txt --near 0.8 --exec false", code=None)
    assert out("dedupe pages monday.txt") == f"other\n{PAGE}\n"
    edited = f"{PAGE} and more\n"
    assert out("query pages --present", f"new\n{edited}") == edited
    save("tuesday.txt", f"{edited}new\n")
    assert out("dedupe pages tuesday.txt --matches matches.tsv") == "new\n"
    assert text_of("matches.tsv") == "id\tmatch\ntuesday.txt:1\tmonday.txt:2\n"
    assert int(out("count pages")) == 3


def test_near_takes_ids_from_a_column_and_refuses_what_makes_no_sense():
    rows = "".join(json.dumps({"id": id, "text": PAGE}) + "\n" for id in ("a\tb", 2))
    run("dedupe pages --key text --near 0.8 --id id --matches matches --json", rows)
    assert json.loads(text_of("matches")) == {"id": "2", "match": "a\tb"}
    assert "0.9" in refusal("dedupe pages --key text --near 0.9", rows)
    assert "from 0.1 to 1" in refusal("dedupe new --near 80", "a\n")
    assert "need --near" in refusal("dedupe new --matches names", "a\n")
    assert "hashed" in refusal("dedupe new --near 0.8 --hash", "a\n")
    assert "near-duplicates" in refusal("delete pages --keys-from - --key text", rows)
