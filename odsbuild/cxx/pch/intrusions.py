"""What a passage adds to the namespaces and templates of LLVM, MLIR and the standard library.

The code in one of their headers may find that if it stands below the passage, and then means something else.
"""

from __future__ import annotations

from odsbuild.cxx.pch.incomplete_classes import IncompleteClasses
from odsbuild.cxx.pch.name_table import NameTable, is_inside
from odsbuild.cxx.pch.passage import Passage, elaborated_in
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import typed_names
from odsbuild.cxx.slicing.reach import library_names_of
from odsbuild.cxx.slicing.triggers import IMPLICIT_NAMES
from odsbuild.cxx.slicing.unit import TranslationUnit
from odsbuild.cxx.text.shapes import OPERATOR


class Intrusions:
    """Those of one passage. Raises LostError."""

    def __init__(
        self, unit: TranslationUnit, table: NameTable, incomplete: IncompleteClasses, passage: Passage
    ) -> None:
        self._unit = unit
        self._incomplete = incomplete
        self._table = table
        self._names = library_names_of(unit)
        self._openings = table.openings(table.library)
        # Each has a name that a header must hold to find it, or must call. Any header may find one with no name.
        self._named: list[tuple[Declaration, str]] = []
        self._called: list[tuple[Declaration, str]] = []
        # Those that a header's `struct Q *` would find, and not declare anew.
        self._classes: list[Declaration] = []
        for each, home in passage.declarations:
            if each.flags & roles.IS_SPECIALISATION:
                self._add_specialisation(each)
            elif not self._names.owns(home) or each.role in (roles.MEMBER, roles.INCLUDE):
                continue
            elif each.role == roles.FUNCTION:
                self._add_function(each, home)
            elif each.role == roles.OPENING and not each.name:
                self._add_directive(each, home)
            else:
                self._named += [(each, name) for name in self._names_of(each, home)]
                self._classes += [each] * (each.role in (roles.TYPE, roles.FORWARD))

    def found_by(self, header: int) -> Declaration | None:
        """One that the code in that visit may find."""
        row = self._table.rows[header]
        for intrusions, field in ((self._named, row.names), (self._called, row.called)):
            for each, name in intrusions:
                if not name or f" {name} " in f" {field} ":
                    return each
        named = [each for each in self._classes if f" {each.name} " in f" {row.names} "]
        elaborated = elaborated_in(self._unit.store.disk.read(self._unit.visits[header].path) or b"") if named else ()
        return next((each for each in named if each.name in elaborated), None)

    def _add_specialisation(self, each: Declaration) -> None:
        # A variable's arguments are not told apart from its other names.
        names = {each.name, *(each.operands if each.signature else each.uses).split()}
        if not any(map(self._is_own, names - self._table.namespaces)):
            self._named.append((each, ""))  # Any template may lead to it.

    def _add_function(self, each: Declaration, home: str) -> None:
        table, name = self._table, "" if each.name == OPERATOR else each.name
        types = set(each.operands.split()) - table.namespaces
        # A call by name may convert one of the library's values to a class of the project's.
        if any(map(self._is_own, types - table.convertible if name else types)):
            # Only a template can call it. Where an argument leads to it, that finds it in either order.
            if not any(home in table.homes(kind, table.everything) for kind in types):
                self._called.append((each, name))
        elif not name or table.is_called_early(name, table.library):
            self._named.append((each, ""))
        elif self._meets(home, table.homes(name, table.library)):
            self._named.append((each, "" if name in IMPLICIT_NAMES else name))
        elif not each.flags & roles.IS_UNMANGLED:
            self._called.append((each, name))

    def _add_directive(self, directive: Declaration, home: str) -> None:
        """It shows names beside others of the library's, or ahead of those."""
        opened = set(directive.uses.split())
        if directive.flags & roles.IS_ENUM:
            self._named.append((directive, ""))
        for source, _, name in (each.rpartition("::") for each in self._names.declared):
            if source.rpartition("::")[2] in opened:
                rivals = self._table.homes(name, self._table.library) - {source}
                if home in rivals:
                    self._called.append((directive, name))
                elif self._meets(home, rivals):
                    self._named.append((directive, name))

    def _names_of(self, each: Declaration, home: str) -> set[str]:
        """Those by which a header may find a type, a variable, a namespace, or a member's definition."""
        table, completions = self._table, typed_names(each.completions)
        names = {name for name, owner in completions if table.is_redeclared(home, name, owner, table.library)}
        if each.role == roles.OTHER and (each.signature or any(owner for _, owner in completions)):
            return names
        for name in each.names() - {""}:
            rivals = table.homes(name, table.library)
            if home not in rivals:
                names.update([name] * self._meets(home, rivals))
            elif each.role == roles.TYPE and name == each.name:
                leads = self._incomplete.names_for(name, name in table.convertible, table.library)
                names.update(lead if lead.isidentifier() and lead not in IMPLICIT_NAMES else "" for lead in leads)
            elif each.role == roles.OTHER and (name.islower() or name in table.classes):
                names.add("" if name == OPERATOR else name)  # It may bring in overloads, or be a deduction guide.
        return names

    def _meets(self, home: str, rivals: set[str]) -> bool:
        """Whether a name in `home` meets one in those namespaces: there, further out, or shown there by a directive."""
        opened = {name for place, names in self._openings if place == home for name in names}
        return any(is_inside(home, rival) or rival.rpartition("::")[2] in opened for rival in rivals)

    def _is_own(self, name: str) -> bool:
        """Whether it is declared in a namespace in which the library's headers do not have it."""
        return self._table.homes(name, self._table.everything) != self._table.homes(name, self._table.library)
