"""The manual's examples run, and the package describes itself."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest
import tomllib
from examples import blocks_of, check_block

import winnow

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "docs/sets.md", "docs/crawling.md", "docs/python.md", "docs/processes.md"]
BLOCKS = [block for page in PAGES for block in blocks_of(ROOT / page)]


@pytest.mark.parametrize("number", range(len(BLOCKS)))
def test_example_prints_what_it_says(number: int) -> None:
    check_block(BLOCKS[number])


def test_wheel_has_the_version_of_the_engine() -> None:
    source = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["scikit-build"]
    source = source["metadata"]["version"]
    found = re.search(source["regex"], (ROOT / source["input"]).read_text())
    assert found["value"] == winnow.__version__


def test_every_public_name_has_a_docstring() -> None:
    for name in winnow.__all__:
        public = getattr(winnow, name)
        assert public.__doc__, name
        for member, value in inspect.getmembers(public) if inspect.isclass(public) else []:
            is_code = inspect.isroutine(value) or isinstance(value, property)
            assert not is_code or member.startswith("_") or value.__doc__, f"{name}.{member}"


@pytest.mark.parametrize("report", [winnow.Stats, winnow.LevelStats])
def test_statistics_have_every_field_of_the_header(report: type) -> None:
    header = (ROOT / "include/winnow/stats.h").read_text()
    struct = header.split(f"\nstruct {report.__name__} {{")[1].split("\n};")[0]
    fields = re.findall(r"^  [\w:<>]+ (\w+) = ", struct, re.MULTILINE)
    assert sorted(fields) == sorted(field.name for field in dataclasses.fields(report))
