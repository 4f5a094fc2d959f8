"""Measures how well NearSet finds edited copies of real text, and times it against datasketch.

The text is Debian's: the kernel's documentation, a dictionary, and a manual in Chinese.

For accuracy, all passages of 200 words go into one set at a threshold of 0.8. Each then gets random
edits until its true similarity to the original, which is worked out here, is just under 0.9 or
just over 0.6, and is looked up.

For speed, a text is ten random stretches of 20 words, and one in ten is an edited copy of an
earlier text. Both contestants have 128 hashes in 16 bands and runs of five words. Each looks a text
up, checks the candidates' signatures, and adds it if it is new. datasketch keeps all in memory.
NearSet has the default options, and its time covers opening and closing.
"""

from __future__ import annotations

import argparse
import gc
import gzip
import random
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import datasketch

import winnow

THRESHOLD = 0.8
PASSAGE_WORDS = 200
BATCH = 1000
ROUNDS = 3  # Of which the median is shown.
CHINESE = "\u4e00-\u9fff"
WORD = re.compile(rf"[{CHINESE}]|[^\W_{CHINESE}]+")
ENGLISH_WORD = re.compile(r"[a-z0-9]+")

Shingles = set[tuple[str, ...]]


def unpacked(path: Path) -> str:
    return gzip.decompress(path.read_bytes()).decode(errors="ignore")


def english_words() -> list[str]:
    """With their punctuation."""
    pages = sorted(Path("/usr/share/doc/linux-doc-6.1/Documentation").glob("**/*.rst.gz"))
    pages = [page for page in pages if "translations" not in page.parts]
    text = " ".join(map(unpacked, [*pages, Path("/usr/share/dictd/gcide.dict.dz")]))
    return [word for word in text.split() if re.search("[A-Za-z0-9]", word)]


def chinese_characters() -> list[str]:
    text = unpacked(Path("/usr/share/debian-reference/debian-reference.zh-cn.txt.gz"))
    return re.findall(f"[{CHINESE}][，。]?", text)


def shingles_of(text: str, word: re.Pattern[str] = WORD) -> Shingles:
    words = word.findall(text.casefold())
    return set(zip(*(words[start:] for start in range(5))))


def edited(words: list[str], pool: list[str], draw: random.Random) -> list[str]:
    """Up to three words are replaced, dropped or put in."""
    at = draw.randrange(len(words))
    return [*words[:at], *draw.choices(pool, k=draw.randrange(4)), *words[at + draw.randrange(4) :]]


def copy_with_similarity(
    words: list[str], least: float, pool: list[str], space: str, draw: random.Random
) -> str | None:
    """Its similarity is within 0.01 above `least`. None if no edits gave that."""
    original = shingles_of(space.join(words))
    for _ in range(60):
        attempt = edited(words, pool, draw)
        shingles = shingles_of(text := space.join(attempt))
        similarity = len(shingles & original) / len(shingles | original)
        if similarity > least + 0.01:
            words = attempt
        elif similarity >= least:
            return text
    return None


def measure_accuracy(name: str, pool: list[str], space: str, pairs: int, seed: int) -> None:
    draw = random.Random(seed)
    passages = [
        pool[at : at + PASSAGE_WORDS] for at in range(0, len(pool) - PASSAGE_WORDS, PASSAGE_WORDS)
    ]
    with tempfile.TemporaryDirectory() as folder, winnow.NearSet(folder, THRESHOLD) as near:
        matches = near.add_many(map(space.join, passages), range(len(passages)))
        stored = [number for number, match in enumerate(matches) if match is None]
        for least in 0.89, 0.6:
            tried = named = matched = 0
            while tried < pairs:
                number = draw.choice(stored)
                if text := copy_with_similarity(passages[number], least, pool, space, draw):
                    match = near.find(text)
                    tried += 1
                    named += match == b"%d" % number
                    matched += match is not None
            print(
                f"{name}, {len(stored):,} passages, {pairs:,} copies of similarity {least:.2f} to "
                f"{least + 0.01:.2f}: {matched:,} matched ({matched / pairs:.2%}), and {named:,} "
                "named their original"
            )


