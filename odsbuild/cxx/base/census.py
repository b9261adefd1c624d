"""What is known of one group of compiles: the outside headers of the latest ones, and the group's bases."""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.support.files import FileLock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypedDict

    class CensusDocument(TypedDict):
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


CENSUS_KIND = "census"
MOST_BASES = 4
_WINDOW = 128
# Each compile earns one credit, and an attempt at a base costs this many. That bounds the time that can be wasted,
# as on a header that is edited all day.
PRICE = 8
_MOST_CREDIT = MOST_BASES * PRICE
_MOST_NOTES = 256


class Census:
    """The census of one group, as it was when it was last read."""

    def __init__(self, cache: Cache, family: str, group: str) -> None:
        self._cache = cache
        self._group = group
        self.is_writable = cache.mode == "on"
        # Families share a few lock files, which therefore need no pruning.
        self._lock_path = os.path.join(cache.root, "locks", family[:2])
        self.read()

    def read(self) -> None:
        empty: CensusDocument = {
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
        self.document: CensusDocument = self._cache.get(CENSUS_KIND, self._group) or empty

    def making_lock(self) -> FileLock:
        """Held by the one process that plans and makes a base."""
        return FileLock(f"{self._lock_path}.making")

    def is_anyone_making(self) -> bool:
        import fcntl

        try:
            with open(f"{self._lock_path}.making", "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def change(self, edit: Callable[[CensusDocument], object]) -> None:
        """Read, edit and store it in one step."""
        if not self.is_writable:
            return
        with FileLock(self._lock_path):
            self.read()
            document = self.document
            edit(document)
            del document["surveyed"][:-_MOST_NOTES], document["failures"][:-_MOST_NOTES]
            if os.path.exists(path := self._cache.path(CENSUS_KIND, self._group)):
                self._cache.count_bytes(-os.path.getsize(path))
            self._cache.put(CENSUS_KIND, self._group, document)

    def add_compile(self, headers: set[str]) -> None:
        def edit(document: CensusDocument) -> None:
            window = (1 << _WINDOW) - 1
            users = {path: kept for path, bits in document["users"].items() if (kept := bits << 1 & window)}
            users.update({path: users.get(path, 0) | 1 for path in headers})
            document["users"] = users
            document["compiles"] = min(document["compiles"] + 1, _WINDOW)
            document["credit"] = min(document["credit"] + 1, _MOST_CREDIT)

        self.change(edit)
