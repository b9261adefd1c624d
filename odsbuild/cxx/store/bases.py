"""A base as the cache holds it: an entry, and the files beside it that the compiler reads."""

from __future__ import annotations

from odsbuild.cache.attachments import are_intact, remove_with_attachments
from odsbuild.cache.store import Cache
from odsbuild.support.disk import Disk
from odsbuild.support.files import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NotRequired, TypedDict

    class BaseDocument(TypedDict):
        """A cache entry of the kind `base`."""

        includes: list[str]  # the headers that it names
        inputs: dict[str, str]  # the digest of every header in it
        weight: int  # the sum of its headers' weights
        fingerprints: dict[str, list[str]]  # of each visit to each header, if that had any tokens
        standard_lines: dict[str, list[int]]  # where each standard header's text starts and ends, in STANDARD_TEXT
        enclosed: list[list[str]]  # each header that begins in a declaration or under a pragma, with its includer
        order: str  # a word for each visit, as their code begins
        open_calls: str  # the names that its templates may have looked up by their arguments
        sought: list[str]  # the files that __has_include has found, if the compiler lists those
        attachments: dict[str, str]
        ancestors: NotRequired[list[str]]  # the keys of the bases that it is a layer on
        # Each class that may have an unused private field: its header, a list of the members that the base leaves
        # undefined, and then those fields.
        unfinished_classes: NotRequired[list[list[Any]]]
        project: NotRequired[ProjectPart]

    class ProjectPart(TypedDict):
        """What a base has if it holds headers of the project."""

        directory: str  # it serves only the compiles that run there
        macros: list[str]  # the -D and -U options that those headers mention
        tally_names: list[str]  # of all its headers
        copies: dict[str, str]  # the part that stands for each generated one in locations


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
        # What the compiler is given.
        self.files = stem + HEADER, stem + PRECOMPILED
        self.ancestors = document.get("ancestors", [])
        self.unfinished_classes = document.get("unfinished_classes", [])
        self.project = document.get("project")
        self.is_of_project = self.project is not None
        self.tally_names = self.project["tally_names"] if self.project else list(self.inputs)
        self.copies = self.project["copies"] if self.project else {}

    @staticmethod
    def load(cache: Cache, key: str) -> StoredBase | None:
        document: BaseDocument | None = cache.get(BASE_KIND, key)
        return None if document is None else StoredBase(key, cache.path(BASE_KIND, key), document)

    def read(self, suffix: str) -> bytes:
        return read_bytes(self.stem + suffix) or b""

    def flaw(self, cache: Cache, disk: Disk) -> str:
        """Why it is of no more use: `outdated`, `damaged` or nothing."""
        if any(disk.digest(path) != seen for path, seen in self.inputs.items()):
            return "outdated"
        # This reads all of it. A compiler does not notice every kind of damage, and might make a wrong object.
        layers = [self, *(StoredBase.load(cache, key) for key in self.ancestors)]
        return "" if all(layer and are_intact(layer.stem, layer.document) for layer in layers) else "damaged"

    def is_own_file(self, path: str) -> bool:
        return any(key in path for key in (self.key, *self.ancestors))

    def dependencies(self, source: str, listed: list[str], sliced: list[str], disk: Disk) -> list[str]:
        """Those that a compile with it listed, as they would be without it. Compilers differ in what they list."""
        in_base, left_out = set(map(disk.identity, self.inputs)), set(map(disk.identity, sliced))
        after = [path for path in listed if disk.identity(path) not in in_base and not self.is_own_file(path)]
        held = [path for path in self.inputs if disk.identity(path) not in left_out]
        return list(dict.fromkeys([source, *after, *held, *filter(disk.identity, self.document["sought"])]))

    def remove(self, cache: Cache) -> None:
        if cache.mode == "on":
            cache.count_bytes(-remove_with_attachments(self.stem))
