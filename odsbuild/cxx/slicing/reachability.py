"""From a preprocessed translation unit to its usage: the names that it reaches through the declarations it keeps."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from odsbuild.cxx.slicing.contexts import InclusionContexts
from odsbuild.cxx.slicing.header import HeaderPiece, SplitHeader, is_generated, words
from odsbuild.cxx.slicing.sliced_header import SlicedHeader
from odsbuild.cxx.slicing.slices import HeaderCache, PieceSelector, Slice, UsedNames, active_sections, make_slice
from odsbuild.cxx.slicing.translation_unit import Inclusion, TranslationUnit
from odsbuild.support.hashing import digest

# A declaration that expands to one of these does something even if nobody names it.
_ACTS_UNNAMED = {"__COUNTER__", "_Pragma", "inline", "friend"} | {
    spelling
    for attribute in ("used", "retain", "constructor", "destructor", "dllexport")
    for spelling in (attribute, f"__{attribute}__")
}
# The macros that generated code is written to use. Any other may have taken a generated name by chance.
_INTENDED_MACROS = ("MLIR_", "LLVM_", "llvm_unreachable", "assert")
_LOCATIONS = {
    *("__LINE__", "__FILE__", "__FILE_NAME__", "source_location"),
    *("__builtin_LINE", "__builtin_COLUMN", "__builtin_FILE", "__builtin_FILE_NAME"),
}
# These tell a part from its header, and are not locations that lead anywhere.
_TELLS_OF_INCLUSION = {"__INCLUDE_LEVEL__", "__TIMESTAMP__"}

NamesIn = Callable[[HeaderPiece], set[str]]


def add_reached_names(usage: UsedNames, headers: list[tuple[SplitHeader, list[str], NamesIn]]) -> None:
    """Add the names in each kept piece, which may keep more pieces. Each header comes with its guards."""
    ready: list[tuple[SplitHeader, NamesIn, HeaderPiece]] = []
    waiting: dict[str, list[tuple[SplitHeader, NamesIn, HeaderPiece]]] = {}
    for header, guards, names_in in headers:
        selector = PieceSelector(header, usage)
        for section in active_sections(header, guards):
            for piece in section.pieces:
                entry = (header, names_in, piece)
                if selector.keeps(piece):
                    ready.append(entry)
                else:
                    for trigger in piece.triggers:
                        waiting.setdefault(trigger, []).append(entry)
    while ready:
        header, names_in, piece = ready.pop()
        fresh = (names_in(piece) - usage.names).difference(header.own_overloads)
        usage.names |= fresh
        for name in fresh:
            ready += waiting.pop(name, ())


class SlicedUnit:
    """The slices of one translation unit, from the preprocessor's `output`. `read` gives a file's content, or None.

    With `is_exact`, the object must equal the plain compiler's, so no kept text may record its own location.
    With `is_precompiled`, the forced includes are in a precompiled header.
    """

    def __init__(
        self,
        output: bytes,
        read: Callable[[str], bytes | None],
        headers: HeaderCache,
        is_exact: bool,
        is_precompiled: bool = False,
    ) -> None:
        self._read = read
        self._headers = headers
        self._split: dict[str, SplitHeader] = {}
        # By path, why a generated header goes through whole.
        self.whole: dict[str, str] = {}
        self.slices: list[tuple[SlicedHeader, Slice]] = []

        self._unit = unit = TranslationUnit(output, self._candidate, read, is_precompiled)
        # Every file that the preprocessor entered.
        self.paths = [path for path in unit.paths if not path.startswith("<")]
        generated = {path: [each.spelling, self._split[path].code] for path, each in unit.inclusions.items()}
        self.contexts = InclusionContexts(unit.trail, unit.entries, generated)
        self.usage = UsedNames(unit.names, unit.macros, unit.macros - self._harmless_macros())
        self._unmovable = _TELLS_OF_INCLUSION | (_LOCATIONS if is_exact else set())
        sliced = list(unit.inclusions.values())
        for inclusion in sliced:
            if self._has_unexpected_section(inclusion):
                inclusion.obstacle = "its guards are set by something other than #define"
        while True:
            for inclusion in sliced:
                if inclusion.obstacle:
                    self.whole[inclusion.path] = inclusion.obstacle
                    self.usage.names |= words(b" ".join(inclusion.outputs))
            sliced = [inclusion for inclusion in sliced if not inclusion.obstacle]
            add_reached_names(
                self.usage, [(self._split[i.path], list(i.guards), partial(self._names_in, i)) for i in sliced]
            )
            if not any(inclusion.obstacle for inclusion in sliced):
                break
        self.slices = [self._slice(inclusion) for inclusion in sliced]

    def _harmless_macros(self) -> set[str]:
        unit = self._unit
        reaches = {macro: unit.reach_of({macro}) for macro in unit.macros if macro.startswith(_INTENDED_MACROS)}
        return {
            macro
            for macro, reach in reaches.items()
            if reach.isdisjoint(_ACTS_UNNAMED) and not any(map(unit.is_unbalanced, reach & unit.macros))
        }

    def _candidate(self, path: str) -> SplitHeader | None:
        if path not in self._split and path not in self.whole:
            content = self._read(path)
            if content is not None and is_generated(content):
                header = self._headers.get(content)
                if isinstance(header, str):
                    self.whole[path] = header
                else:
                    self._split[path] = header
        return self._split.get(path)

    def _has_unexpected_section(self, inclusion: Inclusion) -> bool:
        header = self._split[inclusion.path]
        inactive = set(header.sections).difference(active_sections(header, list(inclusion.guards)))
        firsts = [section.pieces[0] for section in inactive if section.pieces]
        return any(inclusion.expansion(piece.first_line, piece.last_line).strip() for piece in firsts)

    def _names_in(self, inclusion: Inclusion, piece: HeaderPiece) -> set[str]:
        written = words(piece.text)
        if not self._unmovable.isdisjoint(self._unit.reach_of(written)):
            inclusion.obstacle = f"{piece.subject} records its own location"
        return written | words(inclusion.expansion(piece.first_line, piece.last_line))

    def _slice(self, inclusion: Inclusion) -> tuple[SlicedHeader, Slice]:
        guards = sorted(inclusion.guards)
        made = make_slice(self._split[inclusion.path], inclusion.path, self.usage, guards, inclusion.is_system)
        content_digest = digest(self._read(inclusion.path) or b"")
        sliced = SlicedHeader(
            inclusion.path,
            inclusion.spelling,
            guards,
            inclusion.is_system,
            content_digest,
            digest(made.text),
            made.declarations,
        )
        return sliced, made
