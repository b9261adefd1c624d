"""Whether a passage handles a class that is only declared where it stands, and that a base would define ahead of it."""

from __future__ import annotations

from functools import cached_property

from odsbuild.cxx.pch.name_table import Known
from odsbuild.cxx.pch.passage import Passage
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.leads import STANDS, STATEMENT, TAKES, declared_classes, leads_in
from odsbuild.cxx.slicing.library import union
from odsbuild.cxx.slicing.names import handled_names, implied_code, may_spell
from odsbuild.cxx.slicing.triggers import IMPLICIT_NAMES
from odsbuild.cxx.slicing.unit import STANDARD, TranslationUnit


class IncompleteClasses:
    """Those of one unit. Its methods raise LostError."""

    def __init__(self, unit: TranslationUnit) -> None:
        self._unit = unit
        self._visits_by_name: dict[str, list[int]] = {}
        self._declared: dict[Known, set[str]] = {}
        self._leads: dict[tuple[str, Known], set[str]] = {}

    def user_of(self, kind: str, is_convertible: bool, passage: Passage, known: Known) -> Declaration | None:
        """One in the passage whose code may handle the class."""
        if not (passage.with_code and self._is_declared(kind, known)):
            return None
        leads = self._leads_to(kind, known)
        for name in sorted(self.names_for(kind, is_convertible, known)):
            is_spelled = name.isidentifier() and name not in IMPLICIT_NAMES
            users = [each for each, _ in (passage.users_of(name) if is_spelled else passage.with_code) if each.has_code]
            if users and self._is_lead(name, kind, leads, passage, known):
                if found := next((each for each in users if _handles(passage.code_of(each), name)), None):
                    return found
        return None

    def names_for(self, kind: str, is_convertible: bool, known: Known) -> set[str]:
        """The names and operators by which code below those visits may come to handle the class."""
        leads = self._leads_to(kind, known)
        names = {name for name in leads if not name.startswith((STANDS, TAKES)) and "." not in name}
        # A conversion makes a call ambiguous at worst, unless its rival ends in `...`, which no operator does.
        return names.union(
            name[1:] for name in leads if is_convertible and name[0] == TAKES and name[1:].isidentifier()
        )

    def _is_lead(self, name: str, kind: str, leads: set[str], passage: Passage, known: Known) -> bool:
        """Nearly all code has a `begin` or an `iterator`. Such a member only counts if the code may have its class."""
        owners = [lead.partition(".")[0] for lead in leads if lead.endswith(f".{name}")]
        if name == kind or not owners or "" in owners or name not in self._standard_names:
            return True
        ways = set(owners).union(*(self._leads_to(owner, known) - self._standard_names for owner in owners))
        return not ways.isdisjoint(passage.uses)

    def _is_declared(self, kind: str, known: Known) -> bool:
        """Whether the name is a class's in those visits, and not only something else's."""
        if (numbers := known.intersection(self._visits_with(kind))) not in self._declared:
            self._declared[numbers] = declared_classes(self._unit.store, [self._unit.visits[at] for at in numbers])
        return kind in self._declared[numbers]

    def _leads_to(self, kind: str, known: Known) -> set[str]:
        """Only the visits that have its name, or that of an alias, are read. So most files share the answer."""
        numbers: Known = frozenset()
        leads: set[str] = set()
        while True:
            names = [kind, *(name[1:] for name in leads if name.startswith(STANDS))]
            more = numbers.union(*(known.intersection(self._visits_with(name)) for name in names))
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
        tracked = [(at, unit.listed(at).uses) for at in unit.tracked()]
        return [(at, f" {names} ") for at, names in (*tracked, *((at, row.names) for at, row in unit.library_rows()))]


def _handles(code: str, name: str) -> bool:
    if not name.isidentifier():
        return may_spell(code, name)
    # A generated class is large, so only the statements that have the name are read.
    statements = {each for each in STATEMENT.findall(code.replace("{}", "")) if name in each}
    return may_spell(implied_code(code, name), name) or any(name in handled_names(f";{each}") for each in statements)
