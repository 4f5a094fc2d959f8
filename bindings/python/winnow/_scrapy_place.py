"""Where a crawl's frontier is kept, and for how long."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from typing import Any

from ._frontier import Frontier
from ._open import open as open_store
from ._seen_set import SeenSet
from ._store import Store
from ._values import Path, SetTtl, importing_redis, path_bytes, set_name, url_in

# A folder has one writer, so the spiders of a process share its store. Each has its count of users.
_stores: dict[bytes, tuple[Store, int]] = {}
_stores_lock = threading.Lock()


class Place:
    """An open frontier, whose leases last as long as this process does."""

    def __init__(self, where: Path | None, name: str, ttl: SetTtl, delay: float = 0) -> None:
        """With no `where`, it is in a temporary folder."""
        self.is_shared = where is not None and url_in(where) is not None
        # At a URL, the set "" has keys of its own, which the frontier does not look at.
        self._apart: SeenSet | None = None
        with contextlib.ExitStack() as stack:
            if where is None:
                where = stack.enter_context(tempfile.TemporaryDirectory(prefix="winnow-seen-"))
            self._where = where
            rules: dict[str, Any] = {"lease": None, "attempts": None, "delay": delay}
            if url := url_in(where):
                with importing_redis():
                    from ._valkey_url import url_within
                seen = stack.enter_context(SeenSet(url_within(url, set_name(name)), ttl))
                self._apart = None if name else seen
                frontier = Frontier(url, name, revisit=seen.ttl, **rules)
            else:
                store = stack.enter_context(_shared_store(where))
                frontier = store.frontier(name, revisit=store.set(name, ttl).ttl, **rules)
            self.frontier = stack.enter_context(frontier)
            self._stack = stack.pop_all()

    def is_done_apart(self, key: bytes) -> bool:
        return self._apart is not None and key in self._apart

    def stop_waiting_for_servers(self) -> None:
        """From now on a call that cannot reach its server raises at once."""
        if self.is_shared:
            self.frontier._backend.is_patient = False  # type: ignore[union-attr]

    def release_strays(self) -> None:
        """For a crawler with no task in hand. A command that it gave up on may have leased one."""
        if self.is_shared:
            self.frontier._backend.release_all()  # type: ignore[union-attr]

    def close(self, *, removes_folder: bool = False) -> None:
        self._stack.close()
        folder = _real_path(self._where)
        if removes_folder and folder not in _stores:
            # A kill must not leave half a store under its name.
            removed = folder + b".removed"
            shutil.rmtree(removed, ignore_errors=True)
            os.rename(folder, removed)
            shutil.rmtree(removed)


def _real_path(where: Path) -> bytes:
    return os.path.realpath(path_bytes(where))


@contextlib.contextmanager
def _shared_store(where: Path) -> Iterator[Store]:
    folder = _real_path(where)
    with _stores_lock:
        store, users = _stores[folder] if folder in _stores else (open_store(where), 0)
        _stores[folder] = store, users + 1
    try:
        yield store
    finally:
        with _stores_lock:
            _, users = _stores.pop(folder)
            if users > 1:
                _stores[folder] = store, users - 1
            else:
                store.close()
