"""The names in LLVM's, MLIR's and the standard headers. A cache entry of the kind `library` covers a directory.

Those headers count whole: every name in them is used, and any change to one compiles the files that read it.
"""

from __future__ import annotations

from odsbuild.cache.store import Cache
from odsbuild.cxx.slicing.declarations import VERSION
from odsbuild.support.files import read_bytes
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

# In place of a declared name: a using-directive, or text that is not understood, in that namespace.
ANY_NAME = "*"

_KIND = "library"
# What a standard header expands to varies with what came before it, so a directory can gather many rows.
_MOST_ROWS = 600


class LibraryRow:
    """What one visit to such a header holds. Each field is a set of words, as text."""

    __slots__ = (
        *("names", "called", "open_calls", "declared", "meanings", "overloads", "conversions"),
        *("classes", "pointers", "promised", "additions", "starters", "tested"),
    )

    def __init__(
        self,
        names: str = "",
        called: str = "",
        open_calls: str = "",
        declared: str = "",
        meanings: str = "",
        overloads: str = "",
        conversions: str = "",
        classes: str = "",
        pointers: str = "",
        promised: str = "",
        additions: str = "",
        starters: str = "",
        tested: str = "",
    ) -> None:
        self.names = names
        # Those that it calls without a qualifier, and those of them that its templates call.
        self.called = called
        self.open_calls = open_calls
        # The full names of what it declares, and of those that it may give more meaning than another header has given.
        self.declared = declared
        self.meanings = meanings
        # The functions that it may add for the types of other files, `with_types`. An operator's name is its symbol.
        self.overloads = overloads
        # The operators that other types may reach by converting to its classes, with the rest of their types.
        self.conversions = conversions
        # The classes that it defines, and the function templates that it declares but does not define: `llvm::f()`.
        self.classes = classes
        self.promised = promised
        # The functions and fields that point to a class of another header, each with that class.
        self.pointers = pointers
        # What it specialises or completes of other headers' templates and classes, named as above and `with_types`.
        self.additions = additions
        # The variables whose initialisers may run code.
        self.starters = starters
        # The macros that it tests, but for reserved ones.
        self.tested = tested


def union(fields: Iterable[str]) -> set[str]:
    """The words in all those fields."""
    return set(" ".join(fields).split())


def with_types(name: str, types: set[str]) -> str:
    """One word for a declaration and the types that it is for."""
    return ";".join([name, *sorted(types)])


def typed_names(field: str) -> list[tuple[str, list[str]]]:
    """The name and the types in each such word."""
    return [(name, types) for name, *types in (word.split(";") for word in field.split())]


class LibraryIndex:
    """The rows of the library headers, by their directories and the fingerprints of their text."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._rows: dict[str, dict[str, list[str]]] = {}
        self._unsaved: set[str] = set()

    def get(self, path: str, fingerprint: str, text: Callable[[], bytes] | None = None) -> LibraryRow | None:
        """The row of one visit. If the cache lacks it, it is read from the lined `text`, or is None without one."""
        directory = path.rpartition("/")[0]
        if directory not in self._rows:
            self._rows[directory] = (self._cache.get(_KIND, digest_fields(VERSION, directory)) or {}).get("files", {})
        rows = self._rows[directory]
        if fingerprint not in rows and text:
            from odsbuild.cxx.slicing.library_reading import read_row

            row = read_row(text(), read_bytes(path) or b"")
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
