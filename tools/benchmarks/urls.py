"""The URLs of the seen-set job."""

import random

ENDINGS = ("/", ".html", "?ref=feed", "/comments")


def draw_calls(count: int, seed: int) -> tuple[list[int], list[bool]]:
    """The number of the page that each call adds, and whether that is new."""
    draw = random.Random(seed)
    unseen = list(range(count))
    draw.shuffle(unseen)
    seen: list[int] = []
    pages, is_new = [], []
    for _ in range(count):
        is_new.append(not seen or draw.random() >= 0.6)
        if is_new[-1]:
            seen.append(unseen.pop())
        pages.append(seen[-1] if is_new[-1] else draw.choice(seen))
    return pages, is_new


def url_of(page: int) -> str:
    return (
        f"https://www.example.com/articles/{page // 1000:07}/page-{page % 1000:03}"
        + ENDINGS[page % len(ENDINGS)]
    )
