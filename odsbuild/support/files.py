"""Reading and writing files so that no reader ever sees half of one."""

from __future__ import annotations

import os
import stat
import sys
import time

TEMPORARY_SUFFIX = ".odsbuild-tmp"
# A file this fresh could change again without its time stamps moving.
_SETTLED_NS = 20_000_000
_SETTLED_COARSE_NS = 2_000_000_000


def read_bytes(path: str, limit: int = sys.maxsize) -> bytes | None:
    """Up to `limit` bytes of a regular file, or None if there is none to read. `open` makes twice the system calls."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except (OSError, ValueError):
        return None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            return None
        data = os.read(descriptor, min(status.st_size + 1, limit))
        while len(data) != status.st_size and (more := os.read(descriptor, min(limit - len(data), 1 << 24))):
            data += more
        return data
    except OSError:
        return None
    finally:
        os.close(descriptor)


def temporary_name(path: str) -> str:
    """A fresh name in the directory of `path`."""
    return os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}{TEMPORARY_SUFFIX}")


def _hand_over(path: str) -> None:
    """Give what root has made to the owner of its directory, who builds again after `sudo ninja install`."""
    try:
        if os.geteuid() == 0 and (directory := os.stat(os.path.dirname(path) or ".")).st_uid:
            os.lchown(path, directory.st_uid, directory.st_gid)
    except OSError:  # Some file systems have no owners.
        pass


def make_directory(path: str) -> None:
    """Make a directory and those above it, unless it is there."""
    if path and not os.path.isdir(path):
        make_directory(os.path.dirname(path))
        os.makedirs(path, exist_ok=True)
        _hand_over(path)


def open_creating(path: str, flags: int) -> int:
    """A descriptor of a file, which is made with its directory if need be."""
    try:
        descriptor = os.open(path, flags | os.O_CREAT, 0o666)
    except FileNotFoundError:
        make_directory(os.path.dirname(path))
        descriptor = os.open(path, flags | os.O_CREAT, 0o666)
    _hand_over(path)
    return descriptor


def write_atomically(path: str, data: bytes) -> None:
    """Replace `path` in one step, making its directory if need be."""
    temporary = temporary_name(path)
    try:
        descriptor = open_creating(temporary, os.O_WRONLY | os.O_EXCL)
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
        finally:
            os.close(descriptor)
        os.replace(temporary, path)
    except BaseException as error:
        remove(temporary)
        if isinstance(error, OSError):
            error.filename = path
        raise


def write_if_changed(path: str, data: bytes) -> bool:
    if read_bytes(path) == data:
        return False
    write_atomically(path, data)
    return True


def touch(path: str, time_ns: int | None = None) -> None:
    """Give a file this time, or the present, making it if need be. Only its owner may, so another's is replaced."""

    def set_time() -> None:
        return os.utime(path) if time_ns is None else os.utime(path, ns=(time_ns, time_ns))

    try:
        set_time()
    except (FileNotFoundError, PermissionError):
        content = read_bytes(path)
        if content is None and os.path.exists(path):
            raise
        write_atomically(path, content or b"")
        set_time()


def remove(path: str) -> bool:
    try:
        os.unlink(path)
    except OSError:
        return False
    return True


def signature(path: str) -> str:
    """A string that changes whenever the file does, even if size and mtime are put back; empty if it is absent."""
    try:
        return signature_of(os.stat(path))
    except (OSError, ValueError):
        return ""


def signature_of(status: os.stat_result) -> str:
    return f"{status.st_ctime_ns}:{status.st_mtime_ns}:{status.st_size}:{status.st_ino}"


def is_settled(file_signature: str, now_ns: int | None = None) -> bool:
    """Whether the signature is old enough to stand for the content that is read from now on."""
    changed = int(file_signature.partition(":")[0] or 0)
    whole_seconds = changed % 1_000_000_000 == 0
    return (now_ns or time.time_ns()) - changed > (_SETTLED_COARSE_NS if whole_seconds else _SETTLED_NS)


def is_within(path: str, directory: str) -> bool:
    """Compares the spelling of two normalised absolute paths."""
    return path == directory or path.startswith(directory.rstrip(os.sep) + os.sep)


class Stamp:
    """The output of a step that Ninja runs. It bears the time at which the step began, so Ninja sees any later edit.

    It is written only if the step ends well.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self.begun = 0

    def __enter__(self) -> Stamp:
        # The file system's clock may differ from ours.
        clock = f"{self.path}.begun"
        touch(clock)
        self.begun = os.stat(clock).st_mtime_ns
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if failure is None:
            self.touch(self.path)

    def touch(self, path: str) -> None:
        """Give a file the stamp's time, making it if need be. Ninja wants no output older than its input."""
        touch(path, self.begun)


class FileLock:
    """An advisory lock that ends with its process, however that ends."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.descriptor = -1

    def __enter__(self) -> FileLock:
        import fcntl

        self.descriptor = open_creating(self._path, os.O_RDWR)
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_EX)
        except BaseException:
            os.close(self.descriptor)
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self.descriptor)


def python_files(directory: str) -> list[str]:
    """Every module that could be imported from under a directory, in a fixed order."""
    found = []
    seen = set()
    for folder, folders, files in os.walk(directory, followlinks=True):
        # A link may lead back up.
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name.isidentifier() and name != "__pycache__")
        found += [os.path.join(folder, name) for name in sorted(files) if name.endswith((".py", ".so"))]
    return found
