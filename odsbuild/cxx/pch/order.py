"""Whether the project's own code means the same when a base puts some of its headers first.

Two texts may change places if neither declares anything that the other could find. Both compile in either order, so
only a name that has two meanings can do harm: an overload, a specialisation, a name that hides another, or a class that
is incomplete in one order.
"""

from __future__ import annotations

import re
from functools import cached_property

from odsbuild.cxx.pch.applicant import Applicant
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.names import called_names
from odsbuild.cxx.slicing.unit import GENERATED, TRACKED
from odsbuild.cxx.text.preprocessed import FileVisit, Preprocessed, has_code
from odsbuild.cxx.text.shapes import OPERATOR

_DECLARE_NOTHING = (roles.MEMBER, roles.INCLUDE, roles.NAMESPACE)


def own_code_in_order(preprocessed: Preprocessed, applicant: Applicant) -> list[FileVisit]:
    """The visits to the project's files, in the order in which their code begins."""
    runs = (run for run in preprocessed.runs if not run[0].parent or applicant.is_own(run[0].path))
    return list(dict.fromkeys(visit for visit, text in runs if has_code(text)))


class _Text:
    """Some declarations of the visit whose text is that blob, each with its namespace."""

    def __init__(self, blob: str, declarations: list[tuple[Declaration, str]]) -> None:
        self.blob = blob
        self.declarations = declarations
        self.uses = set(" ".join(each.uses for each, _ in declarations).split())
        code = (each for each, _ in declarations if each.role != roles.FORWARD and not each.flags & roles.IS_PROTOTYPE)
        self.uses_in_code = set(" ".join(each.uses for each in code).split())
        self.types = {each.name for each, _ in declarations if each.role == roles.TYPE and not _is_special(each)}
        # Only a function has names outside a body.
        emitted = (each for each, _ in declarations if each.flags & roles.MAY_BE_EMITTED and each.triggers is None)
        self.has_variable = any(each.role == roles.TYPE or not each.signature for each in emitted)


