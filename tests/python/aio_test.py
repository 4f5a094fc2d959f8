"""winnow.aio in a folder."""

import asyncio
import inspect
import threading

import numpy
import pytest
from aio_behaviours import *  # noqa: F403
from aio_behaviours import Gate

import winnow
from winnow import aio


@pytest.fixture
def where():
    return "store"


def test_near_set_forgets_the_texts_of_a_cancelled_add(db):
    text = " ".join(f"word{number}" for number in range(100))

    async def main():
        texts = aio.NearSet(db.near_set("texts"))
        gate = Gate(text)
        await gate.cancel_once_reached(texts.add_many(gate, ["/lost"]))
        assert await texts.add(text, "/a") is None
        async with texts.claim() as claim:
            assert await claim.add_many([text + " more", "other"], ["/b", "/c"]) == [b"/a", None]
        assert (await texts.find("other"), await texts.count()) == (b"/c", 2)

    asyncio.run(main())


def test_cancelled_load_adds_nothing():
    async def main():
        async with await aio.SeenSet.open("store") as seen:
            gate = Gate("cancelled")
            await gate.cancel_once_reached(seen.load(gate))
            with pytest.raises(TypeError):
                await seen.load("one item")
            await seen.load(numpy.arange(2))
            await seen.load(iter(["a"]))
            assert [item async for item in seen] == [b"0", b"1", b"a"]
            assert "a" in await seen.export_filter()

    asyncio.run(main())


@pytest.mark.parametrize("name", ["SeenSet", "NearSet", "Frontier", "Claim", "NearClaim", "Task"])
def test_every_call_has_an_awaitable_form(name):
    calls = inspect.getmembers(getattr(winnow, name), inspect.isfunction)
    assert calls
    awaitable = getattr(aio, name)
    assert [call for call, _ in calls if call[0] != "_" and not hasattr(awaitable, call)] == []


def test_cancelled_open_closes_what_it_opened(monkeypatch):
    opened, gate = [], Gate("store")

    def open_slowly(_):
        opened.append(winnow.SeenSet(*gate))
        return opened[0]

    monkeypatch.setattr(aio.SeenSet, "_plain_class", open_slowly)
    asyncio.run(gate.cancel_once_reached(aio.SeenSet.open("store")))
    with pytest.raises(winnow.ClosedError):
        opened[0].add("item")


def test_add_that_the_end_of_the_loop_cancels_is_undone_by_then(db):
    gate = Gate("item")

    async def main():
        asyncio.ensure_future(aio.SeenSet(db.set("urls")).add_many(gate))
        await asyncio.get_running_loop().run_in_executor(None, gate.reached.wait, 30)
        threading.Timer(0.05, gate.opened.set).start()

    asyncio.run(main())
    assert gate.opened.is_set() and list(db.set("urls")) == []


def test_close_that_is_cancelled_still_follows_the_call_before_it():
    async def main():
        seen, gate = await aio.SeenSet.open("store"), Gate("item")
        adding = asyncio.ensure_future(gate.cancel_once_reached(seen.add_many(gate)))
        for _ in range(2):
            await asyncio.sleep(0)
        closing = asyncio.ensure_future(seen.close())
        await asyncio.sleep(0)
        closing.cancel()
        await adding
        return seen

    kept = asyncio.run(main())
    with winnow.SeenSet("store") as seen:
        assert kept and list(seen) == []
