"""The stored bases of a group as one applicant finds them: which are sound, and which is the heaviest that fits."""

from __future__ import annotations

from odsbuild.cxx.pch.applicant import Applicant
from odsbuild.cxx.pch.tally import HeaderTally
from odsbuild.cxx.reasons import MisfitError
from odsbuild.cxx.store.bases import HEADER, StoredBase
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pch.fit import Fit


class BaseShelf:
    """The bases of the applicant's group. Its methods raise NotPreprocessedError and LostError."""

    def __init__(self, applicant: Applicant) -> None:
        self._applicant = applicant
        self._cache = applicant.request.cache
        self.tally = HeaderTally(self._cache, applicant.flags.group)
        self.bases: list[StoredBase] = []
        # The best one so far, with what its test has shown.
        self.found: tuple[StoredBase, Fit] | None = None
        # Those that are of no more use to anyone, each with the reason.
        self._spoilt: dict[StoredBase, str] = {}
        # Whether one has proved spoilt or unfit, which may be a reason to make another.
        self.has_news = False

    @property
    def base(self) -> StoredBase | None:
        return self.found[0] if self.found else None

    @property
    def tally_names(self) -> dict[str, str]:
        """Those of the applicant's headers. If it fits a base, it counts as having that one's order."""
        applicant, order = self._applicant, self._applicant.findings["order"]
        names = {path: applicant.tally_name(path, order) for path in applicant.weights}
        return names | dict(zip(self.base.inputs, self.base.tally_names, strict=True)) if self.base else names

    def usable_names(self) -> dict[str, str]:
        """The `tally_names` of those that a shared base for it can hold."""
        return {path: name for path, name in self.tally_names.items() if path in self._applicant.usable}

    def take_known(self, most_missing: int) -> bool:
        """Take a base that has fitted before and lacks less than that weight. The others are then not read."""
        applicant = self._applicant
        keys = (key for key in reversed(applicant.findings["fits"]) if key in self.tally.document["bases"])
        known = filter(None, (StoredBase.load(self._cache, key) for key in keys))
        return any(applicant.weight_beyond(base) < most_missing and self._try(base) for base in known)

    def take_best(self, text: bytes | None = None) -> None:
        """Take the heaviest that fits. With a `text`, its header must be that."""
        applicant, findings = self._applicant, self._applicant.findings
        self.bases, self._spoilt = self.tally.stored_bases(), {}
        for base in list(self.bases):
            if self.base and self.base.key == base.key:
                return
            may_fit = base.key in findings["fits"] or applicant.usable.issuperset(base.inputs)
            if may_fit and {base.key, *base.ancestors}.isdisjoint(findings["unfit"]) and applicant.flags.suit(base):
                if (text is None or text == base.read(HEADER)) and self._try(base):
                    return

    def is_sound(self, base: StoredBase) -> bool:
        if flaw := base.flaw(self._cache, self._applicant.disk):
            self._spoilt[base], self.has_news = flaw, True
            self.bases = [each for each in self.bases if each is not base]
        return not flaw

    def remove_spoilt(self) -> None:
        """Only the holder of the making lock may."""
        for base, why in self._spoilt.items():
            self._cache.count(f"cxx.base.{why}")
            base.remove(self._cache)
        self._spoilt = {}

    def test(self, base: StoredBase) -> Fit:
        """Raises MisfitError."""
        if base.unfinished_classes:
            from odsbuild.cxx.pch.lost_warnings import headers_finished_by

            if headers := headers_finished_by(self._applicant.unit, base):
                raise MisfitError("hides_warning", headers[0], headers)
        if (unit := self._applicant.unit) and base.document["open_calls"]:
            from odsbuild.cxx.pch.late_overloads import headers_that_miss_overloads

            if headers := headers_that_miss_overloads(unit, base.inputs, set(base.document["open_calls"].split())):
                raise MisfitError("late_overload", headers[0], headers)
        fits = self._applicant.findings["fits"]
        if base.key not in fits:
            from odsbuild.cxx.pch.fit import FitTest

            test = FitTest(self._applicant, base)
            if not test.holds_for_any_body:
                return test.fit
            fits[base.key] = test.fit
        return fits[base.key]

    def add(self, base: StoredBase, fit: Fit, replaced: StoredBase | None) -> None:
        self.bases = [each for each in (*self.bases, base) if each is not replaced]
        self.tally.change(lambda document: document.update({"bases": [each.key for each in self.bases]}))
        if replaced:
            replaced.remove(self._cache)
        if not self.base or base.weight >= self.base.weight or (replaced and replaced.key == self.base.key):
            self.found = base, fit

    def note_failure(self, base: StoredBase) -> None:
        """Remember that this text of the source file compiles only without the base."""
        self.tally.change(lambda document: document["failures"].append(self._failure_with(base)))

    def _note_misfit(self, base: StoredBase, misfit: MisfitError) -> None:
        applicant = self._applicant
        if misfit.reason != "order_matters" or not all(map(applicant.is_own, misfit.culprits)):
            applicant.give_up(misfit)
            return
        # The same headers may make another base, for the files that have them in this order.
        paths = (path for path in applicant.plain.by_path if path in base.inputs and applicant.is_own(path))
        applicant.findings["order"] = applicant.findings["order"] or digest_fields(*paths)
        applicant.reason = (misfit.reason, misfit.subject)

    def _failure_with(self, base: StoredBase) -> str:
        return digest_fields(base.key, self._applicant.disk.digest(self._applicant.request.command.source))

    def _try(self, base: StoredBase) -> bool:
        if not self.is_sound(base):
            return False
        if self._failure_with(base) in self.tally.document["failures"]:
            self._applicant.reason = ("failed_before", "")
            return False
        try:
            self.found = base, self.test(base)
        except MisfitError as misfit:
            self._applicant.findings["unfit"].append(base.key)
            self._note_misfit(base, misfit)
            self.has_news = True
            return False
        return True
