"""Arrays as the items of a set. arrow_libraries.py has the real producers of Arrow columns."""

import ctypes
import struct
import sys
import tracemalloc
import uuid

import numpy
import pytest

import winnow

ID = uuid.UUID(int=0x0123456789ABCDEF << 32)


def stored(items) -> list[bytes]:
    """The items of a new set that has been given these."""
    with winnow.SeenSet("seen") as seen:
        seen.clear()
        mask = seen.add_many(items)
        assert mask.dtype == bool and mask.sum() == len(seen)
        return list(seen)


@pytest.mark.parametrize(
    ("array", "items"),
    [
        (numpy.array(["é€😀", "a\0b", ""]), ["é€😀".encode(), b"a\0b", b""]),
        (numpy.array(["ab", "c"], ">U2"), [b"ab", b"c"]),
        (numpy.array([b"a\0", b"\0b"]), [b"a", b"\0b"]),
        (numpy.array([b"a\0", b"\0b"], "V2"), [b"a\0", b"\0b"]),
        (numpy.array([-128, 127], "i1"), [b"-128", b"127"]),
        (numpy.array([2**64 - 1], "u8"), [b"%d" % (2**64 - 1)]),
        (numpy.array([-2, 258], ">i4"), [b"-2", b"258"]),
        (numpy.arange(6, dtype="u2")[::-2], [b"5", b"3", b"1"]),
        (
            numpy.array(["a", b"b", 2**70, ID], object),
            [b"a", b"b", b"%d" % 2**70, str(ID).encode()],
        ),
        (numpy.array([]), []),
    ],
)
def test_numpy_array_gives_the_items_that_numpy_reads(array, items) -> None:
    assert stored(array) == sorted(items)


def test_array_gets_a_mask_and_a_list_gets_a_list(db: winnow.Store, monkeypatch) -> None:
    seen, numbers = db.set("numbers"), numpy.array([7, 8, 7])
    assert (seen.add(8), seen.add("8"), numpy.int8(8) in seen) == (True, False, True)
    assert numbers[seen.contains_many(numbers)].tolist() == [8]
    with seen.claim() as claim:
        assert claim.add_many(numbers).tolist() == [True, False, False]
    assert seen.add_many([7, ID, str(ID)]) == [False, True, False]
    assert seen.first_values(numbers + 10, numpy.arange(3)) == [None, None, b"0"]
    seen.update(numbers + 20)
    assert 28 in seen
    monkeypatch.setitem(sys.modules, "numpy", None)
    assert seen.contains_many(Column("l", 2, [None, struct.pack("2q", 7, 9)])) == [True, False]


@pytest.mark.parametrize(
    ("items", "words"),
    [
        (numpy.array([1, 2, numpy.nan]), "row 2 is NaN"),
        (numpy.array([1.0]), "row 0 is a float"),
        (numpy.array(["a", None], object), "row 1 is None"),
        (numpy.ma.array([1, 2], mask=[0, 1]), "row 1 is masked"),
        (numpy.array(["2020"], "M8[Y]"), "row 0 is of the type datetime"),
        (numpy.ones((2, 2), int), "one dimension"),
        (["a", 1.0], "row 1 is of the type float"),
        (["a", True], "row 1 is of the type bool"),
        (["a", numpy.True_], "row 1 is of the type numpy.bool"),
    ],
)
def test_bad_row_is_named_and_nothing_is_added(db: winnow.Store, items, words: str) -> None:
    with pytest.raises(TypeError, match=words):
        db.set("").add_many(items)
    assert not db


def test_no_object_is_made_for_an_item(db: winnow.Store) -> None:
    seen, array = db.set("numbers"), numpy.arange(20_000).astype("U8")
    seen.contains_many(array[:1])
    tracemalloc.start()
    try:
        seen.contains_many(array)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 2 * len(array)


class Column:
    """An Arrow array, laid out by hand. Every field of both structures takes eight bytes."""

    def __init__(self, format, length, buffers, offset=0, dictionary=None):
        self.releases = 0
        self._kept = [dictionary]
        pointers = self._address(struct.pack(f"{len(buffers)}P", *map(self._address, buffers)))
        self._callbacks = [ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._release)]
        end = (ctypes.cast(self._callbacks[0], ctypes.c_void_p).value, 0)
        inner = (dictionary.schema, dictionary.array) if dictionary else (0, 0)
        schema = (self._address(format.encode()), 0, 0, 0, 0, 0, inner[0], *end)
        array = (length, -1, offset, len(buffers), 0, pointers, 0, inner[1], *end)
        self.schema = self._address(struct.pack("9q", *schema))
        self.array = self._address(struct.pack("10q", *array))

    def __arrow_c_array__(self):
        kinds = (ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        capsule = ctypes.PYFUNCTYPE(*kinds)(("PyCapsule_New", ctypes.pythonapi))
        return capsule(self.schema, b"arrow_schema", None), capsule(
            self.array, b"arrow_array", None
        )

    def _address(self, data):
        if data is None:
            return 0
        self._kept.append(ctypes.create_string_buffer(data))
        return ctypes.addressof(self._kept[-1])

    def _release(self, _):
        self.releases += 1


def texts(validity=None, offset=0):
    return Column("u", 3 - offset, [validity, struct.pack("4i", 0, 1, 3, 6), b"abbccc"], offset)


def test_arrow_layouts_are_read_and_released() -> None:
    column = texts(validity=b"\x06", offset=1)
    assert stored(column) == [b"bb", b"ccc"]
    assert column.releases == 2
    assert stored(Column("c", 2, [None, b"\x02\x00"], dictionary=texts())) == [b"a", b"ccc"]
    views = struct.pack("i12si4sii", 12, b"twelve bytes", 13, b"thir", 1, 2)
    column = Column("vu", 2, [None, views, b"", b"..thirteen byte", struct.pack("2q", 0, 15)])
    assert stored(column) == [b"thirteen byte", b"twelve bytes"]
    for column, words in [
        (texts(validity=b"\x03", offset=1), "row 1 is null"),
        (Column("g", 1, [None, bytes(8)]), "row 0 is a float"),
        (Column("c", 2, [None, b"\x00\xff"], dictionary=texts()), "row 1 is outside"),
    ]:
        with pytest.raises(TypeError, match=words):
            stored(column)
        assert column.releases == 2
