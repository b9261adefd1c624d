"""Whether a text handles a class that is only declared where it stands, and that a base would define ahead of it."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.leads import STANDS, TAKES, leads_in
from odsbuild.cxx.slicing.library import union
from odsbuild.cxx.slicing.names import handled_names, may_spell
from odsbuild.cxx.slicing.unit import STANDARD, TranslationUnit


class IncompleteClasses:
    """Those of one unit. Its methods raise LostError."""

    def __init__(self, unit: TranslationUnit) -> None:
        self._unit = unit
        self._visits_by_name: dict[str, list[int]] = {}
        self._leads: dict[tuple[str, frozenset[int]], set[str]] = {}

    def user_of(
        self, kind: str, is_convertible: bool, number: int, text: list[Declaration], is_known: Callable[[int], bool]
    ) -> Declaration | None:
        """One in the `text` of the visit with that number whose code may handle the class."""
        text = [each for each in text if each.role != roles.FORWARD and not each.flags & roles.IS_PROTOTYPE]
        leads = self._leads_to(kind, lambda at: at == number or is_known(at)) if text else set()
        names = {name for name in leads if not name.startswith((STANDS, TAKES))}
        # A conversion makes a call ambiguous at worst, unless its rival ends in `...`, which no operator does.
        names.update(name[1:] for name in leads if is_convertible and name[0] == TAKES and name[1:].isidentifier())
        if kind in self._library_classes:
            # Such a class has containers, and nearly all code has a `begin` or an `iterator` of another.
            names = {name for name in names if name == kind or name not in self._standard_names}
        symbols = {name for name in names if not name.isidentifier()}
        for each in text if names else ():
            found = names.intersection(each.uses.split()) | symbols
            if any(_handles(self._unit.code_of(number, each), name) for name in found):
                return each
        return None

    def _leads_to(self, kind: str, is_known: Callable[[int], bool]) -> set[str]:
        """Only the visits that have its name, or that of an alias, are read. So most files share the answer."""
        numbers: frozenset[int] = frozenset()
        leads: set[str] = set()
        while True:
            names = [kind, *(name[1:] for name in leads if name.startswith(STANDS))]
            more = numbers.union(at for name in names for at in self._visits_with(name) if is_known(at))
            if more == numbers:
                return leads
            numbers = more
            if (kind, numbers) not in self._leads:
                visits = [self._unit.visits[at] for at in sorted(numbers)]
                self._leads[kind, numbers] = leads_in(self._unit.store, visits, {kind}).get(kind, set())
            leads = self._leads[kind, numbers]

    def _visits_with(self, name: str) -> list[int]:
        if name not in self._visits_by_name:
            self._visits_by_name[name] = [at for at, names in self._names if f" {name} " in names]
        return self._visits_by_name[name]

    @cached_property
    def _library_classes(self) -> set[str]:
        return union(row.classes for _, row in self._unit.library_rows())

    @cached_property
    def _standard_names(self) -> set[str]:
        return union(row.names for at, row in self._unit.library_rows() if self._unit.visits[at].kind == STANDARD)

    @cached_property
    def _names(self) -> list[tuple[int, str]]:
        unit = self._unit
        tracked = [(at, " ".join(each.uses for each in unit.listed(at).declarations)) for at in unit.tracked()]
        return [(at, f" {names} ") for at, names in (*tracked, *((at, row.names) for at, row in unit.library_rows()))]


def _handles(code: str, name: str) -> bool:
    if not name.isidentifier():
        return may_spell(code, name)
    # A generated class is large, so only the statements that have the name are read.
    statements = {each for each in re.findall(r"[^;{}]*+[;{}]", code.replace("{}", "")) if name in each}
    return any(name in handled_names(f";{each}") for each in statements)
