"""The headers of LLVM, MLIR and the standard library that a file has, and the check of an edited header had not."""

from __future__ import annotations

from collections.abc import Callable

from odsbuild.cxx.slicing.library import typed_names, union
from odsbuild.cxx.slicing.unit import STANDARD, TranslationUnit


class ExtraLibraries:
    """Those around the visit `number` of a unit. Raises LostError.

    `before` has the facts that the check had read by the end of that visit, and `checked` has them all.
    """

    def __init__(self, unit: TranslationUnit, number: int, before: set[str], checked: set[str]) -> None:
        end = unit.visits[number].end
        rows = [(unit.visits[at], row, at < end) for at, row in unit.library_rows()]
        known = [row for visit, row, _ in rows if visit.fact in checked]
        self._extras = [each for each in rows if each[0].fact not in (before if each[2] else checked)]
        # The full names that the check had by then, and those of the extra headers ahead.
        self.known_names = union(row.declared for visit, row, _ in rows if visit.fact in before)
        self.names_ahead = union(row.declared for _, row, is_ahead in self._extras if is_ahead)
        self._templates = union(f"{row.classes} {row.promised} {row.declared}" for row in known)
        # The classes that only the extra headers define.
        self.classes = union(row.classes for _, row, _ in self._extras)
        self.classes -= union(row.classes for visit, row, _ in rows if visit.fact in before)

    def find(self, has_call: Callable[[str], bool], names: set[str], foreign: set[str]) -> str:
        """A function or a part of a template that the edit may come to use, with its header. Nothing if there is none.

        The edit leads to those `names` and to no `foreign` type. `has_call` searches it for a name or a symbol.
        """

        def is_called(full_name: str) -> bool:
            return has_call(full_name.rpartition("::")[2].removesuffix("()"))

        for visit, row, is_ahead in self._extras:
            # A standard template has all the functions that it calls.
            found = [
                (name, types)
                for name, types in typed_names(row.additions)
                if name in self._templates and (visit.kind != STANDARD or not name.endswith("()") or is_called(name))
            ]
            found += [each for each in typed_names(row.overloads) if is_called(each[0])] if is_ahead else []
            # The check may have had another class by the name of one of the header's own.
            own = set(row.classes.split()) - names
            for name, types in found:
                if foreign.isdisjoint(types) and own.isdisjoint(types):
                    return f"{name.removeprefix('::')} in {visit.path}"
        return ""
