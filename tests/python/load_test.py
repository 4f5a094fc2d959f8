import pytest

import winnow


def then_fail(elements):
    yield from elements
    raise ZeroDivisionError


def test_a_store_takes_more_pairs_than_its_buffer_holds(db):
    pairs = [(f"key{number * 7919 % 20_000}", str(number)) for number in range(30_000)]
    db.load(iter(pairs))
    assert dict(db) == {key.encode(): value.encode() for key, value in pairs}


def test_a_store_takes_a_mapping_with_a_ttl(db):
    db.load({"brief": "x"}, ttl=1e-6)
    db.load({"long": "x"}, ttl=3600)
    assert list(db) == [b"long"]


@pytest.mark.parametrize(
    ("last", "error"),
    [
        ("ab", TypeError),
        (("a", "b", "c"), TypeError),
        (("a", 1), TypeError),
        (("a" * 70_000, ""), winnow.InvalidArgumentError),
    ],
)
def test_a_bad_pair_loads_nothing(db, last, error):
    with pytest.raises(error):
        db.load([*((str(number), "") for number in range(20_000)), last])
    assert not db


def test_a_set_is_loaded_whole_or_not_at_all():
    with winnow.SeenSet("seen", write_buffer_size=1 << 16) as seen:
        with pytest.raises(ZeroDivisionError):
            seen.load(then_fail(range(20_000)))
        with pytest.raises(winnow.InvalidArgumentError, match="can be added instead"):
            seen.load(["short", "x" * 70_000])
        assert len(seen) == 0
        seen.load(number // 2 for number in range(20_000))
        assert len(seen) == 10_000
        seen.load([9_999, 10_000])
        assert len(seen) == 10_001
        assert seen.add_many([0, 10_000, 10_001]) == [False, False, True]


def test_a_set_applies_its_rule_and_ttl():
    with winnow.SeenSet("seen", ttl=1e-6, normalize="case", hash=True) as seen:
        seen.load(["Brief"])
        seen.load(["Kept", "KEPT"], ttl=None)
        assert seen.contains_many(["brief", "kept"]) == [False, True]
        assert len(seen) == 1


def test_a_claimed_item_that_is_loaded_counts_once():
    with winnow.SeenSet("seen") as seen:
        with seen.claim() as claim:
            claim.add("both")
            seen.load(["both", "loaded"])
        assert len(seen) == 2
