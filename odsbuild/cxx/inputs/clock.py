"""Compares files' times with the start of a launch. Both are on the file system's clock, which is not the process's."""

from __future__ import annotations

import os
import stat

from odsbuild.support.files import FileLock, signature_of
from odsbuild.support.links import LinkWalk

_COARSE_CLOCK_NS = 2_000_000_000


def file_system_time(lock: FileLock) -> int:
    """The time now, as a file beside the lock would have it."""
    os.utime(lock.descriptor)
    return os.fstat(lock.descriptor).st_ctime_ns


def lasting_signature(status: os.stat_result | None, start_ns: int) -> str:
    """A signature that any later write will change, or nothing if the file is too fresh for that."""
    return signature_of(status) if status and not _is_since(status, start_ns) else ""


def changed_since(start_ns: int, paths: list[str]) -> bool:
    """Whether any of the files, or a symbolic link on the way to one, was written or replaced since then."""
    walk = LinkWalk()
    try:
        statuses = list(map(os.lstat, paths))
        links = [path for path, status in zip(paths, statuses, strict=True) if stat.S_ISLNK(status.st_mode)]
        statuses += [os.stat(walk.resolve(path)) for path in links]
        for directory in {path.rpartition("/")[0] for path in paths}:
            walk.resolve(directory)
        statuses += map(os.lstat, walk.links)
    except OSError:
        return True
    return any(_is_since(status, start_ns) for status in statuses)


def _is_since(status: os.stat_result, start_ns: int) -> bool:
    time = status.st_ctime_ns
    # A time in whole seconds comes from a file system that rounds down.
    return time + (0 if time % 1_000_000_000 else _COARSE_CLOCK_NS) >= start_ns
