"""The cache's named counters and its running size, in one small file under a lock."""

from __future__ import annotations

import os

from odsbuild.support.files import FileLock
from odsbuild.support.sealed import read_document, write_document

_LABEL = "ledger 1"


class Ledger:
    def __init__(self, root: str) -> None:
        self.path = os.path.join(root, "ledger")
        self._lock_path = os.path.join(root, "ledger.lock")

    def counters(self) -> dict[str, float]:
        return self._read()[0]

    def add(self, counts: list[tuple[str, float]], written: int) -> int | None:
        """Returns the size of the cache, or None if that must be measured afresh."""
        with FileLock(self._lock_path):
            counters, size = self._read()
            for name, amount in counts:
                counters[name] = counters.get(name, 0) + amount
            size = None if size is None else size + written
            self._write(counters, size)
        return size

    def set_size(self, size: int) -> None:
        with FileLock(self._lock_path):
            self._write(self._read()[0], size)

    def zero(self) -> None:
        with FileLock(self._lock_path):
            self._write({}, self._read()[1])

    def _read(self) -> tuple[dict[str, float], int | None]:
        document = read_document(self.path, _LABEL)
        return ({}, None) if document is None else (document["counters"], document["size"])

    def _write(self, counters: dict[str, float], size: int | None) -> None:
        write_document(self.path, _LABEL, {"counters": counters, "size": size})
