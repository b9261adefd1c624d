"""What is known of each source file without reading it again. A cache entry of the kind `scan` covers a directory."""

from __future__ import annotations

from odsbuild.cache.store import Cache
from odsbuild.cxx.inputs.clock import lasting_signature
from odsbuild.cxx.inputs.installed import is_installed
from odsbuild.cxx.text.words import is_generated
from odsbuild.support.disk import Disk
from odsbuild.support.hashing import digest_fields
from odsbuild.support.links import LinkWalk
from odsbuild.support.sandbox import lasting_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_KIND = "scan"
_VERSION = "9"


class ScannedFile:
    """The files that a text asks for, in any branch of its conditionals. `fields` are what `scan` gives."""

    def __init__(self, fields: list[Any]) -> None:
        self.is_generated: bool = fields[0]
        self.quoted: list[str] = fields[1]
        self.angled: list[str] = fields[2]
        # Whether a macro gives the name in an #include.
        self.is_computed: bool = fields[3]
        # The names given to __has_include, and whether each is quoted.
        self.tested: list[tuple[str, bool]] = fields[4]
        # Why a compile that reads it cannot be repeated, as one of `REASONS`.
        self.reason_not_stored: str = fields[5]
        # The words in those names that the preprocessor would expand, if they were macros.
        self.exposed: list[str] = fields[6]
        # Whether it may change a macro in a way that the preprocessor's output does not show.
        self.restores_macros: bool = fields[7]
        # The macros that it defines as other names for __has_include.
        self.aliases: list[str] = fields[8]


def scan(text: bytes) -> list[Any]:
    from odsbuild.cxx.text.directives import has_include_aliases, included_by

    return [is_generated(text), *included_by(text), b"pop_macro" in text, has_include_aliases(text)]


class ScanCache:
    """The scans of the files in a view that was opened after `start_ns`. It teaches the view their digests too.

    `own_directories` are the compiler's own.
    """

    def __init__(self, cache: Cache, disk: Disk, start_ns: int, own_directories: Iterable[str] = ()) -> None:
        self.real_path = LinkWalk().resolve
        self.own_directories = list(map(self.real_path, own_directories))
        self._installed: dict[str, bool] = {}
        self._cache = cache
        self.disk = disk
        self._start_ns = start_ns
        self._scanned: dict[str, ScannedFile] = {}
        # By directory and name: a file's signature, its digest and the fields of its scan.
        self._rows: dict[str, dict[str, list[Any]]] = {}
        self._unsaved: set[str] = set()

    def get(self, path: str) -> ScannedFile:
        if path not in self._scanned:
            directory, slash, name = path.rpartition("/")
            directory += slash
            if directory not in self._rows:
                self._rows[directory] = (self._cache.get(_KIND, _key(directory)) or {}).get("files", {})
            row = self._rows[directory].get(name)
            seen = self.signature_of(path)
            if not (row and seen and self.disk.recall(path, row[0], row[1])):
                content = self.disk.digest(path)
                fields = row[2:] if row and row[1] == content else scan(self.disk.read(path) or b"")
                if content and row != [seen, content, *fields]:
                    self._unsaved.add(directory)
                row = self._rows[directory][name] = [seen, content, *fields]
            self._scanned[path] = ScannedFile(row[2:])
        return self._scanned[path]

    def signature_of(self, path: str) -> str:
        """A signature that may stand for the file's content later, or nothing if the content must be compared."""
        directory = path[: path.rfind("/") + 1]
        if directory not in self._installed:
            self._installed[directory] = is_installed(self.real_path(directory), self.own_directories)
        return lasting_signature(self.disk.status(path), self._start_ns) if self._installed[directory] else ""

    def save(self) -> None:
        while self._unsaved:
            directory = self._unsaved.pop()
            self._cache.put(_KIND, _key(directory), {"files": self._rows[directory]})


def _key(directory: str) -> str:
    return digest_fields(_VERSION, lasting_path(directory))
