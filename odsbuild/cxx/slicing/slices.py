"""Chooses the pieces of a header that a source file needs, and writes them out.

A slice is a function of the header and of the file's `UsedNames` alone. If a changed header gives the same slice, the
compiler would read the very same text, so the usage still holds and so does the object. That is what lets a compile
be skipped without running the preprocessor.

The slice is only a list of #include lines. Each run of kept text is a part: a file of its own, named by its content.
So a location depends on nothing above the declaration, and it names a real file. `#line` would do as much, but GCC
stops warning of misleading indentation once it has seen one.
"""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.cxx.slicing.header import VERSION, HeaderPiece, HeaderSection, SplitHeader, file_name, words
from odsbuild.support import quickjson
from odsbuild.support.hashing import digest, digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_HEADER_KIND = "header"
_WORDS_KIND = "words"
# A shorter text is quicker to split than to look up.
_SHORTEST_REMEMBERED = 1 << 16
_PART_DIGEST_LENGTH = 16
# Not .inc, .h or .def, which projects install by pattern from the build tree.
_PART_SUFFIX = ".part"


class UsedNames:
    """What one translation unit uses, after macro expansion."""

    __slots__ = ("hazards", "macros", "names")

    def __init__(self, names: set[str], macros: set[str], hazards: set[str]) -> None:
        self.names = names
        # Every macro that it ever defines.
        self.macros = macros
        # Those that may break a declaration that they are found in, or act beyond it. They are nearly all.
        self.hazards = hazards

    def to_bytes(self) -> bytes:
        return quickjson.dumps([" ".join(group) for group in (self.names, self.macros, self.macros - self.hazards)])

    @staticmethod
    def from_bytes(data: bytes) -> UsedNames:
        return _StoredNames(data)


class _StoredNames(UsedNames):
    """Usage that is unpacked only when it is first looked at."""

    __slots__ = ("_data",)

    def __init__(self, data: bytes) -> None:
        self._data = data

    def __getattr__(self, name: str) -> object:
        names, macros, harmless = (set(group.split()) for group in quickjson.loads(self._data))
        super().__init__(names, macros, macros - harmless)
        return object.__getattribute__(self, name)


class Slice:
    """What stands in for one header in one translation unit: `text`, which includes the `parts`."""

    __slots__ = ("declarations", "parts", "pieces", "text")

    def __init__(
        self, text: bytes, parts: dict[str, bytes], declarations: dict[str, str], pieces: dict[str, list[HeaderPiece]]
    ) -> None:
        self.text = text
        # By path, relative to the directory of parts.
        self.parts = parts
        # A short hash of the kept text of each subject.
        self.declarations = declarations
        # What each part was made of.
        self.pieces = pieces


def pack_slices(slices: list[Slice]) -> bytes:
    """Their texts and parts, none of which is empty or holds a NUL."""
    rows = (
        [made.text, *(each for name, part in made.parts.items() for each in (name.encode(), part))] for made in slices
    )
    return b"\0\0".join(map(b"\0".join, rows))


def unpack_slices(data: bytes) -> list[Slice]:
    """Slices that can be written out, and that say nothing of what they were made of."""
    rows = (row.split(b"\0") for row in data.split(b"\0\0"))
    return [Slice(row[0], dict(zip(map(bytes.decode, row[1::2]), row[2::2], strict=True)), {}, {}) for row in rows]


class HeaderCache:
    """The split headers. Each is split once per content, for all the processes that share the cache."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._known: dict[str, SplitHeader | str] = {}

    def get(self, content: bytes) -> SplitHeader | str:
        """The split header, or why it must go through whole."""
        key = digest_fields(VERSION, digest(content))
        if key not in self._known:
            stored: Any = self._cache.get(_HEADER_KIND, key)
            if stored is None:
                self._known[key] = header = _split_or_refuse(content)
                entry = {"refusal": header} if isinstance(header, str) else header.to_json()
                self._cache.put(_HEADER_KIND, key, {**entry})
            else:
                self._known[key] = stored.get("refusal") or SplitHeader.from_json(stored)
        return self._known[key]

    def words_of(self, text: bytes, find: Callable[[bytes], set[str]]) -> set[str]:
        """What `find` gives for a stretch of preprocessed text that many compiles have in common."""
        if len(text) < _SHORTEST_REMEMBERED:
            return find(text)
        key = digest_fields(VERSION, digest(text))
        if stored := self._cache.get(_WORDS_KIND, key):
            return set(stored["words"].split())
        found = find(text)
        self._cache.put(_WORDS_KIND, key, {"words": " ".join(found)})
        return found

    def code_of(self, content: bytes) -> str:
        """The `code` that the split header would have, which is quicker to find. Nothing if it plainly has none."""
        key = digest_fields(VERSION, "code", digest(content))
        stored = self._cache.get(_HEADER_KIND, key)
        if stored is None:
            stored = {"code": _code_of(content)}
            self._cache.put(_HEADER_KIND, key, stored)
        return str(stored["code"])


def _code_of(content: bytes) -> str:
    from odsbuild.cxx.slicing.generated_text import GeneratedText
    from odsbuild.cxx.slicing.masking import UnsliceableError

    try:
        return GeneratedText(content).code
    except UnsliceableError:
        return ""


def _split_or_refuse(content: bytes) -> SplitHeader | str:
    from odsbuild.cxx.slicing.masking import UnsliceableError
    from odsbuild.cxx.slicing.sections import split

    try:
        return split(content)
    except UnsliceableError as refusal:
        return str(refusal)


def active_sections(header: SplitHeader, guards: list[str]) -> list[HeaderSection]:
    """The sections that are compiled. `guards` are the GET_ and GEN_ macros defined at any #include of the header."""
    defined = set(guards)
    active = []
    for section in header.sections:
        if not section.guards or not defined.isdisjoint(section.guards):
            defined.update(section.defines)
            active.append(section)
    return active


