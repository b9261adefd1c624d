"""The cache's named counters and its running size, in one small file.

It is rewritten in place under its own lock: renaming a file over another makes ext4 write it out at once, which every
cache hit would pay for. A torn write fails the checksum; the counters then start again and the size is measured.
"""

from __future__ import annotations

import os

from odsbuild.support import quickjson
from odsbuild.support.files import FileLock
from odsbuild.support.sealed import read_document, seal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class LedgerDocument(TypedDict):
        """The stored ledger. A size of None must be measured."""

        counters: dict[str, float]
        size: int | None


_LABEL = "ledger 1"


class Ledger:
    """The counters and the size of the cache at `root`."""

    def __init__(self, root: str) -> None:
        self.path = os.path.join(root, "ledger")

    def counters(self) -> dict[str, float]:
        if not os.path.exists(self.path):
            return {}
        try:
            with FileLock(self.path):
                return self._read()[0]
        except OSError:  # a read-only cache
            return self._read()[0]

    def add(self, counts: list[tuple[str, float]], written: int) -> int | None:
        """Add to the counters and the size. Returns the size, or None if that must be measured afresh."""
        with FileLock(self.path) as lock:
            counters, size = self._read()
            for name, amount in counts:
                counters[name] = counters.get(name, 0) + amount
            size = None if size is None else size + written
            _write(lock, counters, size)
        return size

    def set_size(self, size: int) -> None:
        with FileLock(self.path) as lock:
            _write(lock, self._read()[0], size)

    def zero(self) -> None:
        with FileLock(self.path) as lock:
            _write(lock, {}, self._read()[1])

    def _read(self) -> tuple[dict[str, float], int | None]:
        document: LedgerDocument | None = read_document(self.path, _LABEL)
        return ({}, None) if document is None else (document["counters"], document["size"])


def _write(lock: FileLock, counters: dict[str, float], size: int | None) -> None:
    document: LedgerDocument = {"counters": counters, "size": size}
    data = seal(_LABEL, quickjson.dumps(document))
    os.pwrite(lock.descriptor, data, 0)
    os.ftruncate(lock.descriptor, len(data))
