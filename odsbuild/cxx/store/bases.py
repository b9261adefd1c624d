"""A base as the cache holds it: an entry, and the files beside it that the compiler reads."""

from __future__ import annotations

from odsbuild.cache.attachments import are_intact, remove_with_attachments
from odsbuild.cache.store import Cache
from odsbuild.support.disk import Disk
from odsbuild.support.files import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class BaseDocument(TypedDict):
        """A cache entry of the kind `base`."""

        includes: list[str]  # the headers that it names
        inputs: dict[str, str]  # the digest of every header in it
        weight: int  # the sum of its headers' weights
        fingerprints: dict[str, list[str]]  # of each visit to each header, if that had any tokens
        standard_lines: dict[str, list[int]]  # where each standard header's text starts and ends, in STANDARD_TEXT
        ignored_warnings: list[str]  # those that a pragma in it turns off somewhere, without the -W
        changes_warnings: bool  # whether such a pragma is still in force at its end
        attachments: dict[str, str]


BASE_KIND = "base"
# The suffixes of the attachments. GCC finds the precompiled file by its own, and Clang is told.
HEADER = ".h"
PRECOMPILED = ".h.gch"
MACROS = ".macros.h"
STANDARD_TEXT = ".ii"


class StoredBase:
    """One base. While it is being made, `stem` is a temporary path, and there is no precompiled file yet."""

    def __init__(self, key: str, stem: str, document: BaseDocument) -> None:
        self.key = key
        self.stem = stem
        self.document = document
        self.inputs = document["inputs"]
        self.weight = document["weight"]

    @staticmethod
    def load(cache: Cache, key: str) -> StoredBase | None:
        document: BaseDocument | None = cache.get(BASE_KIND, key)
        return None if document is None else StoredBase(key, cache.path(BASE_KIND, key), document)

    def read(self, suffix: str) -> bytes:
        return read_bytes(self.stem + suffix) or b""

    def is_intact(self) -> bool:
        """Reads all of it. A compiler does not notice every kind of damage, and might make a wrong object."""
        return are_intact(self.stem, self.document)

    def dependencies(self, source: str, listed: list[str], sliced: list[str], disk: Disk) -> list[str]:
        """Those that a compile with it listed, as they would be without it. Compilers differ in what they list."""
        in_base, left_out = set(map(disk.identity, self.inputs)), set(map(disk.identity, sliced))
        after = [path for path in listed if self.key not in path and disk.identity(path) not in in_base]
        held = [path for path in self.inputs if disk.identity(path) not in left_out]
        return list(dict.fromkeys([source, *after, *held]))

    def remove(self, cache: Cache) -> None:
        if cache.mode == "on":
            cache.count_bytes(-remove_with_attachments(self.stem))
