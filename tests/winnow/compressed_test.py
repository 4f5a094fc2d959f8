"""Compressed files, as their own programs write them."""

import bz2
import gzip
import lzma
import random
import subprocess
from pathlib import Path

import pytest
from tool import contents, out, refusal, run, save


def through(program):
    return lambda data: subprocess.check_output([program, "-c"], input=data)


CODECS = {
    "gzip": ("gz", gzip.compress),
    "zstd": ("zst", through("zstd")),
    "xz": ("xz", lzma.compress),
    "bzip2": ("bz2", bz2.compress),
    "LZ4": ("lz4", through("lz4")),
}
KEYS = [b"%x" % key for key in random.Random(1).sample(range(2**60), 9000)]
TABLE = b"id,x\n" + b"".join(key + b",v\n" for key in KEYS)

each_codec = pytest.mark.parametrize("codec", CODECS)


@each_codec
def test_a_named_file_is_decompressed_whatever_it_is_called(codec):
    extension, compress = CODECS[codec]
    save(f"rows.csv.{extension}", compress(TABLE))
    save("joined", compress(TABLE[:999]) + compress(TABLE[999:]))
    save("empty", compress(b""))
    assert run(f"dedupe seen empty rows.csv.{extension} --key id").stdout == TABLE
    assert run("dedupe lines joined empty").stdout == TABLE
    assert run("query seen joined --key id --present").stdout == TABLE
    run("load store joined --key id --value x")
    assert contents("store") == dict.fromkeys(KEYS, b"v")
    assert "deleted 9,000 keys" in out("delete store --keys-from joined --key id")


@each_codec
def test_a_cut_or_damaged_file_records_nothing(codec):
    extension, compress = CODECS[codec]
    name, whole = f"rows.{extension}", compress(TABLE)
    middle = len(whole) // 2
    cuts = [whole[:size] for size in (0, 1, 2, 4, 7, 11, middle, -9, -8, -4, -1)]
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    tails = [whole[:3], whole[:middle], flipped, b"more\n"]
    for bad in [*cuts, flipped, flipped + whole, *(whole + tail for tail in tails)]:
        save(name, bad)
        result = run(f"dedupe seen {name} -o new", code=2)
        assert f"{name}: the {codec} file is cut short or damaged" in result.stderr, len(bad)
        assert not Path("new").exists()
    assert run("dedupe seen", TABLE).stdout == TABLE
    assert "nothing was loaded" in refusal(f"load seen {name} --key id")


@each_codec
def test_standard_input_is_decompressed_unless_its_bytes_are_wanted(codec):
    data = CODECS[codec][1](b"put a b\n")
    run("batch store", data)
    assert contents("store") == {b"a": b"b"}
    assert out("dedupe seen", data) == "put a b\n"
    assert run("dedupe exact --format bytes", data).stdout.startswith(data[:4])


def test_text_that_starts_like_a_magic_is_text():
    for text in ("B", "BZh\n", "BZh9 is a line\n", "P*M\n"):
        save("rows", text)
        assert out("dedupe seen rows") == text.removesuffix("\n") + "\n"
