"""Threads for work that waits on other processes. Importing `threading` would add a fifth to a step's start-up."""

from __future__ import annotations

import _thread

from odsbuild.support.process import core_count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    Item = TypeVar("Item")


def for_each(items: Sequence[Item], work: Callable[[Item], None]) -> None:
    """Call `work` on every item, a core each. The first exception stops the rest and is raised here."""
    pending = list(reversed(items))
    failures: list[BaseException] = []

    def drain() -> None:
        while not failures:
            try:
                item = pending.pop()
            except IndexError:
                return
            try:
                work(item)
            except BaseException as failure:
                failures.append(failure)

    def assist(finished: _thread.LockType) -> None:
        drain()
        finished.release()

    assistants = [_thread.allocate_lock() for _ in range(min(len(items), core_count()) - 1)]
    for finished in assistants:
        finished.acquire()
        _thread.start_new_thread(assist, (finished,))
    drain()
    for finished in assistants:
        finished.acquire()
    if failures:
        raise failures[0]
