"""The one cache: JSON entries by kind and key, and blobs by the hash of their content.

Every file is written in one step and checked on read, so processes need no lock to share it. No failure here is an
error: what cannot be read is a miss, and what cannot be written is dropped. docs/cache.md has the format.
"""

from __future__ import annotations

import os

from odsbuild.cache.format import BLOB, FORMAT_VERSION, label, pack_blob, pack_file, unpack_blob, unpack_to_file
from odsbuild.cache.ledger import Ledger
from odsbuild.cache.settings import cache_directory, cache_max_size, cache_mode
from odsbuild.support import quickjson
from odsbuild.support.files import read_bytes, remove, write_atomically
from odsbuild.support.hashing import digest, digest_file, is_digest
from odsbuild.support.sealed import parse_document, seal, unseal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# Pruning stops short of the limit, so that the next few builds need none.
_PRUNE_TO = 0.8


class Cache:
    """One process's handle on the cache. `flush`, or the end of a `with`, records counters and enforces the size."""

    def __init__(self, directory: str | None = None, mode: str | None = None, max_size: int | None = None) -> None:
        self.directory = directory or cache_directory()
        self.mode = mode or cache_mode()
        self.max_size = cache_max_size() if max_size is None else max_size
        self.root = os.path.join(self.directory, f"v{FORMAT_VERSION}")
        self.ledger = Ledger(self.root)
        # Lists, because appending to one is safe from any thread.
        self._counts: list[tuple[str, float]] = []
        self._written: list[int] = []

    def __enter__(self) -> Cache:
        return self

    def __exit__(self, *exception: object) -> None:
        self.flush()

    def path(self, kind: str, key: str) -> str:
        return f"{self.root}/{kind}/{key[:2]}/{key}"

    def get(self, kind: str, key: str) -> Any:
        """The entry, whose type goes by its kind, or None."""
        return parse_document(self._read(kind, key))

    def put(self, kind: str, key: str, entry: Mapping[str, object]) -> None:
        """Store an entry. `kind` is a lower-case word, and `key` a digest."""
        if self.mode == "on":
            self._write(kind, key, quickjson.dumps(entry))

    def get_blob(self, content_digest: str) -> bytes | None:
        compressed = self._read(BLOB, content_digest)
        return None if compressed is None else unpack_blob(compressed, content_digest)

    def put_blob(self, data: bytes) -> str:
        content_digest = digest(data)
        if self.mode == "on" and self._read(BLOB, content_digest) is None:
            self._write(BLOB, content_digest, pack_blob(data))
        return content_digest

    def put_file(self, path: str) -> str:
        """`put_blob` of a file's content, which is never in memory all at once. Raises OSError."""
        content_digest = digest_file(path)
        if self.mode == "on" and self._read(BLOB, content_digest) is None:
            self._write(BLOB, content_digest, pack_file(path))
        return content_digest

    def copy_blob(self, content_digest: str, path: str) -> bool:
        """Write a blob's content to a file in the same way, and return whether it is all there. Raises OSError."""
        compressed = self._read(BLOB, content_digest)
        return compressed is not None and unpack_to_file(compressed, path) and digest_file(path) == content_digest

    def touch(self, kind: str, key: str) -> None:
        """Mark as just used."""
        if self.mode == "on" and is_digest(key):
            try:
                os.utime(self.path(kind, key))
            except OSError:
                pass

    def count_bytes(self, size: int) -> None:
        """Count attachments that were written towards the size limit, or with a negative size, removed files."""
        self._written.append(size)

    def count(self, counter: str, amount: float = 1) -> None:
        self._counts.append((counter, amount))

    def flush(self) -> None:
        counts, written = self._counts, sum(self._written)
        self._counts, self._written = [], []
        if self.mode != "on" or not (counts or written):
            return
        try:
            size = self.ledger.add(counts, written)
            if size is None or size > self.max_size:
                from odsbuild.cache.upkeep import prune

                prune(self.root, max_size=self.max_size if size is None else int(self.max_size * _PRUNE_TO))
        except OSError:
            pass

    def _read(self, kind: str, key: str) -> bytes | None:
        if self.mode == "off" or not is_digest(key):
            return None
        path = self.path(kind, key)
        data = read_bytes(path)
        payload = unseal(label(kind, key), data)
        if payload is not None:
            self.touch(kind, key)
        elif data is not None and self.mode == "on":
            self.count("cache.damaged")
            remove(path)
        return payload

    def _write(self, kind: str, key: str, payload: bytes) -> None:
        data = seal(label(kind, key), payload)
        try:
            write_atomically(self.path(kind, key), data)
        except OSError:
            self.count("cache.write_failed")
        else:
            self._written.append(len(data))
