from collections.abc import Iterator
from pathlib import Path

import pytest

import winnow


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def db() -> Iterator[winnow.Store]:
    with winnow.open("store", write_buffer_size=1 << 16) as store:
        yield store