def draw_texts(count: int, pool: list[str], seed: int) -> list[str]:
    draw = random.Random(seed)
    stretches = [" ".join(pool[at : at + 20]) for at in range(0, len(pool), 20)]
    texts: list[str] = []
    for number in range(count):
        if number % 10 == 9:
            texts.append(" ".join(edited(draw.choice(texts).split(), pool, draw)))
        else:
            texts.append(" ".join(draw.choices(stretches, k=PASSAGE_WORDS // 20)))
    return texts


def winnow_add_many(texts: list[str]) -> int:
    repeats = 0
    with tempfile.TemporaryDirectory() as folder, winnow.NearSet(folder, THRESHOLD) as near:
        for first in range(0, len(texts), BATCH):
            batch = texts[first : first + BATCH]
            repeats += len(batch) - near.add_many(batch, range(first, first + len(batch))).count(
                None
            )
    return repeats


def winnow_add(texts: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder, winnow.NearSet(folder, THRESHOLD) as near:
        return sum(near.add(text, number) is not None for number, text in enumerate(texts))


def datasketch_lsh(texts: list[str]) -> int:
    """The generator shares one set of hash functions, and hashes each text's shingles at once."""
    index = datasketch.MinHashLSH(num_perm=128, params=(16, 8))
    kept: dict[int, datasketch.MinHash] = {}
    shingles = ([" ".join(run).encode() for run in shingles_of(t, ENGLISH_WORD)] for t in texts)
    for number, signature in enumerate(datasketch.MinHash.generator(shingles, num_perm=128)):
        if all(signature.jaccard(kept[other]) < THRESHOLD for other in index.query(signature)):
            index.insert(number, signature, check_duplication=False)
            kept[number] = signature
    return len(texts) - len(kept)


def measure_speed(
    name: str, run: Callable[[list[str]], int], texts: list[str], rounds: int
) -> None:
    times = []
    for _ in range(rounds):
        began, began_cpu = time.perf_counter(), time.process_time()
        repeats = run(texts)
        times.append((time.perf_counter() - began, time.process_time() - began_cpu))
    clock, cpu = (statistics.median(each) * 1e6 / len(texts) for each in zip(*times))
    print(f"{name:<12}{len(texts):>11,}{repeats:>10,}{clock:>10.1f}{cpu:>10.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/pipelines.sh near", description=__doc__)
    parser.add_argument("--only", choices=("accuracy", "speed"))
    parser.add_argument("--pairs", type=int, default=5000, help="default: %(default)s")
    parser.add_argument("--texts", type=int, default=100_000, help="add_many also takes ten times")
    parser.add_argument("--no-peer", action="store_true", help="leave datasketch out")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.pairs < 1 or arguments.texts < 1:
        parser.error("--pairs and --texts must be at least 1")

    gc.disable()
    english = english_words()
    if arguments.only != "speed":
        measure_accuracy("English", english, " ", arguments.pairs, arguments.seed)
        measure_accuracy("Chinese", chinese_characters(), "", arguments.pairs, arguments.seed)
    if arguments.only == "accuracy":
        return
    many = draw_texts(10 * arguments.texts, english, arguments.seed)
    few = many[: arguments.texts]
    print(f"{sum(map(len, few)) // len(few):,} characters to a text, and µs for each")
    print(f"{'':<12}{'texts':>11}{'repeats':>10}{'clock':>10}{'CPU':>10}")
    if not arguments.no_peer:
        measure_speed("datasketch", datasketch_lsh, few, 1)
    measure_speed("add", winnow_add, few, ROUNDS)
    measure_speed("add_many", winnow_add_many, few, ROUNDS)
    measure_speed("add_many", winnow_add_many, many, ROUNDS)
    measure_speed("one page", winnow_add_many, few[:1] * len(many), 1)


if __name__ == "__main__":
    main()
