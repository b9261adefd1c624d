"""Where each name of a unit is declared, for the tests of whether a header may go ahead of some code."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.library import typed_names
from odsbuild.cxx.slicing.names import early_calls
from odsbuild.cxx.slicing.unit import GENERATED, TranslationUnit

# Whether the visit with that number is above the code in question.
IsKnown = Callable[[int], bool]


class NameTable:
    """That of one unit, with its library headers. Its methods raise LostError."""

    def __init__(self, unit: TranslationUnit) -> None:
        self._unit = unit
        self.rows = dict(unit.library_rows())
        self._early_calls: dict[Declaration, set[str]] = {}

    def homes(self, name: str, is_known: IsKnown = lambda _: True) -> set[str]:
        """The namespaces in which those visits declare it."""
        return {home for at, home in self._declarers.get(name, ()) if is_known(at)}

    def qualifiers(self) -> set[str]:
        """The names of the namespaces."""
        return set("::".join({home for declarers in self._declarers.values() for _, home in declarers}).split("::"))

    def are_known(self, names: Iterable[str], is_known: IsKnown) -> bool:
        """Whether those visits have all of the names that any has. A class counts where it is defined."""
        sources = (self.classes.get(name) or [at for at, _ in self._declarers.get(name, ())] for name in names)
        return all(any(map(is_known, visits)) for visits in sources if visits)

    def is_redeclared(self, home: str, name: str, owner: list[str], is_known: IsKnown) -> bool:
        """Whether those visits declare it too: in that namespace, or in the class `owner` if there is one."""
        return self.are_known(owner, is_known) if owner else home in self.homes(name, is_known)

    def is_called_early(self, name: str, is_known: IsKnown) -> bool:
        """Whether a template of those visits may call it, or use that operator, as soon as the template is used."""
        if any(map(is_known, self._early_callers.get(name, ()))):
            return True
        for number, each, _ in self.templates_by_use.get(name, ()):
            if is_known(number):
                if each not in self._early_calls:
                    self._early_calls[each] = early_calls(self._unit.code_of(number, each))
                if name in self._early_calls[each]:
                    return True
        return False

    def openings(self, is_known: IsKnown) -> list[tuple[str, list[str]]]:
        """Each namespace with a using-directive in those visits, and each alias for one, with the names it opens."""
        return [(home, names) for at, home, names in self._openings if is_known(at)]

    @cached_property
    def classes(self) -> dict[str, list[int]]:
        """For each class, the visits that define one by its name."""
        defined = ((at, name) for at, row in self.rows.items() for name in row.classes.split())
        return _by_name(chain(defined, ((at, each.name) for at, each in self._tracked() if each.role == roles.TYPE)))

    @cached_property
    def templates_by_use(self) -> dict[str, list[tuple[int, Declaration, str]]]:
        """The hand-written templates that have each name, with their visits and namespaces."""
        unit = self._unit
        found: dict[str, list[tuple[int, Declaration, str]]] = {}
        for number in (at for at in unit.tracked() if unit.visits[at].kind != GENERATED):
            for each in unit.listed(number).declarations:
                for name in each.free_names() if each.flags & roles.IS_TEMPLATE else ():
                    found.setdefault(name, []).append((number, each, unit.namespace_of(number, each)))
        return found

    @cached_property
    def _declarers(self) -> dict[str, list[tuple[int, str]]]:
        """For each name, the visits that declare it, each with the namespace."""
        found: dict[str, list[tuple[int, str]]] = {}
        for at, row in self.rows.items():
            for full_name in row.declared.split():
                home, _, name = full_name.rpartition("::")
                found.setdefault(name, []).append((at, home))
        for at, each in self._tracked():
            home = self._unit.namespace_of(at, each)
            for name in each.names():
                found.setdefault(name, []).append((at, home))
        return found

    @cached_property
    def _early_callers(self) -> dict[str, list[int]]:
        return _by_name((at, name) for at, row in self.rows.items() for name in row.early_calls.split())

    @cached_property
    def _openings(self) -> list[tuple[int, str, list[str]]]:
        found = [(at, *opening) for at, row in self.rows.items() for opening in typed_names(row.openings)]
        for at, each in self._tracked():
            if each.role == roles.OPENING:
                home = f"{self._unit.namespace_of(at, each)}::{each.name}".strip(":")
                found.append((at, home, each.uses.split()))
        return found

    def _tracked(self) -> Iterator[tuple[int, Declaration]]:
        """The tracked declarations that give a namespace a name."""
        listed = ((at, each) for at in self._unit.tracked() for each in self._unit.listed(at).declarations)
        return (
            (at, each) for at, each in listed if each.role != roles.MEMBER and not each.flags & roles.IS_SPECIALISATION
        )


def is_inside(scope: str, namespace: str) -> bool:
    return not namespace or f"{scope}::".startswith(f"{namespace}::")


def _by_name(pairs: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for number, name in pairs:
        found.setdefault(name, []).append(number)
    return found
