"""Writes down what a compile read and where it looked, and stores that with its outputs."""

from __future__ import annotations

import os

from odsbuild.cxx.inputs.include_scan import UnrepeatableError
from odsbuild.cxx.pipeline.binding import bound_roots
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.store.history import StoredCompile, large_digest
from odsbuild.support import quickjson
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pipeline.attempts import Accepted
    from odsbuild.cxx.pipeline.prepare import Attempts
    from odsbuild.cxx.reasons import StoredReason
    from odsbuild.cxx.slicing.reach import FileReach
    from odsbuild.cxx.slicing.unit import TranslationUnit


class CompileWriter:
    """Describes an accepted attempt in `stored`. The view was opened before it. Raises PassThroughError."""

    def __init__(self, view: CompileView, attempts: Attempts, accepted: Accepted) -> None:
        self._view = view
        self._request = view.request
        self._accepted = accepted
        self._held = attempts.held
        self._unit: TranslationUnit | None = None
        self.stored = stored = StoredCompile()
        stored.seconds, stored.cpu_seconds = accepted.seconds, accepted.cpu_seconds
        stored.obstacle = next((reason for _, reason, _ in accepted.reasons), attempts.obstacle)
        # Why its outputs may not be used again, if so.
        self._obstacle = ""
        self.is_outdated = False
        if not accepted.run.finished.status:
            self._describe()
            self.is_outdated = view.has_changed([*stored.inputs, *stored.pinned, *stored.found])
        else:
            # The compiler writes its depfile all the same.
            stored.inputs = dict.fromkeys(accepted.run.dependencies, "")
        stored.whole.update(attempts.whole)

    def store(self) -> list[StoredReason]:
        """Store the compile and its outputs, or return the reason not to."""
        request, stored, cache = self._request, self.stored, self._request.cache
        cache.count("cxx.compiled.sliced" if stored.sliced else "cxx.compiled.whole")
        if obstacle := "input_changed" if self.is_outdated else self._obstacle or request.toolchain.reason_not_stored:
            cache.count(f"cxx.not_stored.{obstacle}")
            return [("not_stored", obstacle, "")]
        if self._accepted.parts:
            parts = {name: content.decode("latin-1") for name, content in self._accepted.parts.items()}
            stored.parts = cache.put_blob(quickjson.dumps(parts))
        stored.outputs = list(map(cache.put_file, self._accepted.run.outputs))
        stored.signatures = signatures_of(self._view, stored.inputs)
        stored.bound = bound_roots(self._view, stored, self._accepted.run.outputs) if cache.mode == "on" else []
        stored.save(cache)
        request.history.put_first(self._view.disk.digest(request.command.source), stored.blob)
        return []

    def refine(self, reasons: list[StoredReason]) -> list[StoredReason]:
        """The reasons to compile, with the declarations in place of each tracked header that only `changed`."""
        headers = {path for kind, path, _ in reasons if kind == "file_changed" and path in self.stored.tracked}
        is_by_declaration = any(kind == "declaration_changed" for kind, _, _ in reasons)
        last = self._request.last_compile() if headers or is_by_declaration else None
        if last is None:
            return reasons
        if headers and self._unit and (data := self._request.cache.get_blob(last.unit)):
            from odsbuild.cxx.slicing.edit import Edit
            from odsbuild.cxx.slicing.unit import LostError, TranslationUnit

            try:
                used = Edit(TranslationUnit.from_bytes(self._unit.store, data), self._unit).used_changes()
            except LostError:
                return reasons
            others = [reason for reason in reasons if reason[1] not in headers]
            named = {os.path.abspath(reason[1]) for reason in others}
            reasons = [*others, *(each for each in used if os.path.abspath(each[1]) not in named)] or reasons
        # A changed list of ops or passes brings in more.
        known = {subject for _, subject, _ in reasons}.union(*last.declarations.values())
        return reasons + [
            ("declaration_now_used", subject, path)
            for path, subjects in self.stored.declarations.items()
            for subject in subjects
            if subject not in known and any(kind == "declaration_changed" for kind, _, _ in reasons)
        ]

    def _describe(self) -> None:
        view, stored, run, attempt = self._view, self.stored, self._accepted.run, self._accepted.attempt
        stored.stdout, stored.stderr = run.finished.stdout.decode("latin-1"), run.finished.stderr.decode("latin-1")
        stored.base = attempt.base.stored.key if attempt.base and attempt.base.stored else ""
        stored.sliced = [*(attempt.slices.paths if attempt.slices else ()), *(self._held if attempt.base else ())]
        stored.is_exact = not (stored.base or stored.sliced)
        stored.pinned = {
            path: large_digest(path) for path in (*view.precompiled_headers(), *view.request.command.option_files)
        }
        if (earlier := view.earlier) and earlier.inputs.keys() == set(run.dependencies):
            stored.lookups, stored.found = earlier.lookups, earlier.found
        else:
            try:
                stored.lookups = view.scanner().lookups(run.dependencies)
            except UnrepeatableError as problem:
                self._obstacle = str(problem)
            stored.found = stored.lookups.find(view.disk, run.dependencies, view.started_ns)
        stored.inputs = {path: view.disk.digest(path) for path in run.dependencies}
        if not all(stored.inputs.values()):
            raise PassThroughError("unreadable_input")
        if view.request.cache.mode == "on" or not view.request.mode.is_exact:
            self._describe_unit()
        view.scans.save()

    def _describe_unit(self) -> None:
        from odsbuild.cxx.inputs.unrepeatable import unrepeatable_in
        from odsbuild.cxx.slicing.unit import LIBRARY, LostError

        view, stored, earlier = self._view, self.stored, self._view.earlier
        if not (earlier or self._obstacle):
            self._obstacle = "not_preprocessed" if view.output().status else unrepeatable_in(view.output().stdout)
        self._unit = unit = view.unit()
        if not (self._obstacle or (earlier and stored.lookups is earlier.lookups)):
            if stored.lookups.are_moved_by(unit.store.text(unit.macros) if unit else view.output().stdout):
                self._obstacle = "computed_has_include"
        if self._unit and earlier and view.uses_the_same and earlier.inputs.keys() == stored.inputs.keys():
            stored.unit, stored.directives = view.request.cache.put_blob(self._unit.to_bytes()), view.directives
            stored.tracked, stored.codes, stored.whole = earlier.tracked, earlier.codes, earlier.whole
            stored.declarations = earlier.declarations
            return
        from odsbuild.cxx.slicing.reach import reach_of

        try:
            if self._unit:
                note_unit(view, stored, self._unit, reach_of(self._unit))
        except LostError:
            stored.tracked = {}
        # GCC's depfile leaves out what a precompiled header holds.
        held = [each.path for each in self._unit.visits if each.kind == LIBRARY] if self._unit and stored.pinned else []
        paths = {*stored.inputs, *held}
        if earlier and earlier.directives and earlier.inputs.keys() == stored.inputs.keys():
            paths.intersection_update([*earlier.whole, *stored.tracked])  # The others are known to be ordinary.
        for path in paths - stored.tracked.keys():
            if view.scans.get(path).is_generated:
                stored.whole[path] = "it is inside the precompiled header" if stored.pinned else "it is not tracked"
        if self._unit and not any(view.scans.get(path).restores_macros for path in paths):
            stored.directives = view.directives


