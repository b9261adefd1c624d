"""Whether a passage means the same on either side of one of LLVM's, MLIR's or the standard headers.

It would take seconds to read those by declaration, so this goes by their rows in the library index.
"""

from __future__ import annotations

import re

from odsbuild.cxx.pch.incomplete_classes import IncompleteClasses
from odsbuild.cxx.pch.intrusions import Intrusions
from odsbuild.cxx.pch.name_table import Known, NameTable, is_inside
from odsbuild.cxx.pch.passage import Passage
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import ANY_NAME, UNDEDUCED, is_found_by_argument, is_operator, typed_names
from odsbuild.cxx.slicing.names import bare_names, called_names, implied_code, may_spell, opened_names
from odsbuild.cxx.slicing.reach import library_names_of
from odsbuild.cxx.slicing.triggers import IMPLICIT_NAMES
from odsbuild.cxx.slicing.unit import TranslationUnit


class LibraryOrder:
    """The test of one passage against library headers that are not among the `known` visits. Raises LostError.

    Each rule takes the number of a header's visit, and gives a declaration in the passage that could tell, or None.
    """

    def __init__(
        self, unit: TranslationUnit, table: NameTable, incomplete: IncompleteClasses, passage: Passage, known: Known
    ) -> None:
        self._unit = unit
        self._table = table
        self._incomplete = incomplete
        self._passage = passage
        self._known = known | {passage.number}
        self._others = known - {passage.number}
        self._openings = table.openings(self._known)
        # The aliases for namespaces, and the namespaces that have a using-directive.
        self._openers = {home.rpartition("::")[2] for home, _ in self._openings} - {""}
        self._intrusions = Intrusions(unit, table, incomplete, passage)
        self._implying: dict[str, Declaration | None] = {}

    def clash(self, header: int) -> Declaration | None:
        rules = [self._intrusions.found_by, self._hidden_by, self._completed_by, self._overloaded_by, self._opened_by]
        rules += [self._through_template, self._user_of_class]
        return next(filter(None, (rule(header) for rule in rules)), None)

    def _hidden_by(self, header: int) -> Declaration | None:
        """One that may find a name of the header's, where it now finds another or none."""
        table, passage = self._table, self._passage
        for full_name in table.rows[header].declared.split():
            home, _, name = full_name.rpartition("::")
            if name not in passage.uses or home in table.homes(name, self._others):
                continue
            rivals = table.homes(name, self._known) - {home}
            for each, scope in passage.users_of(name) if rivals or name in passage.elaborated else ():
                if scope == home and name == each.name and each.role != roles.MEMBER:
                    break
                is_declaring = name in passage.elaborated and rivals <= {scope} and scope != home
                if (is_declaring and is_inside(scope, home)) or self._may_hide(each, scope, name, home, rivals):
                    return each
        return None

    def _completed_by(self, header: int) -> Declaration | None:
        """One that uses something of which the header says more. A template may ask its argument for a member."""
        for full_name, owner in typed_names(self._table.rows[header].completions):
            home, _, name = full_name.rpartition("::")
            users = [each for used in (name, *owner) for each, _ in self._passage.users_of(used)]
            if users and self._table.is_redeclared(home, name, owner, self._known):
                return users[0]
        return None

    def _overloaded_by(self, header: int) -> Declaration | None:
        """One that may call one of the header's overloads."""
        row, passage = self._table.rows[header], self._passage
        # An overload that needs a conversion makes a call ambiguous at worst, unless its rival ends in `...`.
        converting = [each for each in typed_names(row.conversions) if not is_operator(each[0].rpartition("::")[2])]
        for full_name, types in (*typed_names(row.overloads), *converting):
            home, _, name = full_name.rpartition("::")
            if not is_operator(name) and name in passage.uses and (rivals := self._table.homes(name, self._known)):
                for each, scope in passage.users_of(name):
                    # A function also hides a class of its name.
                    is_hidden = each.name == name and each.role in (roles.TYPE, roles.FORWARD) and scope == home
                    if is_hidden or self._may_call(each, scope, name, home, rivals):
                        return each
            # Nearly every passage has an operator's symbol, or a loop. So only the types can rule those out.
            is_unnamed = is_operator(name) or (name in IMPLICIT_NAMES and self._is_near(home, types))
            if is_unnamed and self._has_all(types) and (found := self._implier_of(name)):
                return found
        return None

    def _opened_by(self, header: int) -> Declaration | None:
        """One that looks into a namespace in which the header has a using-directive."""
        meanings = self._table.rows[header].meanings
        for home, _, _ in (each.rpartition("::") for each in meanings.split() if ANY_NAME in each):
            for each, scope in self._passage.with_code:
                if is_inside(scope, home) or home.rpartition("::")[2] in each.uses.split():
                    return each
        return None

    def _through_template(self, header: int) -> Declaration | None:
        """One that uses any template, if the header adds to what some known one uses, and for known types."""
        table, known, end = self._table, self._known, self._unit.visits[header].end
        if not (user := self._passage.template_user):
            return None
        for full_name, types in typed_names(table.rows[header].specialisations):
            home, qualified, name = full_name.rpartition("::")
            # A class that comes with the header is the one that it means.
            is_own = any(header <= at < end for each in types for at in table.classes.get(each, ()))
            is_rival = not qualified or home in table.homes(name, known)
            if is_rival and not is_own and table.are_known([name, *types], known):
                return user
        for full_name, types in typed_names(table.rows[header].overloads):
            home, _, name = full_name.rpartition("::")
            is_called = UNDEDUCED not in types and table.is_called_early(name, known)
            if is_called and self._is_near(home, types) and self._has_all(types):
                return user
        return None

    def _user_of_class(self, header: int) -> Declaration | None:
        """One that may handle a class which the header defines, and the known visits only declare."""
        table, row = self._table, self._table.rows[header]
        for kind in row.classes.split():
            if table.homes(kind, self._known) and self._known.isdisjoint(table.classes[kind]):
                is_convertible = kind in row.convertible.split()
                if found := self._incomplete.user_of(kind, is_convertible, self._passage, self._known):
                    return found
        return None

    def _has_all(self, types: list[str]) -> bool:
        return self._table.are_known(set(types) - self._passage.uses, self._known)

    def _is_near(self, home: str, types: list[str]) -> bool:
        """Whether an argument of the passage's may lead to an overload for those types in `home`."""
        is_open = not home or bool(self._table.homes(home.rpartition("::")[2], self._known))
        classes = self._table.classes.keys() & types
        return is_open and is_found_by_argument(home, types, library_names_of(self._unit).declared, classes)

    def _may_hide(self, each: Declaration, scope: str, name: str, home: str, rivals: set[str]) -> bool:
        """Whether its code may find the name in `home` ahead of those other namespaces."""
        if not rivals or name not in each.free_names():
            return False
        code = self._passage.code_of(each)
        nearest = max((len(rival) for rival in rivals if is_inside(scope, rival)), default=0)
        if len(home) > nearest and self._sees(each, scope, code, home, beyond=nearest) and name in bare_names(code):
            return True
        # What a namespace declares hides what a using-directive has brought into it.
        qualifier = home.rpartition("::")[2]
        return qualifier in self._openers and f"{qualifier}::{name}" in code

    def _may_call(self, each: Declaration, scope: str, name: str, home: str, rivals: set[str]) -> bool:
        """Whether its code may find an overload in `home`, beside one in those namespaces."""
        if not each.has_code or name not in each.free_names():
            return False
        code = self._passage.code_of(each)
        qualifiers = set(re.findall(rf"(?<![\w>])(\w*)::{re.escape(name)}\b", code))
        if qualifiers & {home.rpartition("::")[2], *self._openers} or name in called_names(code):
            return True
        is_seen = self._sees(each, scope, code, home) and any(self._sees(each, scope, code, one) for one in rivals)
        return is_seen and name in bare_names(code)

    def _sees(self, each: Declaration, scope: str, code: str, home: str, beyond: int = -1) -> bool:
        """Whether a name with no qualifier is looked up in `home`, on a level whose name is longer than `beyond`."""
        outer, _, last = home.rpartition("::")
        # A definition such as `void n::S::f() {}` stands in the namespace that it names.
        is_member = each.role == roles.OTHER and f"{last}::" in code.partition("{")[0] and is_inside(scope, outer)
        if is_inside(scope, home) or is_member:
            return True
        # A directive shows its names as if they were in the namespace around both.
        opened = (names for place, names in self._openings if is_inside(scope, place))
        return len(outer) > beyond and any(last in names for names in (*opened, opened_names(code)))

    def _implier_of(self, name: str) -> Declaration | None:
        """One whose code uses the operator with that symbol, or has a form for which C++ looks the name up."""

        def implies(code: str) -> bool:
            return (is_operator(name) and may_spell(code, name)) or may_spell(implied_code(code, name), name)

        if name not in self._implying:
            users = (each for each, _ in self._passage.with_code if implies(self._passage.code_of(each)))
            self._implying[name] = next(users, None)
        return self._implying[name]
