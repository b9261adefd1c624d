"""Tells which warnings a base has caused, by where they lie in the file's plain text.

GCC forgets the `#pragma GCC diagnostic` lines in a precompiled header. So a warning that a header turns off for its own
templates shows when a file instantiates one. And code that a base has gone ahead of sees declarations that it did not.
"""

from __future__ import annotations

from odsbuild.cxx.compiler.diagnostics import Diagnostic, Messages
from odsbuild.cxx.pch.applicant import Applicant
from odsbuild.cxx.store.bases import StoredBase
from odsbuild.cxx.text.scopes import IGNORED, ScopeTracker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pch.fit import Fit


class FalseWarnings:
    """Those among the `messages` of a compile with a base. Raises NotPreprocessedError."""

    def __init__(self, messages: Messages, base: StoredBase, fit: Fit, applicant: Applicant) -> None:
        self._applicant = applicant
        identity = applicant.disk.identity
        held = set(map(identity, base.inputs))
        overtaken = {identity(path or applicant.request.command.source) for path in fit["overtaken"]}
        # Those that a pragma had turned off, and whether any other may be false too.
        self.forgotten: list[Diagnostic] = []
        self.is_doubtful = False
        for each in messages.diagnostics:
            if not each.line or not (each.severity == "warning" or each.is_promoted):
                continue
            if identity(each.path) in held and applicant.request.compiler.forgets_precompiled_pragmas:
                settings = self._settings_at(each.path, each.line)
                # In a macro, the pragmas count that hold where it is used.
                if settings.get(each.flag) == IGNORED and not each.is_in_macro:
                    self.forgotten.append(each)
                else:
                    self.is_doubtful |= bool(settings)
            elif identity(each.path) in overtaken:
                noted = [self._place_of(*place) for place in each.noted_places if identity(place[0]) in held]
                self.is_doubtful |= bool(noted) and max(noted) > self._place_of(each.path, each.line)

    def _place_of(self, path: str, line: int) -> tuple[int, int]:
        """Which of the plain text's runs first has that line, and how far down."""
        identity, place = self._applicant.disk.identity, (0, 0)
        plain, wanted = self._applicant.plain, identity(path)
        visit = next((visits[0] for each, visits in plain.by_path.items() if identity(each) == wanted), None)
        positions = (at for at, run in enumerate(plain.runs) if run[0] is visit)
        for position, (_, start) in zip(positions, visit.origins if visit else (), strict=True):
            place = (position, line - start) if start <= line else place
        return place

    def _settings_at(self, path: str, line: int) -> dict[str, str]:
        """Nearly every compile with MLIR's headers asks, so the answer is kept, which spares the preprocessor."""
        applicant, key = self._applicant, f"{path}:{line}"
        known = applicant.findings["pragmas"]
        if key not in known:
            tracker, (run, depth) = ScopeTracker(), self._place_of(path, line)
            for _, text in applicant.plain.directive_runs[:run]:
                tracker.read_pragmas(text)
            tracker.read_pragmas(b"\n".join(applicant.plain.runs[run][1].split(b"\n")[: depth + 1]))
            known[key] = tracker.warnings
            applicant.store_findings()
        return known[key]
