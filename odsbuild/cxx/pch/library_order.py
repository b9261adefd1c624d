"""Whether a text means the same on either side of one of LLVM's, MLIR's or the standard headers.

It would take seconds to read those by declaration, so this goes by their rows in the library index.
"""

from __future__ import annotations

import re
from functools import cached_property

from odsbuild.cxx.pch.incomplete_classes import IncompleteClasses
from odsbuild.cxx.pch.name_table import IsKnown, NameTable, is_inside
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import ANY_NAME, UNDEDUCED, LibraryRow, is_found_by_argument, is_operator, typed_names
from odsbuild.cxx.slicing.names import bare_names, called_names, implied_code, may_spell, opened_names
from odsbuild.cxx.slicing.reach import library_names_of
from odsbuild.cxx.slicing.triggers import ELABORATED, IMPLICIT_NAMES
from odsbuild.cxx.slicing.unit import TranslationUnit
from odsbuild.cxx.text.shapes import OPERATOR

# Declarations, each with its namespace.
_Placed = list[tuple[Declaration, str]]


class LibraryOrder:
    """The library headers of a unit, beside its other `declarations`. Raises LostError."""

    def __init__(
        self, unit: TranslationUnit, declarations: _Placed, table: NameTable, incomplete: IncompleteClasses
    ) -> None:
        self._unit = unit
        self._declarations = declarations
        self._table = table
        self._incomplete = incomplete
        self._implied: dict[tuple[Declaration, str], bool] = {}

    def clash(self, header: int, number: int, text: _Placed, uses: set[str], is_above: IsKnown) -> Declaration | None:
        """A declaration that could tell, in the `text` of the visit with that number, which `uses` those names.

        `is_above` says of another visit whether it is above the text, in the order in which the header is not.
        """

        def is_known(at: int) -> bool:
            return at == number or (at != header and is_above(at))

        row = self._table.rows[header]
        for each, home in self._beyond_arguments:
            if (each.name == OPERATOR or each.name in row.called.split()) and (each, home) in text:
                return each
        if found := self._finder(row, number, text, uses, is_known) or self._caller(row, number, text, uses, is_known):
            return found
        # Any template that the text uses may lead to the one that the header adds to.
        user = next((each for each, _ in text if each.may_use_template), None)
        if user and (self._specialises(header, is_known) or self._overloads_early_call(row, uses, is_known)):
            return user
        if not (code := [pair for pair in text if pair[0].has_code]):
            return None
        return _under_directive(row, code) or self._class_user(row, number, code, is_known)

    def _finder(
        self, row: LibraryRow, number: int, text: _Placed, uses: set[str], is_known: IsKnown
    ) -> Declaration | None:
        """A declaration with a name that the header hides, or gives more than it had."""
        table = self._table
        for home, _, name in (each.rpartition("::") for each in row.declared.split()):
            if name in uses and home not in table.homes(name, lambda at: at != number and is_known(at)):
                for each, scope in text:
                    if scope == home and name == each.name and each.role != roles.MEMBER:
                        break
                    if name in each.free_names() and self._may_hide(number, each, scope, name, home, is_known):
                        return each
        for full_name, owner in typed_names(row.completions):
            home, _, name = full_name.rpartition("::")
            # A template may ask its argument for a member.
            if (names := uses & {name, *owner}) and table.is_redeclared(home, name, owner, is_known):
                return next(each for each, _ in text if names.intersection(each.uses.split()))
        return None

    def _caller(
        self, row: LibraryRow, number: int, text: _Placed, uses: set[str], is_known: IsKnown
    ) -> Declaration | None:
        """A declaration that may call one of the header's overloads."""
        table = self._table
        # An overload that needs a conversion makes a call ambiguous at worst, unless its rival ends in `...`.
        converting = [each for each in typed_names(row.conversions) if not is_operator(each[0].rpartition("::")[2])]
        for full_name, types in (*typed_names(row.overloads), *converting):
            home, _, name = full_name.rpartition("::")
            is_named = not is_operator(name) and name in uses and bool(table.homes(name, is_known))
            # Nearly every text has an operator's symbol, or a loop. So only the types can rule those out.
            is_unnamed = is_operator(name) or (name in IMPLICIT_NAMES and self._is_near(home, types, is_known))
            is_unnamed = is_unnamed and table.are_known([each for each in types if each not in uses], is_known)
            for each, scope in text if is_named or is_unnamed else ():
                if each.name == name and each.role in (roles.TYPE, roles.FORWARD) and scope == home:
                    return each  # A function hides a class of its name.
                if each.has_code and (
                    (is_named and self._may_call(number, each, scope, name, home, is_known))
                    or (is_unnamed and self._may_imply(number, each, name))
                ):
                    return each
        return None

    def _overloads_early_call(self, row: LibraryRow, uses: set[str], is_known: IsKnown) -> bool:
        """Whether it has an overload for known types that a known template may call as soon as it is used."""
        for full_name, types in typed_names(row.overloads):
            home, _, name = full_name.rpartition("::")
            if UNDEDUCED not in types and self._table.is_called_early(name, is_known):
                if self._is_near(home, types, is_known) and self._table.are_known(set(types) - uses, is_known):
                    return True
        return False

    def _specialises(self, header: int, is_known: IsKnown) -> bool:
        """Whether it has a specialisation or a deduction guide of a known template, for known types."""
        table, end = self._table, self._unit.visits[header].end
        for full_name, types in typed_names(table.rows[header].specialisations):
            home, qualified, name = full_name.rpartition("::")
            # A class that comes with the header is the one that it means.
            is_own = any(header <= at < end for each in types for at in table.classes.get(each, ()))
            is_rival = not qualified or home in table.homes(name, is_known)
            if is_rival and not is_own and table.are_known([name, *types], is_known):
                return True
        return False

    def _class_user(self, row: LibraryRow, number: int, text: _Placed, is_known: IsKnown) -> Declaration | None:
        """A declaration that may handle a class which the header defines, and the known visits only declare."""
        for kind in row.classes.split():
            if not any(map(is_known, self._table.classes[kind])) and self._table.homes(kind, is_known):
                is_convertible, own = kind in row.convertible.split(), [each for each, _ in text]
                if found := self._incomplete.user_of(kind, is_convertible, number, own, is_known):
                    return found
        return None

    def _is_near(self, home: str, types: list[str], is_known: IsKnown) -> bool:
        classes = self._table.classes.keys() & types
        is_open = self._table.homes(home.rpartition("::")[2], is_known) or not home
        return bool(is_open) and is_found_by_argument(home, types, library_names_of(self._unit).declared, classes)

    def _may_hide(self, number: int, each: Declaration, scope: str, name: str, home: str, is_known: IsKnown) -> bool:
        """Whether code in that scope may find the name in `home`, where it now finds another or none."""
        code, rivals = self._unit.code_of(number, each), self._table.homes(name, is_known) - {home}
        # `struct Q *` declares a class, unless it finds one.
        if scope != home and is_inside(scope, home) and rivals <= {scope} and name in ELABORATED.findall(code):
            return True
        if not rivals:
            return False
        nearest = max((len(rival) for rival in rivals if is_inside(scope, rival)), default=0)
        if len(home) > nearest and self._sees(each, scope, code, home, is_known, beyond=nearest):
            return name in bare_names(code)
        # What a namespace declares hides what a using-directive has brought into it.
        qualifier = home.rpartition("::")[2]
        return qualifier in self._openers(is_known) and f"{qualifier}::{name}" in code

    def _may_call(self, number: int, each: Declaration, scope: str, name: str, home: str, is_known: IsKnown) -> bool:
        """Whether its code may find one more overload in `home`."""
        if name not in each.free_names():
            return False
        code = self._unit.code_of(number, each)
        qualifiers = set(re.findall(rf"(?<![\w>])(\w*)::{re.escape(name)}\b", code))
        if qualifiers & {home.rpartition("::")[2], *self._openers(is_known)} or name in called_names(code):
            return True
        homes = (home, *self._table.homes(name, is_known))
        is_seen = [self._sees(each, scope, code, one, is_known) for one in homes]
        return is_seen[0] and any(is_seen[1:]) and name in bare_names(code)

    def _sees(self, each: Declaration, scope: str, code: str, home: str, is_known: IsKnown, beyond: int = -1) -> bool:
        """Whether a name with no qualifier is looked up in `home`, on a level whose name is longer than `beyond`."""
        outer, _, last = home.rpartition("::")
        # A definition such as `void n::S::f() {}` stands in the namespace that it names.
        is_member = each.role == roles.OTHER and f"{last}::" in code.partition("{")[0] and is_inside(scope, outer)
        if is_inside(scope, home) or is_member:
            return True
        # A directive shows its names as if they were in the namespace around both.
        opened = (names for place, names in self._table.openings(is_known) if is_inside(scope, place))
        return len(outer) > beyond and any(last in names for names in (*opened, opened_names(code)))

    def _openers(self, is_known: IsKnown) -> set[str]:
        """The aliases for namespaces, and the namespaces that have a using-directive."""
        return {home.rpartition("::")[2] for home, _ in self._table.openings(is_known)} - {""}

    def _may_imply(self, number: int, each: Declaration, name: str) -> bool:
        """Whether its code uses the operator with that symbol, or has a form for which C++ looks the name up."""
        if (each, name) not in self._implied:
            code = self._unit.code_of(number, each)
            is_spelled = is_operator(name) and may_spell(code, name)
            self._implied[each, name] = is_spelled or may_spell(implied_code(code, name), name)
        return self._implied[each, name]

    @cached_property
    def _beyond_arguments(self) -> _Placed:
        """The functions that a library's template can only find if they are above it. No argument leads to them."""
        owns, table = library_names_of(self._unit).owns, self._table
        qualifiers = table.qualifiers()
        return [
            (each, home)
            for each, home in self._declarations
            if each.role == roles.FUNCTION and not each.flags & (roles.IS_UNMANGLED | roles.IS_SPECIALISATION)
            if owns(home) and not any(home in table.homes(name) for name in set(each.operands.split()) - qualifiers)
        ]


def _under_directive(row: LibraryRow, text: _Placed) -> Declaration | None:
    """A declaration that looks into a namespace in which the header has a using-directive."""
    for home, _, _ in (each.rpartition("::") for each in row.meanings.split() if ANY_NAME in each):
        for each, scope in text:
            if is_inside(scope, home) or home.rpartition("::")[2] in each.uses.split():
                return each
    return None
