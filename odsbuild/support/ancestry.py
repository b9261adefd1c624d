"""Which run of Ninja or Make this process is a step of. Neither tells its commands, so Linux's /proc is asked."""

from __future__ import annotations

import os
import sys
import time

_NINJAS = (b"ninja", b"samu")
_MAKES = (b"make", b"gmake")
# What may stand between a build tool and its step, or between two levels of a recursive Make.
_GO_BETWEENS = (b"sh", b"dash", b"bash", b"cmake", b"time", b"timeout", b"flock")
_PARENT_FIELD, _START_FIELD = 1, 19  # counted from after the program's name
_SINCE_BOOT = 7  # CLOCK_BOOTTIME, a name that some builds of Python lack
_found: list[float] = []


def build_started() -> float:
    """When that run began, to a hundredth of a second. 0 if there is none, or on another system."""
    if not _found:
        _found.append(_find() if sys.platform == "linux" else 0.0)
    return _found[0]


def _find() -> float:
    process, ticks = os.getppid(), None
    while status := _status_of(process):
        name, _, rest = status.partition(b"(")[2].rpartition(b")")
        fields = rest.split()
        if name in _MAKES:
            ticks = int(fields[_START_FIELD])
        elif name.startswith(_NINJAS):
            ticks = ticks or int(fields[_START_FIELD])
            break
        elif name not in _GO_BETWEENS:
            break
        process = int(fields[_PARENT_FIELD])
    if not ticks:
        return 0.0
    return round(time.time() - time.clock_gettime(_SINCE_BOOT) + ticks / os.sysconf("SC_CLK_TCK"), 3)


def _status_of(process: int) -> bytes:
    try:
        with open(f"/proc/{process}/stat", "rb", buffering=0) as file:
            return file.read(4096)
    except OSError:
        return b""
