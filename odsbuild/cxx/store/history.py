"""The stored compiles of a command, and the one comparison that both allows a skip and explains a compile."""

from __future__ import annotations

from odsbuild.cache.store import Cache
from odsbuild.cxx.inputs.search_places import SearchPlaces
from odsbuild.cxx.slicing.sliced_header import SlicedHeader
from odsbuild.cxx.slicing.slices import HeaderCache, UsedNames
from odsbuild.support import quickjson
from odsbuild.support.disk import Disk
from odsbuild.support.files import signature
from odsbuild.support.hashing import digest_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import NotRequired, TypedDict

    from odsbuild.cxx.inputs.search_places import SearchPlacesDocument
    from odsbuild.cxx.slicing.sliced_header import SlicedHeaderRow, StoredReason

    class CompileDocument(TypedDict):
        """The stored form of a StoredCompile, which is a blob in the cache."""

        inputs: dict[str, str]
        headers: list[SlicedHeaderRow]
        usage: str
        shown: dict[str, str]
        whole: dict[str, str]
        lookups: SearchPlacesDocument
        found: dict[str, str]
        outputs: list[str]
        stdout: str
        stderr: str
        seconds: float
        cpu_seconds: NotRequired[float]
        base: NotRequired[str]
        obstacle: NotRequired[str]
        contexts: NotRequired[str]
        outline: NotRequired[str]
        slices: NotRequired[str]
        base_options: NotRequired[list[str]]
        signatures: NotRequired[list[str]]
        codes: NotRequired[dict[str, str]]
        unlisted: NotRequired[dict[str, list[str]]]

    class HistoryDocument(TypedDict):
        """A cache entry of the kind `compile`."""

        records: list[list[str]]  # the digest of the source file and the blob of a CompileDocument


_HISTORY_KIND = "compile"
_HISTORY_LENGTH = 16


