"""Threads for work that waits on other processes. Importing `threading` would add a fifth to a step's start-up."""

from __future__ import annotations

import _thread
import sys

from odsbuild.support.process import core_count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, TypeVar

    Item = TypeVar("Item")

# A thread that has a child to start should not wait the usual 5 ms for one that computes.
_SWITCH_SECONDS = 0.0002


class Pool:
    """Runs calls in order, a core each, while the caller goes on adding more. The first exception stops the rest."""

    def __init__(self) -> None:
        self._pending: list[tuple[Callable[[Any], None], object]] = []
        self._failures: list[BaseException] = []
        self._lock = _thread.allocate_lock()
        self._running = 0
        self._finished: list[_thread.LockType] = []

    def add(self, work: Callable[[Any], None], argument: object) -> None:
        with self._lock:
            self._pending.append((work, argument))
            if self._running >= core_count():
                return
            self._running += 1
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._finished.append(_thread.allocate_lock())
        self._finished[-1].acquire()
        _thread.start_new_thread(self._drain, (self._finished[-1],))

    def wait(self) -> None:
        while self._finished:
            self._finished.pop().acquire()
        if self._failures:
            raise self._failures[0]

    def cancel(self) -> None:
        """Drop what has not begun, and wait for what has."""
        with self._lock:
            self._pending.clear()
        self.wait()

    def _drain(self, finished: _thread.LockType) -> None:
        while True:
            with self._lock:
                if self._failures or not self._pending:
                    self._running -= 1
                    break
                work, argument = self._pending.pop(0)
            try:
                work(argument)
            except BaseException as failure:
                self._failures.append(failure)
        finished.release()


def for_each(items: Iterable[Item], work: Callable[[Item], None]) -> None:
    pool = Pool()
    for item in items:
        pool.add(work, item)
    pool.wait()
