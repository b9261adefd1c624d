"""The warnings that Clang does not keep in a precompiled header, and the headers that may draw one."""

from __future__ import annotations

from odsbuild.cxx.pch.applicant import Applicant
from odsbuild.cxx.slicing.unit import WRITTEN, TranslationUnit
from odsbuild.cxx.store.bases import StoredBase
from odsbuild.cxx.text.directives import MARKS_MACRO
from odsbuild.cxx.text.fields import classes_in_doubt, definitions_of_class, is_named_in, surely_used_fields
from odsbuild.cxx.text.preprocessed import Preprocessed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class LostWarnings:
    """Those of a base that expands to `preprocessed`. LLVM's own build has shown that its headers draw none."""

    def __init__(self, applicant: Applicant, preprocessed: Preprocessed, parent: StoredBase | None) -> None:
        compiler, unit = applicant.request.compiler, applicant.unit
        added = preprocessed.by_path.keys() - (parent.inputs if parent else ())
        visits = (each for each in (unit.visits if unit else ()) if each.path in added and not each.is_system)
        headers = sorted({each.path for each in visits if each.kind == WRITTEN or applicant.is_own(each.path)})
        # The headers whose pragmas ask for a warning about a macro.
        self.marking = [
            path
            for path in (headers if compiler.forgets_macro_pragmas else ())
            if MARKS_MACRO.search(applicant.disk.read(path) or b"")
        ]
        # Of the classes that may have an unused private field: whether the base may hold all of one, and the others.
        self.has_finished_class = False
        self.unfinished_classes: list[list[Any]] = []
        if compiler.forgets_unused_fields:
            texts = {path: b"".join(visit.text() for visit in preprocessed.by_path[path]) for path in headers}
            classes = [[path, members, *fields] for path in texts for members, fields in classes_in_doubt(texts[path])]
            whole = b"".join(texts.values())
            for path, members, *fields in [*(parent.unfinished_classes if parent else ()), *classes]:
                left = [member for member in members if not is_named_in(member, whole)]
                self.has_finished_class |= not left
                self.unfinished_classes += [[path, left or members, *fields]] if members else []


def headers_finished_by(unit: TranslationUnit | None, base: StoredBase) -> list[str]:
    """Those of the base's unfinished classes that the file may finish with a field unused. Raises LostError."""
    if not (unit and base.unfinished_classes):
        return [path for path, *_ in base.unfinished_classes]
    listed = [visit for visit in unit.visits if visit.is_listed]
    texts = [unit.store.text(visit.text) for visit in listed if visit.path not in base.inputs]
    own = b"".join(texts)

    def uses_all(fields: list[str]) -> bool:
        owner = fields[0].partition("::")[0]
        used = {each for text in texts for each in surely_used_fields(owner, fields, text)}
        # The functions could be those of another class with the same name.
        return used == set(fields) and sum(definitions_of_class(owner, unit.store.text(v.text)) for v in listed) == 1

    return [
        path
        for path, members, *fields in base.unfinished_classes
        if all(is_named_in(each, own) for each in members) and not (fields and uses_all(fields))
    ]
