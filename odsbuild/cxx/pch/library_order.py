"""Whether a text means the same on either side of one of LLVM's, MLIR's or the standard headers.

It would take seconds to read those by declaration, so this goes by their rows in the library index.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain

from odsbuild.cxx.pch.incomplete_classes import IncompleteClasses
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import ANY_NAME, LibraryRow, is_found_by_argument, is_operator, typed_names
from odsbuild.cxx.slicing.names import bare_names, called_names, implied_code, may_spell
from odsbuild.cxx.slicing.reach import library_names_of
from odsbuild.cxx.slicing.triggers import IMPLICIT_NAMES
from odsbuild.cxx.slicing.unit import TranslationUnit
from odsbuild.cxx.text.shapes import OPERATOR

# Declarations, each with its namespace.
_Placed = list[tuple[Declaration, str]]

_WITHOUT_CODE = (roles.FORWARD, roles.NAMESPACE, roles.INCLUDE)


class LibraryOrder:
    """The library headers of a unit, beside its other `declarations`. Raises LostError."""

    def __init__(self, unit: TranslationUnit, declarations: _Placed, incomplete: IncompleteClasses) -> None:
        self._unit = unit
        self._incomplete = incomplete
        self._declarations = declarations
        self._implied: dict[tuple[Declaration, str], bool] = {}
        self.rows = dict(unit.library_rows())

    def may_run(self, header: int) -> bool:
        return bool(self.rows[header].starters)

    def clash(
        self,
        header: int,
        number: int,
        text: _Placed,
        uses: set[str],
        is_known: Callable[[int], bool],
    ) -> Declaration | None:
        """A declaration that could tell, in the `text` of the visit with that number, which `uses` those names.

        `is_known` says of another visit whether it is above the text, in the order in which the header is not.
        """
        row = self.rows[header]
        for home, _, name in (each.rpartition("::") for each in row.declared.split()):
            if name in uses and len(self._homes(name)) > 1 and self._homes(name).count(home) == 1:
                for each, scope in text:
                    if name in each.free_names() and self._may_hide(number, each, scope, name, home):
                        return each
        for each, home in self._beyond_arguments:
            if (each.name == OPERATOR or each.name in row.called.split()) and (each, home) in text:
                return each
        if found := self._caller(row, number, text, uses, is_known):
            return found
        if not (code := [pair for pair in text if _has_code(pair[0])]):
            return None
        found = _under_directive(row, code) or self._instantiator(row, number, code, is_known)
        return found or self._class_user(row, number, code, lambda at: at == number or is_known(at))

    def _caller(
        self, row: LibraryRow, number: int, text: _Placed, uses: set[str], is_known: Callable[[int], bool]
    ) -> Declaration | None:
        """A declaration that may call one of the header's overloads."""
        # An overload that needs a conversion makes a call ambiguous at worst, unless its rival ends in `...`.
        converting = [each for each in typed_names(row.conversions) if not is_operator(each[0].rpartition("::")[2])]
        for full_name, types in (*typed_names(row.overloads), *converting):
            home, _, name = full_name.rpartition("::")
            is_named = not is_operator(name) and name in uses and len(self._homes(name)) > 1
            is_probed = any(map(is_known, self._probing.get(name, ())))
            # Nearly every text has an operator's symbol, or a loop. So only the types can rule those out.
            is_unnamed = is_operator(name) or ((is_probed or name in IMPLICIT_NAMES) and self._is_near(home, types))
            is_unnamed = is_unnamed and self._are_known([each for each in types if each not in uses], is_known)
            for each, scope in text if is_named or is_unnamed else ():
                if each.name == name and each.role in (roles.TYPE, roles.FORWARD) and scope == home:
                    return each  # A function hides a class of its name.
                if _has_code(each) and (
                    (is_named and self._may_call(number, each, name, home))
                    or (is_unnamed and (is_probed or self._may_imply(number, each, name)))
                ):
                    return each
        return None

    def _class_user(
        self, row: LibraryRow, number: int, text: _Placed, is_known: Callable[[int], bool]
    ) -> Declaration | None:
        """A declaration that may handle a class which the header defines, and the known visits only declare."""
        for kind in row.classes.split():
            if any(map(is_known, self._declaring.get(kind, ()))) and not any(map(is_known, self._classes[kind])):
                is_convertible, own = kind in row.convertible.split(), [each for each, _ in text]
                if found := self._incomplete.user_of(kind, is_convertible, number, own, is_known):
                    return found
        return None

    def _instantiator(
        self, row: LibraryRow, number: int, text: _Placed, is_known: Callable[[int], bool]
    ) -> Declaration | None:
        """A declaration that may use a class or a variable that the header specialises, or gives a deduction guide."""
        for full_name, types in typed_names(row.additions):
            home, qualified, name = full_name.rpartition("::")
            # A function or a static member is instantiated at the end of the file, wherever it is used.
            if (not qualified or home in self._homes(name)) and self._are_known([name, *types], is_known):
                for each, _ in text:
                    is_named = name in each.uses.split()
                    if is_named and re.search(rf"\b{name}\b\s*\w*\s*[<({{=]", self._unit.code_of(number, each)):
                        return each
                    if name == "tuple_size" and self._may_imply(number, each, name):
                        return each
        return None

    def _are_known(self, names: list[str], is_known: Callable[[int], bool]) -> bool:
        return all(any(map(is_known, self._sources[name])) for name in names if name in self._sources)

    def _is_near(self, home: str, types: list[str]) -> bool:
        classes = self._classes.keys() & types
        return is_found_by_argument(home, types, library_names_of(self._unit).declared, classes)

    def _may_hide(self, number: int, each: Declaration, scope: str, name: str, home: str) -> bool:
        """Whether code in that scope may find the name in `home` ahead of another."""
        around = [each for each in self._homes(name) if each and f"{scope}::".startswith(f"{each}::")]
        code = self._unit.code_of(number, each)
        if home in around and all(len(each) <= len(home) for each in around) and name in bare_names(code):
            return True
        # What a namespace declares hides what a using-directive has brought into it.
        qualifier = home.rpartition("::")[2]
        return qualifier in self._openers and f"{qualifier}::{name}" in code

    def _may_call(self, number: int, each: Declaration, name: str, home: str) -> bool:
        """Whether its code may find one more overload in `home`."""
        if name not in each.free_names():
            return False
        code = self._unit.code_of(number, each)
        qualifiers = set(re.findall(rf"(?<![\w>])(\w*)::{re.escape(name)}\b", code))
        return not qualifiers.isdisjoint([home.rpartition("::")[2], *self._openers]) or name in called_names(code)

    def _may_imply(self, number: int, each: Declaration, name: str) -> bool:
        """Whether its code uses the operator with that symbol, or has a form for which C++ looks the name up."""
        if (each, name) not in self._implied:
            code = self._unit.code_of(number, each)
            is_spelled = is_operator(name) and may_spell(code, name)
            self._implied[each, name] = is_spelled or may_spell(implied_code(code, name), name)
        return self._implied[each, name]

    @cached_property
    def _probing(self) -> dict[str, list[int]]:
        """For each function, the headers whose templates test whether it can be called."""
        return _by_name((at, name) for at, row in self.rows.items() for name in row.probes.split())

    @cached_property
    def _openers(self) -> set[str]:
        """The aliases for namespaces, and the namespaces that have a using-directive."""
        homes = [home for row in self.rows.values() for home, _ in typed_names(row.openings)]
        homes += [each.name or home for each, home in self._declarations if each.role == roles.OPENING]
        return {home.rpartition("::")[2] for home in homes} - {""}

    @cached_property
    def _sources(self) -> dict[str, list[int]]:
        """For each name, the visits that define a class by it, or else those that declare it."""
        return self._declaring | self._classes

    @cached_property
    def _declaring(self) -> dict[str, list[int]]:
        declared = ((at, name.rpartition("::")[2]) for at, row in self.rows.items() for name in row.declared.split())
        return _by_name(chain(declared, ((at, each.name) for at, each in self._tracked() if each.role != roles.TYPE)))

    @cached_property
    def _classes(self) -> dict[str, list[int]]:
        defined = ((at, name) for at, row in self.rows.items() for name in row.classes.split())
        return _by_name(chain(defined, ((at, each.name) for at, each in self._tracked() if each.role == roles.TYPE)))

    def _tracked(self) -> Iterator[tuple[int, Declaration]]:
        """The tracked declarations that give a namespace a name."""
        listed = ((at, each) for at in self._unit.tracked() for each in self._unit.listed(at).declarations)
        return (
            (at, each) for at, each in listed if each.role != roles.MEMBER and not each.flags & roles.IS_SPECIALISATION
        )

    def _homes(self, name: str) -> list[str]:
        """The namespace of each declaration of a name. A library header counts once for a namespace."""
        return self._homes_by_name.get(name, [])

    @cached_property
    def _homes_by_name(self) -> dict[str, list[str]]:
        homes: dict[str, list[str]] = {}
        for full_name in " ".join(row.declared for row in self.rows.values()).split():
            home, _, name = full_name.rpartition("::")
            homes.setdefault(name, []).append(home)
        for each, home in self._declarations:
            if each.role != roles.MEMBER and not (each.owner or each.flags & roles.IS_SPECIALISATION):
                for name in each.names():
                    homes.setdefault(name, []).append(home)
        return homes

    @cached_property
    def _beyond_arguments(self) -> _Placed:
        """The functions that a library's template can only find if they are above it. No argument leads to them."""
        owns = library_names_of(self._unit).owns
        qualifiers = set("::".join(set[str]().union(*self._homes_by_name.values())).split("::"))
        return [
            (each, home)
            for each, home in self._declarations
            if each.role == roles.FUNCTION and not each.flags & (roles.IS_UNMANGLED | roles.IS_SPECIALISATION)
            if owns(home) and not any(home in self._homes(name) for name in set(each.operands.split()) - qualifiers)
        ]


def _has_code(each: Declaration) -> bool:
    return each.role not in _WITHOUT_CODE and not each.flags & roles.IS_PROTOTYPE


def _under_directive(row: LibraryRow, text: _Placed) -> Declaration | None:
    """A declaration that looks into a namespace in which the header has a using-directive."""
    for home, _, _ in (each.rpartition("::") for each in row.meanings.split() if ANY_NAME in each):
        for each, scope in text:
            if not home or f"{scope}::".startswith(f"{home}::") or home.rpartition("::")[2] in each.uses.split():
                return each
    return None


def _by_name(pairs: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for number, name in pairs:
        found.setdefault(name, []).append(number)
    return found
