"""The stored compiles of a command: what each read and wrote."""

from __future__ import annotations

from odsbuild.cache.store import Cache
from odsbuild.cxx.inputs.search_places import SearchPlaces
from odsbuild.cxx.slicing.declarations import VERSION
from odsbuild.support import quickjson
from odsbuild.support.disk import Disk
from odsbuild.support.hashing import digest_fields, digest_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import TypedDict

    from odsbuild.cxx.reasons import StoredReason
    from odsbuild.cxx.store.places import BuildPlace

    class HistoryDocument(TypedDict):
        """A cache entry of the kind `compile`."""

        records: list[list[str]]  # the digest of the source file, the blob of a StoredCompile, and any roots


_HISTORY_KIND, _DIRECTIVES_KIND = "compile", "directives"
_HISTORY_LENGTH = 16
# The fields of a StoredCompile's blob, but for `lookups`. One that an earlier release did not write keeps its default.
_FIELDS = (
    *("inputs", "signatures", "pinned", "found", "unit", "tracked", "codes", "declarations", "whole"),
    *("outputs", "stdout", "stderr", "seconds", "cpu_seconds", "is_exact", "base", "sliced", "parts", "obstacle"),
    *("directives", "bound"),
)


class StoredCompile:
    """What one compile read and wrote. Large values are held as the digests of blobs."""

    def __init__(self) -> None:
        # The digest of each file that the compiler read.
        self.inputs: dict[str, str] = {}
        # For each of those, a signature that stands for the content that it had, or nothing.
        self.signatures: list[str] = []
        # The digest of each file that a depfile may leave out, such as a precompiled header.
        self.pinned: dict[str, str] = {}
        self.lookups = SearchPlaces()
        # What `lookups.find` gave at the time.
        self.found: dict[str, str] = {}
        # The blob of its TranslationUnit, and for each input that is tracked there, a digest of what that includes.
        self.unit = ""
        self.tracked: dict[str, str] = {}
        # The code of each generated header in which a description cannot matter, unless the outputs name the header.
        self.codes: dict[str, str] = {}
        # By generated header, what the file uses of it, or else why it counts whole or was not sliced.
        self.declarations: dict[str, list[str]] = {}
        self.whole: dict[str, str] = {}
        self.outputs: list[str] = []
        self.stdout = ""
        self.stderr = ""
        self.seconds = 0.0
        self.cpu_seconds = 0.0
        # Whether the outputs are the plain compiler's.
        self.is_exact = True
        # The key of its precompiled base, the headers that it had as slices, and the blob of the parts that it names.
        self.base = ""
        self.sliced: list[str] = []
        self.parts = ""
        # Why the compiler was given no slices in fast mode, as one of `REASONS`.
        self.obstacle = ""
        # The key of its source file's directives, unless another text with those could have other headers.
        self.directives = ""
        # The roots of its place that the outputs may depend on.
        self.bound: list[str] = []
        # Its own blob, once it is stored.
        self.blob = ""

    def save(self, cache: Cache) -> None:
        document = {field: getattr(self, field) for field in _FIELDS}
        self.blob = cache.put_blob(quickjson.dumps({**document, "lookups": self.lookups.to_json()}))
        if self.directives:
            cache.put(_DIRECTIVES_KIND, self.directives, {"record": self.blob})

    @staticmethod
    def with_directives(cache: Cache, key: str) -> StoredCompile | None:
        """The latest whose source file had those directives."""
        entry = cache.get(_DIRECTIVES_KIND, key)
        return StoredCompile.load(cache, entry["record"]) if entry else None

    @staticmethod
    def load(cache: Cache, blob: str) -> StoredCompile | None:
        data = cache.get_blob(blob)
        return None if data is None else StoredCompile.from_bytes(data, blob)

    @staticmethod
    def from_bytes(data: bytes, blob: str = "") -> StoredCompile:
        document, stored = quickjson.loads(data), StoredCompile()
        for field in document.keys() & _FIELDS:
            setattr(stored, field, document[field])
        stored.lookups, stored.blob = SearchPlaces.from_json(document["lookups"]), blob
        return stored

    def changed_inputs(self, disk: Disk) -> list[str]:
        for (path, content), seen in zip(self.inputs.items(), self.signatures, strict=False):
            if seen:
                disk.recall(path, seen, content)
        return [path for path, content in self.inputs.items() if disk.digest(path) != content]

    def other_changes(self, disk: Disk) -> Iterator[StoredReason]:
        """What else stands in the way of using its outputs now."""
        yield from (("file_changed", path, "") for path, seen in self.pinned.items() if large_digest(path) != seen)
        found = self.lookups.find(disk, list(self.inputs))
        for path in sorted({path for path, _ in found.items() ^ self.found.items()}):
            is_new = path not in self.found and path not in self.inputs
            yield ("file_appeared" if is_new else "file_changed", path, "")


