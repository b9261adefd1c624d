"""A frozen view of the files: each is read once, so that what is hashed is what was parsed."""

from __future__ import annotations

import os
import stat
import sys
import time

from odsbuild.support.files import is_settled, read_bytes, signature, signature_of
from odsbuild.support.hashing import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable


class Disk:
    """The files as they are now, cut at `size_limit`. With `load`, the files as that gives them, such as at a commit.

    Time stamps stand in for content only through `recall`. Otherwise they only tell that the view went out of date.
    """

    def __init__(self, load: Callable[[str], bytes | None] | None = None, *, size_limit: int = sys.maxsize) -> None:
        self._load = load or self._load_present
        self._size_limit = size_limit
        self._contents: dict[str, bytes | None] = {}
        self._digests: dict[str, str] = {}
        # What `stat` said of a path before it was read, and when.
        self._statuses: dict[str, tuple[os.stat_result | None, int]] = {}
        self._directories: dict[str, bool] = {}

    def read(self, path: str) -> bytes | None:
        """The content of a regular file, or None if there is none to read."""
        if path not in self._contents:
            self._contents[path] = self._load(path)
        return self._contents[path]

    def digest(self, path: str) -> str:
        """The digest of a file's content, or nothing if there is no such file."""
        if path not in self._digests:
            content = self.read(path)
            self._digests[path] = "" if content is None else digest(content)
        return self._digests[path]

    def identity(self, path: str) -> tuple[int, int] | None:
        """The device and inode of a regular file."""
        status = self.status(path)
        return (status.st_dev, status.st_ino) if status and stat.S_ISREG(status.st_mode) else None

    def recall(self, path: str, seen: str, content_digest: str) -> bool:
        """Take a stored digest for the file's, if the file still has the signature that was stored with it."""
        status = self.status(path)
        if status is None or signature_of(status) != seen:
            return False
        self._digests.setdefault(path, content_digest)
        return True

    def is_current(self, paths: Iterable[str], *, by_content: bool = False) -> bool:
        """Whether these files are still as they were read. An edit that was undone counts as a change.

        by_content: read each again, since a write through a memory map may leave its time stamps alone.
        """
        # Most absent files lie in a few absent directories.
        directories = {"": True}
        for path in paths:
            content = self.read(path)
            status, when = self._statuses[path]
            if status is None:
                directory = path.rpartition("/")[0]
                if directory not in directories:
                    directories[directory] = os.access(directory, os.F_OK)
                if not directories[directory]:
                    continue
            before = signature_of(status) if status else ""
            if signature(path) != before:
                if content is not None or read_bytes(path, 1) is not None:
                    return False
            elif status and (by_content or not is_settled(before, when)):
                if read_bytes(path, self._size_limit) != content:
                    return False
        return True

    def _load_present(self, path: str) -> bytes | None:
        return read_bytes(path, self._size_limit) if self.status(path) else None

    def status(self, path: str) -> os.stat_result | None:
        """What `stat` said of a path when this view first came upon it."""
        if known := self._statuses.get(path):
            return known[0]
        # Most look-ups that fail do so in a few directories that do not exist. Only a failure is a reason to ask.
        when, directory, status = time.time_ns(), path.rpartition("/")[0], None
        try:
            status = os.stat(path) if self._directories.get(directory, True) else None
        except (OSError, ValueError):
            if directory not in self._directories:
                self._directories[directory] = not directory or os.path.isdir(directory)
        self._statuses[path] = (status, when)
        return status
