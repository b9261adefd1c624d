"""From a preprocessed translation unit to its usage: the names that it reaches through the declarations it keeps."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from odsbuild.cxx.slicing.contexts import InclusionContexts
from odsbuild.cxx.slicing.header import HeaderPiece, SplitHeader, is_generated, words
from odsbuild.cxx.slicing.plan import SlicePlan, add_reached_names, unmovable_names
from odsbuild.cxx.slicing.sliced_header import SlicedHeader
from odsbuild.cxx.slicing.slices import HeaderCache, Slice, UsedNames, active_sections, make_slice
from odsbuild.cxx.slicing.translation_unit import Inclusion, TranslationUnit
from odsbuild.support.disk import Disk
from odsbuild.support.hashing import digest

# A declaration that expands to one of these does something even if nobody names it.
_ACTS_UNNAMED = {"__COUNTER__", "_Pragma", "inline", "friend"} | {
    spelling
    for attribute in ("used", "retain", "constructor", "destructor", "dllexport")
    for spelling in (attribute, f"__{attribute}__")
}
# The macros that generated code is written to use. Any other may have taken a generated name by chance.
_INTENDED_MACROS = ("MLIR_", "LLVM_", "llvm_unreachable", "assert")


class SlicedUnit(SlicePlan):
    """The slices of one translation unit, from the preprocessor's `output`.

    With `is_exact`, the object must equal the plain compiler's, so no kept text may record its own location.
    With `is_precompiled`, the forced includes are in a precompiled header.
    `may_be_generated` spares reading the files that it rules out.
    """

    def __init__(
        self,
        output: bytes,
        disk: Disk,
        headers: HeaderCache,
        is_exact: bool,
        is_precompiled: bool = False,
        may_be_generated: Callable[[str], bool] = bool,
    ) -> None:
        self._disk = disk
        self._may_be_generated = may_be_generated
        self._headers = headers
        self._split: dict[str, SplitHeader] = {}
        self.whole = {}
        self._unit = unit = TranslationUnit(output, self._candidate, disk.digest, headers.words_of, is_precompiled)
        # Every file that the preprocessor entered.
        self.paths = [path for path in unit.paths if not path.startswith("<")]
        generated = {path: [each.spelling, self._split[path].code] for path, each in unit.inclusions.items()}
        macros = unit.macros.names
        usage = UsedNames(unit.names | unit.source_names, macros, macros - self._harmless_macros())
        super().__init__(usage, InclusionContexts(unit.trail, unit.entries, generated), self.whole)
        self._unmovable = unmovable_names(is_exact)
        sliced = list(unit.inclusions.values())
        for inclusion in sliced:
            if self._has_unexpected_section(inclusion):
                inclusion.obstacle = "its guards are set by something other than #define"
        while True:
            for inclusion in sliced:
                if inclusion.obstacle:
                    self.whole[inclusion.path] = inclusion.obstacle
                    names = words(b" ".join(inclusion.outputs))
                    unit.names |= names
                    usage.names |= names
            sliced = [inclusion for inclusion in sliced if not inclusion.obstacle]
            add_reached_names(
                self.usage, [(self._split[i.path], list(i.guards), partial(self._names_in, i)) for i in sliced]
            )
            if not any(inclusion.obstacle for inclusion in sliced):
                break
        self.slices = [self._slice(inclusion) for inclusion in sliced]
        if unit.source not in unit.paths:
            self.macros, self.added_names = unit.macros, usage.names - unit.names

    def _harmless_macros(self) -> set[str]:
        macros = self._unit.macros
        reaches = {macro: macros.reach_of({macro}) for macro in macros.names if macro.startswith(_INTENDED_MACROS)}
        return {
            macro
            for macro, reach in reaches.items()
            if reach.isdisjoint(_ACTS_UNNAMED) and not any(map(macros.is_unbalanced, reach & macros.names))
        }

    def _candidate(self, path: str) -> SplitHeader | None:
        if path not in self._split and path not in self.whole and self._may_be_generated(path):
            content = self._disk.read(path)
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
        macros = self._unit.macros
        reach = macros.reach_of(words(piece.text))
        if not self._unmovable.isdisjoint(reach):
            inclusion.obstacle = f"{piece.subject} records its own location"
        if macros.may_paste(reach):
            reach |= words(inclusion.expansion(piece.first_line, piece.last_line))
        return reach

    def _slice(self, inclusion: Inclusion) -> tuple[SlicedHeader, Slice]:
        guards = sorted(inclusion.guards)
        made = make_slice(self._split[inclusion.path], inclusion.path, self.usage, guards, inclusion.is_system)
        sliced = SlicedHeader(
            inclusion.path,
            inclusion.spelling,
            guards,
            inclusion.is_system,
            self._disk.digest(inclusion.path),
            digest(made.text),
            made.declarations,
        )
        return sliced, made
