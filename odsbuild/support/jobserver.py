"""A client of GNU Make's jobserver: a pipe that holds one byte, a token, for each job that may still start.

Every process owns one slot without a token. The client never waits for a token: it takes one only if one is free.
"""

from __future__ import annotations

import os
import stat

_VARIABLE = "MAKEFLAGS"
_OPTIONS = ("--jobserver-auth=", "--jobserver-fds=")
_FIFO = "fifo:"


def is_announced() -> bool:
    """Whether a build tool above us shares out the jobs, even if its pipe is out of our reach."""
    return bool(_address())


def without_jobserver() -> dict[str, str]:
    """The environment, for a child that is given a job limit of its own."""
    environment = dict(os.environ)
    if is_announced():
        words = environment[_VARIABLE].split(" ")
        environment[_VARIABLE] = " ".join(word for word in words if not word.startswith(_OPTIONS))
    return environment


class Jobserver:
    """The tokens that this process holds. With no jobserver in reach, there is never one to take."""

    def __init__(self) -> None:
        self._ends = _open(_address())
        self._tokens: list[bytes] = []

    def take(self) -> bool:
        try:
            token = os.read(self._ends[0], 1) if self._ends else b""
        except OSError:
            return False
        self._tokens += [token] if token else []
        return bool(token)

    def give_back(self) -> None:
        if self._ends and self._tokens:
            os.write(self._ends[1], self._tokens.pop())

    def close(self) -> None:
        while self._tokens:
            self.give_back()
        for descriptor in set(self._ends or ()):
            os.close(descriptor)
        self._ends = None


def _address() -> str:
    """The last one counts. Words after `--` are the user's variables."""
    words = os.environ.get(_VARIABLE, "").partition(" -- ")[0].split()
    return next((word.partition("=")[2] for word in reversed(words) if word.startswith(_OPTIONS)), "")


def _open(address: str) -> tuple[int, int] | None:
    """Our own descriptors for reading, which never blocks, and for writing."""
    try:
        if address.startswith(_FIFO):
            path = address.removeprefix(_FIFO)
            if not stat.S_ISFIFO(os.stat(path).st_mode):
                return None
            descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
            return descriptor, descriptor
        reading, writing = map(int, address.split(","))
        # Make closes the pipe for a command that it does not take for a sub-make, and the numbers get other uses.
        if not all(os.get_inheritable(end) and stat.S_ISFIFO(os.fstat(end).st_mode) for end in (reading, writing)):
            return None
        if not os.get_blocking(reading):
            return os.dup(reading), os.dup(writing)
        # Making the shared descriptor non-blocking would upset its other readers.
        return os.open(f"/proc/self/fd/{reading}", os.O_RDONLY | os.O_NONBLOCK), os.dup(writing)
    except (OSError, ValueError, OverflowError):
        return None
