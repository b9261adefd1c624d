"""Listing, checking, pruning and clearing the cache. Only files with odsbuild's own names are ever deleted."""

from __future__ import annotations

import os
import time

from odsbuild.cache.attachments import are_intact
from odsbuild.cache.format import BLOB, label, unpack_blob
from odsbuild.cache.ledger import Ledger
from odsbuild.support.files import TEMPORARY_SUFFIX, read_bytes, remove
from odsbuild.support.hashing import is_digest
from odsbuild.support.sealed import parse_document, unseal

# A temporary file this old belongs to a process that was killed.
_ABANDONED_SECONDS = 3600


class StoredFile:
    """A blob, or an entry with its attachments. A temporary file or a stray attachment has no key."""

    __slots__ = ("attachments", "key", "kind", "last_used", "path", "size")

    def __init__(self, kind: str, key: str, path: str, status: os.stat_result) -> None:
        self.kind = kind
        self.key = key
        self.path = path
        self.size = status.st_size
        self.last_used = status.st_mtime
        self.attachments: list[str] = []

    def remove(self) -> bool:
        was_there = remove(self.path)
        for path in self.attachments:
            remove(path)
        return was_there


def _children(directory: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return [entry for entry in entries if not entry.is_symlink()]
    except OSError:
        return []


def all_files(root: str) -> list[StoredFile]:
    files = [file for kind in _children(root) for shard in _children(kind.path) for file in _files_in(kind.name, shard)]
    return sorted(files, key=lambda file: file.last_used)


def _files_in(kind: str, shard: os.DirEntry[str]) -> list[StoredFile]:
    files: dict[str, StoredFile] = {}
    # By name, so that an entry comes before its attachments.
    for file in sorted(_children(shard.path), key=lambda file: file.name):
        key = file.name.partition(".")[0]
        is_keyed = is_digest(key) and key[:2] == shard.name
        if not is_keyed and not file.name.endswith(TEMPORARY_SUFFIX):
            continue
        try:
            status = file.stat()
        except OSError:
            continue  # another process pruned it
        if is_keyed and key in files:
            files[key].attachments.append(file.path)
            files[key].size += status.st_size
        else:
            files[file.name] = StoredFile(kind, key if is_keyed and file.name == key else "", file.path, status)
    return list(files.values())


def stored_files(root: str) -> list[StoredFile]:
    """Every entry and blob, the least recently used first."""
    return [file for file in all_files(root) if file.key]


def is_intact(file: StoredFile) -> bool:
    payload = unseal(label(file.kind, file.key), read_bytes(file.path))
    if payload is None:
        return False
    if file.kind == BLOB:
        return unpack_blob(payload, file.key) is not None
    entry = parse_document(payload)
    return entry is not None and are_intact(file.path, entry)


def prune(
    root: str, *, max_size: int | None = None, older_than: float | None = None, dry_run: bool = False
) -> list[StoredFile]:
    """Remove what was unused for `older_than` seconds, then the least recently used down to `max_size`."""
    files = all_files(root)
    size = sum(file.size for file in files)
    now = time.time()
    removed = []
    for file in files:
        age = now - file.last_used
        unwanted = (older_than is not None and age > older_than) or (max_size is not None and size > max_size)
        if not file.key:
            unwanted = age > _ABANDONED_SECONDS or (unwanted and not file.path.endswith(TEMPORARY_SUFFIX))
        if unwanted and (dry_run or file.remove()):
            size -= file.size
            removed.append(file)
    if not dry_run and os.path.isdir(root):
        Ledger(root).set_size(size)
    return removed


def clear(root: str) -> list[StoredFile]:
    """Remove every entry and blob. The counters stay."""
    return prune(root, max_size=-1)
