"""What winnow.aio does, in a folder and at a URL alike. The fixture `where` gives the place."""

import asyncio
import os
import random
import threading

import pytest

import winnow
from winnow import aio

SEED = int(os.environ.get("WINNOW_SEED", "1"))


class Gate:
    """An iterable that holds up the call which reads it."""

    def __init__(self, *items):
        self.items = items
        self.reached, self.opened = threading.Event(), threading.Event()

    def __iter__(self):
        self.reached.set()
        assert self.opened.wait(30)
        yield from self.items

    async def cancel_once_reached(self, call):
        task = asyncio.ensure_future(call)
        while not (self.reached.is_set() or task.done()):  # So the loop runs while the call waits.
            await asyncio.sleep(0.001)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        self.opened.set()


async def result_unless_cancelled(call, draw):
    """Cancels it before it begins, while it runs, once it has its answer, or never."""
    task = asyncio.ensure_future(call)
    await asyncio.sleep(draw.choice([0, 0, 0.0001, 0.002]))
    threading.Event().wait(draw.choice([0, 0.001]))
    task.cancel()
    await asyncio.wait([task])
    return None if task.cancelled() else task.result()


def test_set_gives_the_answers_of_a_plain_one(where):
    async def main():
        async with await aio.SeenSet.open(where, normalize="case") as seen:
            assert sum(await asyncio.gather(*(seen.add("A") for _ in range(20)))) == 1
            assert await seen.add_many(["a", "b", "b"]) == [False, True, False]
            assert await seen.first_values(["c", "c"], ["1", "2"]) == [None, b"1"]
            await seen.discard("b")
            async with seen.claim() as claim:
                assert await claim.add("d") and not await seen.contains("d")
            with pytest.raises(KeyError):
                async with seen.claim() as claim:
                    raise KeyError(await claim.add_many(["e"]))
            assert await seen.contains_many(list("abcde")) == [True, False, True, True, False]
            assert await seen.count() == 3
            with pytest.raises(TypeError):
                await seen.add(1.5)
            await seen.clear()
            assert await seen.count() == 0
        with pytest.raises(winnow.ClosedError):
            await seen.add("a")

    asyncio.run(main())


def test_set_is_updated_and_listed(where):
    async def main():
        async with await aio.SeenSet.open(where) as seen, await aio.SeenSet.open("other") as other:
            await other.update(range(2500))
            await seen.update(other)
            gate = Gate("cancelled")
            await gate.cancel_once_reached(seen.update(gate))
            assert sorted([int(item) async for item in seen]) == list(range(2500))
            assert (await seen.stats()).items == 2500

    asyncio.run(main())


def test_cancelled_add_leaves_just_its_own_items_new(where):
    async def main():
        async with await aio.SeenSet.open(where) as seen:
            await seen.add("old")
            gate = Gate("old", "new")
            await gate.cancel_once_reached(seen.add_many(gate))
            assert await seen.add_many(["old", "new"]) == [False, True]

            claim, gate = seen.claim(), Gate("held")
            await gate.cancel_once_reached(claim.add_many(gate))
            with pytest.raises(winnow.AbortedError):
                await claim.commit()
            assert await seen.add("held")

            gate = Gate("last")
            await gate.cancel_once_reached(seen.add_many(gate))

    asyncio.run(main())
    with winnow.SeenSet(where) as seen:
        assert sorted(seen) == [b"held", b"new", b"old"]


@pytest.mark.parametrize("has_its_answer", [False, True])
def test_call_right_after_a_cancel_comes_after_the_undo(where, has_its_answer):
    async def start_and_cancel(add_many, item):
        gate = Gate(item)
        task = asyncio.ensure_future(add_many(gate))
        await asyncio.get_running_loop().run_in_executor(None, gate.reached.wait, 30)
        gate.opened.set()
        if has_its_answer:
            threading.Event().wait(0.05)
            await asyncio.sleep(0)
        assert task.cancel()

    async def main():
        async with await aio.SeenSet.open(where) as seen:
            await start_and_cancel(seen.add_many, "added")
            assert await seen.add("added")
            with pytest.raises(winnow.AbortedError):
                async with seen.claim() as claim:
                    await start_and_cancel(claim.add_many, "held")
            assert await seen.contains_many(["added", "held"]) == [True, False]

    asyncio.run(main())


def test_set_has_just_the_items_whose_adds_were_answered(where):
    print(f"WINNOW_SEED={SEED}")
    draw = random.Random(SEED)

    async def main():
        async with await aio.SeenSet.open(where) as seen:
            answers = [await result_unless_cancelled(seen.add(n), draw) for n in range(100)]
            assert await seen.contains_many(range(100)) == [answer is True for answer in answers]

    asyncio.run(main())


def test_frontier_loses_no_task_to_a_cancelled_pop_or_take(where):
    print(f"WINNOW_SEED={SEED}")
    draw = random.Random(SEED)

    async def main():
        async with await aio.Frontier.open(where, attempts=1) as frontier:
            assert await frontier.push_many([f"/{n}" for n in range(20)]) == [True] * 20
            for _ in range(20):
                if task := await result_unless_cancelled(frontier.pop(), draw):
                    await task.done()
            async for task in frontier.tasks():
                await task.extend()
                await task.done()
            assert await frontier.counts() == winnow.FrontierCounts(0, 0, 20, 0)

            for number in range(20):
                task = await result_unless_cancelled(frontier.take(f"/new/{number}"), draw)
                if task := task or await frontier.pop():
                    assert task.attempt == 1
                    await task.forget()
                assert not await frontier.knows(f"/new/{number}")

            assert await frontier.push("/bad", priority=3)
            await (await frontier.pop()).retry(reason="gone")
            assert [(task.priority, task.reason) for task in await frontier.failed()] == [
                (3, "gone")
            ]
            assert await frontier.retry_failed() == 1

    asyncio.run(main())
