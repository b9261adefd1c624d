"""The stored rows of the library headers. A cache entry of the kind `library` covers a directory."""

from __future__ import annotations

from odsbuild.cache.store import Cache
from odsbuild.cxx.slicing.declarations import VERSION
from odsbuild.cxx.slicing.library import LibraryRow
from odsbuild.support.files import read_bytes
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.text.preprocessed import FileVisit

_KIND = "library"
# What a standard header expands to varies with what came before it, so a directory can gather many rows.
_MOST_ROWS = 600


class LibraryIndex:
    """The rows of the library headers, by their directories and the fingerprints of their text."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._rows: dict[str, dict[str, list[str]]] = {}
        self._unsaved: set[str] = set()

    def get(self, path: str, fingerprint: str, visit: FileVisit | None = None) -> LibraryRow | None:
        """The row of one visit. If the cache lacks it, it is read from the `visit`, or is None without that."""
        directory = path.rpartition("/")[0]
        if directory not in self._rows:
            self._rows[directory] = (self._cache.get(_KIND, digest_fields(VERSION, directory)) or {}).get("files", {})
        rows = self._rows[directory]
        if fingerprint not in rows and visit:
            from odsbuild.cxx.slicing.library_reading import read_row

            row = read_row(visit, read_bytes(path) or b"")
            rows[fingerprint] = [getattr(row, field) for field in LibraryRow.__slots__]
            self._unsaved.add(directory)
        return LibraryRow(*rows[fingerprint]) if fingerprint in rows else None

    def save(self) -> None:
        while self._unsaved:
            directory = self._unsaved.pop()
            key = digest_fields(VERSION, directory)
            # Another launcher may have added some meanwhile.
            rows = (self._cache.get(_KIND, key) or {}).get("files", {}) | self._rows[directory]
            self._cache.put(_KIND, key, {"files": dict(list(rows.items())[-_MOST_ROWS:])})
