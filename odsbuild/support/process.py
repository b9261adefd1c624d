"""Running a program and collecting what it prints, without the import cost of `subprocess`."""

from __future__ import annotations

import os
import sys

from odsbuild.support.finished import Finished
from odsbuild.support.sandbox import named_directory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

# Some builds of Python lack these, such as conda-forge's.
_CAN_SPAWN = sys.platform == "linux" and hasattr(os, "memfd_create") and hasattr(os, "posix_spawnp")
# SIGPIPE and SIGXFSZ, by their numbers on Linux: importing `signal` imports `enum`.
IGNORED_BY_PYTHON = (13, 25)
# SIGHUP, SIGINT, SIGQUIT and SIGTERM. A tool may die of one before we get ours, and one started then would miss it.
STOP_SIGNALS = (1, 2, 3, 15)


def _captured(descriptor: int) -> bytes:
    os.lseek(descriptor, 0, os.SEEK_SET)
    with open(descriptor, "rb", buffering=0, closefd=False) as file:
        return file.read()


def run(command: list[str], cwd: str | None = None) -> Finished:
    """Run to the end, with no standard input. Raises OSError if the program cannot be started."""
    if not _CAN_SPAWN or (cwd is not None and not os.path.samefile(cwd, ".")):
        import subprocess

        # Inherited descriptors stay open, since two of them may be a jobserver's.
        done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, close_fds=False)
        return Finished(done.returncode, done.stdout, done.stderr)
    stdout, stderr = os.memfd_create("stdout"), os.memfd_create("stderr")
    try:
        redirections = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, stdout, 1),
            (os.POSIX_SPAWN_DUP2, stderr, 2),
        ]
        child = os.posix_spawnp(command[0], command, os.environ, file_actions=redirections, setsigdef=IGNORED_BY_PYTHON)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return Finished(status, _captured(stdout), _captured(stderr))
    finally:
        os.close(stdout)
        os.close(stderr)


def find_program(name: str) -> str | None:
    """The absolute path that running `name` would start."""
    directories = [""] if os.sep in name else os.get_exec_path()
    for directory in directories:
        path = os.path.join(directory, name)
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return os.path.join(named_directory(), path)
    return None


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def write_stderr(data: bytes | str) -> None:
    if not data or not sys.stderr:
        return
    sys.stderr.flush()
    sys.stderr.buffer.write(data if isinstance(data, bytes) else data.encode("utf-8", "surrogateescape"))
    sys.stderr.buffer.flush()


def exit_at_once(status: int) -> NoReturn:
    """Skip tearing the interpreter down, which costs a tenth of a cache hit."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(status)
