"""The declarations of one visit that a base would make change places with a header."""

from __future__ import annotations

from functools import cached_property

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import union
from odsbuild.cxx.slicing.triggers import ELABORATED, IMPLICIT_NAMES
from odsbuild.cxx.slicing.unit import SOURCE, TRACKED, WRITTEN, TranslationUnit
from odsbuild.cxx.text.shapes import OPERATOR

# Declarations, each with its namespace.
Placed = list[tuple[Declaration, str]]

_RUNS_UNCALLED = {"constructor", "destructor", "__constructor__", "__destructor__"}


class Passage:
    """Those of the visit with that number, or with an `end` those that start above that line. Raises LostError."""

    def __init__(self, unit: TranslationUnit, number: int, end: int = 0) -> None:
        self._unit = unit
        self.number = number
        self._is_whole = not end and unit.visits[number].kind in TRACKED
        self.path = unit.visits[number].path
        self.declarations: Placed = [(Declaration(role=roles.OPAQUE), "")]
        if unit.visits[number].kind in TRACKED:
            taken = (each for each in unit.listed(number).declarations if not end or each.first_line < end)
            self.declarations = [(each, unit.namespace_of(number, each)) for each in taken]
        self._users: dict[str, Placed] = {}

    def code_of(self, each: Declaration) -> str:
        return self._unit.code_of(self.number, each)

    def users_of(self, name: str) -> Placed:
        """The declarations that have that name."""
        if name not in self._users:
            candidates = self.declarations if name in self.uses else ()
            self._users[name] = [pair for pair in candidates if f" {name} " in f" {pair[0].uses} "]
        return self._users[name]

    @cached_property
    def uses(self) -> set[str]:
        if self._is_whole:
            return set(self._unit.listed(self.number).uses.split())
        return union(each.uses for each, _ in self.declarations)

    @cached_property
    def with_code(self) -> Placed:
        return [pair for pair in self.declarations if pair[0].has_code]

    @cached_property
    def template_user(self) -> Declaration | None:
        """One that may instantiate a template, as even a prototype may."""
        maybe = (each for each, _ in self.declarations if each.flags & roles.IS_BODILESS or each.has_code)
        return next((each for each in maybe if not each.flags & roles.IS_IDLE), None)

    @cached_property
    def types(self) -> set[str]:
        """The classes that it defines."""
        return {each.name for each, _ in self.declarations if each.role == roles.TYPE and not is_special(each)}

    @cached_property
    def elaborated(self) -> set[str]:
        """Its `elaborated_in`, if it is written by hand."""
        visit = self._unit.visits[self.number]
        return elaborated_in(self._unit.store.text(visit.text)) if visit.kind in (SOURCE, WRITTEN) else set()

    @cached_property
    def may_run(self) -> bool:
        """Whether it may run code as the program starts or ends."""
        return any(_may_run_uncalled(each) for each, _ in self.declarations if each.triggers is None)


def elaborated_in(text: bytes) -> set[str]:
    """The classes that it names as in `struct Q *`, which declares one unless it finds one."""
    # Ahead of those two marks, the name is a template's parameter.
    return {found[1] for found in ELABORATED.finditer(text.decode("latin-1")) if found[0][-1] not in ">,"}


def is_special(each: Declaration) -> bool:
    """Whether code can come to use it without naming it."""
    return bool(each.flags & roles.IS_SPECIALISATION) or each.name == OPERATOR


def _may_run_uncalled(each: Declaration) -> bool:
    """`T name(x);` may be a variable."""
    if each.flags & roles.IS_BODILESS:
        return not is_special(each) and each.name not in IMPLICIT_NAMES
    # Only a function has names outside a body.
    is_variable = each.flags & roles.MAY_BE_EMITTED and (each.role == roles.TYPE or not each.signature)
    return bool(is_variable) or not _RUNS_UNCALLED.isdisjoint(each.signature.split())
