"""Whether two passages that are read by declaration mean the same in either order.

Both compile in either order, so only a name that has two meanings can do harm: an overload, a specialisation, a name
that hides another, or something that is incomplete in one order.
"""

from __future__ import annotations

from functools import cached_property

from odsbuild.cxx.pch.incomplete_classes import IncompleteClasses
from odsbuild.cxx.pch.name_table import Known, NameTable, is_inside
from odsbuild.cxx.pch.passage import Passage, Placed, is_special
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import typed_names
from odsbuild.cxx.slicing.names import called_names, called_with_braces
from odsbuild.cxx.slicing.reach import library_names_of
from odsbuild.cxx.slicing.triggers import IMPLICIT_NAMES
from odsbuild.cxx.slicing.unit import GENERATED, TranslationUnit

_DECLARE_NOTHING = (roles.MEMBER, roles.INCLUDE, roles.NAMESPACE)


class WrittenOrder:
    """The test for a unit, whose `passages` are all its visits but the library's. Raises LostError."""

    def __init__(
        self, unit: TranslationUnit, table: NameTable, incomplete: IncompleteClasses, passages: dict[int, Passage]
    ) -> None:
        self._unit = unit
        self._table = table
        self._incomplete = incomplete
        self._passages = passages
        self._types_by_namespace: dict[str, set[str]] = {}

    def clash(self, one: Passage, other: Passage, settled: set[int]) -> Declaration | None:
        """A declaration in one that the other may find. The `settled` visits are above both in either order."""
        # A type is unknown to a passage that does not name it, unless it is settled.
        foreign = self._types.difference(other.uses - other.types, *(self._passages[at].types for at in settled))
        if self._unit.visits[one.number].kind == GENERATED:
            # Its functions and specialisations are for its own types. Code ahead of it means others by such names.
            foreign |= self._passages[one.number].types - self._declared_ahead
        known = frozenset((*settled, other.number))
        for each, namespace in one.declarations if other.uses else ():
            if each.role in _DECLARE_NOTHING or (each.triggers == [] and not each.name):
                continue
            if each.role in (roles.OPAQUE, roles.OPENING) and not each.name:
                return each
            if is_special(each):
                is_found = foreign.isdisjoint(each.operands.split())
            elif each.role == roles.FUNCTION:
                is_found = self._is_called(each, namespace, other, foreign, known)
                is_found = is_found and self._may_fit(each, other, foreign)
            else:
                is_found = (
                    any(self._is_hiding(each, name, namespace, other) for name in other.uses & each.names())
                    or self._completes(one, each, namespace, other)
                    or self._is_used_incomplete(each, other, known)
                )
            if is_found:
                return each
        return None

    def _is_called(
        self, function: Declaration, namespace: str, other: Passage, foreign: set[str], known: Known
    ) -> bool:
        """Whether the other passage may call it, or may instantiate a template that does."""
        name = function.name
        # To declare a function is not to call it.
        users = [
            (other.number, user, scope)
            for user, scope in other.users_of(name)
            if name in user.free_names() and (user.has_code or user.name != name)
        ]
        if any(self._is_visible(namespace, user, scope) for _, user, scope in users):
            return True
        is_implied = False
        if other.template_user:
            is_early = self._table.is_called_early(name, self._table.library)
            is_implied = name != "main" and (name in IMPLICIT_NAMES or is_early)
            is_implied |= self._table.is_called_by_template(name, known)
        # A call also looks in the namespaces of its arguments' types, and of their bases and template arguments.
        if not (users or is_implied) or self._types_in(namespace) <= foreign:
            return False
        return is_implied or any(name in called_names(self._unit.code_of(at, user)) for at, user, _ in users)

    def _may_fit(self, function: Declaration, other: Passage, foreign: set[str]) -> bool:
        """Whether the other passage can make its arguments, with no value of a `foreign` type to start from."""
        return foreign.intersection(function.taken.split()) <= self._table.convertible or any(
            function.name in called_with_braces(other.code_of(user))
            for user, _ in other.users_of(function.name)
            if function.name in user.free_names()
        )

    def _is_hiding(self, each: Declaration, name: str, namespace: str, other: Passage) -> bool:
        """Whether the other passage may find it by a name that has another meaning. A deduction guide adds one too."""
        is_guide = each.role == roles.OTHER and name == each.name and name in self._types and not each.owner
        has_rival = is_guide or len(self._table.homes(name, self._table.everything)) > 1
        return has_rival and any(self._is_visible(namespace, *user) for user in other.users_of(name))

    def _completes(self, one: Passage, each: Declaration, namespace: str, other: Passage) -> bool:
        """Whether it says more of something that another visit declares, and that the other passage uses."""
        return any(
            self._table.is_redeclared(namespace, name, owner, self._table.everything - {one.number})
            for name, owner in typed_names(each.completions)
            if other.uses & {name, *owner}
        )

    def _is_used_incomplete(self, kind: Declaration, other: Passage, known: Known) -> bool:
        """Whether it defines a class that the other passage may handle, though no `known` visit does."""
        is_candidate = kind.role == roles.TYPE and kind.name in self._declared_ahead
        return is_candidate and bool(
            self._incomplete.user_of(kind.name, kind.name in self._table.convertible, other, known)
        )

    def _is_visible(self, namespace: str, user: Declaration, scope: str) -> bool:
        """From inside the namespace, or through a using-directive or a qualifier that names it."""
        outer, _, name = namespace.rpartition("::")
        if is_inside(scope, namespace) or name in self._opened:
            return True
        return f" {name} " in f" {user.uses} " and self._is_visible(outer, user, scope)

    def _types_in(self, namespace: str) -> set[str]:
        """The names of its types. Any name of a library's may be one."""
        if namespace not in self._types_by_namespace:
            own = (each for each, home in self._declarations if home == namespace and not is_special(each))
            named = {each.name for each in own if each.role in (roles.TYPE, roles.FORWARD)}
            near = (each for each in library_names_of(self._unit).declared if each.startswith(f"{namespace}::"))
            named.update(name for home, _, name in (each.rpartition("::") for each in near) if home == namespace)
            self._types_by_namespace[namespace] = named
        return self._types_by_namespace[namespace]

    @cached_property
    def _declarations(self) -> Placed:
        return [pair for passage in self._passages.values() for pair in passage.declarations]

    @cached_property
    def _types(self) -> set[str]:
        """Those that no passage can know ahead of their definitions."""
        return set[str]().union(*(passage.types for passage in self._passages.values())) - self._declared_ahead

    @cached_property
    def _declared_ahead(self) -> set[str]:
        """The classes that a file declares and does not define."""
        names = set[str]()
        for passage in self._passages.values():
            declared = {each.name for each, _ in passage.declarations if each.role == roles.FORWARD}
            names |= (declared | passage.elaborated) - passage.types
        return names

    @cached_property
    def _opened(self) -> set[str]:
        """The namespaces that a using-directive or an alias in a header names."""
        return {name for _, names in self._table.openings(frozenset(self._passages.keys() - {0})) for name in names}
