"""A client of GNU Make's jobserver: a pipe that holds one byte, a token, for each job that may still start.

Every process owns one slot without a token, and takes a token only if one is free. The exception is a step of a Ninja
that we started with more jobs than may run: it waits for its turn.
"""

from __future__ import annotations

import fcntl
import os
import stat
import time
from _thread import RLock

from odsbuild.support.process import STARTING, end_programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# For the steps of such a Ninja: the jobserver's address, and a file whose lock stands for Ninja's own slot.
ADDRESS_VARIABLE = "ODSBUILD_JOBSERVER"
SLOT_VARIABLE = "ODSBUILD_JOBSERVER_SLOT"
FIFO = "fifo:"
TOKEN_CHECK_SECONDS = 0.01
_VARIABLE = "MAKEFLAGS"
_OPTIONS = ("--jobserver-auth=", "--jobserver-fds=")
_ENDING_SIGNALS = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGALRM", "SIGUSR1", "SIGUSR2", "SIGXCPU")


def address() -> str:
    """The last one counts. Words after `--` are the user's variables."""
    words = _words(os.environ.get(_VARIABLE, "").partition(" -- ")[0])
    announced = next((word.partition("=")[2] for word in reversed(words) if word.startswith(_OPTIONS)), "")
    return announced.replace("\\ ", " ") or os.environ.get(ADDRESS_VARIABLE, "")


def is_announced() -> bool:
    """Whether a build tool above us shares out the jobs, even if its pipe is out of our reach."""
    return bool(address())


def without_jobserver() -> dict[str, str]:
    """The environment, for a child that is given a job limit of its own."""
    environment = {name: value for name, value in os.environ.items() if name not in (ADDRESS_VARIABLE, SLOT_VARIABLE)}
    if _VARIABLE in environment:
        words = _words(environment[_VARIABLE])
        environment[_VARIABLE] = " ".join(word for word in words if not word.startswith(_OPTIONS))
    return environment


class EndingSignals:
    """Gives `handler` the signals that would end this process, until `restore`."""

    def __init__(self, handler: Callable[[int, object], None]) -> None:
        import signal

        self._former: dict[int, Any] = {}
        for number in (getattr(signal, name) for name in _ENDING_SIGNALS):
            try:
                if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    self._former[number] = signal.signal(number, handler)
            except ValueError:  # This is not the main thread.
                return

    def restore(self) -> None:
        import signal

        while self._former:
            signal.signal(*self._former.popitem())


class Jobserver:
    """The tokens that this process holds, until `close` or a signal. With no jobserver in reach, none is ever free."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._is_busy = False
        self._received = 0
        self._tokens: list[bytes] = []
        self._ends = _open(address())
        self._signals = EndingSignals(self._on_signal) if self._ends else None

    @property
    def is_in_reach(self) -> bool:
        return self._ends is not None

    def take(self) -> bool:
        return self._undisturbed(self._take)

    def give_back(self) -> None:
        self._undisturbed(self._give_back)

    def close(self) -> None:
        self._undisturbed(self._close)

    def _take(self) -> bool:
        try:
            token = os.read(self._ends[0], 1) if self._ends else b""
        except OSError:
            return False
        self._tokens += [token] if token else []
        return bool(token)

    def _give_back(self) -> bool:
        return bool(self._ends and self._tokens and os.write(self._ends[1], self._tokens.pop()))

    def _close(self) -> bool:
        while self._give_back():
            pass
        for descriptor in set(self._ends or ()):
            os.close(descriptor)
        self._ends = None
        if self._signals:
            self._signals.restore()
        return True

    def _undisturbed(self, change: Callable[[], bool]) -> bool:
        """Make a change with signals held back, so that none finds a token that is neither in the pipe nor ours."""
        with self._lock:
            self._is_busy = True
            try:
                return change()
            finally:
                self._is_busy = False
                if number := self._received:
                    self._received = 0
                    os.kill(os.getpid(), number)

    def _on_signal(self, number: int, _frame: object) -> None:
        with self._lock, STARTING:
            self._received = number
            if not self._is_busy:
                end_programs()  # They run on the tokens.
                self.close()


class Turn:
    """A step's `with` block for its work. It starts at once, unless Ninja has started more steps than may run."""

    def __enter__(self) -> None:
        self._jobserver: Jobserver | None = None
        # The programs that we start are part of this turn.
        if slot := os.environ.pop(SLOT_VARIABLE, ""):
            self._slot = os.open(slot, os.O_RDWR)
            self._jobserver = Jobserver()
            while not (self._has_slot() or self._jobserver.take()):
                time.sleep(TOKEN_CHECK_SECONDS)

    def __exit__(self, *exception: object) -> None:
        if self._jobserver:
            self._jobserver.close()
            os.close(self._slot)

    def _has_slot(self) -> bool:
        """Unlike a token, a lock comes free when its holder is killed."""
        try:
            fcntl.flock(self._slot, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def _words(flags: str) -> list[str]:
    return [word.replace("\0", "\\ ") for word in flags.replace("\\ ", "\0").split(" ")]


def _open(address: str) -> tuple[int, int] | None:
    """Our own descriptors for reading, which never blocks, and for writing."""
    try:
        if address.startswith(FIFO):
            path = address.removeprefix(FIFO)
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
