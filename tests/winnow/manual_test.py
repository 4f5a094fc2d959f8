"""`help`, the manual page and the completions, each against --help."""

import functools
import os
import re
import subprocess

from tool import out, refusal, save, shell


@functools.cache
def helps(command=""):
    """The --help of `command` and of each command below it, by their names."""
    text = out(f"{command} --help")
    found = {command: text}
    for name in re.findall(r"^  ([a-z-]+)  ", text.partition("\nCommands:")[2], re.MULTILINE):
        found.update(helps(f"{command} {name}".strip()))
    return found


def flags_in(help_text):
    return set(re.findall(r"^  (?:-[a-z],)?(--[a-z-]+)", help_text, re.MULTILINE))


def test_help_is_the_same_as_the_flag_and_fits_a_terminal():
    assert {"dedupe", "query", "filter build"} < helps().keys()
    for command, text in helps().items():
        assert out(f"help {command}") == text and "Examples:" in text
        assert [line for line in text.splitlines() if len(line) > 80] == []
    assert 'unknown command "dedup"' in refusal("help dedup")


def test_the_manual_page_has_every_flag_and_example():
    save("winnow.1", out("--generate man"))
    page = subprocess.run(
        ["man", "--warnings", "--local-file", "winnow.1"],
        env={**os.environ, "MANWIDTH": "120", "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert page.stderr == ""
    parts = re.split(
        r"^   winnow ([a-z -]+) (?:\[OPTIONS|COMMAND)", page.stdout, flags=re.MULTILINE
    )
    sections = {"": page.stdout, **dict(zip(parts[1::2], parts[2::2]))}
    assert sections.keys() == helps().keys()
    for command, text in helps().items():
        examples = text.partition("Examples:\n")[2].splitlines()
        for wanted in [*(flags_in(text) - {"--help"}), *examples]:
            assert wanted.strip() in sections[command]


def test_bash_completes_commands_flags_and_their_words():
    save("completion", out("--generate bash"))

    def complete(words):
        script = f"COMP_WORDS=(winnow {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _winnow"
        return set(shell(f'source ./completion; {script}; echo "${{COMPREPLY[@]}}"').split())

    for command, text in helps().items():
        assert complete(f"{command} --") == flags_in(text)
    assert complete("de") == {"dedupe", "delete"}
    assert complete("filter b") == {"build"}
    assert complete("dedupe seen --format ''") == {"csv", "tsv", "jsonl", "lines", "bytes"}
    assert complete("dedupe seen --format = j") == {"jsonl"}


def test_zsh_completes_commands_flags_words_and_files():
    save("_winnow", out("--generate zsh"))
    save("monday.csv", "")
    lines = ["dedu", "filter bu", "dedupe seen --skip-b", "dump s --format j", "dedupe seen mon"]
    # Completion runs only in a line editor, which needs a terminal. The function shows each result.
    save(
        "drive.zsh",
        """
        zmodload zsh/zpty
        zpty shell zsh -f -i
        zpty -w shell 'fpath+=$PWD; autoload compinit; compinit -u -D; winnow() { echo "<$*>" }'
        zpty -w shell 'echo re""ady'
        zpty -r shell text '*ready*'
        for line in "$@"; do
          zpty -w shell "winnow $line"$'\\t'
          zpty -r shell text '*<[a-z]*>*'
          echo $text
        done
        """,
    )
    shown = subprocess.check_output(["zsh", "-f", "drive.zsh", *lines], timeout=120).decode()
    assert re.findall(r"<([a-z].*)>", shown) == [
        "dedupe",
        "filter build",
        "dedupe seen --skip-bad-rows",
        "dump s --format jsonl",
        "dedupe seen monday.csv",
    ]
