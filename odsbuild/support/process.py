"""Running a program and collecting what it prints, without the import cost of `subprocess`."""

from __future__ import annotations

import os
import sys
from _thread import RLock

from odsbuild.support.finished import Finished
from odsbuild.support.sandbox import named_directory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn, TypeVar

    Result = TypeVar("Result")

# Some builds of Python lack these, such as conda-forge's.
_CAN_SPAWN = sys.platform == "linux" and hasattr(os, "memfd_create") and hasattr(os, "posix_spawnp")
# SIGPIPE and SIGXFSZ, by their numbers on Linux: importing `signal` imports `enum`.
IGNORED_BY_PYTHON = (13, 25)
# SIGHUP, SIGINT, SIGQUIT and SIGTERM. A tool may die of one before we get ours, and one started then would miss it.
STOP_SIGNALS = (1, 2, 3, 15)
# While one thread holds this, no other starts a program.
STARTING = RLock()
_running: set[int] = set()
# With these settings glibc takes memory in huge pages, which saves a tblgen or Clang 3 to 8% of its time.
# A command that must be the plain build's does not get them.
_HUGE_PAGES = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=4194304"
QUICK_MEMORY = {"GLIBC_TUNABLES": os.environ.get("GLIBC_TUNABLES", _HUGE_PAGES)}


def _captured(descriptor: int) -> bytes:
    os.lseek(descriptor, 0, os.SEEK_SET)
    with open(descriptor, "rb", buffering=0, closefd=False) as file:
        return file.read()


def run(command: list[str], cwd: str | None = None, settings: dict[str, str] | None = None) -> Finished:
    """Run to the end, with no standard input and with `settings` added to the environment.

    Raises OSError if the program cannot be started.
    """
    environment = {**os.environ, **settings} if settings else os.environ
    if not _CAN_SPAWN or (cwd is not None and not os.path.samefile(cwd, ".")):
        import subprocess

        with STARTING:
            # Inherited descriptors stay open, since two of them may be a jobserver's.
            pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
            program = subprocess.Popen(
                command, cwd=cwd, env=environment, stdin=nothing, stdout=pipe, stderr=pipe, close_fds=False
            )
            _running.add(program.pid)
        printed = _wait_for(program.pid, program.communicate)
        return Finished(program.returncode, *printed)
    stdout, stderr = os.memfd_create("stdout"), os.memfd_create("stderr")
    try:
        streams = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, stdout, 1),
            (os.POSIX_SPAWN_DUP2, stderr, 2),
        ]
        with STARTING:
            child = os.posix_spawnp(command[0], command, environment, file_actions=streams, setsigdef=IGNORED_BY_PYTHON)
            _running.add(child)
        status = os.waitstatus_to_exitcode(_wait_for(child, lambda: os.waitpid(child, 0))[1])
        return Finished(status, _captured(stdout), _captured(stderr))
    finally:
        os.close(stdout)
        os.close(stderr)


def _wait_for(child: int, wait: Callable[[], Result]) -> Result:
    try:
        return wait()
    except KeyboardInterrupt:
        end_programs()
        raise
    finally:
        _running.discard(child)


def end_programs() -> None:
    """End those that `run` waits for. One that a thread started just after a signal to our group has missed it."""
    import contextlib
    import signal

    with STARTING:
        while _running:
            with contextlib.suppress(ProcessLookupError, KeyError):  # It has just ended.
                os.kill(_running.pop(), signal.SIGTERM)


def find_program(name: str) -> str | None:
    """The absolute path that running `name` would start."""
    directories = [""] if os.sep in name else os.get_exec_path()
    for directory in directories:
        path = os.path.join(directory, name)
        if os.path.isfile(path) and os.access(path, os.X_OK):
            # The working directory may be gone, as under a watcher.
            return path if os.path.isabs(path) else os.path.join(named_directory(), path)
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
