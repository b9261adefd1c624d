"""Finds the base for one compile: the heaviest stored one that fits, or a new one if that would pay."""

from __future__ import annotations

import os
from collections.abc import Iterable

from odsbuild.cxx.inputs.origins import OWN
from odsbuild.cxx.pch.choosing import LEAST_WEIGHT, BaseChooser
from odsbuild.cxx.pch.fit import FitTest, MisfitError
from odsbuild.cxx.pch.flags import BaseFlags
from odsbuild.cxx.pch.graph import IncludeGraph
from odsbuild.cxx.pch.making import BaseMaker
from odsbuild.cxx.pch.tally import PRICE, HeaderTally, MakingLock
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.store.bases import PRECOMPILED, StoredBase
from odsbuild.cxx.text.preprocessed import Preprocessed
from odsbuild.support.disk import Disk
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pch.tally import TallyDocument

# A larger base would push the objects, or itself, out of the cache.
_SHARE_OF_CACHE = 0.25
# Each draft after the first leaves out the headers that spoilt the one before.
_MOST_DRAFTS = 4
# After waiting this often for bases that turn out to be of no use to it, a compile queues for the lock.
_MOST_WAITS = 2


class BaseSearch:
    """The search for one compile's base. `plain` is what the file expands to without one."""

    def __init__(self, request: CompileRequest, flags: BaseFlags, plain: Preprocessed, disk: Disk) -> None:
        self._request = request
        self._cache = request.cache
        self._flags = flags
        self._plain = plain
        self._disk = disk
        self._directory = os.path.dirname(os.path.abspath(request.among))
        self._graph: IncludeGraph | None = None
        outside = [path for path in list(plain.by_path)[1:] if flags.origins.of(path) != OWN]
        self._weights = {path: flags.weight_of(plain, path) for path in outside}
        self._start()

    def _start(self) -> None:
        self.tally = HeaderTally(self._cache, self._flags.group)
        # The outside headers that a base for this file may hold, as far as is known.
        self._usable = set(self._weights)
        self._bases: list[StoredBase] = []
        self._unfit: set[str] = set()
        # The stored bases that are of no more use to anyone, each with the reason.
        self._spoilt: dict[StoredBase, str] = {}
        self.base: StoredBase | None = None
        self.hides_warnings = False
        # Why there is no base, if there is none: the last word of a counter's name, and what it is about.
        self.reason = ("not_worth_it", "")

    def run(self) -> None:
        """Set `base`, or else `reason`."""
        if sum(self._weights.values()) < LEAST_WEIGHT:
            return
        self._take_stored()
        if self._cache.mode != "on":
            self.reason = self.reason if self._unfit else ("cache_read_only", "")
            return
        with MakingLock(self._cache, self._flags.family) as lock:
            for turn in range(_MOST_WAITS + 1):
                if self.base and not (self._unfit or self._spoilt or self._is_first_here() or self._choose([])[1]):
                    break
                if lock.take(waits=turn == _MOST_WAITS and not self.base):
                    self._catch_up()
                    self._consider_making()
                    break
                if self.base:
                    break  # It is quicker to go on than to wait for a better one.
                lock.wait_until_free()
                self._flags.find_group()
                self._look_again()
            self.tally.add_compile(self._usable)

    def imitate(self, model: StoredBase) -> None:
        """Take a base of the same headers as one that was made for other flags, whether or not it pays."""
        includes = model.document["includes"]
        with MakingLock(self._cache, self._flags.family) as lock:
            lock.take(waits=True)
            self._catch_up(includes)
            if self.base is None:
                try:
                    self._make(includes, set(model.inputs), self._choose([])[0])
                except MisfitError as misfit:
                    self.reason = (misfit.reason, misfit.subject)

    def note_failure(self, base: StoredBase) -> None:
        """Remember that this text of the source file compiles only without the base."""
        self.tally.change(lambda document: document["failures"].append(self._failure_with(base)))

    def _failure_with(self, base: StoredBase) -> str:
        return digest_fields(base.key, self._disk.digest(self._request.command.source))

    def _catch_up(self, includes: list[str] | None = None) -> None:
        """Look again, now that the lock is held and no base is half made."""
        self._flags.learn_macros([self._disk.read(path) or b"" for path in self._weights])
        self._look_again(includes)
        for base, why in self._spoilt.items():
            self._cache.count(f"cxx.base.{why}")
            base.remove(self._cache)

    def _look_again(self, includes: list[str] | None = None) -> None:
        if self.tally.group == self._flags.group:
            self.tally.read()
        else:
            self._start()
        self._take_stored(includes)

    def _take_stored(self, includes: list[str] | None = None) -> None:
        stored = (StoredBase.load(self._cache, key) for key in self.tally.document["bases"])
        self._bases = sorted(filter(None, stored), key=lambda base: -base.weight)
        self._spoilt = {}
        for base in list(self._bases):
            if self.base and self.base.key == base.key:
                return
            may_fit = base.key not in self._unfit and self._usable.issuperset(base.inputs)
            if may_fit and includes in (None, base.document["includes"]) and self._try(base):
                return

    def _try(self, base: StoredBase) -> bool:
        is_outdated = any(self._disk.digest(path) != seen for path, seen in base.inputs.items())
        if is_outdated or not base.is_intact():
            self._spoilt[base] = "outdated" if is_outdated else "damaged"
            self._bases.remove(base)
            return False
        if self._failure_with(base) in self.tally.document["failures"]:
            self.reason = ("failed_before", "")
            return False
        try:
            self.hides_warnings = self._test(base)
        except MisfitError as misfit:
            self._unfit.add(base.key)
            self._give_up(misfit)
            return False
        self.base = base
        return True

    def _test(self, base: StoredBase) -> bool:
        """Raises MisfitError. Returns whether the file hides warnings in the base's headers."""
        return FitTest(self._request, base, self._plain, self._flags, self._disk).hides_warnings

    def _give_up(self, misfit: MisfitError) -> None:
        self.reason = (misfit.reason, misfit.subject)
        self._leave_out(misfit.culprits)

    def _leave_out(self, headers: Iterable[str]) -> None:
        if unwanted := set(headers):
            self._usable = self._includes().without(self._usable, unwanted)

    def _includes(self) -> IncludeGraph:
        self._graph = self._graph or IncludeGraph(self._plain, self._flags, self._disk)
        return self._graph

    def _choose(self, neighbours: list[set[str]]) -> tuple[BaseChooser, set[str]]:
        """The chooser, and the headers of the base that it would have made, if any."""
        document = self.tally.document
        unfit = self._usable.intersection(document["unfit_headers"])
        self._leave_out(path for path in unfit if self._disk.digest(path) == document["unfit_headers"][path])
        weights = {path: self._weights[path] for path in self._usable}
        chooser = BaseChooser(self.tally, self._bases, weights, neighbours, has_base=self.base is not None)
        room = self._cache.max_size * _SHARE_OF_CACHE / (document["bytes_per_weight"] or 1)
        headers = chooser.best_headers(room) if document["credit"] >= PRICE else set()
        if not headers and room < sum(self._weights.values()) and chooser.best_headers(float("inf")):
            self.reason = ("cache_too_small", "")
        return chooser, headers

    def _consider_making(self) -> None:
        if self.tally.document["credit"] < PRICE:
            self.reason = ("too_many_made", "")
            return
        # An outside header that includes one of the project's is no more stable than that.
        self._leave_out(self._plain.by_path.keys() - self._weights.keys())
        neighbours = self._survey() if self._is_first_here() else []
        has_tried = False
        for _ in range(_MOST_DRAFTS):
            chooser, headers = self._choose(neighbours)
            includes, headers = self._includes().roots(headers)
            if not chooser.pays(headers):
                break
            has_tried = True
            try:
                self._make(includes, headers, chooser)
                break
            except MisfitError as misfit:
                self._learn_from(misfit)
        if has_tried:
            self.tally.change(lambda document: document.update({"credit": document["credit"] - PRICE}))

    def _is_first_here(self) -> bool:
        return self._directory not in self.tally.document["surveyed"]

    def _survey(self) -> list[set[str]]:
        """Guesses at the other files in the source file's directory, which a clean build is about to compile."""
        self.tally.change(lambda document: document["surveyed"].append(self._directory))
        return self._includes().neighbours(self._request.among)

    def _make(self, includes: list[str], headers: set[str], chooser: BaseChooser) -> None:
        """Raises MisfitError."""
        with BaseMaker(self._request, self._flags, set(self._weights), self._disk) as maker:
            draft = maker.draft(includes, headers)
            if any(draft.key == base.key for base in self._bases):
                return
            hides_warnings = self._test(draft)
            base = maker.precompile(draft)
        size = os.path.getsize(base.stem + PRECOMPILED)
        is_too_large = size > self._cache.max_size * _SHARE_OF_CACHE
        unwanted = base if is_too_large else chooser.replaced_by(headers)

        def edit(document: TallyDocument) -> None:
            document["bases"] = [each.key for each in (*self._bases, base) if each is not unwanted]
            document["bytes_per_weight"] = size / base.weight

        self.tally.change(edit)
        if unwanted:
            unwanted.remove(self._cache)
        if is_too_large:
            raise MisfitError("cache_too_small", "", ())
        self._cache.count("cxx.base.made")
        self.base, self.hides_warnings = base, hides_warnings

    def _learn_from(self, misfit: MisfitError) -> None:
        """The earlier compiles never tried these headers, so they are no longer a reason to precompile them."""
        before = self._usable
        self._give_up(misfit)

        def edit(document: TallyDocument) -> None:
            for path in before - self._usable:
                document["users"].pop(path, None)
            if misfit.reason == "not_precompilable":
                document["unfit_headers"].update({path: self._disk.digest(path) for path in misfit.culprits})

        self.tally.change(edit)
