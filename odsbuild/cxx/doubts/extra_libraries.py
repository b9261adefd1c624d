"""The headers of LLVM, MLIR and the standard library that a file has, and the check of an edited header had not."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

from odsbuild.cxx.slicing.library import (
    UNDEDUCED,
    LibraryRow,
    has_namespace,
    is_found_by_argument,
    is_operator,
    typed_names,
    union,
)
from odsbuild.cxx.slicing.names import called_names, may_spell
from odsbuild.cxx.slicing.unit import STANDARD, TranslationUnit, Visit
from odsbuild.cxx.text.lexer import LITERAL

# A header, and the full name and the types of something in it.
_Candidate = tuple[Visit, LibraryRow, str, list[str]]


class ExtraLibraries:
    """Those around the visit `number` of a unit. Raises LostError.

    `before` has the facts that the check had read by the end of that visit, and `checked` has them all.
    """

    def __init__(self, unit: TranslationUnit, number: int, before: set[str], checked: set[str]) -> None:
        end = unit.visits[number].end
        rows = [(unit.visits[at], row, at < end) for at, row in unit.library_rows()]
        self._ahead = [(visit, row) for visit, row, is_ahead in rows if is_ahead and visit.fact not in before]
        self._unread = [(visit, row) for visit, row, _ in rows if visit.fact not in checked]
        self._read = [row for visit, row, _ in rows if visit.fact in checked]
        self._of_llvm = [row for visit, row, _ in rows if visit.kind != STANDARD]
        self._known = [row for visit, row, _ in rows if visit.fact in before]
        # The full names that the check had by then, and those that the extra headers ahead declare or add to.
        self.known_names = union(row.declared for row in self._known)
        self.names_ahead = union(row.declared for _, row in self._ahead)
        completions = typed_names(" ".join(row.completions for _, row in self._ahead))
        self.meanings_ahead = union(row.meanings for _, row in self._ahead)
        self.meanings_ahead.update(full_name for full_name, owner in completions if not owner)
        # The members that they say more of, each with its class.
        self.members_ahead = [(full_name.rpartition("::")[2], owner) for full_name, owner in completions if owner]
        self.known_openings = typed_names(" ".join(row.openings for row in self._known))

    @cached_property
    def classes(self) -> set[str]:
        """Those that only the extra headers define."""
        return union(row.classes for _, row in (*self._ahead, *self._unread)) - self.known_classes

    @cached_property
    def convertible(self) -> set[str]:
        """Their classes to which another type may convert."""
        return union(row.convertible for _, row in (*self._ahead, *self._unread))

    @cached_property
    def redeclared(self) -> list[tuple[str, list[str]]]:
        """The functions of other headers that they may declare again, each with its class, if any."""
        return typed_names(" ".join(row.redeclared for _, row in (*self._ahead, *self._unread)))

    @cached_property
    def known_friends(self) -> set[str]:
        return union(row.friends for row in self._known)

    @cached_property
    def known_classes(self) -> set[str]:
        return union(row.classes for row in self._known)

    @cached_property
    def _declared(self) -> set[str]:
        return union(row.declared for row in self._read)

    @cached_property
    def _only_standard(self) -> set[str]:
        """The known classes that no header of LLVM's or MLIR's names."""
        return self.known_classes - union(row.names for row in self._of_llvm)

    def declares_ahead(self, name: str, counts_specialisations: bool) -> bool:
        specialised = typed_names(" ".join(row.specialisations for _, row in self._ahead if counts_specialisations))
        return any(each.rpartition("::")[2] == name for each in (*self.names_ahead, *dict(specialised)))

    def find(
        self, code: str, names: set[str], spaces: set[str], foreign: set[str], is_led_to: Callable[[str], bool]
    ) -> str:
        """An overload or a part of a template that the edit may come to use, with its header. Nothing if there is none.

        The edit has that `code`, handles what has those `names`, sees those of the project's `spaces`, and comes by no
        `foreign` type. It comes by a standard class that LLVM does not name only if it `is_led_to` that.
        """
        for visit, row, full_name, types in (*self._operators_ahead(code, spaces), *self._for_instances(code, names)):
            if foreign.isdisjoint(types) and self._own_names(row).intersection(types) <= names:
                if visit.kind != STANDARD or all(map(is_led_to, self._only_standard.intersection(types))):
                    return f"{full_name.removeprefix('::')} in {visit.path}"
        return ""

    def _own_names(self, row: LibraryRow) -> set[str]:
        """The classes that a header defines, and all that it is the first to declare."""
        new = (name for name in row.declared.split() if name not in self._declared)
        return {*row.classes.split(), *(name.rpartition("::")[2] for name in new)}

    def _operators_ahead(self, code: str, spaces: set[str]) -> Iterator[_Candidate]:
        for visit, row in self._ahead:
            for full_name, types in typed_names(f"{row.overloads} {row.conversions}"):
                home, _, name = full_name.rpartition("::")
                is_in_reach = home in spaces or has_namespace(self.known_names, home)
                if is_in_reach and is_operator(name) and may_spell(code, name):
                    yield visit, row, full_name, types

    def _for_instances(self, code: str, names: set[str]) -> Iterator[_Candidate]:
        """What a template that the check had may find, wherever in the file it is."""
        declared = {name.rpartition("::")[2] for name in self._declared}
        templates = self._declared | union(f"{row.classes} {row.promised}" for row in self._read)
        # Code can test whether a template that is only declared has a specialisation. A structured binding does.
        templates |= declared & {*names, "tuple_size"}
        calls = union(row.open_calls for row in self._read) | called_names(code)
        # LLVM's templates call a function such as `hash_value` to find what other namespaces have by that name.
        hooks = {name.rpartition("::")[2] for name in self._declared if name.startswith(("llvm::", "mlir::"))}
        probes = union(row.probes for row in self._read) - declared
        for visit, row in self._unread:
            for full_name, types in typed_names(f"{row.specialisations} {row.additions}"):
                name = full_name.rpartition("::")[2]
                # A standard template has all the functions that it calls.
                is_far = visit.kind == STANDARD and name.endswith("()") and not may_spell(code, name[:-2])
                if full_name in templates and not is_far:
                    yield visit, row, full_name, types
            for full_name, types in typed_names(row.overloads):
                home, _, name = full_name.rpartition("::")
                is_near = is_found_by_argument(home, types, self._declared, self.known_classes)
                if is_operator(name):
                    is_found = is_near or not (home or types) or has_namespace(self._declared, home)
                else:
                    # Had the check no function of that name, it would have refused all but a test for one.
                    is_hook = name in probes or (name in calls and name in hooks and UNDEDUCED not in types)
                    is_found = (name in calls and full_name in self._declared) or (is_hook and is_near)
                if is_found and not name.startswith(LITERAL):
                    yield visit, row, full_name, types
