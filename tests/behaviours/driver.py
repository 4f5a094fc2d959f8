"""Answers the requests of client.py in Python."""

import contextlib
import sys
from datetime import timedelta

import winnow

CODES = {
    winnow.InvalidArgumentError: 3,
    winnow.FailedPreconditionError: 9,
    winnow.AbortedError: 10,
}
places = {}


class Server(contextlib.ExitStack):
    """In place of a store. A set at a URL gives its items in no order."""

    def set(self, name, ttl):
        return self.enter_context(winnow.SeenSet(f"{sys.argv[1]}/set-{name}", ttl))


def answer(db, command, place, number, items):
    ttl = ... if number == 0 else None if number == -1 else number / 1e6
    it, half = places.get(place), len(items) // 2
    microsecond = timedelta(microseconds=1)
    return {
        "set": lambda: places.update({place: db.set(items[0].decode(), ttl)}),
        "sets": lambda: [name.encode() for name in db.sets()],
        "drop": lambda: [db.drop_set(items[0].decode())],
        "add": lambda: [it.add(items[0], ttl)],
        "add_many": lambda: it.add_many(items, ttl),
        "first_values": lambda: it.first_values(items[:half], items[half:], ttl),
        "has": lambda: [items[0] in it],
        "has_many": lambda: it.contains_many(items),
        "discard": lambda: it.discard(items[0]),
        "clear": lambda: it.clear(),
        "update": lambda: it.update(places[number]),
        "ttl": lambda: [-1 if it.ttl is None else it.ttl // microsecond],
        "stats": lambda: [it.stats().items, it.stats().adds, it.stats().repeats],
        "items": lambda: sorted(it) if isinstance(db, Server) else list(it),
        "count": lambda: [len(it)],
        "claim": lambda: places.update({place: places[number].claim()}),
        "hold": lambda: [it.add(items[0], ttl)],
        "hold_many": lambda: it.add_many(items, ttl),
        "commit": lambda: it.commit(),
        "release": lambda: it.release(),
    }[command]()


def word_of(value):
    return "-" if value is None else "x" + value.hex() if isinstance(value, bytes) else int(value)


with Server() if "://" in sys.argv[1] else winnow.open(sys.argv[1]) as db:
    for line in sys.stdin:
        command, place, number, *words = line.split()
        items = [bytes.fromhex(word[1:]) for word in words]
        try:
            print(*map(word_of, answer(db, command, int(place), int(number), items) or ()))
        except winnow.Error as error:
            print("error", CODES[type(error)])
        sys.stdout.flush()
