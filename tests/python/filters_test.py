import copy
import pickle
from pathlib import Path

import pytest

import winnow

BLOOMS = [winnow.BloomFilter, winnow.BlockedBloomFilter]
SHRINKING = [winnow.CountingBloomFilter, winnow.CuckooFilter]
KINDS = [*BLOOMS, *SHRINKING, winnow.ScalableBloomFilter, winnow.RibbonFilter]
PRESENT = [f"in {number}" for number in range(5000)]
ABSENT = [f"out {number}" for number in range(5000)]


def filter_of(kind: type, items: list[str]) -> winnow.Filter:
    if kind is winnow.RibbonFilter:
        return kind(iter(items), 0.01, seed=7)
    made = kind(5000, 0.01, seed=7)
    made.add(items[0])
    made.add_many(items[1:])
    return made


@pytest.mark.parametrize("kind", KINDS)
def test_loses_no_item_and_keeps_its_rate(kind: type) -> None:
    made = filter_of(kind, PRESENT)
    assert all(item.encode() in made for item in PRESENT)
    assert made.contains_many(ABSENT) == [item in made for item in ABSENT]
    assert sum(made.contains_many(ABSENT)) < 90
    assert made.estimated_items() == pytest.approx(5000, rel=0.05)
    assert 0 < made.estimated_false_positive_rate() < 0.015
    assert (made.seed, made.capacity >= 5000, made.memory_bytes > 4000) == (7, True, True)


@pytest.mark.parametrize("kind", KINDS)
def test_survives_pickling_copying_and_a_file(kind: type) -> None:
    made = filter_of(kind, PRESENT)
    made.save(Path("saved"))
    for same in (
        *(pickle.loads(pickle.dumps(made, protocol)) for protocol in (0, pickle.HIGHEST_PROTOCOL)),
        copy.deepcopy(made),
        kind.from_bytes(made.to_bytes()),
        winnow.Filter.load("saved"),
    ):
        assert type(same) is kind
        assert same.to_bytes() == made.to_bytes()


@pytest.mark.parametrize("kind", BLOOMS)
def test_union_and_intersection(kind: type) -> None:
    left, right = filter_of(kind, ["left", "both"]), filter_of(kind, ["right", "both"])
    items = ["left", "both", "right"]
    assert (left | right).to_bytes() == filter_of(kind, items).to_bytes()
    assert (left & right).contains_many(items) == [False, True, False]
    copy.copy(left).add("right")
    assert "right" not in left
    same = left
    left |= right
    left &= left
    assert same.contains_many(items) == [True, True, True]


@pytest.mark.parametrize("kind", SHRINKING)
def test_removal(kind: type) -> None:
    made = filter_of(kind, ["item"])
    assert [made.remove("item"), made.remove("item"), "item" in made] == [True, False, False]


def test_bad_input() -> None:
    bloom = winnow.BloomFilter(10)
    damaged = bytearray(bloom.to_bytes())
    damaged[-1] ^= 1
    for call, error in [
        (lambda: 7 in bloom, TypeError),
        (lambda: bloom.add_many("item"), TypeError),
        (lambda: bloom | {"item"}, TypeError),
        (lambda: bloom | winnow.BlockedBloomFilter(10), TypeError),
        (lambda: bloom | winnow.BloomFilter(10, seed=1), ValueError),
        (lambda: winnow.BloomFilter(-1), ValueError),
        (lambda: winnow.BloomFilter(10, 1.5), ValueError),
        (lambda: winnow.BloomFilter("10"), TypeError),
        (lambda: winnow.BloomFilter(2**52), MemoryError),
        (lambda: winnow.RibbonFilter("item"), TypeError),
        (lambda: winnow.RibbonFilter([7]), TypeError),
        (lambda: winnow.CuckooFilter(10).add_many(PRESENT), winnow.ResourceExhaustedError),
        (lambda: winnow.CuckooFilter.from_bytes(bloom.to_bytes()), ValueError),
        (lambda: winnow.Filter.from_bytes(damaged), winnow.DataLossError),
        (lambda: winnow.Filter.load("missing"), FileNotFoundError),
    ]:
        with pytest.raises(error):
            call()
