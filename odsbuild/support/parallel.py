"""Threads for work that waits on other processes, within the user's job limit."""

from __future__ import annotations

import sys
import time

from odsbuild.support import jobserver
from odsbuild.support.process import core_count, end_programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from threading import Lock, Thread
    from typing import Any, TypeVar

    Item = TypeVar("Item")

# A thread that has a child to start should not wait the usual 5 ms for one that computes.
_SWITCH_SECONDS = 0.0002
# A signal that reaches another thread, or comes just before the wait, does not wake this one.
_SIGNAL_CHECK_SECONDS = 0.2


class JobLimit:
    """How many programs a process may run at once.

    That is `slots`, and with `takes_tokens` one more for each free token, but never more than `most`.
    """

    __slots__ = ("most", "slots", "takes_tokens")

    def __init__(self, slots: int, *, takes_tokens: bool, most: int = sys.maxsize) -> None:
        self.slots = min(slots, most)
        self.takes_tokens = takes_tokens
        self.most = most


# The build tool counts a step as one job.
STEP_LIMIT = JobLimit(1, takes_tokens=True)


def command_limit(jobs: int | None = None) -> JobLimit:
    """The limit of a command that the user runs: its -j, else a jobserver's, else one job for each core."""
    if jobs:
        return JobLimit(jobs, takes_tokens=False)
    return STEP_LIMIT if jobserver.is_announced() else JobLimit(core_count(), takes_tokens=False)


class Pool:
    """A queue of calls that threads run while the caller adds more. The first exception stops the rest.

    `concurrent.futures` has a fixed number of workers, and this number follows the jobserver.
    """

    def __init__(self, limit: JobLimit) -> None:
        self._limit = limit
        self._pending: list[tuple[Callable[[Any], None], object, int]] = []
        self._failures: list[BaseException] = []
        self._threads: list[Thread] = []
        self._running = 0
        # The calls that have begun. After Ctrl-C in `start` or `join`, the threads and their count may be wrong.
        self._under_way: list[object] = []
        self._lock: Lock | None = None
        self._jobserver: jobserver.Jobserver | None = None

    def add(self, work: Callable[[Any], None], argument: object, size: int = 0) -> None:
        """Queue a call. It begins at the next `start` or `wait`, the largest first, so that none is left for last."""
        self._pending.append((work, argument, size))

    def start(self) -> None:
        """Set threads to the queued calls, as far as the limit allows."""
        if not self._pending or self._failures:
            return
        from threading import Lock, Thread

        if self._lock is None:
            self._lock = Lock()
            self._jobserver = jobserver.Jobserver() if self._limit.takes_tokens else None
            sys.setswitchinterval(_SWITCH_SECONDS)
        with self._lock:
            self._pending.sort(key=lambda call: -call[2])
            for _ in range(min(len(self._pending), self._limit.most - self._running)):
                if self._running >= self._limit.slots and not (self._jobserver and self._jobserver.take()):
                    break
                thread = Thread(target=self._drain, args=(self._lock,), daemon=True)
                try:
                    thread.start()
                except RuntimeError:  # There is no room for its stack.
                    raise MemoryError from None
                self._running += 1
                self._threads.append(thread)

    def wait(self) -> None:
        if len(self._pending) == 1 and not self._threads:
            work, argument, _ = self._pending.pop()
            work(argument)
        self.start()
        while self._threads:
            awaits_token = self._pending and self._jobserver and self._jobserver.is_in_reach
            self._threads[0].join(jobserver.TOKEN_CHECK_SECONDS if awaits_token else _SIGNAL_CHECK_SECONDS)
            if self._threads[0].is_alive():
                self.start()
            else:
                del self._threads[0]
        if self._failures:
            raise self._failures[0]

    def close(self) -> None:
        """Drop what has not begun, and wait for what has. After Ctrl-C, end its programs first."""
        try:
            if self._lock is not None:
                with self._lock:
                    self._pending.clear()
                if isinstance(sys.exc_info()[1], KeyboardInterrupt):
                    while self._under_way:
                        end_programs()
                        time.sleep(jobserver.TOKEN_CHECK_SECONDS)
                    self._failures.clear()  # They failed because we ended them.
                self.wait()
        finally:
            if self._jobserver is not None:
                self._jobserver.close()

    def _drain(self, lock: Lock) -> None:
        while True:
            with lock:
                if self._failures or not self._pending:
                    self._running -= 1
                    if self._jobserver and self._running >= self._limit.slots:
                        self._jobserver.give_back()
                    return
                work, argument, _ = self._pending.pop(0)
                self._under_way.append(work)
            try:
                work(argument)
            except BaseException as failure:
                self._failures.append(failure)
            self._under_way.pop()


def for_each(items: Iterable[Item], work: Callable[[Item], None], limit: JobLimit | None = None) -> None:
    pool = Pool(limit or command_limit())
    try:
        for item in items:
            pool.add(work, item)
        pool.wait()
    finally:
        pool.close()
