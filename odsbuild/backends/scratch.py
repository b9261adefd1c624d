"""A directory for the files of one run of a tool."""

from __future__ import annotations

import os
import time

from odsbuild.support.files import TEMPORARY_SUFFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

_PURPOSES = (".output-", ".probe-")
# One that is younger may not have been locked yet.
_SECONDS_TO_LOCK = 10
_swept: set[str] = set()


class ScratchDirectory:
    """It exists, and is locked, inside a `with`. One that a killed process left goes when the next is made beside it.

    `tempfile` and `shutil` would take longer to import than a small generator runs.
    """

    def __init__(self, purpose: Literal["output", "probe"], parent: str | None = None) -> None:
        self._mark = os.urandom(8).hex()
        self._parent = os.path.abspath(parent or os.environ.get("TMPDIR") or "/tmp")
        self.path = os.path.join(self._parent, f".{purpose}-{self._mark}{TEMPORARY_SUFFIX}")

    def __enter__(self) -> ScratchDirectory:
        os.makedirs(self.path, 0o700)
        self._lock = _lock(self.path)
        if self._parent not in _swept:
            _swept.add(self._parent)
            _sweep(self._parent)
        return self

    def __exit__(self, *exception: object) -> None:
        _remove(self.path, self._lock)

    def is_named_in(self, printed: bytes) -> bool:
        """Whether its path is in the text, even as an include guard would spell it."""
        return self._mark.encode() in printed or self._mark.upper().encode() in printed


def _lock(directory: str) -> int | None:
    """A descriptor that holds the lock, or None if another has it or the file system has no locks."""
    import fcntl

    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        return None
    return descriptor


def _sweep(parent: str) -> None:
    try:
        names = [name for name in os.listdir(parent) if name.endswith(TEMPORARY_SUFFIX) and name.startswith(_PURPOSES)]
    except OSError:
        return
    for path in (os.path.join(parent, name) for name in names):
        try:
            status = os.lstat(path)
            is_old = status.st_uid == os.getuid() and time.time() - status.st_mtime > _SECONDS_TO_LOCK
            if is_old and (lock := _lock(path)) is not None:
                _remove(path, lock)
        except OSError:
            continue  # Another process was first.


def _remove(top: str, lock: int | None) -> None:
    try:
        for directory, folders, files in os.walk(top, topdown=False):
            for name in (*files, *folders):
                path = os.path.join(directory, name)
                (os.rmdir if name in folders and not os.path.islink(path) else os.unlink)(path)
        os.rmdir(top)
    finally:
        if lock is not None:
            os.close(lock)
