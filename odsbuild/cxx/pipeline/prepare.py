"""Lists the ways in which a file may be compiled, the quickest first. The last is always the user's own command."""

from __future__ import annotations

from odsbuild.cxx.pipeline.attempts import NO_BASE, Accepted, Attempt
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.reasons import FORGOTTEN_WARNING, LISTED_SOURCE, REFUSED_WHOLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pch.offer import BaseOffer
    from odsbuild.cxx.reasons import StoredReason
    from odsbuild.cxx.trimming.offer import SliceOffer


class Attempts:
    """The attempts that are `listed` for one view. With `is_plain`, that is only the last."""

    def __init__(self, view: CompileView, is_plain: bool) -> None:
        view.precompiled_headers()  # One that stands for an #include line is refused here.
        # By path, why a generated header goes through whole, and why all do.
        self.whole: dict[str, str] = {}
        self.obstacle = ""
        self._base = base = None if is_plain else _base_for(view)
        slices = None if is_plain or view.request.mode.is_exact else self._slices_for(view, base)
        self.listed = []
        if base and base.key:
            self.listed += [Attempt(base, slices), Attempt(base, slices, after=FORGOTTEN_WARNING)]
        if slices:
            self.listed.append(Attempt(None, slices, after=NO_BASE))
        self.listed.append(Attempt())

    def remarks(self, accepted: Accepted) -> list[StoredReason]:
        """Which base the object was made with, or why with none."""
        is_used, has_passed = accepted.attempt.base is not None, not accepted.run.finished.status
        return [self._base.outcome(is_used, has_passed)] if self._base else []

    def _slices_for(self, view: CompileView, base: BaseOffer | None) -> SliceOffer | None:
        from odsbuild.cxx.pipeline.check import Checker
        from odsbuild.cxx.slicing.unit import GENERATED, LostError
        from odsbuild.cxx.trimming.choice import SliceSet
        from odsbuild.cxx.trimming.offer import SliceOffer

        unit, compiler = view.unit(), view.request.compiler
        if unit is None or all(visit.kind != GENERATED for visit in unit.visits):
            return None
        try:
            chosen = SliceSet(unit, view.request.notes)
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
            if offer.is_listed():
                self.obstacle = LISTED_SOURCE
            elif not Checker(view, unit, base.options() if base else []).accepts(unseen):
                self.obstacle = REFUSED_WHOLE
        except LostError:
            return None
        return None if self.obstacle else offer


def _base_for(view: CompileView) -> BaseOffer | None:
    if not view.request.mode.precompiles:
        return None
    from odsbuild.cxx.pch.offer import BaseOffer

    return BaseOffer(view.request, view.disk, view.preprocessed, view.precompiled_headers())
