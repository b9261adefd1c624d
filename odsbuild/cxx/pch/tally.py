"""The header tally of one group of compiles: the outside headers of the latest ones, and the group's bases."""

from __future__ import annotations

import fcntl
import os

from odsbuild.cache.store import Cache
from odsbuild.support.files import FileLock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypedDict

    class TallyDocument(TypedDict):
        """A cache entry of the kind `census`."""

        compiles: int  # how many it remembers
        users: dict[str, int]  # for each header, a bit for each compile that could have had it. The newest is lowest.
        bases: list[str]
        credit: int
        surveyed: list[str]  # the directories whose source files have been guessed at
        unfit_headers: dict[str, str]  # the digest of each header that did not precompile in silence
        failures: list[str]  # of compiles that failed with a base and passed without
        muted: dict[str, str]  # the warnings that GCC has given against a pragma, and how severe each is
        bytes_per_weight: float  # how large its bases come out


_KIND = "census"
MOST_BASES = 6
_WINDOW = 128
# Each compile earns one credit, and an attempt at a base costs this many. That bounds the time that can be wasted,
# as on a header that is edited all day.
PRICE = 8
_MOST_CREDIT = MOST_BASES * PRICE
_MOST_NOTES = 256


class HeaderTally:
    """The tally of one group, as it was when it was last read."""

    def __init__(self, cache: Cache, group: str) -> None:
        self._cache = cache
        self.group = group
        self.is_writable = cache.mode == "on"
        self._lock_path = _lock_path(cache, group)
        self.read()

    def read(self) -> None:
        empty: TallyDocument = {
            "compiles": 0,
            "users": {},
            "bases": [],
            "credit": _MOST_CREDIT,
            "surveyed": [],
            "unfit_headers": {},
            "failures": [],
            "muted": {},
            "bytes_per_weight": 0,
        }
        self.document: TallyDocument = self._cache.get(_KIND, self.group) or empty

    def change(self, edit: Callable[[TallyDocument], object]) -> None:
        """Read, edit and store it in one step."""
        if not self.is_writable:
            return
        with FileLock(self._lock_path):
            self.read()
            document = self.document
            edit(document)
            del document["surveyed"][:-_MOST_NOTES], document["failures"][:-_MOST_NOTES]
            if os.path.exists(path := self._cache.path(_KIND, self.group)):
                self._cache.count_bytes(-os.path.getsize(path))
            self._cache.put(_KIND, self.group, document)

    def add_compile(self, headers: set[str]) -> None:
        def edit(document: TallyDocument) -> None:
            window = (1 << _WINDOW) - 1
            users = {path: kept for path, bits in document["users"].items() if (kept := bits << 1 & window)}
            users.update({path: users.get(path, 0) | 1 for path in headers})
            document["users"] = users
            document["compiles"] = min(document["compiles"] + 1, _WINDOW)
            document["credit"] = min(document["credit"] + 1, _MOST_CREDIT)

        self.change(edit)


class MakingLock:
    """The lock of the one process that plans and makes a base for a family. It is given up at the end of a `with`."""

    def __init__(self, cache: Cache, family: str) -> None:
        path = _lock_path(cache, family) + ".making"
        os.makedirs(os.path.dirname(path), exist_ok=True)
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)

    def __enter__(self) -> MakingLock:
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self._descriptor)

    def take(self, waits: bool) -> bool:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True

    def wait_until_free(self) -> None:
        """All who wait like this go on together."""
        fcntl.flock(self._descriptor, fcntl.LOCK_SH)
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)


def _lock_path(cache: Cache, key: str) -> str:
    """All keys share a few lock files, which therefore need no pruning."""
    return os.path.join(cache.root, "locks", key[:2])
