"""What is remembered of one compile, and the one comparison that both allows a skip and explains a compile."""

from __future__ import annotations

from odsbuild.cache.store import Cache
from odsbuild.cxx.lookups import Lookups
from odsbuild.cxx.slicing import Headers, Slice, Usage, make_slice
from odsbuild.support import quickjson
from odsbuild.support.disk import Disk
from odsbuild.support.hashing import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    # A kind, what it is about, and the header that holds it or a note.
    Reason = tuple[str, str, str]

_HISTORY_KIND = "compile"
_HISTORY_LENGTH = 16


class SlicedHeader:
    __slots__ = ("content", "declarations", "guards", "is_system", "path", "slice", "spelling")

    def __init__(
        self,
        path: str,
        spelling: str,
        guards: list[str],
        is_system: bool,
        content: str,
        slice: str,
        declarations: dict[str, str],
    ) -> None:
        self.path = path
        self.spelling = spelling
        self.guards = guards
        self.is_system = is_system
        # The digests of the whole header and of its slice.
        self.content = content
        self.slice = slice
        self.declarations = declarations

    def slice_again(self, content: bytes | None, headers: Headers, usage: Usage) -> Slice | str:
        """The slice of that version of the header, or why there is none."""
        header = "it is gone" if content is None else headers.get(content)
        return header if isinstance(header, str) else make_slice(header, self.path, usage, self.guards, self.is_system)

    def changes(self, content: bytes | None, headers: Headers, usage: Usage) -> list[Reason]:
        """Empty if that version of the header would give the compiler the same text."""
        now = self.slice_again(content, headers, usage)
        if isinstance(now, str):
            return [("unsliceable", self.path, now)]
        if digest(now.text) == self.slice:
            return []
        before, after = self.declarations, now.declarations
        changes = [
            ("declaration_added" if name not in before else "declaration_changed", name, self.path)
            for name in after
            if before.get(name) != after[name]
        ]
        changes += [("declaration_removed", name, self.path) for name in before if name not in after]
        return sorted(changes) or [("layout_changed", self.path, "")]


class Record:
    """Large values are held as the digests of blobs."""

    def __init__(self) -> None:
        # The digest of each file that the compiler read whole.
        self.inputs: dict[str, str] = {}
        self.headers: list[SlicedHeader] = []
        self.usage = ""
        # The digests of the slices and parts, by path in the state directory, if an output refers to them.
        self.shown: dict[str, str] = {}
        # By path, why a generated header went through whole.
        self.whole: dict[str, str] = {}
        self.lookups = Lookups()
        self.found: dict[str, str] = {}
        self.outputs: list[str] = []
        self.stdout = ""
        self.stderr = ""
        self.seconds = 0.0

    def dependencies(self) -> list[str]:
        return [*self.inputs, *(header.path for header in self.headers)]

    def save(self, cache: Cache) -> str:
        headers = [
            [h.path, h.spelling, h.guards, h.is_system, h.content, h.slice, h.declarations] for h in self.headers
        ]
        return cache.put_blob(quickjson.dumps({**vars(self), "headers": headers, "lookups": vars(self.lookups)}))

    @staticmethod
    def load(cache: Cache, blob: str) -> Record | None:
        data = cache.get_blob(blob)
        if data is None:
            return None
        document = quickjson.loads(data)
        record = Record()
        vars(record.lookups).update(document.pop("lookups"))
        record.headers = [SlicedHeader(*fields) for fields in document.pop("headers")]
        vars(record).update(document)
        return record

    def load_usage(self, cache: Cache) -> Usage | None:
        data = cache.get_blob(self.usage)
        return None if data is None else Usage.from_bytes(data)

    def changed_headers(self, disk: Disk) -> list[SlicedHeader]:
        return [header for header in self.headers if disk.digest(header.path) != header.content]

    def differences(self, disk: Disk, headers: Headers, cache: Cache) -> Iterator[Reason]:
        """All that stands in the way of using this compile's outputs now, the cheapest checks first."""
        for path, content in self.inputs.items():
            if disk.digest(path) != content:
                yield ("unsliceable", path, self.whole[path]) if path in self.whole else ("file_changed", path, "")
        if changed := self.changed_headers(disk):
            usage = self.load_usage(cache)
            if usage is None:
                yield ("not_in_cache", "", "")
                return
            for header in changed:
                yield from header.changes(disk.read(header.path), headers, usage)
        found = self.lookups.find(disk, self.dependencies())
        for path in sorted(found.keys() | self.found.keys()):
            if found.get(path) != self.found.get(path):
                yield ("file_appeared" if path not in self.found else "file_changed", path, "")


class History:
    """The latest compiles of one command, the newest first."""

    def __init__(self, cache: Cache, key: str) -> None:
        self._cache = cache
        self._key = key

    def records(self, source_digest: str) -> Iterator[tuple[str, Record]]:
        """Those that were made from this text of the source file, each with its blob."""
        for source, blob in self._entries():
            if source == source_digest and (record := Record.load(self._cache, blob)):
                yield blob, record

    def put_first(self, source_digest: str, blob: str) -> None:
        entries = self._entries()
        entry = [source_digest, blob]
        if entries[:1] != [entry]:
            entries = [entry, *(other for other in entries if other != entry)]
            self._cache.put(_HISTORY_KIND, self._key, {"records": entries[:_HISTORY_LENGTH]})

    def _entries(self) -> list[list[str]]:
        return list((self._cache.get(_HISTORY_KIND, self._key) or {}).get("records", []))
