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
    from collections.abc import Callable

    # A header's names, those that it calls without a qualifier, the full names of what it declares, those of the
    # overloads that it may add for the types of other files, and the macros that it tests, but for reserved ones.
    LibraryRow = list[str]

# In place of a declared name: a using-directive, or text that is not understood, in that namespace.
ANY_NAME = "*"
# Among those overloads: a variable whose initialiser may run code.
RUNS_AT_START = "!"

_KIND = "library"
# What a standard header expands to varies with what came before it, so a directory can gather many rows.
_MOST_ROWS = 600


class LibraryIndex:
    """The rows of the library headers, by their directories and the fingerprints of their text."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._rows: dict[str, dict[str, LibraryRow]] = {}
        self._unsaved: set[str] = set()

    def get(self, path: str, fingerprint: str, text: Callable[[], bytes] | None = None) -> LibraryRow | None:
        """The row of one visit. If the cache lacks it, it is read from the lined `text`, or is None without one."""
        directory = path.rpartition("/")[0]
        if directory not in self._rows:
            self._rows[directory] = (self._cache.get(_KIND, digest_fields(VERSION, directory)) or {}).get("files", {})
        rows = self._rows[directory]
        if fingerprint not in rows and text:
            rows[fingerprint] = [*_read(text()), _tested_in(path)]
            self._unsaved.add(directory)
        return rows.get(fingerprint)

    def save(self) -> None:
        while self._unsaved:
            directory = self._unsaved.pop()
            key = digest_fields(VERSION, directory)
            # Another launcher may have added some meanwhile.
            rows = (self._cache.get(_KIND, key) or {}).get("files", {}) | self._rows[directory]
            self._cache.put(_KIND, key, {"files": dict(list(rows.items())[-_MOST_ROWS:])})


def _tested_in(path: str) -> str:
    from odsbuild.cxx.text.directives import tested_names

    return " ".join(name for name in tested_names(read_bytes(path) or b"") if name[0].isalpha())


def _read(text: bytes) -> LibraryRow:
    from odsbuild.cxx.slicing.names import called_names, used_names
    from odsbuild.cxx.slicing.triggers import ANY_CONVERSION
    from odsbuild.cxx.text import shapes
    from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
    from odsbuild.cxx.text.outline import Outline, namespace_of
    from odsbuild.cxx.text.words import words

    try:
        masked = MaskedText(text.decode("latin-1"), is_preprocessed=True)
    except NotUnderstoodError:
        return [" ".join(words(text))] * 2 + [f"::{ANY_NAME}", ""]
    outline = Outline(masked, 0, len(masked.code), ("_Pragma",))
    declared = {namespace_of(scope[:depth]) for _, scope, _ in outline.scopes for depth in range(len(scope) + 1)}
    declared = {name if "::" in name else f"::{name}" for name in declared if name}
    classes, overloads = set[str](), set[str]()
    functions: list[tuple[str, str]] = []
    for entry in outline.entries:
        namespace = namespace_of(entry.scope)
        # Nothing looks into these but the standard library itself.
        if not namespace.startswith(("std::", "__")):
            shape = shapes.DeclarationShape(entry, masked.code)
            names = {ANY_NAME} if shape.kind == shapes.OPENING else shape.names
            declared.update(f"{namespace}::{name}" for name in names if not (shape.owner or shape.is_specialisation))
            if shape.kind == shapes.TYPE and shape.head.mark == "{" and not shape.is_specialisation:
                classes.add(shape.name)
            elif shape.kind in (shapes.FUNCTION, shapes.PROTOTYPE) or (shape.kind == shapes.IMPORT and not namespace):
                functions += [(f"{namespace}::{name}", shape.parameters.partition("=")[0]) for name in names]
            elif shape.kind == shapes.VARIABLE and shape.specifiers.isdisjoint(("constexpr", "template", "typedef")):
                may_call = "(" in shape.code or not ("=" in shape.code or shape.is_specialisation)
                overloads.update([RUNS_AT_START] if may_call and not shape.is_template else [])
    # Code that is above the header has no object of its classes to pass.
    overloads.update(name for name, required in functions if classes.isdisjoint(words(required)))
    if outline.stopped_at is not None:
        # It is most likely a fragment of a list, inside a declaration of its includer.
        declared.update(f"{namespace_of(outline.scope_at(outline.stopped_at))}::{name}" for name in words(masked.code))
    names = used_names(masked.code) - {ANY_CONVERSION}
    return [" ".join(group) for group in (names, called_names(masked.code), declared, overloads)]
