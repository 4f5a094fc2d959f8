"""The columns of pyarrow, Polars, pandas and DuckDB. `tools/pipelines.sh test` runs this."""

import random
import threading

import duckdb
import numpy
import pandas
import polars
import pyarrow
import pytest
from arrays_test import ID, stored

import winnow

draw = random.Random(1)
TEXTS = ["é" * draw.randrange(12) + str(draw.randrange(40)) for _ in range(300)]
NUMBERS = [draw.randrange(100) for _ in range(300)]
INTEGER_TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]

TEXT_COLUMNS = {
    **{
        name: lambda rows, name=name: pyarrow.array(rows).cast(getattr(pyarrow, name)())
        for name in [
            "string",
            "large_string",
            "string_view",
            "binary",
            "large_binary",
            "binary_view",
        ]
    },
    "slice": lambda rows: pyarrow.array([None] * 11 + rows + [None])[11:-1],
    "chunks": lambda rows: pyarrow.chunked_array([rows[:1], [], rows[1:]], pyarrow.string()),
    "dictionary": lambda rows: pyarrow.array(["x", *rows]).dictionary_encode()[1:],
    "dictionary chunks": lambda rows: pyarrow.chunked_array(
        [pyarrow.array(part).dictionary_encode() for part in (rows[:2], rows[2:])]
    ),
    "table": lambda rows: pyarrow.table({"url": [None, *rows]}).slice(1),
    "struct slice": lambda rows: pyarrow.array([{"url": row} for row in ["x", *rows]])[1:],
    "polars": lambda rows: polars.Series(["x", *rows])[1:],
    "polars categories": lambda rows: polars.Series(rows, dtype=polars.Categorical),
    "polars frame": lambda rows: polars.DataFrame({"url": rows}),
    "pandas": pandas.Series,
    "pandas objects": lambda rows: pandas.Series(rows, dtype=object),
    "pandas categories": lambda rows: pandas.Series(rows, dtype="category"),
    "pandas index": pandas.Index,
    "duckdb": lambda rows: duckdb.from_arrow(pyarrow.table({"url": rows})),
    "numpy strings": lambda rows: numpy.array(rows, numpy.dtypes.StringDType(na_object=None)),
}
NUMBER_COLUMNS = {
    **{name: lambda rows, name=name: pyarrow.array(rows, name) for name in INTEGER_TYPES},
    "integer dictionary": lambda rows: pyarrow.array(rows).dictionary_encode(),
    "polars integers": polars.Series,
    "pandas integers": lambda rows: pandas.Series(rows, dtype="Int64"),
}
CASES = [
    pytest.param(make, rows, id=name)
    for columns, rows in ((TEXT_COLUMNS, TEXTS), (NUMBER_COLUMNS, NUMBERS))
    for name, make in columns.items()
]


@pytest.mark.parametrize(("make", "rows"), CASES)
def test_column_is_as_its_list(db: winnow.Store, make, rows) -> None:
    mask = db.set("column").add_many(make(rows))
    assert mask.tolist() == db.set("list").add_many(rows)
    assert list(db.set("column")) == list(db.set("list"))
    assert db.set("list").contains_many(make(rows)).all()


@pytest.mark.parametrize(("make", "rows"), CASES)
def test_null_is_named_and_nothing_is_added(db: winnow.Store, make, rows) -> None:
    with pytest.raises(TypeError, match="row 200 is"):
        db.set("").add_many(make([*rows[:200], None, *rows[200:]]))
    assert not db


def test_digests_uuids_and_extremes() -> None:
    assert stored(pyarrow.array([b"a\0", b"\0b"], pyarrow.binary(2))[1:]) == [b"\0b"]
    assert stored(pyarrow.array([ID.bytes], pyarrow.uuid())) == [str(ID).encode()]
    assert stored(duckdb.sql(f"SELECT '{ID}'::UUID")) == [str(ID).encode()]
    assert stored(pyarrow.array([-(2**63)])) == [b"%d" % -(2**63)]
    assert stored(pyarrow.array([2**64 - 1], "uint64")) == [b"%d" % (2**64 - 1)]
    assert stored(pyarrow.array([])) == stored(pyarrow.chunked_array([], "string")) == []


def test_other_columns_are_refused() -> None:
    for column, words in [
        (polars.Series([1.5]), "row 0 is a float"),
        (pyarrow.array([None]), "row 0 is null"),
        (pyarrow.array([[1]]), 'row 0 is of the Arrow type "\\+l"'),
        (pyarrow.table({"a": [1], "b": [2]}), "not a table of 2"),
    ]:
        with pytest.raises(TypeError, match=words):
            stored(column)


def test_stream_that_fails_adds_nothing(db: winnow.Store) -> None:
    def batches():
        yield pyarrow.record_batch({"url": ["a"]})
        raise OSError("the file is cut short")

    stream = pyarrow.RecordBatchReader.from_batches(pyarrow.schema({"url": "string"}), batches())
    with pytest.raises(winnow.InvalidArgumentError, match="cut short"):
        db.set("").add_many(stream)
    assert not db


def test_other_threads_run_during_a_call_and_memory_is_given_back() -> None:
    before = pyarrow.total_allocated_bytes()
    with winnow.open("store") as db:
        seen, counts = db.set("numbers"), set()
        adding = threading.Thread(target=seen.add_many, args=[pyarrow.array(range(1_000_000))])
        adding.start()
        while adding.is_alive():
            counts.add(db.stats().keys_read)
        assert len(counts) > 5 and len(seen) == 1_000_000
    assert pyarrow.total_allocated_bytes() == before


def test_near_set_takes_columns(db: winnow.Store) -> None:
    frame = polars.DataFrame({"text": ["one page", "One  page"], "id": [7, 8]})
    assert db.near_set("pages").add_many(frame["text"], frame["id"]) == [None, b"7"]
