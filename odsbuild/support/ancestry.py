"""Which run of Ninja or Make this process is a step of. Neither tells its commands, so Linux's /proc is asked."""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_NINJAS = (b"ninja", b"samu")
_MAKES = (b"make", b"gmake")
_SHELLS = (b"sh", b"dash", b"bash")
# What may stand between a build tool and its step, or between two levels of a recursive Make.
_GO_BETWEENS = (*_SHELLS, b"cmake", b"time", b"timeout", b"flock")
_PARENT_FIELD, _START_FIELD = 1, 19  # counted from after the program's name
_SINCE_BOOT = 7  # CLOCK_BOOTTIME, a name that some builds of Python lack
_found: list[tuple[float, int]] = []


def build_started() -> float:
    """When that run began, to a hundredth of a second. 0 if there is none, or on another system."""
    return _build()[0]


def continue_build(started: float) -> None:
    """Count all that this process does from now on as part of the run that began then."""
    _found[:] = [(started, 0)]


def ninja_call() -> tuple[str, list[str]] | None:
    """The directory and the arguments of that run, or None if it is not Ninja's or that cannot be told."""
    process = _build()[1]
    directory = _directory_of(process) if process else ""
    return (directory, _arguments_of(process)) if directory else None


def ninja_arguments() -> list[str] | None:
    """The arguments of the Ninja that started this step, or None if it was not Ninja or that cannot be told."""
    for process, name, _ in _ancestors():
        if name in (b"ninja", b"ninja-build"):
            return _arguments_of(process)
        if name not in _SHELLS:
            break
    return None


def is_building_in(directory: str) -> bool:
    """Whether a Ninja or a Make is at work there now."""
    processes = (int(name) for name in (os.listdir("/proc") if sys.platform == "linux" else ()) if name.isdigit())
    builds = (each for each in processes if _read(each, "comm").startswith((*_NINJAS, *_MAKES)))
    return os.path.realpath(directory) in map(_directory_of, builds)


def _build() -> tuple[float, int]:
    """When the run began, and its process if that is a Ninja."""
    if not _found:
        ticks = ninja = 0
        for process, name, started in _ancestors():
            if name in _MAKES:
                ticks = started
            elif name.startswith(_NINJAS):
                ticks, ninja = (ticks, 0) if ticks else (started, process)
                break
            elif name not in _GO_BETWEENS:
                break
        seconds = ticks and time.time() - time.clock_gettime(_SINCE_BOOT) + ticks / os.sysconf("SC_CLK_TCK")
        _found.append((round(seconds, 3), ninja))
    return _found[0]


def _arguments_of(process: int) -> list[str]:
    return os.fsdecode(_read(process, "cmdline")).split("\0")[1:-1]


def _directory_of(process: int) -> str:
    try:
        return os.readlink(f"/proc/{process}/cwd")
    except OSError:
        return ""


def _ancestors() -> Iterator[tuple[int, bytes, int]]:
    """From the parent up: each one's number, its program's name, and when it started, in ticks since boot."""
    process = os.getppid()
    while sys.platform == "linux" and (status := _read(process, "stat")):
        name, _, rest = status.partition(b"(")[2].rpartition(b")")
        fields = rest.split()
        yield process, name, int(fields[_START_FIELD])
        process = int(fields[_PARENT_FIELD])


def _read(process: int, name: str) -> bytes:
    try:
        with open(f"/proc/{process}/{name}", "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""
