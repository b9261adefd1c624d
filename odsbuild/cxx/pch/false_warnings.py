"""Tells which warnings a base has caused, by where they lie in the file's plain text.

GCC forgets the `#pragma GCC diagnostic` lines in a precompiled header. So a warning that a header turns off for its own
templates shows when a file instantiates one. And code that a base has gone ahead of sees declarations that it did not.
"""

from __future__ import annotations

from odsbuild.cxx.compiler.diagnostics import Diagnostic, Messages
from odsbuild.cxx.store.bases import StoredBase
from odsbuild.cxx.text.scopes import IGNORED, ScopeTracker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pch.applicant import Applicant
    from odsbuild.cxx.pch.fit import Fit
    from odsbuild.cxx.text.preprocessed import Preprocessed
    from odsbuild.support.disk import Disk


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
                if is_turned_off(each, settings := self._settings_at(each)):
                    self.forgotten.append(each)
                else:
                    self.is_doubtful |= bool(settings)
            elif identity(each.path) in overtaken:
                noted = [self._place_of(*place) for place in each.noted_places if identity(place[0]) in held]
                self.is_doubtful |= bool(noted) and max(noted) > self._place_of(each.path, each.line)

    def _place_of(self, path: str, line: int) -> tuple[int, int]:
        return _place_in(self._applicant.plain, self._applicant.disk, path, line)

    def _settings_at(self, warning: Diagnostic) -> dict[str, str]:
        """Nearly every compile with MLIR's headers asks, so the answer is kept, which spares the preprocessor."""
        applicant, key = self._applicant, f"{warning.path}:{warning.line}"
        known = applicant.findings["pragmas"]
        if key not in known:
            known[key] = settings_at(warning, applicant.plain, applicant.disk)
            applicant.store_findings()
        return known[key]


def settings_at(warning: Diagnostic, plain: Preprocessed, disk: Disk) -> dict[str, str]:
    """What the pragmas of the `plain` text make of each warning, at the place of that one."""
    tracker, (run, depth) = ScopeTracker(), _place_in(plain, disk, warning.path, warning.line)
    for _, text in plain.directive_runs[:run]:
        tracker.read_pragmas(text)
    tracker.read_pragmas(b"\n".join(plain.runs[run][1].split(b"\n")[: depth + 1]))
    return tracker.warnings


def is_turned_off(warning: Diagnostic, settings: dict[str, str]) -> bool:
    """Whether the `settings` at its place silence it. In a macro, those count that hold where the macro is used."""
    return settings.get(warning.flag) == IGNORED and not warning.is_in_macro


def _place_in(plain: Preprocessed, disk: Disk, path: str, line: int) -> tuple[int, int]:
    """Which of the text's runs first has that line, and how far down."""
    wanted, place = disk.identity(path), (0, 0)
    visit = next((visits[0] for each, visits in plain.by_path.items() if disk.identity(each) == wanted), None)
    positions = (at for at, run in enumerate(plain.runs) if run[0] is visit)
    for position, (_, start) in zip(positions, visit.origins if visit else (), strict=True):
        place = (position, line - start) if start <= line else place
    return place
