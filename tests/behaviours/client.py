"""Uses sets through a driver, which is a small program in one of Winnow's languages.

A driver opens the store that its argument names, and answers each line with one line. A request is
a command, two numbers and any number of items. The first number is the place of a set or a claim.
The second is another place, or a TTL in microseconds, where 0 is none given and -1 is never. An
item is "x" and its bytes in hex. An answer is numbers and items, or "error" and a status code.
"""

import itertools
import os
import subprocess
import sys
from pathlib import Path

DRIVERS = {
    "c++": [os.environ.get("CPP_DRIVER")],
    "c": [os.environ.get("C_DRIVER")],
    "python": [sys.executable, Path(__file__).with_name("driver.py")],
}
# The Python driver again, with its sets on the server that WINNOW_SERVER_URL names.
AT_URL = "server"
NEVER = -1
INVALID_ARGUMENT, FAILED_PRECONDITION, ABORTED = 3, 9, 10


class StatusError(Exception):
    pass


def read_word(word):
    return None if word == "-" else bytes.fromhex(word[1:]) if word[0] == "x" else int(word)


class Store:
    def __init__(self, language):
        pipe = subprocess.PIPE
        if language == AT_URL:
            command = [*DRIVERS["python"], os.environ["WINNOW_SERVER_URL"]]
        else:
            command = [*DRIVERS[language], "store"]
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        self.places = itertools.count()

    def ask(self, command, first=0, second=0, items=()):
        words = [command, first, second, *("x" + item.hex() for item in items)]
        print(*words, file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, "the driver has died"
        if line.startswith("error"):
            raise StatusError(int(line.split()[1]))
        return [read_word(word) for word in line.split()]

    def set(self, name, ttl=0):
        place = next(self.places)
        self.ask("set", place, ttl, [name])
        return Set(self, place)

    def sets(self):
        return self.ask("sets")

    def drop(self, name):
        return self.ask("drop", items=[name]) == [1]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        was_killed = self.process.returncode is not None
        self.process.communicate()
        assert was_killed or self.process.returncode == 0


class Handle:
    def __init__(self, store, place):
        self.store, self.place = store, place

    def ask(self, command, second=0, items=()):
        return self.store.ask(command, self.place, second, items)


class Claim(Handle):
    def add(self, *items, ttl=0):
        return self.ask("hold" if len(items) == 1 else "hold_many", ttl, items)

    def commit(self):
        self.ask("commit")

    def release(self):
        self.ask("release")


class Set(Handle):
    def add(self, *items, ttl=0):
        return self.ask("add" if len(items) == 1 else "add_many", ttl, items)

    def has(self, *items):
        return self.ask("has" if len(items) == 1 else "has_many", 0, items)

    def first_values(self, items, values):
        return self.ask("first_values", 0, [*items, *values])

    def discard(self, item):
        self.ask("discard", 0, [item])

    def clear(self):
        self.ask("clear")

    def update(self, other):
        self.ask("update", other.place)

    def ttl(self):
        return self.ask("ttl")[0]

    def stats(self):
        return self.ask("stats")

    def items(self):
        items = self.ask("items")
        assert self.ask("count") == [len(items)]
        return items

    def claim(self):
        place = next(self.store.places)
        self.store.ask("claim", place, self.place)
        return Claim(self.store, place)
