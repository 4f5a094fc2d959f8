"""A store gives every answer that a dict does. WINNOW_SEED and WINNOW_RUNS choose the seeds."""

import os
import random
from collections.abc import Callable, MutableMapping

import pytest

import winnow

FIRST_SEED = int(os.environ.get("WINNOW_SEED", "1"))
RUNS = int(os.environ.get("WINNOW_RUNS", "8"))
STEPS = 1500
PIECES = [b"", b"\0", b"a", b"b", "é".encode(), b"\xff"]


def outcome(call: Callable[[MutableMapping], object], mapping: MutableMapping) -> object:
    try:
        return call(mapping)
    except KeyError:
        return KeyError


class Run:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.model: dict[bytes, bytes] = {}
        self.snapshots: list[tuple[winnow.Snapshot, dict[bytes, bytes]]] = []
        self.db = self.open()

    def open(self) -> winnow.Store:
        compression = self.random.choice(["none", "snappy", "lz4", "zstd"])
        return winnow.open("store", write_buffer_size=1 << 14, compression=compression)

    def key(self) -> bytes:
        return b"".join(self.random.choices(PIECES, k=3))

    def value(self) -> bytes:
        return self.random.randbytes(self.random.choice([0, 1, 20, 600]))

    def disguised(self, data: bytes) -> object:
        """The same bytes, as any of the types that stand for them."""
        forms = [bytes, bytearray, memoryview] + [bytes.decode] * (b"\xff" not in data)
        return self.random.choice(forms)(data)

    def mapping_call(self) -> None:
        key, value = self.key(), self.value()
        call = self.random.choice(
            [lambda mapping, key: mapping.__setitem__(key, value)] * 4
            + [
                lambda mapping, key: mapping[key],
                lambda mapping, key: mapping.get(key, 7),
                lambda mapping, key: key in mapping,
                lambda mapping, key: mapping.__delitem__(key),
                lambda mapping, key: mapping.pop(key),
                lambda mapping, key: mapping.pop(key, None),
                lambda mapping, key: mapping.setdefault(key, value),
                lambda mapping, key: mapping.update([(key, b"first"), (key, value)]),
                lambda mapping, key: (key, value) in mapping.items(),
                lambda mapping, _: value in mapping.values(),
                lambda mapping, _: (len(mapping), bool(mapping)),
            ]
        )
        expected = outcome(lambda mapping: call(mapping, key), self.model)
        assert outcome(lambda mapping: call(mapping, self.disguised(key)), self.db) == expected

    def conditional_write(self) -> None:
        key, desired = self.key(), self.random.choice([None, self.value()])
        expected = self.random.choice([None, self.value(), self.model.get(key)])
        holds = self.model.get(key) == expected
        assert self.db.compare_and_swap(key, expected, desired) is holds
        if holds and desired is None:
            self.model.pop(key, None)
        elif holds:
            self.model[key] = desired

    def many_keys(self) -> None:
        keys = [self.key() for _ in range(self.random.randrange(8))]
        assert self.db.get_many(map(self.disguised, keys)) == [self.model.get(key) for key in keys]
        assert self.db.contains_many(keys) == [key in self.model for key in keys]
        wrote = self.db.put_many_if_absent(tuple(keys), b"new")
        for key, was_put in zip(keys, wrote):
            assert was_put is (key not in self.model)
            self.model.setdefault(key, b"new")

    def delete_several(self) -> None:
        start, stop = sorted([self.key(), self.key()])
        choice = self.random.randrange(10)
        if choice == 0:
            self.db.clear()
            self.model.clear()
        elif choice < 3:
            self.db.delete_range(start, stop)
            self.model = {k: v for k, v in self.model.items() if not start <= k < stop}
        elif choice < 6:
            self.db.delete_prefix(stop)
            self.model = {k: v for k, v in self.model.items() if not k.startswith(stop)}
        elif self.model:
            first = min(self.model)
            assert self.db.popitem() == (first, self.model.pop(first))

    def scan(self) -> None:
        reader, model = self.random.choice([(self.db, self.model), *self.snapshots])
        start, stop = (self.random.choice([None, key]) for key in sorted([self.key(), self.key()]))
        prefix = self.random.choice([None, *PIECES])
        expected = {
            key: value
            for key, value in sorted(model.items())
            if key.startswith(prefix or b"") and (start or b"") <= key
            if stop is None or key < stop
        }
        limits = {"prefix": prefix, "start": start, "stop": stop}
        assert list(reader.items(**limits)) == list(expected.items())
        assert list(reversed(reader.values(**limits))) == list(reversed(expected.values()))
        keys = reader.keys(**limits)
        assert len(keys) == len(expected)
        for key in (self.key(), start or b"", stop or b""):
            assert (key in keys) is (key in expected)
        assert keys == expected.keys()

    def upkeep(self) -> None:
        choice = self.random.randrange(6)
        if choice == 0:
            self.db.close()
            self.snapshots.clear()
            self.db = self.open()
        elif choice == 1:
            self.db.compact()
        else:
            self.snapshots = [*self.snapshots[-2:], (self.db.snapshot(), dict(self.model))]
        assert self.db == self.model


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + RUNS), ids="seed={}".format)
def test_store_agrees_with_a_dict(seed: int) -> None:
    run = Run(seed)
    weights = {
        run.mapping_call: 70,
        run.conditional_write: 10,
        run.many_keys: 5,
        run.scan: 10,
        run.delete_several: 2,
        run.upkeep: 1,
    }
    for step in run.random.choices(list(weights), list(weights.values()), k=STEPS):
        step()
    assert dict(run.db) == run.model
    run.db.close()
