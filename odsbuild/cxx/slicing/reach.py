"""The declarations that a translation unit uses: those that its source file names, those that they name, and so on."""

from __future__ import annotations

from functools import cached_property, lru_cache

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import ALL_MEMBERS, Declaration
from odsbuild.cxx.slicing.library import has_namespace, union
from odsbuild.cxx.slicing.unit import GENERATED, SOURCE, TranslationUnit


class LibraryNames:
    """What the headers that count whole hold. Raises LostError."""

    def __init__(self, unit: TranslationUnit) -> None:
        self._rows = [row for _, row in unit.library_rows()]
        self.names = union(row.names for row in self._rows)

    @cached_property
    def called(self) -> set[str]:
        return union(row.called for row in self._rows)

    @cached_property
    def open_calls(self) -> set[str]:
        return union(row.open_calls for row in self._rows)

    @cached_property
    def declared(self) -> set[str]:
        return union(row.declared for row in self._rows)

    def owns(self, namespace: str) -> bool:
        """Whether they declare anything in that namespace."""
        return not namespace or has_namespace(self.declared, namespace)

    def may_mean(self, namespace: str, name: str) -> bool:
        """Whether a name in them may mean a free function of that namespace."""
        return name in self.names and (self.owns(namespace) or name in self.called)


@lru_cache(maxsize=1)
def library_names_of(unit: TranslationUnit) -> LibraryNames:
    """Raises LostError."""
    return LibraryNames(unit)


@lru_cache(maxsize=1)
def reach_of(unit: TranslationUnit) -> FileReach:
    """Raises LostError."""
    return FileReach(unit)


class FileReach:
    """The names that one unit reaches. Raises LostError."""

    def __init__(self, unit: TranslationUnit) -> None:
        self.unit = unit
        self.library = library_names_of(unit)
        self.names = self.library.names.union(unit.pragma_macros)
        # Those of the project's own names that may mean a free function.
        self._free = set(unit.pragma_macros)
        self._tracked = dict.fromkeys(unit.tracked())
        # An open brace makes members of what looks like declarations, and then no name tells what is used.
        self.is_blind = not all(unit.listed(number).is_balanced for number in self._tracked)
        waiting: dict[str, list[tuple[int, Declaration]]] = {}
        reached: dict[Declaration, int] = {}
        for number in self._tracked:
            for each in unit.listed(number).declarations:
                if self.has(number, each):
                    reached[each] = number
                else:
                    for name in self._awaited(number, each):
                        waiting.setdefault(name, []).append((number, each))
        done: set[Declaration] = set()
        while reached:
            done.update(reached)
            woken = (entry for name in waiting.keys() & self._add_names(reached) for entry in waiting[name])
            reached = {each: number for number, each in woken if each not in done and self.has(number, each)}

    def _add_names(self, reached: dict[Declaration, int]) -> set[str]:
        """Add the names in those declarations of those visits. Returns the ones that may reach more."""
        free = set(" ".join(each.uses[len(each.bound) :] for each in reached).split())
        for number in set(reached.values()):
            if self.unit.visits[number].is_fragment and (enum := self.enclosing(number)[1]).flags & roles.IS_ENUM:
                free.update(enum.triggers or ())  # The rest of the enum decides its values.
        fresh = (free - self._free) | set(" ".join(each.bound for each in reached).split()).difference(self.names)
        self.names |= fresh
        self._free |= free
        return fresh

    def has(self, number: int, each: Declaration) -> bool:
        """Whether the unit reaches a declaration of that visit. It may be from another version of the file."""
        visit, names = self.unit.visits[number], self.names
        if each.triggers is None or visit.kind == SOURCE or self.is_blind:
            return True
        if visit.is_fragment:
            parent, enclosing = self.enclosing(number)
            # In an enum, it declares names of its own.
            is_named = enclosing.flags & roles.IS_ENUM and not names.isdisjoint(each.uses.split())
            return bool(is_named) or self.has(parent, enclosing)
        if each.role == roles.MEMBER:
            is_all = ALL_MEMBERS + each.owner in names or (each.flags & roles.IS_TEMPLATE and ALL_MEMBERS in names)
            return bool(is_all) or (each.name in names and each.owner in names)
        if each.role == roles.FUNCTION and each.triggers == [each.name]:
            return each.name in self._free or self.library.may_mean(self.unit.namespace_of(number, each), each.name)
        return not names.isdisjoint(each.triggers)

    def enclosing(self, number: int) -> tuple[int, Declaration]:
        """The declaration that a fragment is inside, with its visit."""
        unit = self.unit
        while unit.visits[unit.visits[number].parent].is_fragment:
            number = unit.visits[number].parent
        parent = unit.visits[number].parent
        if parent not in self._tracked:
            return 0, Declaration()
        return parent, unit.listed(parent).declarations[unit.include_of(number)[3]]

    def generated_subjects(self) -> dict[str, list[str]]:
        """By generated header, the ops, types, passes and sections that are reached."""
        found: dict[str, dict[str, None]] = {}
        for number in self._tracked:
            if (visit := self.unit.visits[number]).kind == GENERATED:
                reached = (each for each in self.unit.listed(number).declarations if self.has(number, each))
                subjects = (each.subject for each in reached if each.role not in (roles.NAMESPACE, roles.INCLUDE))
                found.setdefault(visit.path, {}).update(dict.fromkeys(subjects))
        return {path: list(subjects) for path, subjects in found.items()}

    def _awaited(self, number: int, each: Declaration) -> list[str]:
        """The names after which `has` may give another answer."""
        if self.unit.visits[number].is_fragment:
            return [*(self.enclosing(number)[1].triggers or ()), *each.uses.split()]
        return [each.name, each.owner, ALL_MEMBERS, ALL_MEMBERS + each.owner] if each.owner else each.triggers or []