class OrderTest:
    """The test of a base whose own code has those `fingerprints`, in that order. Raises LostError."""

    def __init__(self, applicant: Applicant, fingerprints: list[str]) -> None:
        assert applicant.unit
        self._unit = applicant.unit
        plain = applicant.plain
        numbers = {visit: number for number, visit in enumerate(plain.visits)}
        # The visits with the project's code in their plain order, each with its place in the base. The rest follows.
        self._ranks: dict[int, int] = {}
        waiting: list[str | None] = list(fingerprints)
        for visit in own_code_in_order(plain, applicant):
            is_held = (fingerprint := visit.fingerprint()) in waiting
            self._ranks[numbers[visit]] = rank = waiting.index(fingerprint) if is_held else len(fingerprints)
            waiting[rank : rank + 1] = [None] * is_held
        self._texts: dict[tuple[int, int], _Text] = {}

    def misplaced(self) -> dict[str, str]:
        """The base's headers that may not go first, each with the place of a declaration that is the reason."""
        found: dict[str, str] = {}
        order, visits = list(self._ranks), self._unit.visits
        for index, moved in enumerate(order):
            passed = [number for number in order[:index] if self._ranks[number] > self._ranks[moved]]
            for number in passed:
                # A type is unknown to a text that does not name it, unless it is defined before that in both orders.
                settled = {each for each in order[: order.index(number)] if self._ranks[each] < self._ranks[moved]}
                foreign = set[str]().union(*(self._text(each).types for each in order if each not in settled))
                first, second = self._text(number, self._line_that_leads_to(moved, number)), self._text(moved)
                for at, one, other in ((number, first, second), (moved, second, first)):
                    known = settled | {number, moved} - {at}
                    unknown = foreign - (other.uses - other.types) | self._generated_types(at)
                    if clash := self._clash(one, other, unknown, known):
                        found.setdefault(visits[moved].path, f"{visits[at].path}:{clash.first_line}")
                if first.has_variable and second.has_variable:
                    found.setdefault(visits[moved].path, visits[number].path)
        return found

    def _generated_types(self, number: int) -> set[str]:
        """Those that only this visit declares, if it is generated. Its functions and specialisations are for these.

        A text that compiles ahead of it means another type by such a name, unless one hides the other.
        """
        if self._unit.visits[number].kind != GENERATED:
            return set()
        return self._text(number).types - {name for name, _ in self._declared_ahead}

    def _line_that_leads_to(self, inner: int, outer: int) -> int:
        chain = self._unit.ancestors(inner)
        return self._unit.include_of(chain[chain.index(outer) - 1])[0] if outer in chain else 0

    def _text(self, number: int, end: int = 0) -> _Text:
        """The visit's declarations, or those that start above the line `end`."""
        if (number, end) not in self._texts:
            unit = self._unit
            if unit.visits[number].kind in TRACKED:
                listed, outer = unit.listed(number).declarations, unit.namespace_of(number)
            else:
                listed, outer = [Declaration(role=roles.OPAQUE)], ""
            taken = (each for each in listed if not end or each.first_line < end)
            placed = [(each, f"{outer}::{each.namespace}".strip(":")) for each in taken]
            self._texts[number, end] = _Text(unit.visits[number].text, placed)
        return self._texts[number, end]

    def _clash(self, one: _Text, other: _Text, foreign: set[str], known: set[int]) -> Declaration | None:
        """A declaration in one text that the other may find. That knows those visits, and no `foreign` type."""
        for each, namespace in one.declarations if other.uses else ():
            if each.role in _DECLARE_NOTHING or (each.triggers == [] and not each.name):
                continue
            if each.role in (roles.OPAQUE, roles.OPENING) and not each.name:
                return each
            if _is_special(each) or each.role == roles.FUNCTION:
                may_apply = foreign.isdisjoint(each.operands.split())
                if may_apply and (_is_special(each) or self._is_called(each, namespace, other, foreign)):
                    return each
            elif any(self._is_hiding(name, namespace, other) for name in other.uses & _names_of(each)):
                return each
            elif each.role == roles.TYPE and self._is_used_incomplete(each.name, namespace, other, known):
                return each
        return None

    def _is_called(self, function: Declaration, namespace: str, other: _Text, foreign: set[str]) -> bool:
        name = function.name
        # To declare a function is not to call it.
        users = [
            (user, scope)
            for user, scope in (other.declarations if name in other.uses else ())
            if name in user.free_names() and not (user.flags & roles.IS_PROTOTYPE and user.name == name)
        ]
        if any(self._is_visible(namespace, scope) for _, scope in users):
            return True
        # A call also looks in the namespaces of its arguments' types, and of their bases and template arguments.
        if not users or self._types_in(namespace) <= foreign:
            return False
        lines = self._unit.store.text(other.blob).decode("latin-1").split("\n")
        return any(name in called_names(_code_of(user, lines)) for user, _ in users)

    def _is_used_incomplete(self, name: str, namespace: str, other: _Text, known: set[int]) -> bool:
        """Whether the other text's code may point or refer to that class, which none of the `known` visits defines."""
        if (name, namespace) not in self._declared_ahead:
            return False
        pointer = re.compile(rb"\b%s\b[\s>]*+(?:const\s*+)?[*&]" % name.encode("latin-1"))
        for text in map(self._text, known):
            leads = (each for each, _ in text.declarations if each.name in other.uses_in_code)
            if any(name in each.uses.split() for each in leads) or (name in text.uses and name in other.uses_in_code):
                if pointer.search(self._unit.store.text(text.blob)):
                    return True
        return False

    def _types_in(self, namespace: str) -> set[str]:
        """The names of its types. Any name of a library's may be one."""
        own = (each for each, home in self._declarations if home == namespace)
        named = {each.name for each in own if each.role in (roles.TYPE, roles.FORWARD) and not _is_special(each)}
        return named | {name for name, home in self._library_names if home == namespace}

    def _is_hiding(self, name: str, namespace: str, other: _Text) -> bool:
        users = (scope for user, scope in other.declarations if f" {name} " in f" {user.uses} ")
        return len(self._homes.get(name, ())) > 1 and any(self._is_visible(namespace, scope) for scope in users)

    def _is_visible(self, namespace: str, scope: str) -> bool:
        is_around = not namespace or f"{scope}::".startswith(f"{namespace}::")
        return is_around or namespace.rpartition("::")[2] in self._opened

    @cached_property
    def _declarations(self) -> list[tuple[Declaration, str]]:
        return [pair for number in self._ranks for pair in self._text(number).declarations]

    @cached_property
    def _library_names(self) -> list[tuple[str, str]]:
        """Each with its namespace."""
        full_names = set(" ".join(row[2] for _, row in self._unit.library_rows()).split())
        return [(name, namespace) for namespace, _, name in (each.rpartition("::") for each in full_names)]

    @cached_property
    def _declared_ahead(self) -> set[tuple[str, str]]:
        """The classes that a file declares and does not define, each with its namespace."""
        pairs = ((text, *pair) for text in map(self._text, self._ranks) for pair in text.declarations)
        return {
            (one.name, home) for text, one, home in pairs if one.role == roles.FORWARD and one.name not in text.types
        }

    @cached_property
    def _opened(self) -> set[str]:
        """The namespaces that a using-directive in a header names."""
        declared = (each for number in self._ranks if number for each, _ in self._text(number).declarations)
        return {name for each in declared if each.role == roles.OPENING for name in each.uses.split()}

    @cached_property
    def _homes(self) -> dict[str, set[str]]:
        """For each name, the namespaces that declare it."""
        homes: dict[str, set[str]] = {}
        for name, namespace in self._library_names:
            homes.setdefault(name, set()).add(namespace)
        for each, namespace in self._declarations:
            for name in () if each.role == roles.MEMBER or _is_special(each) else _names_of(each):
                homes.setdefault(name, set()).add(namespace)
        return homes


def _is_special(each: Declaration) -> bool:
    """Whether code can come to use it without naming it."""
    return bool(each.flags & roles.IS_SPECIALISATION) or each.name == OPERATOR


def _code_of(each: Declaration, lines: list[str]) -> str:
    """Its lines, less the head of a function's specialisation, which looks like a call."""
    code = "\n".join(lines[max(each.first_line - 1, 0) : each.last_line or None])
    is_special = each.role == roles.FUNCTION and each.flags & roles.IS_SPECIALISATION
    return f";{code.partition('{')[2] if is_special else code}"


def _names_of(each: Declaration) -> set[str]:
    return {each.name, *(each.triggers or ())}
