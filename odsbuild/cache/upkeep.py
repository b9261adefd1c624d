"""Listing, checking, pruning and clearing the cache. Only files with odsbuild's own names are ever deleted."""

from __future__ import annotations

import os
import time

from odsbuild.cache.format import BLOB, label, unpack_blob
from odsbuild.cache.ledger import Ledger
from odsbuild.support.files import TEMPORARY_SUFFIX, read_bytes, remove
from odsbuild.support.hashing import is_digest
from odsbuild.support.sealed import parse_document, unseal

# A temporary file this old belongs to a process that was killed.
_ABANDONED_SECONDS = 3600


class StoredFile:
    """An entry or a blob. A temporary file has no key."""

    __slots__ = ("key", "kind", "last_used", "path", "size")

    def __init__(self, kind: str, key: str, path: str, status: os.stat_result) -> None:
        self.kind = kind
        self.key = key
        self.path = path
        self.size = status.st_size
        self.last_used = status.st_mtime


def _children(directory: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return [entry for entry in entries if not entry.is_symlink()]
    except OSError:
        return []


def _all_files(root: str) -> list[StoredFile]:
    files = []
    for kind in _children(root):
        for shard in _children(kind.path):
            for file in _children(shard.path):
                is_entry = is_digest(file.name) and file.name[:2] == shard.name
                if is_entry or file.name.endswith(TEMPORARY_SUFFIX):
                    try:
                        files.append(StoredFile(kind.name, file.name if is_entry else "", file.path, file.stat()))
                    except OSError:
                        continue  # another process pruned it
    return sorted(files, key=lambda file: file.last_used)


def stored_files(root: str) -> list[StoredFile]:
    """Every entry and blob, the least recently used first."""
    return [file for file in _all_files(root) if file.key]


def is_intact(file: StoredFile) -> bool:
    payload = unseal(label(file.kind, file.key), read_bytes(file.path))
    if payload is None:
        return False
    return (unpack_blob(payload, file.key) if file.kind == BLOB else parse_document(payload)) is not None


def prune(
    root: str, *, max_size: int | None = None, older_than: float | None = None, dry_run: bool = False
) -> list[StoredFile]:
    """Remove what was unused for `older_than` seconds, then the least recently used down to `max_size`."""
    files = _all_files(root)
    size = sum(file.size for file in files)
    now = time.time()
    removed = []
    for file in files:
        age = now - file.last_used
        if file.key:
            unwanted = (older_than is not None and age > older_than) or (max_size is not None and size > max_size)
        else:
            unwanted = age > _ABANDONED_SECONDS
        if unwanted and (dry_run or remove(file.path)):
            size -= file.size
            removed.append(file)
    if not dry_run and os.path.isdir(root):
        Ledger(root).set_size(size)
    return removed


def clear(root: str) -> list[StoredFile]:
    """Remove every entry and blob. The counters stay."""
    return prune(root, max_size=-1)
