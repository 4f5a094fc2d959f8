"""The calls that work on a folder, and need no open store."""

from __future__ import annotations

from . import _native
from ._reports import BackupInfo, RepairReport, VerifyReport
from ._values import Path, integer, path_bytes


def verify(path: Path) -> VerifyReport:
    """Check every byte of a store. It writes nothing, and works beside a live writer."""
    return _native.verify(path_bytes(path))


def repair(path: Path) -> RepairReport:
    """Make a damaged store open again with all that is readable. No writer may have it open."""
    return _native.repair(path_bytes(path))


def list_backups(repository: Path) -> list[BackupInfo]:
    """Return the finished backups, oldest first."""
    return _native.list_backups(path_bytes(repository))


def prune_backups(repository: Path, keep: int) -> list[int]:
    """Remove all but the newest `keep` backups, and return the ids of those removed."""
    return _native.prune_backups(path_bytes(repository), integer("keep", keep))


def restore(repository: Path, directory: Path, id: int | None = None) -> BackupInfo:
    """Make the missing or empty `directory` a store that holds backup `id`, or the latest."""
    chosen = None if id is None else integer("id", id)
    return _native.restore(path_bytes(repository), path_bytes(directory), chosen)
