"""Wakes the watcher early. Events are only hints: what changed is always told by looking at the files."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from odsbuild.support.links import LinkWalk

# Not those for opening and closing, which every build would raise by reading its sources.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileAttribEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]


class Alarm(events.FileSystemEventHandler):
    """Watches single directories, never trees: the ones in which a followed path, or a link on the way to it, lies."""

    def __init__(self) -> None:
        self._rung = threading.Event()
        self._names: frozenset[str] = frozenset()
        self._watches: dict[str, tuple[ObservedWatch, int]] = {}  # with the directory's inode
        self._must_renew = False
        self._observer = Observer()
        self._observer.start()

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()

    def wait(self, seconds: float) -> bool:
        rung = self._rung.wait(seconds)
        self._rung.clear()
        return rung

    def renew_watches(self) -> None:
        """Have the next `follow` set every watch afresh."""
        self._must_renew = True

    def follow(self, paths: Iterable[str]) -> None:
        """Watch for these paths. Raises OSError if the system has no more watches to give."""
        self._names = _real_names(paths)
        inodes = {}
        for directory in set(map(os.path.dirname, self._names)):
            with suppress(OSError):
                inodes[directory] = os.stat(directory).st_ino
        must_renew, self._must_renew = self._must_renew, False
        for directory, (watch, inode) in list(self._watches.items()):
            if must_renew or inodes.get(directory) != inode:
                self._observer.unschedule(watch)
                del self._watches[directory]
        for directory in inodes.keys() - self._watches.keys():
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                watch = self._observer.schedule(self, directory, event_filter=_WANTED)
                self._watches[directory] = watch, inodes[directory]

    def dispatch(self, event: events.FileSystemEvent) -> None:
        paths = {os.fsdecode(event.src_path), os.fsdecode(event.dest_path)}
        # A watch dies with its directory, and the next directory of that name may well get the same inode.
        if isinstance(event, events.EventsLostEvent) or any(path in self._watches for path in paths):
            self.renew_watches()
            self._rung.set()
        elif not self._names.isdisjoint(paths):
            self._rung.set()


def _real_names(paths: Iterable[str]) -> frozenset[str]:
    """The directory entries that the paths lead through: each link on the way, and the last."""
    walk = LinkWalk()
    return frozenset([*map(walk.resolve, paths), *walk.links])
