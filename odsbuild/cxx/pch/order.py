"""Whether the project's own code means the same when a base puts some headers first.

Two texts may change places if neither declares anything that the other could find. Both compile in either order, so
only a name that has two meanings can do harm: an overload, a specialisation, a name that hides another, or a class that
is incomplete in one order. No library's header is tested against another's.
"""

from __future__ import annotations

from functools import cached_property

from odsbuild.cxx.pch.applicant import Applicant
from odsbuild.cxx.pch.incomplete_classes import IncompleteClasses
from odsbuild.cxx.pch.library_order import LibraryOrder
from odsbuild.cxx.pch.name_table import IsKnown, NameTable, is_inside
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import typed_names
from odsbuild.cxx.slicing.names import called_names, called_with_braces
from odsbuild.cxx.slicing.reach import library_names_of
from odsbuild.cxx.slicing.triggers import ELABORATED, IMPLICIT_NAMES
from odsbuild.cxx.slicing.unit import GENERATED, SOURCE, TRACKED, WRITTEN
from odsbuild.cxx.text.preprocessed import FileVisit, Preprocessed, has_code
from odsbuild.cxx.text.shapes import OPERATOR
from odsbuild.support.hashing import digest_fields

_DECLARE_NOTHING = (roles.MEMBER, roles.INCLUDE, roles.NAMESPACE)
_RUNS_UNCALLED = {"constructor", "destructor", "__constructor__", "__destructor__"}


def order_of(preprocessed: Preprocessed, applicant: Applicant) -> list[str]:
    """A word for each visit, in the order in which their code begins."""
    visits = dict.fromkeys(visit for visit, text in preprocessed.runs if has_code(text))
    return [_word_for(visit, applicant) for visit in visits]


def _word_for(visit: FileVisit, applicant: Applicant) -> str:
    """The text of a standard header varies with what came before it."""
    return (digest_fields(visit.path) if applicant.is_standard(visit.path) else visit.fingerprint())[:10]


class _Text:
    """Some declarations of the visit with that number, each with its namespace."""

    def __init__(self, number: int, declarations: list[tuple[Declaration, str]]) -> None:
        self.number = number
        self.declarations = declarations
        self.types = {each.name for each, _ in declarations if each.role == roles.TYPE and not _is_special(each)}
        self.may_use_template = any(each.may_use_template for each, _ in declarations)
        self.may_run = any(_may_run_uncalled(each) for each, _ in declarations if each.triggers is None)

    @cached_property
    def uses(self) -> set[str]:
        return set(" ".join(each.uses for each, _ in self.declarations).split())


