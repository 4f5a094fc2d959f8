"""What sets and claims do, in C++, C and Python alike, and at a URL."""

import itertools
import os
import subprocess
import time

import pytest
from client import (
    ABORTED,
    AT_URL,
    DRIVERS,
    FAILED_PRECONDITION,
    INVALID_ARGUMENT,
    NEVER,
    StatusError,
    Store,
)

HOUR = 3600 * 10**6
A, B, C = b"a", b"b", b"c"
LONG = b"x" * 70_000


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[*DRIVERS, AT_URL])
def language(request, tmp_path, monkeypatch):
    if request.param != AT_URL:
        yield request.param
        return
    if "WINNOW_VALKEY_MODULE" not in os.environ:
        pytest.skip("the module is not built")
    from servers import HOST, Server

    with Server(tmp_path / "server") as server:
        monkeypatch.setenv("WINNOW_SERVER_URL", f"valkey://{HOST}:{server.port}")
        yield AT_URL


in_folders = pytest.mark.parametrize("language", DRIVERS)


@pytest.fixture
def store(language):
    with Store(language) as store:
        yield store


@pytest.fixture(params=[b"", b"urls"], ids=["own", "named"])
def name(request):
    if request.param == b"" and request.node.callspec.params.get("language") == AT_URL:
        pytest.skip("every set at a URL has a name")
    return request.param


@pytest.fixture
def seen(store, name):
    return store.set(name)


def fails_with(code):
    return pytest.raises(StatusError, match=f"^{code}$")


def let_a_microsecond_pass():
    time.sleep(0.01)


def test_an_item_is_new_once(seen):
    odd = [b"", b"\0", LONG, b"\xff\xffWN\x01"]
    assert seen.add(A) + seen.add(A) == [1, 0]
    assert seen.add(A, B, B, *odd, LONG) == [0, 1, 0, 1, 1, 1, 1, 0]
    assert seen.add() == []
    assert seen.has(C) + seen.has(LONG) + seen.has(A, LONG + A, b"") == [0, 1, 1, 0, 1]
    assert seen.items() == sorted([A, B, *odd])
    assert seen.stats() == [6, 10, 4]


def test_an_item_that_is_forgotten_is_new_again(seen):
    seen.add(A, B, LONG)
    for item in A, C, LONG:
        seen.discard(item)
    assert seen.items() == [B]
    assert seen.add(A, B, LONG) == [1, 0, 1]
    seen.clear()
    assert seen.items() == []
    assert seen.add(B) == [1]


def test_the_first_value_stays(seen):
    assert seen.first_values([A, LONG, A], [b"1", b"2", b"3"]) == [None, None, b"1"]
    seen.add(B)
    assert seen.first_values([LONG, B, C], [b"4", b"5", b""]) == [b"2", b"", None]


def test_sets_are_apart(store):
    names = [b"", b"a", b"a/b", b"ab", "é".encode()]
    sets = [store.set(name) for name in names]
    assert [each.add(A, name) for each, name in zip(sets[2:], names[2:])] == [[1, 1]] * 3
    sets[3].clear()
    assert sets[3].items() == sets[0].items() == sets[1].items() == []
    assert sets[2].items() == [A, b"a/b"]


@in_folders
def test_a_store_lists_and_drops_its_sets(store):
    names = [b"", b"a", b"a/b", b"ab", "é".encode()]
    sets = [store.set(name, HOUR) for name in names]
    assert [each.add(A) for each in sets] == [[1]] * 5
    assert store.sets() == names[1:]
    assert (store.drop(b"ab"), store.drop(b"ab"), store.drop(b"")) == (True, False, True)
    with fails_with(FAILED_PRECONDITION):
        sets[3].add(A)
    for name in b"", b"ab":
        assert (store.set(name).items(), store.set(name).ttl()) == ([], NEVER)
    assert sets[1].items() == sets[2].items() == [A]


def test_a_set_remembers_its_ttl(language, name):
    for given, in_force in (0, NEVER), (HOUR, HOUR), (0, HOUR), (NEVER, NEVER), (1, 1), (0, 1):
        with Store(language) as store:
            assert store.set(name, given).ttl() == in_force
    with Store(language) as store:
        seen = store.set(name)
        assert seen.add(A) + seen.add(B, ttl=HOUR) + seen.add(C, LONG, ttl=NEVER) == [1] * 4
        let_a_microsecond_pass()
        assert seen.items() == [B, C, LONG]


def test_a_union_keeps_expiries(store, seen):
    other = store.set(b"other")
    other.add(A, LONG)
    other.add(B, ttl=1)
    seen.add(C)
    store.set(b"brief", 1).update(other)
    seen.update(store.set(b"brief"))
    let_a_microsecond_pass()
    assert seen.items() == [A, C, LONG]


def test_a_bad_ttl_changes_nothing(store, seen):
    claim = seen.claim()
    claim.add(A)
    for call in seen.add, claim.add:
        with fails_with(INVALID_ARGUMENT):
            call(B, C, ttl=-5)
    claim.commit()
    assert seen.items() == [A]


def test_a_claim_holds_items_until_its_commit(seen):
    seen.add(A)
    claim, rival = seen.claim(), seen.claim()
    assert claim.add(A, B, B, LONG) == [0, 1, 0, 1]
    assert claim.add(B) + rival.add(B, LONG) + seen.add(B) == [0] * 4
    seen.discard(B)
    assert (seen.has(B, LONG), seen.items()) == ([0, 0], [A])
    claim.commit()
    claim.commit()
    claim.release()
    assert seen.items() == [A, B, LONG]
    with fails_with(FAILED_PRECONDITION):
        claim.add(C)


def test_a_release_makes_items_new_again(seen):
    claim, rival = seen.claim(), seen.claim()
    claim.add(A, B)
    rival.add(A, C)
    claim.release()
    with fails_with(ABORTED):
        claim.commit()
    rival.commit()
    assert seen.add(A, B, C) == [1, 1, 0]


def test_clearing_a_set_releases_its_claims(seen):
    claim = seen.claim()
    claim.add(A)
    seen.clear()
    with fails_with(ABORTED):
        claim.commit()
    assert seen.add(A) == [1]


def test_a_kill_releases_what_is_not_committed(language, name):
    with Store(language) as store:
        seen = store.set(name)
        committed, still_open = seen.claim(), seen.claim()
        seen.add(A)
        still_open.add(B)
        committed.add(C)
        committed.commit()
        store.kill()
    with Store(language) as store:
        assert store.set(name).items() == [A, C]
        assert store.set(name).add(B) == [1]


@pytest.mark.parametrize(("writer", "reader"), list(itertools.permutations(DRIVERS, 2)))
def test_every_language_finds_the_same_set(writer, reader, name):
    with Store(writer) as store:
        store.set(name, HOUR).first_values([A, LONG], [B, C])
    with Store(reader) as store:
        seen = store.set(name)
        assert (seen.ttl(), seen.items()) == (HOUR, [A, LONG])
        assert seen.first_values([A, LONG], [A, A]) == [B, C]


@in_folders
def test_the_tool_finds_the_same_set(language, name):
    def dedupe(*lines):
        command = [os.environ["WINNOW"], "dedupe", "store", *([b"--set", name] if name else [])]
        return subprocess.check_output(command, input=b"\n".join(lines)).split()

    assert dedupe(A, LONG) == [A, LONG]
    with Store(language) as store:
        assert store.set(name).add(A, LONG, B, LONG + B) == [0, 0, 1, 1]
    assert dedupe(B, LONG + B, C) == [C]
