"""Views of the disk: the present one, which can tell that it went out of date, and earlier ones."""

from __future__ import annotations

import os

from odsbuild.support.files import is_settled, signature
from odsbuild.support.hashing import digest
from odsbuild.syntax.preprocessor import Disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cache.store import Cache
    from odsbuild.keys.unit import Snapshot


class LiveDisk(Disk):
    def __init__(self) -> None:
        super().__init__()
        self._signatures: dict[str, tuple[str, bool]] = {}
        self._directories: dict[str, bool] = {}
        self._last_match: tuple[Snapshot | None, bool] = (None, False)
        self._digests: dict[str, str] = {}

    def load(self, path: str) -> bytes | None:
        before = signature(path) if self._is_directory(path.rpartition("/")[0]) else ""
        self._signatures[path] = (before, is_settled(before))
        return super().load(path) if before else None

    def _is_directory(self, path: str) -> bool:
        """Most look-ups fail, in a few directories that do not exist."""
        if path not in self._directories:
            self._directories[path] = not path or os.path.isdir(path)
        return self._directories[path]

    def digest(self, path: str) -> str:
        """Empty if there is no such file."""
        if path not in self._digests:
            data = self.read(path)
            self._digests[path] = "" if data is None else digest(data)
        return self._digests[path]

    def matches(self, snapshot: Snapshot) -> bool:
        # The outputs of one input ask in a row.
        match = self._last_match
        if snapshot is not match[0]:
            files = snapshot["files"]
            are_same = list(map(self.digest, files)) == list(files.values())
            match = self._last_match = (snapshot, are_same and not any(map(self.digest, snapshot["absent"])))
        return match[1]

    def is_current(self, paths: list[str]) -> bool:
        """Whether these files are still as they were. An edit that was undone counts."""
        for path in paths:
            before, settled = self._signatures[path]
            was_file = self.read(path) is not None
            if signature(path) != before:
                if was_file or super().load(path) is not None:
                    return False
            elif not settled and super().load(path) != self.read(path):
                return False
        return True


class PastDisk(Disk):
    """The files of a snapshot: from the cache, or from the disk where they have not changed."""

    def __init__(self, snapshot: Snapshot, cache: Cache, present: LiveDisk) -> None:
        super().__init__()
        self._files = snapshot["files"]
        self._cache = cache
        self._present = present

    def load(self, path: str) -> bytes | None:
        wanted = self._files.get(path)
        if wanted is None:
            return None
        return self._present.read(path) if self._present.digest(path) == wanted else self._cache.get_blob(wanted)
