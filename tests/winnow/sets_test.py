"""Named sets, and what a set remembers, in every command."""

import json
from pathlib import Path

import pytest
from tool import contents, out, records, refusal, run, save

LONG = "long page." * 7000


def sets_of(store):
    return {row.pop("name"): row for row in records(f"sets {store}")}


@pytest.fixture(params=["", "--set people"], ids=["own", "named"])
def which(request):
    return request.param


def test_sets_are_apart_and_are_dropped():
    for flag, lines in ("", "a\n"), ("--set urls", "a\nb\n"), ("--set ids", "a\nc\nd\n"):
        assert out(f"dedupe seen {flag}", lines) == lines
        assert out(f"query seen {flag} --present", "a\nb\nc\nd\n") == lines
        assert int(out(f"count seen {flag}")) == lines.count("\n")
    assert contents("seen") == {b"a": b""}
    assert {name: row["items"] for name, row in sets_of("seen").items()} == {"ids": 3, "urls": 2}
    run("sets seen --drop urls")
    assert "no set" in run("sets seen --drop urls", code=1).stderr
    assert "does not exist" in refusal("query seen --set urls --absent", "a\n")
    assert out("dedupe seen --set urls", "a\n") == "a\n"


def test_commands_on_keys_take_a_set():
    run("load store - --format csv --set a", "k1,v1\nk2,v2\n")
    run("put store k3 v3 --set a")
    run("put store k3 other --set b")
    run("batch store --set a", "put k4 v4\ndelete k1\n")
    run("delete store k2 --set a")
    assert out("get store k3 --set a").strip() == "v3"
    run("get store k3", code=1)
    assert [row["key"] for row in records("scan store --set a")] == ["k3", "k4"]
    assert out("intersect store store --set a --set-b b").split() == ["k3"]
    run("export-filter store a.filter --fp 1e-6 --set a")
    assert out("filter query a.filter", "k1\nk4\n") == "k4\n"
    save("dump.csv", out("dump store --set a --format csv"))
    run("load copy dump.csv")
    assert contents("copy") == {b"k3": b"v3", b"k4": b"v4"}
    run("delete store --all --set a")
    assert {name: row["items"] for name, row in sets_of("store").items()} == {"a": 0, "b": 1}


def test_another_key_is_refused_unless_it_means_the_same(which):
    save("monday.csv", "id,user_id\n1,3\n2,4\n")
    save("tuesday.csv", "id,user_id\n3,1\n2,5\n")
    run(f"dedupe seen monday.csv --key id {which}")
    for command in "dedupe", "query --absent":
        result = run(f"{command} seen tuesday.csv --key user_id {which}", code=2)
        assert result.stdout == b""
        assert all(word in result.stderr for word in ('"id"', '"user_id"', "--rekey"))
    assert out(f"query --absent seen tuesday.csv {which}") == "id,user_id\n3,1\n"
    assert out(f"query --present seen {which}", "1\n7\n") == "1\n"
    assert out(f"dedupe seen tuesday.csv --key user_id --rekey {which}") == "id,user_id\n2,5\n"
    assert [row["key"] for row in sets_of("seen").values()] == [[{"column": "user_id"}]]


def test_load_joins_several_keys_as_dedupe_does(which):
    rows, flags = "town,name\nYork,Ann\nBath,Ann\n", f"--key town --key name {which}"
    run(f"load seen - {flags}", rows)
    assert out(f"dedupe seen {flags}", rows + "York,Bo\n") == "town,name\nYork,Bo\n"


def test_a_misspelt_key_is_not_remembered(which):
    for rows in "email\na\n", '{"email": "a"}\n':
        assert "emial" in refusal(f"dedupe seen --key emial {which}", rows)
    assert out(f"dedupe seen --key email {which}", "email\na\n") == "email\na\n"


def test_a_run_with_no_ttl_takes_the_sets(which):
    for item, flag in ("a", "--ttl 1h"), ("b", ""), ("c", "--ttl never"), ("d", ""):
        run(f"dedupe seen {flag} {which}", item)
    expiring = [row["key"] for row in records(f"scan seen {which}") if row.get("expiry")]
    assert expiring == ["a", "b"]


def test_a_long_key_is_shown_exported_and_forgotten(which):
    save("pages.jsonl", json.dumps({"text": LONG}) + "\n")
    run(f"dedupe seen pages.jsonl --key text {which}")
    assert out(f"scan seen --keys-only {which}").split("\n") == [LONG, ""]
    run(f"export-filter seen seen.filter --fp 1e-6 {which}")
    assert out("filter query seen.filter", LONG).strip() == LONG
    run(f"delete seen --keys-from pages.jsonl --key text {which}")
    assert int(out(f"count seen {which}")) == 0


@pytest.mark.parametrize("path", ["~/seen", "valkey://host/seen"])
def test_no_stray_folder_is_made(path):
    assert path.split("/")[0] in refusal(f"dedupe {path}", "a\n")
    assert list(Path().iterdir()) == []
