"""Commands that write one store side by side."""

import concurrent.futures

from tool import out, refusal, run, save, start


def answer(command, row):
    command.stdin.write(row)
    return command.stdout.readline()


def test_commands_join_one_that_shares_the_store():
    with start("dedupe seen --shared") as first:
        assert answer(first, b"a\n") == b"a\n"
        assert out("dedupe seen", "a\nb\n") == "b\n"
        run("put seen c 1")
        run("compact seen")
        assert answer(first, b"b\nc\nd\n") == b"d\n"
        assert "is locked by writers that share it" in refusal("repair seen")
        first.stdin.close()
        assert first.stdout.read() == b""
    assert first.returncode == 0
    assert out("count seen") == "4\n"


def test_a_locked_store_names_the_flag():
    with start("dedupe seen") as first:
        assert answer(first, b"a\n") == b"a\n"
        assert "--shared" in refusal("dedupe seen", "b\n")
        assert "--shared" in refusal("dedupe seen --shared", "b\n")
        first.stdin.close()
        first.stdout.read()


def test_each_row_comes_out_of_just_one_of_several():
    for part in range(4):
        save(
            f"{part}.txt",
            "".join(f"row {(number * 7 + part) % 90_000}\n" for number in range(60_000)),
        )
    wanted = {row for part in range(4) for row in out(f"dedupe own{part} {part}.txt").splitlines()}
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        outputs = pool.map(
            out, [f"dedupe seen {part}.txt --shared --write-buffer 256KiB" for part in range(4)]
        )
    assert sorted("".join(outputs).splitlines()) == sorted(wanted)
    assert out("count seen") == f"{len(wanted)}\n"
