"""Where each name of a unit is declared, for the tests of whether a header may go ahead of some code."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import typed_names
from odsbuild.cxx.slicing.unit import TranslationUnit

# The numbers of the visits that are above the code in question.
Known = frozenset[int]


class NameTable:
    """That of one unit, with its library headers. Its methods raise LostError."""

    def __init__(self, unit: TranslationUnit) -> None:
        self._unit = unit
        self.rows = dict(unit.library_rows())
        self.everything = frozenset(range(len(unit.visits)))
        # The visits to LLVM's, MLIR's and the standard headers, with their generated parts.
        self.library = self.everything.difference(unit.tracked_but_llvms())

    def homes(self, name: str, known: Known) -> set[str]:
        """The namespaces in which those visits declare it."""
        return {home for at, home in self._declarers.get(name, ()) if at in known}

    def are_known(self, names: Iterable[str], known: Known) -> bool:
        """Whether those visits have each of the names that any has. A class counts where it is defined."""
        sources = (self.classes.get(name) or [at for at, _ in self._declarers.get(name, ())] for name in names)
        return not any(known.isdisjoint(visits) for visits in sources if visits)

    def is_redeclared(self, home: str, name: str, owner: list[str], known: Known) -> bool:
        """Whether those visits declare it too: in that namespace, or in the class `owner` if there is one."""
        return self.are_known(owner, known) if owner else home in self.homes(name, known)

    def is_called_early(self, name: str, known: Known) -> bool:
        """Whether a template of those visits may call it, or use that operator, as soon as the template is used."""
        return not known.isdisjoint(self._early_callers.get(name, ()))

    def is_called_by_template(self, name: str, known: Known) -> bool:
        """Whether one that those visits have, and that is read by declaration, may look it up by its arguments."""
        return not known.isdisjoint(self._open_callers.get(name, ()))

    def openings(self, known: Known) -> list[tuple[str, list[str]]]:
        """Each namespace with a using-directive in those visits, and each alias for one, with the names it opens."""
        return [(home, names) for at, home, names in self._openings if at in known]

    @cached_property
    def classes(self) -> dict[str, list[int]]:
        """For each class, the visits that define one by its name."""
        found = _by_name((at, row.classes) for at, row in self.rows.items())
        for at, each in self._tracked:
            if each.role == roles.TYPE:
                found.setdefault(each.name, []).append(at)
        return found

    @cached_property
    def convertible(self) -> set[str]:
        """The hand-written classes to which another type may convert."""
        return {each.name for _, each in self._tracked if each.flags & roles.IS_CONVERTIBLE}

    @cached_property
    def namespaces(self) -> set[str]:
        """Their own names, with no qualifier."""
        return set("::".join({home for declarers in self._declarers.values() for _, home in declarers}).split("::"))

    @cached_property
    def _declarers(self) -> dict[str, list[tuple[int, str]]]:
        """For each name, the visits that declare it, each with the namespace."""
        found: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for at, row in self.rows.items():
            for full_name in row.declared.split():
                home, _, name = full_name.rpartition("::")
                found[name].append((at, home))
        for at, each in self._tracked:
            home = self._unit.namespace_of(at, each)
            for name in each.names():
                found[name].append((at, home))
        return found

    @cached_property
    def _early_callers(self) -> dict[str, list[int]]:
        in_library = [(at, row.early_calls) for at, row in self.rows.items()]
        return _by_name([*in_library, *((at, each.early_calls) for at, each in self._with_templates)])

    @cached_property
    def _open_callers(self) -> dict[str, list[int]]:
        return _by_name((at, each.open_calls) for at, each in self._with_templates)

    @cached_property
    def _with_templates(self) -> list[tuple[int, Declaration]]:
        listed = ((at, each) for at in self._unit.tracked() for each in self._unit.listed(at).declarations)
        return [(at, each) for at, each in listed if each.open_calls or each.early_calls]

    @cached_property
    def _openings(self) -> list[tuple[int, str, list[str]]]:
        found = [(at, *opening) for at, row in self.rows.items() for opening in typed_names(row.openings)]
        for at, each in self._tracked:
            if each.role == roles.OPENING:
                home = f"{self._unit.namespace_of(at, each)}::{each.name}".strip(":")
                found.append((at, home, each.uses.split()))
        return found

    @cached_property
    def _tracked(self) -> list[tuple[int, Declaration]]:
        """The tracked declarations that give a namespace a name."""
        listed = ((at, each) for at in self._unit.tracked() for each in self._unit.listed(at).declarations)
        return [pair for pair in listed if pair[1].role != roles.MEMBER and not pair[1].flags & roles.IS_SPECIALISATION]


@lru_cache(maxsize=1)
def name_table_of(unit: TranslationUnit) -> NameTable:
    """Raises LostError."""
    return NameTable(unit)


def is_inside(scope: str, namespace: str) -> bool:
    return not namespace or f"{scope}::".startswith(f"{namespace}::")


def _by_name(fields: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    """For each word in those fields, the numbers that go with it."""
    found: dict[str, list[int]] = {}
    for number, field in fields:
        for name in field.split():
            found.setdefault(name, []).append(number)
    return found
