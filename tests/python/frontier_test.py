"""winnow.Frontier in a folder."""

import pytest
from frontier_behaviours import *  # noqa: F403

import winnow


@pytest.fixture
def where() -> str:
    return "crawl"


def test_frontier_in_a_store_marks_the_set_of_its_name(db: winnow.Store) -> None:
    with db.frontier("pages") as frontier:
        frontier.take("a").done()
        frontier.push("b")
    assert (list(db.set("pages")), db.frontiers(), list(db)) == ([b"a"], ["pages"], [])
    db.drop_set("pages")
    assert db.frontier("pages").counts() == winnow.FrontierCounts(0, 0, 0, 0)


def test_reader_sees_the_counts_beside_the_writer() -> None:
    with winnow.Frontier("crawl") as writer:
        writer.push_many(["a", "b"])
        task = writer.pop()
        with winnow.Frontier("crawl", read_only=True) as reader:
            assert reader.counts() == winnow.FrontierCounts(1, 1, 0, 0)
            with pytest.raises(winnow.FailedPreconditionError, match="read-only"):
                reader.pop()
        task.done()
