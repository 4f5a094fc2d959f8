"""The manual's shell examples run, every other example has a test, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    "CHANGELOG.md",
    *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md")),
]
# The pages whose blocks in each other language are run, by the tests in the folder that is named.
RUN_ELSEWHERE = {
    "cpp": {"README.md", "docs/api.md", "docs/filter-library.md"},  # examples
    "c": {"README.md", "docs/c.md"},  # c
    "python": {
        *("README.md", "docs/sets.md", "docs/crawling.md", "docs/python.md"),  # python
        "docs/processes.md",  # python
        "docs/valkey.md",  # valkey
    },
    "bash": {"docs/winnow.md"},  # winnow
}


def text_of(page):
    return (ROOT / page).read_text()


def blocks_of(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", text_of(page), re.MULTILINE | re.DOTALL)


def script_of(page):
    """Its shell blocks as one, without the README's commands that build and run these tests."""
    blocks = [code for language, code in blocks_of(page) if language == "sh"]
    return "".join(code for code in blocks if not code.startswith("tools/"))


def run(script, folder):
    path = os.environ["WINNOW_PROGRAMS"] + os.pathsep + os.environ["PATH"]
    command = ["bash", "-e", "-o", "pipefail", "-c", script.replace("build/bin/", "")]
    return subprocess.check_output(command, cwd=folder, env={**os.environ, "PATH": path}, text=True)


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", filter(script_of, PAGES))
def test_shell_examples_print_what_they_say(page, tmp_path):
    script = script_of(page)
    assert run(script, tmp_path).splitlines() == re.findall(r"# Prints: (.*)", script)


def test_commands_behind_the_figures_run_at_a_small_size(tmp_path):
    commands = re.findall(r"`(dbbench --[^`]*)`", text_of("docs/performance.md"))
    assert commands
    for command in commands:
        words = [word for word in command.split() if not word.startswith(("--num=", "--engine="))]
        run(shlex.join([*words, "--num=3000"]), tmp_path)


@pytest.mark.parametrize("page", PAGES)
def test_every_example_is_run(page):
    for language, code in blocks_of(page):
        assert language == "sh" or page in RUN_ELSEWHERE.get(language, ()), code


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for link, anchor in re.findall(r"\]\((?!https?:)([^)# ]*)#?([^) ]*)\)", text_of(page)):
        target = (ROOT / page).parent / link if link else ROOT / page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), f"{link}#{anchor}"
