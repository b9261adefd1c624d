"""Whether a text means the same on either side of one of LLVM's, MLIR's or the standard headers.

It would take seconds to read those by declaration, so this goes by their rows in the library index.
"""

from __future__ import annotations

import re
from functools import cached_property

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import RUNS_AT_START
from odsbuild.cxx.slicing.names import bare_names, called_names
from odsbuild.cxx.slicing.reach import library_names_of
from odsbuild.cxx.slicing.unit import TranslationUnit
from odsbuild.cxx.text.shapes import OPERATOR


class LibraryOrder:
    """The library headers of a unit, beside its other `declarations`, each with its namespace. Raises LostError."""

    def __init__(self, unit: TranslationUnit, declarations: list[tuple[Declaration, str]]) -> None:
        self._unit = unit
        self._declarations = declarations
        self.rows = dict(unit.library_rows())

    def may_run(self, header: int) -> bool:
        return RUNS_AT_START in self.rows[header].overloads

    def clash(
        self, header: int, number: int, text: list[tuple[Declaration, str]], uses: set[str]
    ) -> Declaration | None:
        """A declaration that could tell, in the `text` of the visit with that number, which `uses` those names."""
        row = self.rows[header]
        for home, _, name in (each.rpartition("::") for each in row.declared.split()):
            if name in uses and len(self._homes(name)) > 1:
                is_overload = self._homes(name).count(home) > 1 and f"{home}::{name}" in row.overloads.split()
                for each, scope in text if is_overload or self._homes(name).count(home) == 1 else ():
                    if name in each.free_names() and self._may_mean(number, each, scope, name, home, is_overload):
                        return each
        for each, home in self._beyond_arguments:
            if (each.name == OPERATOR or each.name in row.called.split()) and (each, home) in text:
                return each
        return None

    def _may_mean(self, number: int, each: Declaration, scope: str, name: str, home: str, is_overload: bool) -> bool:
        """Whether code in that scope may find one more overload in `home`, or a name there that hides another."""
        around = [each for each in self._homes(name) if each and f"{scope}::".startswith(f"{each}::")]
        is_nearest = all(len(each) <= len(home) for each in around)
        if not is_overload:
            return is_nearest and home in around and name in bare_names(self._unit.code_of(number, each))
        if each.name == name and each.role in (roles.TYPE, roles.FORWARD):
            return scope == home  # A function hides a class of its name.
        code = self._unit.code_of(number, each)
        qualified = re.search(rf"(?<![\w>]){home.rpartition('::')[2]}::{re.escape(name)}\s*[(<]", code)
        return bool(qualified) or ((home in around or not around) and is_nearest and name in called_names(code))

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
