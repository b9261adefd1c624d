"""Lists the ways in which a file may be compiled, the quickest first. The last is always the user's own command."""

from __future__ import annotations

import os
from functools import cache

from odsbuild.cxx.pipeline.attempts import NO_BASE, NO_SLICES, Accepted, Attempt
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.reasons import FORGOTTEN_WARNING, LISTED_SOURCE, REFUSED_WHOLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pch.offer import BaseOffer
    from odsbuild.cxx.reasons import StoredReason
    from odsbuild.cxx.trimming.offer import SliceOffer


class Attempts:
    """The attempts that are `listed` for one view. With `is_plain`, that is only the last."""

    def __init__(self, view: CompileView, reasons: list[StoredReason], is_plain: bool) -> None:
        view.precompiled_headers()  # One that stands for an #include line is refused here.
        # By path, why a generated header goes through whole, and why all do.
        self.whole: dict[str, str] = {}
        self.obstacle = ""
        # The generated headers that the base holds in place of their slices.
        self.held: list[str] = []
        is_plain = is_plain or view.request.mode.is_exact or not view.has_clean_layering()
        self._base = offer = None if is_plain else _base_for(view, reasons)
        base = offer if offer and offer.stored else None
        slices = None if is_plain else self._slices_for(view, base)
        self.listed = [Attempt(base, slices), Attempt(base, slices, after=FORGOTTEN_WARNING)] if base else []
        if slices:
            self.listed += [Attempt(base, after=NO_SLICES)] if base else []
            self.listed.append(Attempt(None, slices, after=NO_BASE))
        self.listed.append(Attempt())

    def remarks(self, accepted: Accepted) -> list[StoredReason]:
        """Which base the object was made with, or why with none."""
        is_used, has_passed = accepted.attempt.base is not None, not accepted.run.finished.status
        return [self._base.outcome(is_used, has_passed)] if self._base else []

    def _slices_for(self, view: CompileView, base: BaseOffer | None) -> SliceOffer | None:
        from odsbuild.cxx.slicing.unit import GENERATED, LostError

        unit, compiler = view.unit(), view.request.compiler
        generated = dict.fromkeys(visit.path for visit in (unit.visits if unit else ()) if visit.kind == GENERATED)
        self.held = list(filter(base.holds_loosely, generated)) if base else []
        stored = base.stored if base else None
        in_base = set(stored.inputs if stored else ())
        if unit is None or in_base.issuperset(generated):
            return None
        from odsbuild.cxx.pipeline.check import Checker
        from odsbuild.cxx.trimming.choice import SliceSet
        from odsbuild.cxx.trimming.offer import SliceOffer

        try:
            chosen = SliceSet(unit, view.request.notes, in_base)
            self.whole = chosen.whole
            if not chosen.headers:
                return None
            offer = SliceOffer(view.request, chosen, view.disk)
            # MLIR's own headers have passed its build, where they include each other and few warnings are fatal.
            unseen = [
                number
                for number in chosen.visits_not_seen_whole(compiler.reads_comments and compiler.has_fatal_warnings)
                if not all(view.library_of(unit.visits[each].path) for each in unit.ancestors(number)[:2])
                or (compiler.has_fatal_warnings and not unit.visits[number].is_system)
            ]
            # The edited code may have been the only user of something generated.
            if unseen and not compiler.fatal_warnings_of_disuse():
                sound = view.edit.untouched_visits() if view.edit else set()
                unseen = [at for at in unseen if at not in sound and unit.source_line_of(at) > view.sound_line]
            if offer.is_listed():
                self.obstacle = LISTED_SOURCE
            elif Checker(view, unit, only_parses=True, base=stored).first_refused(unseen):
                self.obstacle = REFUSED_WHOLE
        except LostError:
            return None
        return None if self.obstacle else offer


def _base_for(view: CompileView, reasons: list[StoredReason]) -> BaseOffer | None:
    if not view.request.mode.precompiles:
        return None
    from odsbuild.cxx.pch.applicant import Applicant
    from odsbuild.cxx.pch.offer import BaseOffer

    def applicant() -> Applicant:
        is_edited = reasons == [("file_changed", view.request.command.source, "")]
        facts = {"is_preprocessed": not view.earlier, "is_edited": is_edited}
        return Applicant(view.request, view.disk, view.preprocessed, view.unit(), view.directives, **facts)

    return BaseOffer(view.request, applicant, view.precompiled_headers(), cache(lambda: _files_to_come(view, reasons)))


def _files_to_come(view: CompileView, reasons: list[StoredReason]) -> list[str] | None:
    """The source files that have yet to catch up with the generated declarations in the reasons. None without any."""
    named = ((path, subject) for _, subject, detail in reasons for path in (subject, detail) if os.path.isfile(path))
    edits = [(os.path.abspath(path), subject) for path, subject in named if view.scans.get(path).is_generated]
    if not edits:
        return None
    edited = max(os.path.getmtime(path) for path, _ in edits)
    return [
        state["source"]
        for state in view.request.state.states()
        if "run" in state and state["run"]["ended"] < edited
        if any(subject in state.get("declarations", {}).get(path, ()) for path, subject in edits)
    ]
