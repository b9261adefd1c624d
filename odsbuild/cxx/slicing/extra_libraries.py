"""The headers of LLVM, MLIR and the standard library that a file has, and the check of an edited header had not."""

from __future__ import annotations

from odsbuild.cxx.slicing.library import typed_names, union
from odsbuild.cxx.slicing.names import may_spell
from odsbuild.cxx.slicing.unit import STANDARD, TranslationUnit
from odsbuild.cxx.text.words import words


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
        self.meanings_ahead = union(row.meanings for _, row, is_ahead in self._extras if is_ahead)
        self._open_calls = union(row.open_calls for row in known)
        self._templates = union(f"{row.classes} {row.promised} {row.declared}" for row in known)
        # The classes that only the extra headers define.
        self.classes = union(row.classes for _, row, _ in self._extras)
        self.classes -= union(row.classes for visit, row, _ in rows if visit.fact in before)

    def find(self, code: str, names: set[str], foreign: set[str]) -> str:
        """An overload or a part of a template that the edit may come to use, with its header. Nothing if there is none.

        The edit has that `code`, and leads to those `names` and to no `foreign` type.
        """
        # Code can test whether a template that is only declared has a specialisation.
        templates = self._templates | names.intersection(name.rpartition("::")[2] for name in self.known_names)
        for visit, row, is_ahead in self._extras:
            found = []
            for full_name, types in typed_names(row.additions):
                name = full_name.rpartition("::")[2]
                # A standard template has all the functions that it calls.
                is_far = visit.kind == STANDARD and name.endswith("()") and not may_spell(code, name[:-2])
                found += [(full_name, types)] if full_name in templates and not is_far else []
            for full_name, types in typed_names(row.overloads):
                home, _, name = full_name.rpartition("::")
                # A template finds it through its arguments, which are seldom of the global namespace.
                is_open = name in self._open_calls and full_name in self._templates if words(name) else bool(home)
                found += [(full_name, types)] if is_open or (is_ahead and may_spell(code, name)) else []
            # The check may have had another class by the name of one of the header's own.
            own = set(row.classes.split()) - names
            for full_name, types in found:
                if foreign.isdisjoint(types) and own.isdisjoint(types):
                    return f"{full_name.removeprefix('::')} in {visit.path}"
        return ""
