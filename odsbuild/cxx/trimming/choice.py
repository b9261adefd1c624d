"""Chooses which generated headers a compile gets as slices, and what each slice keeps."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from functools import partial

from odsbuild.cache.store import Cache
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import CALLER_LOCATIONS
from odsbuild.cxx.slicing.header import HeaderDeclaration, ParsedHeader, UsedNames
from odsbuild.cxx.slicing.reach import library_names_of
from odsbuild.cxx.slicing.sections import parsed_header
from odsbuild.cxx.slicing.unit import GENERATED, TranslationUnit
from odsbuild.cxx.text.generated import ENUM_OVERLOAD
from odsbuild.cxx.text.macros import MacroTable
from odsbuild.cxx.text.words import words
from odsbuild.cxx.trimming.slices import make_slice

# A declaration that expands to one of these does something even if nobody names it.
_ACTS_UNNAMED = {"__COUNTER__", "_Pragma", "inline", "friend"} | {
    spelling
    for attribute in ("used", "retain", "constructor", "destructor", "dllexport")
    for spelling in (attribute, f"__{attribute}__")
}
# These only report their location, which may then be that of a part.
_ASSERTIONS = {"assert", "llvm_unreachable"}
# The macros that generated code is written to use. Any other may have taken a generated name by chance.
_INTENDED_MACROS = ("MLIR_", "LLVM_", *_ASSERTIONS)
# These tell a part from its header.
_LOCATIONS = {
    *("__LINE__", "__FILE__", "__FILE_NAME__", "__builtin_FILE", "__builtin_FILE_NAME", "source_location"),
    *("__INCLUDE_LEVEL__", "__TIMESTAMP__", *CALLER_LOCATIONS),
}


def locations_in(written: set[str], macros: MacroTable) -> set[str]:
    """The ways in which code with those words can tell that it has been moved, other than in an assertion."""
    return _LOCATIONS & macros.reach_of(written - _ASSERTIONS)


class SlicedHeader:
    """A generated header that may be sliced, with its `visits`. `spelling` is its name in the #include line."""

    def __init__(self, path: str, spelling: str, parsed: ParsedHeader, visits: dict[int, list[str]]) -> None:
        self.path = path
        self.spelling = spelling
        self.parsed = parsed
        # For each, the guards that were defined then.
        self.visits = visits
        self.guards = sorted({guard for guards in visits.values() for guard in guards})