class StoredCompile:
    """What one compile read and wrote. Large values are held as the digests of blobs."""

    def __init__(self) -> None:
        # The digest of each file that the compiler read whole.
        self.inputs: dict[str, str] = {}
        # The signature and the digest of each that a depfile may leave out, such as a precompiled header.
        self.unlisted: dict[str, list[str]] = {}
        self.headers: list[SlicedHeader] = []
        # The blob of the UsedNames that the headers were sliced with.
        self.usage = ""
        # The blob of the InclusionContexts in which they were entered.
        self.contexts = ""
        # The blob of the UnitOutline, from which they can be sliced again without the preprocessor.
        self.outline = ""
        # The blob of the slices themselves, if a compiler cache may hold the object for another tree.
        self.slices = ""
        # The `code` of each, by path.
        self.codes: dict[str, str] = {}
        # For each of the dependencies, a signature that stands for the content that it had, or nothing.
        self.signatures: list[str] = []
        # The digests of the parts, by path in their directory, if an output refers to them.
        self.shown: dict[str, str] = {}
        # By path, why a generated header went through whole.
        self.whole: dict[str, str] = {}
        self.lookups = SearchPlaces()
        # What `lookups.find` gave at the time.
        self.found: dict[str, str] = {}
        self.outputs: list[str] = []
        self.stdout = ""
        self.stderr = ""
        self.seconds = 0.0
        self.cpu_seconds = 0.0
        # The key of the precompiled base that it was made with, if any.
        self.base = ""
        self.base_options: list[str] = []
        # Why the compiler was given no slices, as one of `OBSTACLES`.
        self.obstacle = ""

    def dependencies(self) -> list[str]:
        return [*self.inputs, *(header.path for header in self.headers)]

    def save(self, cache: Cache) -> str:
        """Store it, and return its blob."""
        document: CompileDocument = {
            "inputs": self.inputs,
            "headers": [header.to_json() for header in self.headers],
            "usage": self.usage,
            "shown": self.shown,
            "whole": self.whole,
            "lookups": self.lookups.to_json(),
            "found": self.found,
            "outputs": self.outputs,
            "stdout": self.stdout,
            "stderr": self.stderr,
            "seconds": self.seconds,
            "cpu_seconds": self.cpu_seconds,
            "base": self.base,
            "obstacle": self.obstacle,
            "contexts": self.contexts,
            "outline": self.outline,
            "slices": self.slices,
            "base_options": self.base_options,
            "codes": self.codes,
            "signatures": self.signatures,
            "unlisted": self.unlisted,
        }
        return cache.put_blob(quickjson.dumps(document))

    @staticmethod
    def load(cache: Cache, blob: str) -> StoredCompile | None:
        data = cache.get_blob(blob)
        return None if data is None else StoredCompile.from_bytes(data)

    @staticmethod
    def from_bytes(data: bytes) -> StoredCompile:
        document: CompileDocument = quickjson.loads(data)
        record = StoredCompile()
        record.inputs = document["inputs"]
        record.headers = [SlicedHeader(*row) for row in document["headers"]]
        record.usage = document["usage"]
        record.shown = document["shown"]
        record.whole = document["whole"]
        record.lookups = SearchPlaces.from_json(document["lookups"])
        record.found = document["found"]
        record.outputs = document["outputs"]
        record.stdout = document["stdout"]
        record.stderr = document["stderr"]
        record.seconds = document["seconds"]
        record.cpu_seconds = document.get("cpu_seconds", record.seconds)
        record.base = document.get("base", "")
        record.obstacle = document.get("obstacle", "")
        record.contexts = document.get("contexts", "")
        record.outline = document.get("outline", "")
        record.slices = document.get("slices", "")
        record.base_options = document.get("base_options", [])
        record.codes = document.get("codes", {})
        record.signatures = document.get("signatures", [])
        record.unlisted = document.get("unlisted", {})
        return record

    def load_usage(self, cache: Cache) -> UsedNames | None:
        data = cache.get_blob(self.usage)
        return None if data is None else UsedNames.from_bytes(data)

    def changed_headers(self, disk: Disk) -> list[SlicedHeader]:
        return [header for header in self.headers if disk.digest(header.path) != header.content]

    def recoded_headers(self, disk: Disk, headers: HeaderCache) -> list[SlicedHeader]:
        """Those that changed in more than their descriptions."""
        return [
            header
            for header in self.changed_headers(disk)
            if headers.code_of(disk.read(header.path) or b"") != self.codes.get(header.path)
        ]

    def differences(self, disk: Disk, headers: HeaderCache, cache: Cache) -> Iterator[StoredReason]:
        """All that stands in the way of using this compile's outputs now, the cheapest checks first."""
        digests = [*self.inputs.values(), *(header.content for header in self.headers)]
        for path, seen, content in zip(self.dependencies(), self.signatures, digests, strict=False):
            disk.recall(path, seen, content)
        for path, content in self.inputs.items():
            if disk.digest(path) != content:
                yield ("unsliceable", path, self.whole[path]) if path in self.whole else ("file_changed", path, "")
        for path, (seen, content) in self.unlisted.items():
            # It may be large, so it is read only if it was written since.
            if signature(path) != seen and fingerprint(path)[1] != content:
                yield ("file_changed", path, "")
        if changed := self.recoded_headers(disk, headers):
            usage = self.load_usage(cache)
            if usage is None:
                yield ("not_in_cache", "", "")
                return
            for header in changed:
                yield from header.changes(disk.read(header.path), headers, usage)
        found = self.lookups.find(disk, self.dependencies())
        for path in sorted(found.keys() | self.found.keys()):
            if found.get(path) != self.found.get(path):
                is_new = path not in self.found and path not in self.inputs
                yield ("file_appeared" if is_new else "file_changed", path, "")


def fingerprint(path: str) -> list[str]:
    """A file's signature and digest. Both are empty if it cannot be read."""
    try:
        return [signature(path), digest_file(path)]
    except OSError:
        return ["", ""]


class CompileHistory:
    """The latest compiles of one command, the newest first."""

    def __init__(self, cache: Cache, key: str) -> None:
        self._cache = cache
        self._key = key

    def records(self, source_digest: str) -> Iterator[tuple[str, StoredCompile]]:
        """The compiles that were made from this text of the source file, each with its blob."""
        for source, blob in self._entries():
            if source == source_digest and (record := StoredCompile.load(self._cache, blob)):
                yield blob, record

    def latest(self) -> str:
        """The blob of the compile that was last made or used, or nothing."""
        return next((blob for _, blob in self._entries()), "")

    def put_first(self, source_digest: str, blob: str) -> None:
        entries = self._entries()
        entry = [source_digest, blob]
        if entries[:1] != [entry]:
            entries = [entry, *(other for other in entries if other != entry)]
            document: HistoryDocument = {"records": entries[:_HISTORY_LENGTH]}
            self._cache.put(_HISTORY_KIND, self._key, {**document})

    def _entries(self) -> list[list[str]]:
        return list((self._cache.get(_HISTORY_KIND, self._key) or {}).get("records", []))
