"""The warnings that Clang does not keep in a precompiled header, and the headers that may draw one."""

from __future__ import annotations

from odsbuild.cxx.pch.applicant import Applicant
from odsbuild.cxx.slicing.unit import WRITTEN
from odsbuild.cxx.store.bases import StoredBase
from odsbuild.cxx.text.directives import MARKS_MACRO
from odsbuild.cxx.text.fields import classes_in_doubt, is_named_in
from odsbuild.cxx.text.preprocessed import Preprocessed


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
        self.unfinished_classes: list[tuple[str, list[str]]] = []
        if compiler.forgets_unused_fields:
            texts = {path: b"".join(visit.text() for visit in preprocessed.by_path[path]) for path in headers}
            classes = [(path, members) for path, text in texts.items() for members in classes_in_doubt(text)]
            whole = b"".join(texts.values())
            for path, members in [*(parent.unfinished_classes if parent else ()), *classes]:
                left = [member for member in members if not is_named_in(member, whole)]
                self.has_finished_class |= not left
                self.unfinished_classes += [(path, left or members)] if members else []


def headers_finished_by(applicant: Applicant, base: StoredBase) -> list[str]:
    """Those of the base's unfinished classes whose other members the file may define. Raises LostError."""
    if not (unit := applicant.unit):
        return [path for path, _ in base.unfinished_classes]
    visits = (visit for visit in unit.visits if visit.is_listed and visit.path not in base.inputs)
    text = b"".join(unit.store.text(visit.text) for visit in visits)
    return [path for path, members in base.unfinished_classes if all(is_named_in(each, text) for each in members)]
