"""Whether a text means the same on either side of one of LLVM's, MLIR's or the standard headers.

It would take seconds to read those by declaration, so this goes by their rows in the library index.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import typed_names
from odsbuild.cxx.slicing.names import bare_names, called_names, may_spell
from odsbuild.cxx.slicing.reach import library_names_of
from odsbuild.cxx.slicing.unit import TranslationUnit
from odsbuild.cxx.text.shapes import OPERATOR

_WITHOUT_CODE = (roles.FORWARD, roles.NAMESPACE, roles.INCLUDE)


class LibraryOrder:
    """The library headers of a unit, beside its other `declarations`, each with its namespace. Raises LostError."""

    def __init__(self, unit: TranslationUnit, declarations: list[tuple[Declaration, str]]) -> None:
        self._unit = unit
        self._declarations = declarations
        self.rows = dict(unit.library_rows())

    def may_run(self, header: int) -> bool:
        return bool(self.rows[header].starters)

    def clash(
        self,
        header: int,
        number: int,
        text: list[tuple[Declaration, str]],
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
        for full_name, types in typed_names(row.overloads):
            home, _, name = full_name.rpartition("::")
            if name.isidentifier():
                is_rival = name in uses and len(self._homes(name)) > 1
            else:
                # Nearly every text has the symbol, so only its types can rule an operator out.
                sources = (self._sources[each] for each in types if each in self._sources and each not in uses)
                is_rival = all(any(map(is_known, numbers)) for numbers in sources)
            for each, scope in text if is_rival else ():
                if self._may_call(number, each, scope, name, home):
                    return each
        for each, home in self._beyond_arguments:
            if (each.name == OPERATOR or each.name in row.called.split()) and (each, home) in text:
                return each
        return None

    def _may_hide(self, number: int, each: Declaration, scope: str, name: str, home: str) -> bool:
        """Whether code in that scope may find the name in `home` ahead of another."""
        around = [each for each in self._homes(name) if each and f"{scope}::".startswith(f"{each}::")]
        is_nearest = home in around and all(len(each) <= len(home) for each in around)
        return is_nearest and name in bare_names(self._unit.code_of(number, each))

    def _may_call(self, number: int, each: Declaration, scope: str, name: str, home: str) -> bool:
        """Whether code in that scope may find one more overload in `home`. The name of an operator is its symbol."""
        if each.name == name and each.role in (roles.TYPE, roles.FORWARD):
            return scope == home  # A function hides a class of its name.
        if each.role in _WITHOUT_CODE or each.flags & roles.IS_PROTOTYPE:
            return False
        if not name.isidentifier():
            return may_spell(self._unit.code_of(number, each), name)
        if name not in each.free_names():
            return False
        code = self._unit.code_of(number, each)
        qualified = re.search(rf"(?<![\w>]){home.rpartition('::')[2]}::{re.escape(name)}\s*[(<]", code)
        return bool(qualified) or name in called_names(code)

    @cached_property
    def _sources(self) -> dict[str, list[int]]:
        """For each name, the visits that define a class by it, or else those that declare it."""
        declaring: dict[str, list[int]] = {}
        defining: dict[str, list[int]] = {}
        for number, row in self.rows.items():
            for name in row.declared.split():
                declaring.setdefault(name.rpartition("::")[2], []).append(number)
            for name in row.classes.split():
                defining.setdefault(name, []).append(number)
        for number in self._unit.tracked():
            for each in self._unit.listed(number).declarations:
                if each.role != roles.MEMBER and not each.flags & roles.IS_SPECIALISATION:
                    (defining if each.role == roles.TYPE else declaring).setdefault(each.name, []).append(number)
        return declaring | defining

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
    def _beyond_arguments(self) -> list[tuple[Declaration, str]]:
        """The functions that a library's template can only find if they are above it. No argument leads to them."""
        owns = library_names_of(self._unit).owns
        qualifiers = set("::".join(set[str]().union(*self._homes_by_name.values())).split("::"))
        return [
            (each, home)
            for each, home in self._declarations
            if each.role == roles.FUNCTION and not each.flags & (roles.IS_UNMANGLED | roles.IS_SPECIALISATION)
            if owns(home) and not any(home in self._homes(name) for name in set(each.operands.split()) - qualifiers)
        ]
