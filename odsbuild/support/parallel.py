"""Threads for work that waits on other processes. `concurrent.futures` would double a step's start-up time."""

from __future__ import annotations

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

    helpers = []
    for _ in range(min(len(items), core_count()) - 1):
        import threading

        helpers.append(threading.Thread(target=drain, daemon=True))
        helpers[-1].start()
    drain()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[0]