class OrderTest:
    """The test of a base whose visits have that `order`. Raises LostError."""

    def __init__(self, applicant: Applicant, order: list[str]) -> None:
        assert applicant.unit
        self._unit = unit = applicant.unit
        self._texts: dict[tuple[int, int], _Text] = {}
        self._own = {at for at, visit in enumerate(unit.visits) if not at or applicant.is_own(visit.path)}
        self._written = sorted(self._own.union(unit.tracked_but_llvms()))
        plain = applicant.plain
        self._incomplete = IncompleteClasses(unit)
        self._table = NameTable(unit)
        self._library = LibraryOrder(unit, self._declarations, self._table, self._incomplete)
        self._in_library = self._table.rows.keys() - self._own
        numbers = {plain.visits[number]: number for number in (*self._written, *self._in_library)}
        places: dict[str, list[int]] = {}
        for rank, word in reversed(list(enumerate(order))):
            places.setdefault(word, []).append(rank)
        # Those visits that have code, in their plain order, each with its place in the base. The rest follows.
        self._ranks: dict[int, int] = {}
        for visit in dict.fromkeys(visit for visit, text in plain.runs if visit in numbers and has_code(text)):
            self._ranks[numbers[visit]] = (places.get(_word_for(visit, applicant)) or [len(order)]).pop()

    def misplaced(self) -> dict[str, str]:
        """The base's headers that may not go first, each with the place of a declaration that is the reason."""
        found: dict[str, str] = {}
        earlier: list[int] = []
        written: list[int] = []
        for moved, rank in self._ranks.items():
            # A type is unknown to a text that does not name it, unless it is defined before that in both orders.
            settled: set[int] = set()
            for number in written if moved in self._in_library else earlier:
                if self._ranks[number] > rank and (place := self._objection(number, moved, settled)):
                    found[self._unit.visits[moved].path] = place
                    break
                if self._ranks[number] < rank and number not in self._in_library:
                    settled.add(number)
            earlier.append(moved)
            written += [] if moved in self._in_library else [moved]
        return found

    def _objection(self, passed: int, moved: int, settled: set[int]) -> str:
        """The place of a declaration that could tell if one visit went ahead of the other."""
        if passed in self._in_library:
            return self._objection_to_library(
                passed, self._text(moved), lambda at: self._rank_of(at) <= self._ranks[moved]
            )
        first = self._text(passed, self._line_that_leads_to(moved, passed))
        if moved in self._in_library:
            end = self._unit.visits[passed].end
            return self._objection_to_library(moved, first, lambda at: at < (moved if passed < moved < end else end))
        second = self._text(moved)
        foreign = self._types - set[str]().union(*(self._text(each).types for each in settled))
        for one, other in ((first, second), (second, first)):
            unknown = foreign - (other.uses - other.types) | self._generated_types(one.number)
            if clash := self._clash(one, other, unknown, {*settled, other.number}):
                return f"{self._unit.visits[one.number].path}:{clash.first_line}"
        return self._unit.visits[passed].path if first.may_run and second.may_run else ""

    def _objection_to_library(self, header: int, text: _Text, is_known: IsKnown) -> str:
        path = self._unit.visits[text.number].path
        if clash := self._library.clash(header, text.number, text.declarations, text.uses, is_known):
            return f"{path}:{clash.first_line}"
        return path if text.may_run and self._table.rows[header].starters else ""

    def _rank_of(self, number: int) -> int:
        """A generated part of a library's header goes with that header."""
        while number and number not in self._ranks:
            number = self._unit.visits[number].parent
        return self._ranks.get(number, 0)

    def _generated_types(self, number: int) -> set[str]:
        """Those that only this visit declares, if it is generated. Its functions and specialisations are for these.

        A text that compiles ahead of it means another type by such a name, unless one hides the other.
        """
        if self._unit.visits[number].kind != GENERATED:
            return set()
        return self._text(number).types - self._declared_ahead

    def _line_that_leads_to(self, inner: int, outer: int) -> int:
        chain = self._unit.ancestors(inner)
        return self._unit.include_of(chain[chain.index(outer) - 1])[0] if outer in chain else 0

    def _text(self, number: int, end: int = 0) -> _Text:
        """The visit's declarations, or those that start above the line `end`."""
        if (number, end) not in self._texts:
            unit = self._unit
            if unit.visits[number].kind in TRACKED:
                taken = (each for each in unit.listed(number).declarations if not end or each.first_line < end)
                placed = [(each, unit.namespace_of(number, each)) for each in taken]
            else:
                placed = [(Declaration(role=roles.OPAQUE), "")]
            self._texts[number, end] = _Text(number, placed)
        return self._texts[number, end]

    def _clash(self, one: _Text, other: _Text, foreign: set[str], known: set[int]) -> Declaration | None:
        """A declaration in one text that the other may find. That knows those visits, and no `foreign` type."""
        for each, namespace in one.declarations if other.uses else ():
            if each.role in _DECLARE_NOTHING or (each.triggers == [] and not each.name):
                continue
            if each.role in (roles.OPAQUE, roles.OPENING) and not each.name:
                return each
            if _is_special(each):
                if foreign.isdisjoint(each.operands.split()):
                    return each
            elif each.role == roles.FUNCTION:
                if self._is_called(each, namespace, other, foreign, known) and self._may_fit(each, other, foreign):
                    return each
            elif any(self._is_hiding(each, name, namespace, other) for name in other.uses & each.names()):
                return each
            elif self._completes(one, each, namespace, other):
                return each
            elif each.role == roles.TYPE and self._is_used_incomplete(each, other, known):
                return each
        return None

    def _is_called(
        self, function: Declaration, namespace: str, other: _Text, foreign: set[str], known: set[int]
    ) -> bool:
        """Whether the other text may call it, or may instantiate a template of the `known` visits that does."""
        name = function.name
        # To declare a function is not to call it.
        users = [
            (other.number, user, scope)
            for user, scope in (other.declarations if name in other.uses else ())
            if name in user.free_names() and not (user.flags & roles.IS_PROTOTYPE and user.name == name)
        ]
        if any(self._is_visible(namespace, user, scope) for _, user, scope in users):
            return True
        templates = self._table.templates_by_use.get(name, ()) if other.may_use_template else ()
        users += [each for each in templates if each[0] in known]
        is_implied = name in IMPLICIT_NAMES or self._table.is_called_early(name, self._in_library.__contains__)
        is_implied = is_implied and name != "main" and other.may_use_template
        # A call also looks in the namespaces of its arguments' types, and of their bases and template arguments.
        if not (users or is_implied) or self._types_in(namespace) <= foreign:
            return False
        return is_implied or any(name in called_names(self._unit.code_of(at, user)) for at, user, _ in users)

    def _may_fit(self, function: Declaration, other: _Text, foreign: set[str]) -> bool:
        """Whether the other text can make its arguments, with no value of a `foreign` type to start from."""
        users = (user for user, _ in other.declarations if function.name in user.free_names())
        return foreign.intersection(function.taken.split()) <= self._convertible or any(
            function.name in called_with_braces(self._unit.code_of(other.number, user)) for user in users
        )

    def _completes(self, one: _Text, each: Declaration, namespace: str, other: _Text) -> bool:
        """Whether it adds to something that another visit declares, and that the other text uses."""
        return any(
            self._table.is_redeclared(namespace, name, owner, lambda at: at != one.number)
            for name, owner in typed_names(each.completions)
            if other.uses & {name, *owner}
        )

    def _is_used_incomplete(self, kind: Declaration, other: _Text, known: set[int]) -> bool:
        """Whether the other text's code may handle that class, which none of the `known` visits defines."""
        text, is_convertible = [each for each, _ in other.declarations if each.has_code], kind.name in self._convertible
        return kind.name in self._declared_ahead and bool(
            self._incomplete.user_of(kind.name, is_convertible, other.number, text, {other.number, *known}.__contains__)
        )

    def _types_in(self, namespace: str) -> set[str]:
        """The names of its types. Any name of a library's may be one."""
        own = (each for each, home in self._declarations if home == namespace)
        named = {each.name for each in own if each.role in (roles.TYPE, roles.FORWARD) and not _is_special(each)}
        return named | {name for name, home in self._library_names if home == namespace}

    def _is_hiding(self, each: Declaration, name: str, namespace: str, other: _Text) -> bool:
        """Whether the other text may find it by a name that has another meaning. A deduction guide adds one too."""
        is_guide = each.role == roles.OTHER and name == each.name and name in self._types and not each.owner
        users = ((user, scope) for user, scope in other.declarations if f" {name} " in f" {user.uses} ")
        has_rival = is_guide or len(self._table.homes(name)) > 1
        return has_rival and any(self._is_visible(namespace, *user) for user in users)

    def _is_visible(self, namespace: str, user: Declaration, scope: str) -> bool:
        """From inside the namespace, or through a using-directive or a qualifier that names it."""
        outer, _, name = namespace.rpartition("::")
        if is_inside(scope, namespace) or name in self._opened:
            return True
        return f" {name} " in f" {user.uses} " and self._is_visible(outer, user, scope)

    @cached_property
    def _declarations(self) -> list[tuple[Declaration, str]]:
        return [pair for number in self._written for pair in self._text(number).declarations]

    @cached_property
    def _types(self) -> set[str]:
        """Those that no text can know ahead of their definitions."""
        return set[str]().union(*(self._text(number).types for number in self._written)) - self._declared_ahead

    @cached_property
    def _convertible(self) -> set[str]:
        return {each.name for each, _ in self._declarations if each.flags & roles.IS_CONVERTIBLE}

    @cached_property
    def _library_names(self) -> list[tuple[str, str]]:
        """Each with its namespace."""
        full_names = library_names_of(self._unit).declared
        return [(name, namespace) for namespace, _, name in (each.rpartition("::") for each in full_names)]

    @cached_property
    def _declared_ahead(self) -> set[str]:
        """The classes that a file declares and does not define."""
        unit, names = self._unit, set[str]()
        for text in map(self._text, self._written):
            declared = {each.name for each, _ in text.declarations if each.role == roles.FORWARD}
            if unit.visits[text.number].kind in (SOURCE, WRITTEN):
                code = unit.store.text(unit.visits[text.number].text).decode("latin-1")
                declared.update(found[1] for found in ELABORATED.finditer(code) if found[0][-1] in "*&")
            names |= declared - text.types
        return names

    @cached_property
    def _opened(self) -> set[str]:
        """The namespaces that a using-directive in a header names."""
        declared = (each for number in self._written if number for each, _ in self._text(number).declarations)
        return {name for each in declared if each.role == roles.OPENING for name in each.uses.split()}


def _is_special(each: Declaration) -> bool:
    """Whether code can come to use it without naming it."""
    return bool(each.flags & roles.IS_SPECIALISATION) or each.name == OPERATOR


def _may_run_uncalled(each: Declaration) -> bool:
    """Whether one that is always needed may run code as the program starts or ends. `T name(x);` may be a variable."""
    if each.flags & roles.IS_BODILESS:
        return not _is_special(each) and each.name not in IMPLICIT_NAMES
    # Only a function has names outside a body.
    is_variable = each.flags & roles.MAY_BE_EMITTED and (each.role == roles.TYPE or not each.signature)
    return bool(is_variable) or not _RUNS_UNCALLED.isdisjoint(each.signature.split())