def large_digest(path: str) -> str:
    """The digest of a file that is not held in memory, or nothing if it cannot be read."""
    try:
        return digest_file(path)
    except OSError:
        return ""


class CompileHistory:
    """The latest compiles of the command with those key parts, the newest first.

    `anywhere` gives its place, and the key of the same command in any place.
    """

    def __init__(
        self, cache: Cache, key_parts: list[str], anywhere: Callable[[], tuple[BuildPlace, str]] | None = None
    ) -> None:
        self._cache = cache
        self._key = digest_fields(VERSION, *key_parts)
        self._anywhere = anywhere

    def compiles(self, source_digest: str) -> Iterator[StoredCompile]:
        """Those that were made from this text of the source file: first here, and then in other places."""
        own = [blob for source, blob in self._entries(self._key) if source == source_digest]
        yield from filter(None, (StoredCompile.load(self._cache, blob) for blob in own))
        if self._anywhere:
            from odsbuild.cxx.store.places import BuildPlace

            place, key = self._anywhere()
            for source, blob, *roots in self._entries(key):
                if (
                    source == source_digest
                    and blob not in own
                    and (stored := self._move(blob, BuildPlace(roots), place))
                ):
                    yield stored

    def put_first(self, source_digest: str, blob: str) -> None:
        if self._put_first(self._key, [source_digest, blob]) and self._anywhere:
            place, key = self._anywhere()
            self._put_first(key, [source_digest, blob, *place.roots])

    def _put_first(self, key: str, entry: list[str]) -> bool:
        """Whether it was not first already."""
        entries = self._entries(key)
        if is_new := not entries or entries[0][:2] != entry[:2]:
            entries = [entry, *(other for other in entries if other[:2] != entry[:2])]
            document: HistoryDocument = {"records": entries[:_HISTORY_LENGTH]}
            self._cache.put(_HISTORY_KIND, key, document)
        return is_new

    def _move(self, blob: str, old: BuildPlace, new: BuildPlace) -> StoredCompile | None:
        """A compile of the old place as the new one would have stored it, unless it is bound to the old."""
        if (data := self._cache.get_blob(blob)) is None:
            return None
        stored, moved = StoredCompile.from_bytes(data, blob), old.moved(data, new)
        if any(before in stored.bound for before, after in zip(old.roots, new.roots, strict=True) if before != after):
            return None
        unit = self._cache.get_blob(stored.unit) or b""
        messages = old.moved_messages(stored.stderr, new)
        if (moved, old.moved(unit, new), messages) != (data, unit, stored.stderr):
            stored = StoredCompile.from_bytes(moved)
            stored.stderr = messages
            stored.unit, stored.directives = self._cache.put_blob(old.moved(unit, new)) if unit else "", ""
            stored.save(self._cache)
        return stored

    def _entries(self, key: str) -> list[list[str]]:
        return list((self._cache.get(_HISTORY_KIND, key) or {}).get("records", []))