def note_unit(view: CompileView, stored: StoredCompile, unit: TranslationUnit, reach: FileReach | None) -> None:
    """Make that the unit of a stored compile. Without its `reach`, the file uses what it did. Raises LostError."""
    from odsbuild.cxx.slicing.unit import GENERATED, WRITTEN

    stored.unit = view.request.cache.put_blob(unit.to_bytes())
    # With a base directory, ccache lists the files by relative paths.
    spelled = {os.path.abspath(path): path for path in stored.inputs}
    numbers: dict[str, list[int]] = {}
    for number, visit in enumerate(unit.visits):
        numbers.setdefault(spelled.get(os.path.abspath(visit.path), ""), []).append(number)
    numbers.pop("", None)
    kinds = {path: {unit.visits[number].kind for number in visits} for path, visits in numbers.items()}
    stored.tracked = {path: includes_of(view, path) for path in numbers if kinds[path] <= {WRITTEN, GENERATED}}
    generated = [path for path in stored.tracked if kinds[path] == {GENERATED}]
    minds_comments = view.request.compiler.reads_comments or unit.has_hidden_pragmas()
    stored.codes = {
        path: code
        for path in ([] if minds_comments or (generated and unit.locates_callers) else generated)
        if not any(unit.listed(number).holds_line for number in numbers[path])
        if (code := view.code_of(path))
    }
    if reach:
        subjects = reach.generated_subjects()
        stored.declarations = {spelled.get(os.path.abspath(path), path): used for path, used in subjects.items()}
        for path in generated:
            if obstacle := max(unit.listed(number).obstacle for number in numbers[path]):
                stored.whole[path] = obstacle
                stored.declarations.pop(path, None)


def signatures_of(view: CompileView, inputs: dict[str, str]) -> list[str]:
    """The signatures that may stand for those digests. Those of the earlier compile are quicker to have."""
    earlier = view.earlier
    known = dict(zip(earlier.inputs.items(), earlier.signatures, strict=False)) if earlier else {}
    return [
        seen
        if (seen := known.get((path, content))) and view.disk.recall(path, seen, content)
        else view.scans.signature_of(path)
        for path, content in inputs.items()
    ]


def includes_of(view: CompileView, path: str) -> str:
    """A digest of all that a file asks the preprocessor to look for, in any branch."""
    scan = view.scans.get(path)
    tested = [f"{name} {is_quoted}" for name, is_quoted in scan.tested]
    asked = (scan.quoted, scan.angled, scan.is_computed, tested, scan.exposed, scan.reason_not_stored)
    return digest_fields(str(asked))[:8]