class PieceSelector:
    """The one rule for whether a piece is kept."""

    def __init__(self, header: SplitHeader, usage: UsedNames) -> None:
        self._usage = usage
        self._hazards = usage.hazards.intersection(header.vocabulary.split())

    def keeps(self, piece: HeaderPiece) -> bool:
        usage = self._usage
        return (
            not piece.triggers
            or not usage.names.isdisjoint(piece.triggers)
            or not usage.macros.isdisjoint(piece.triggers + piece.head.split())
            or (bool(self._hazards) and not self._hazards.isdisjoint(words(piece.text)))
        )


def make_slice(header: SplitHeader, path: str, usage: UsedNames, guards: list[str], is_system: bool) -> Slice:
    """The slice of the header at `path` for a translation unit with this usage."""
    selector = PieceSelector(header, usage)
    writer = _PartWriter(os.path.basename(path))
    blocks: list[str] = []
    wanted_guards: set[str] = set()
    # Backwards, because a #define is wanted only if the later section that it switches on is.
    for section in reversed(active_sections(header, guards)):
        pieces = [piece for piece in section.pieces if selector.keeps(piece)]
        lines = [f"#define {macro}" for macro in section.defines if macro in wanted_guards]
        lines += [*section.errors, *writer.includes(pieces), *_named_namespaces(section, pieces, usage)]
        if section.stand_ins:
            lines.append(writer.include("operators", ["#pragma GCC system_header", section.stand_ins]))
        if section.guards and (
            lines or any(macro in guards or macro not in section.guards for macro in section.undefines)
        ):
            wanted_guards.update(section.guards)
            condition = " || ".join(f"defined({macro})" for macro in section.guards)
            lines = [f"#if {condition}", *(f"#undef {macro}" for macro in section.undefines), *lines, "#endif"]
        blocks += reversed(lines)
    if is_system:
        blocks.append("#pragma GCC system_header")
    blocks.append(f"// The parts of {writer.directory} that one source file uses. Written by odsbuild-cxx.")
    text = "\n".join(reversed(blocks)) + "\n"
    declarations = {subject: digest_fields(*parts)[:8] for subject, parts in writer.by_subject.items()}
    return Slice(text.encode("latin-1"), writer.parts, declarations, writer.pieces)


def _named_namespaces(section: HeaderSection, kept: list[HeaderPiece], usage: UsedNames) -> list[str]:
    """Empty definitions of the namespaces that are named, though none of their members is."""
    opened = {prefix for namespace in {piece.namespace for piece in kept} for prefix in _prefixes(namespace)}
    declared = {prefix for namespace in section.namespaces for prefix in _prefixes(namespace)}
    named = [name for name in sorted(declared - opened) if name.rpartition("::")[2] in usage.names]
    return [" ".join(_braces(name)) for name in named]


def _prefixes(namespace: str) -> list[str]:
    names = namespace.split("::")
    return ["::".join(names[: count + 1]) for count in range(len(names))]


def _braces(namespace: str) -> tuple[str, str]:
    names = namespace.split("::")
    return " ".join(f"namespace {name} {{" for name in names), "}" * len(names)


class _PartWriter:
    """Gathers the parts of one slice."""

    def __init__(self, header_name: str) -> None:
        self.directory = file_name(header_name)
        self.parts: dict[str, bytes] = {}
        self.pieces: dict[str, list[HeaderPiece]] = {}
        self.by_subject: dict[str, list[str]] = {}

    def includes(self, pieces: list[HeaderPiece]) -> list[str]:
        runs: list[list[HeaderPiece]] = []
        for piece in pieces:
            if runs and runs[-1][0].subject == piece.subject:
                runs[-1].append(piece)
            else:
                runs.append([piece])
        return [self._include_run(run) for run in runs]

    def include(self, subject: str, lines: list[str], pieces: list[HeaderPiece] | None = None) -> str:
        """Add a part, and return the line that includes it."""
        heading = f"// A part of {self.directory}, copied by odsbuild-cxx. To change it, edit the .td file."
        content = "\n".join([heading, *lines, ""]).encode("latin-1")
        path = part_path(self.directory, subject, content)
        self.parts[path] = content
        self.pieces[path] = pieces or []
        return f"#include <{path}>"

    def _include_run(self, run: list[HeaderPiece]) -> str:
        subject = run[0].subject
        lines = []
        for piece in run:
            opening, closing = _braces(piece.namespace)
            lines += [opening, piece.text, closing] if piece.namespace else [piece.text]
            self.by_subject.setdefault(subject, []).append(piece.text)
        return self.include(subject.rpartition("::")[2], lines, run)


def part_path(header_name: str, subject: str, content: bytes) -> str:
    return f"{file_name(header_name)}/{file_name(subject)}-{digest(content)[:_PART_DIGEST_LENGTH]}{_PART_SUFFIX}"


def copy_of_slice(header_path: str, made: Slice) -> str:
    """The path among the parts at which a slice's own text is kept, if a warning names it."""
    return part_path(os.path.basename(header_path), "slice", made.text)
