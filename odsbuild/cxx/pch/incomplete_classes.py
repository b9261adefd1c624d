"""Whether a text handles a class that is only declared where it stands, and that a base would define ahead of it."""

from __future__ import annotations

import re
from functools import cached_property

from odsbuild.cxx.pch.name_table import IsKnown
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.leads import STANDS, TAKES, declared_classes, leads_in
from odsbuild.cxx.slicing.library import union
from odsbuild.cxx.slicing.names import handled_names, implied_code, may_spell
from odsbuild.cxx.slicing.triggers import IMPLICIT_NAMES
from odsbuild.cxx.slicing.unit import STANDARD, TranslationUnit


class IncompleteClasses:
    """Those of one unit. Its methods raise LostError."""

    def __init__(self, unit: TranslationUnit) -> None:
        self._unit = unit
        self._visits_by_name: dict[str, list[int]] = {}
        self._declared: dict[frozenset[int], set[str]] = {}
        self._leads: dict[tuple[str, frozenset[int]], set[str]] = {}

    def user_of(
        self, kind: str, is_convertible: bool, number: int, text: list[Declaration], is_known: IsKnown
    ) -> Declaration | None:
        """One in the `text` of the visit with that number that may handle the class. Each has code."""
        if not (text and self._is_declared(kind, is_known)):
            return None
        leads, uses = self._leads_to(kind, is_known), union(each.uses for each in text)
        names = {name for name in leads if not name.startswith((STANDS, TAKES)) and "." not in name}
        # A conversion makes a call ambiguous at worst, unless its rival ends in `...`, which no operator does.
        names.update(name[1:] for name in leads if is_convertible and name[0] == TAKES and name[1:].isidentifier())
        # Nearly all code has a `begin` or an `iterator`. It is only a lead where the code may also have its class.
        for name in names & self._standard_names & (uses | IMPLICIT_NAMES) - {kind}:
            owners = [lead.partition(".")[0] for lead in leads if lead.endswith(f".{name}")]
            if owners and all(owner and not self._may_have(owner, uses, is_known) for owner in owners):
                names.remove(name)
        unspelled = {name for name in names if not name.isidentifier() or name in IMPLICIT_NAMES}
        for each in text if names else ():
            found = names.intersection(each.uses.split()) | unspelled
            if any(_handles(self._unit.code_of(number, each), name) for name in found):
                return each
        return None

    def _is_declared(self, kind: str, is_known: IsKnown) -> bool:
        """Whether the name is a class's in those visits, and not only something else's."""
        if (numbers := frozenset(filter(is_known, self._visits_with(kind)))) not in self._declared:
            self._declared[numbers] = declared_classes(self._unit.store, [self._unit.visits[at] for at in numbers])
        return kind in self._declared[numbers]

    def _may_have(self, kind: str, uses: set[str], is_known: IsKnown) -> bool:
        return kind in uses or not uses.isdisjoint(self._leads_to(kind, is_known) - self._standard_names)

    def _leads_to(self, kind: str, is_known: IsKnown) -> set[str]:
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
                self._leads[kind, numbers] = leads_in(self._unit.store, visits, {kind})[kind]
            leads = self._leads[kind, numbers]

    def _visits_with(self, name: str) -> list[int]:
        if name not in self._visits_by_name:
            self._visits_by_name[name] = [at for at, names in self._names if f" {name} " in names]
        return self._visits_by_name[name]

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
    return may_spell(implied_code(code, name), name) or any(name in handled_names(f";{each}") for each in statements)
