"""The header tally of one group of compiles: the headers of the latest ones, and the group's bases."""

from __future__ import annotations

import fcntl
import os

from odsbuild.cache.attachments import remove_with_attachments
from odsbuild.cache.store import Cache
from odsbuild.cxx.store.bases import BASE_KIND, StoredBase
from odsbuild.support.files import FileLock, open_creating
from odsbuild.support.hashing import is_digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import NotRequired, TypedDict

    class TallyDocument(TypedDict):
        """A cache entry of the kind `census`."""

        compiles: int  # how many it remembers
        files: list[str]  # the names of their source files, the newest first.
        users: dict[str, int]  # for each header, a bit for each compile that could have had it in a base
        bases: list[str]
        preambles: NotRequired[list[str]]  # the keys of those that were made as one, the newest first
        credit: int
        surveyed: list[str]  # the directories whose source files have been guessed at
        unfit_headers: dict[str, str]  # the digest of each header that did not precompile in silence
        failures: list[str]  # of compiles that failed with a base and passed without
        demoted: list[str]  # the warnings that GCC has made errors of, though a pragma in a base turns them off
        bytes_per_weight: float  # how large its bases come out


_KIND = "census"
# Before the name of a file that has only been guessed at.
_GUESSED = "?"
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
            "demoted": [],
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

    def stored_bases(self) -> list[StoredBase]:
        """The heaviest first."""
        stored = (StoredBase.load(self._cache, key) for key in self.document["bases"])
        return sorted(filter(None, stored), key=lambda base: -base.weight)

    @property
    def everyone(self) -> int:
        return (1 << self.document["compiles"]) - 1

    def bits_of(self, names: Collection[str]) -> int:
        """Those of the latest compile of each of these source files."""
        files = self.document["files"]
        return sum(1 << files.index(name) for name in names if name in files)

    def entry_for(self, name: str, is_repeat: bool) -> str:
        """The name of the entry that a compile stands in for: a guess at it, or one with the very same headers."""
        entries = [_GUESSED + name, *[name] * is_repeat]
        return next((entry for entry in entries if entry in self.document["files"]), "")

    def add_compile(self, name: str, headers: set[str], is_repeat: bool) -> None:
        def edit(document: TallyDocument) -> None:
            if entry := self.entry_for(name, is_repeat):
                index = document["files"].index(entry)
                document["files"][index] = name
                _set_bit(document, 1 << index, headers)
            else:
                _add(document, name, headers)
            document["credit"] = min(document["credit"] + 1, _MOST_CREDIT)

        self.change(edit)

    def add_preamble(self, key: str) -> None:
        def edit(document: TallyDocument) -> None:
            document["preambles"] = [key, *filter(document["bases"].__contains__, document.get("preambles", []))]

        self.change(edit)

    def add_guesses(self, directories: Collection[str], headers: dict[str, set[str]]) -> None:
        """Note what some files in those directories seem to include, by their names."""

        def edit(document: TallyDocument) -> None:
            document["surveyed"] += directories
            for name in headers.keys() - document["files"]:
                _add(document, _GUESSED + name, headers[name])

        self.change(edit)


def _add(document: TallyDocument, name: str, headers: set[str]) -> None:
    document["files"] = [name, *document["files"]][:_WINDOW]
    document["compiles"] = min(document["compiles"] + 1, _WINDOW)
    document["users"] = {path: bits << 1 & (1 << _WINDOW) - 1 for path, bits in document["users"].items()}
    _set_bit(document, 1, headers)


def _set_bit(document: TallyDocument, bit: int, headers: set[str]) -> None:
    """Give it to those headers, and take it from the others."""
    users = {path: left for path, bits in document["users"].items() if (left := bits & ~bit)}
    document["users"] = users | {path: users.get(path, 0) | bit for path in headers}


class MakingLock:
    """The lock of the one process that plans and makes a base for a family. It is given up at the end of a `with`.

    Its file names the base that is being made, so that the next to come can remove what a killed process has left.
    """

    def __init__(self, cache: Cache, family: str) -> None:
        self._cache = cache
        self._descriptor = open_creating(_lock_path(cache, family) + ".making", os.O_RDWR)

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