class SliceSet:
    """The slices of one unit, but for the headers that are `in_base` or `wanted_whole`. Raises LostError."""

    def __init__(
        self, unit: TranslationUnit, cache: Cache, in_base: set[str], wanted_whole: Iterable[str] = ()
    ) -> None:
        self._unit = unit
        self._macros = macros = MacroTable(unit.store.text(unit.macros))
        self._lines: dict[int, list[bytes]] = {}
        # By path, why a generated header goes through whole.
        self.whole: dict[str, str] = {}
        self.headers = self._candidates(cache, in_base.union(wanted_whole))
        named = library_names_of(unit).names | self._contested_names()
        self.usage = UsedNames(named, macros.names, macros.names - self._harmless_macros())
        count = -1
        while count != len(self.whole):
            count = len(self.whole)
            self.headers = [header for header in self.headers if header.path not in self.whole]
            sliced = {number for header in self.headers for number in header.visits}
            for number in set(unit.tracked()) - sliced:
                uses = unit.listed(number).uses.split()
                # What a base has compiled can still call a later function, and generated ones start in lower case.
                visit = unit.visits[number]
                is_done = visit.kind == GENERATED and unit.visits[visit.parent].path in in_base
                self.usage.names.update((name for name in uses if name[0].islower()) if is_done else uses)
            self.usage.add_reached([(each.parsed, each.guards, partial(self._names_in, each)) for each in self.headers])
        self.slices = {
            header: make_slice(header.parsed, header.path, self.usage, header.guards, self._is_system(header))
            for header in self.headers
        }

    def visits_not_seen_whole(self, minds_comments: bool) -> list[int]:
        """Those in which the compiler misses a declaration that may be wrong. No slice has the comments."""
        numbers = []
        for header in self.headers:
            keeps = self.usage.selector(header.parsed)
            for number, guards in header.visits.items():
                active = (each for section in header.parsed.active_sections(guards) for each in section.declarations)
                # An op header that is included again declares its classes again, which cannot go wrong.
                is_again = number != min(header.visits)
                if minds_comments or not all(keeps(each) or (is_again and _is_forward(each)) for each in active):
                    numbers.append(number)
        return numbers

    def text_ahead(self) -> tuple[set[str], int]:
        """The headers that start before the last visit which lacks a declaration, and the source file's line there."""
        last = max(self.visits_not_seen_whole(minds_comments=False), default=0)
        paths = {os.path.abspath(visit.path) for visit in self._unit.visits[1:last]}
        return paths, last and self._unit.source_line_of(last)

    def _contested_names(self) -> set[str]:
        """Those that two visits declare in one namespace. The compiler must see both, even if nothing uses them.

        What belongs to a type, as its operators and specialisations do, can clash only if the type does.
        """
        unit = self._unit
        claims: dict[tuple[str, str], list[tuple[int, str, int]]] = {}
        for number in unit.tracked():
            is_generated = unit.visits[number].kind == GENERATED
            for each in unit.listed(number).declarations:
                # Any other name in hand-written text counts as used anyway.
                is_own = (is_generated or each.role == roles.NAMESPACE) and each.name in (each.triggers or [])[:1]
                is_of_enum = each.role == roles.FUNCTION and each.name == ENUM_OVERLOAD
                if is_own and not is_of_enum and not each.flags & roles.IS_SPECIALISATION:
                    claim = (number, each.role, each.flags & (roles.IS_ENUM | roles.IS_TEMPLATE))
                    claims.setdefault((unit.namespace_of(number, each), each.name), []).append(claim)
        return {name for (_, name), made in claims.items() if made[0][0] != made[-1][0] and not _agree(made)}

    def _candidates(self, cache: Cache, others: set[str]) -> list[SlicedHeader]:
        unit, macros = self._unit, self._macros
        by_path: dict[str, dict[int, list[str]]] = {}
        for number, visit in enumerate(unit.visits):
            if visit.kind == GENERATED and visit.path not in others:
                by_path.setdefault(visit.path, {})[number] = macros.guards_at(visit.marks[0])
        found = []
        for path, visits in by_path.items():
            parsed = parsed_header(cache, unit.store.disk.read(path) or b"")
            if isinstance(parsed, str):
                self.whole[path] = parsed
                continue
            found.append(header := SlicedHeader(path, unit.visits[min(visits)].spelling[1:-1], parsed, visits))
            if obstacle := self._obstacle(header):
                self.whole[path] = obstacle
        return found

    def _obstacle(self, header: SlicedHeader) -> str:
        """Why a copy in an earlier include directory could not stand in for it, if so."""
        unit = self._unit
        for visit in (unit.visits[number] for number in header.visits):
            includer = unit.visits[visit.parent].path
            if {"", ".", ".."} & set(visit.spelling[1:-1].split("/")):
                return "it is not included by a plain name on the include path"
            if visit.spelling[0] == '"' and os.path.isfile(includer[: includer.rfind("/") + 1] + visit.spelling[1:-1]):
                return "it is found beside the file that includes it"
            if (visit.spelling[1:-1], visit.is_system) != (header.spelling, self._is_system(header)):
                return "it is included in two ways"
        if header.spelling in unit.shared_names:
            return "its name also stands for another file"
        inactive = set(header.parsed.sections).difference(header.parsed.active_sections(header.guards))
        if any(
            self._expansion(header, section.declarations[0]).strip() for section in inactive if section.declarations
        ):
            return "its guards are set by something other than #define"
        return ""

    def _is_system(self, header: SlicedHeader) -> bool:
        return self._unit.visits[min(header.visits)].is_system

    def _harmless_macros(self) -> set[str]:
        macros = self._macros
        reaches = {macro: macros.reach_of({macro}) for macro in macros.names if macro.startswith(_INTENDED_MACROS)}
        return {
            macro
            for macro, reach in reaches.items()
            if reach.isdisjoint(_ACTS_UNNAMED) and not any(map(macros.is_unbalanced, reach & macros.names))
        }

    def _names_in(self, header: SlicedHeader, each: HeaderDeclaration) -> set[str]:
        macros, written = self._macros, words(each.text)
        if locations_in(written, macros):
            self.whole[header.path] = f"{each.subject} records its own location"
        reach = macros.reach_of(written)
        return reach | words(self._expansion(header, each)) if macros.may_paste(reach) else reach

    def _expansion(self, header: SlicedHeader, each: HeaderDeclaration) -> bytes:
        """What the lines of a declaration expanded to."""
        for number in header.visits.keys() - self._lines.keys():
            self._lines[number] = self._unit.store.text(self._unit.visits[number].text).split(b"\n")
        lines = (self._lines[number][each.first_line - 1 : each.last_line] for number in header.visits)
        return b" ".join(line for some in lines for line in some)


def _agree(claims: list[tuple[int, str, int]]) -> bool:
    """Whether they all open one namespace, or all declare one type and at most one defines it."""
    kinds = Counter(role for _, role, _ in claims)
    is_one_type = kinds.keys() <= {roles.FORWARD, roles.TYPE} and kinds[roles.TYPE] < 2
    return kinds.keys() == {roles.NAMESPACE} or (is_one_type and len({flags for _, _, flags in claims}) == 1)


def _is_forward(each: HeaderDeclaration) -> bool:
    return each.text.startswith("class ") and each.text[6:-1].isidentifier()
