"""The header tally of one group of compiles: the headers of the latest files, and the group's bases."""

from __future__ import annotations

import fcntl
import os

from odsbuild.cache.attachments import remove_with_attachments
from odsbuild.cache.store import Cache
from odsbuild.cxx.store.bases import BASE_KIND, StoredBase
from odsbuild.support.files import FileLock
from odsbuild.support.hashing import is_digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import TypedDict

    class TallyDocument(TypedDict):
        """A cache entry of the kind `census`."""

        compiles: int  # how many files it remembers
        files: list[str]  # their names, the newest first. Those of an earlier release are missing.
        users: dict[str, int]  # for each header, a bit for each of those files that could have it in a base
        bases: list[str]
        credit: int
        surveyed: list[str]  # the directories whose source files have been guessed at
        unfit_headers: dict[str, str]  # the digest of each header that did not precompile in silence
        failures: list[str]  # of compiles that failed with a base and passed without
        muted: dict[str, str]  # the warnings that GCC has given against a pragma, and how severe each is
        bytes_per_weight: float  # how large its bases come out


_KIND = "census"
_WINDOW = 128
# Each compile earns one credit, and an outside base costs this many. A layer or a failure costs a quarter.
# That bounds the time that can be wasted, as on a header that is edited all day.
PRICE = 8
_MOST_CREDIT = 6 * PRICE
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
            "files": [],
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
        self.document.setdefault("files", [])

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

    def stored_bases(self) -> list[StoredBase]:
        """The heaviest first."""
        stored = (StoredBase.load(self._cache, key) for key in self.document["bases"])
        return sorted(filter(None, stored), key=lambda base: -base.weight)

    @property
    def everyone(self) -> int:
        return (1 << self.document["compiles"]) - 1

    def bits_of(self, names: Collection[str]) -> int:
        return sum(1 << index for index, name in enumerate(self.document["files"]) if name in names)

    def add_compiles(self, headers: dict[str, set[str]], credit: int) -> None:
        """Note the headers of some files, by name. Each file counts once, however often it is compiled."""

        def edit(document: TallyDocument) -> None:
            fresh = [name for name in headers if name not in document["files"]]
            files = document["files"] = [*fresh, *document["files"]][:_WINDOW]
            bits = {name: 1 << files.index(name) for name in headers if name in files}
            kept = (1 << _WINDOW) - 1 - sum(bits.values())
            users = {path: left for path, old in document["users"].items() if (left := old << len(fresh) & kept)}
            for name, bit in bits.items():
                users.update({path: users.get(path, 0) | bit for path in headers[name]})
            document["users"] = users
            document["compiles"] = min(document["compiles"] + len(fresh), _WINDOW)
            document["credit"] = min(document["credit"] + credit, _MOST_CREDIT)

        self.change(edit)


class MakingLock:
    """The lock of the one process that plans and makes a base for a family. It is given up at the end of a `with`.

    Its file names the base that is being made, so that the next to come can remove what a killed process has left.
    """

    def __init__(self, cache: Cache, family: str) -> None:
        path = _lock_path(cache, family) + ".making"
        os.makedirs(os.path.dirname(path), exist_ok=True)
        self._cache = cache
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)

    def __enter__(self) -> MakingLock:
        if os.fstat(self._descriptor).st_size and self.take(waits=False):
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self._descriptor)

    def take(self, waits: bool) -> bool:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        self.remove_unfinished()
        return True

    def note_unfinished(self, key: str) -> None:
        os.pwrite(self._descriptor, f"{key}\n".encode(), os.fstat(self._descriptor).st_size)

    def remove_unfinished(self) -> None:
        """Remove the files of each noted key that has no entry."""
        for key in filter(is_digest, os.pread(self._descriptor, 4096, 0).decode("latin-1").split()):
            if not os.path.exists(path := self._cache.path(BASE_KIND, key)):
                remove_with_attachments(path)
        os.ftruncate(self._descriptor, 0)

    def wait_until_free(self) -> None:
        """All who wait like this go on together."""
        fcntl.flock(self._descriptor, fcntl.LOCK_SH)
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)


def _lock_path(cache: Cache, key: str) -> str:
    """All keys share a few lock files, which therefore need no pruning."""
    return os.path.join(cache.root, "locks", key[:2])
