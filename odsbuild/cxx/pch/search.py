"""Finds the base for one compile: the heaviest stored one that fits, or a new one if that would pay."""

from __future__ import annotations

import os
from collections.abc import Callable

from odsbuild.cxx.pch.applicant import Applicant, name_of_source
from odsbuild.cxx.pch.choosing import LEAST_WEIGHT, BaseChooser
from odsbuild.cxx.pch.tally import PRICE, HeaderTally, MakingLock
from odsbuild.cxx.reasons import MisfitError
from odsbuild.cxx.store.bases import HEADER, PRECOMPILED, StoredBase
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pch.fit import Fit
    from odsbuild.cxx.pch.tally import TallyDocument

# A larger base would push the objects, or itself, out of the cache.
_SHARE_OF_CACHE = 0.25
# Each draft after the first leaves out the headers that spoilt the one before.
_MOST_DRAFTS = 4
# After waiting this often for bases that turn out to be of no use to it, a compile queues for the lock.
_MOST_WAITS = 2
# A file that is compiled this often with the same headers is being edited. With no base at all, one less will do.
_EDITING = 3
# The kinds of base that a compile may make. A preamble has all the headers of the file.
_OUTSIDE, _PROJECT, _PREAMBLE = "outside", "project", "preamble"


class BaseSearch:
    """The search for one applicant's base. Its methods raise NotPreprocessedError and LostError.

    `files_to_come` gives the other source files that the same edit to an op will compile, or None after any other edit.
    """

    def __init__(self, applicant: Applicant, files_to_come: Callable[[], list[str] | None]) -> None:
        self._applicant = applicant
        self._request = request = applicant.request
        self._cache = request.cache
        self._flags = applicant.flags
        self._disk = applicant.disk
        self._files_to_come = files_to_come
        self._all_weights = dict(applicant.weights)
        self._among = [request.among, request.whole_source]
        self._start()
        # Why there is no base, if there is none: the last word of a counter's name, and what it is about.
        self.reason = tuple(applicant.findings["reason"]) or ("not_worth_it", "")

    def _start(self) -> None:
        self.tally = HeaderTally(self._cache, self._flags.group)
        self._applicant.weights.update(self._all_weights)
        self._bases: list[StoredBase] = []
        self._unfit: set[str] = set()
        # The stored bases that are of no more use to anyone, each with the reason.
        self._spoilt: dict[StoredBase, str] = {}
        # The base, with what its test has shown.
        self.found: tuple[StoredBase, Fit] | None = None

    def run(self) -> None:
        """Set `found`, or else `reason`."""
        applicant = self._applicant
        if self._missing_weight() < LEAST_WEIGHT:
            return
        for key in reversed(applicant.findings["fits"]):
            known = StoredBase.load(self._cache, key) if key in self.tally.document["bases"] else None
            if known and self._missing_weight(known) < LEAST_WEIGHT and self._try(known):
                if applicant.name not in self.tally.document["files"]:
                    self.tally.add_compiles({applicant.name: set(map(applicant.tally_name, applicant.weights))}, 1)
                return
        self._take_stored()
        if self._cache.mode != "on":
            self.reason = self.reason if self._unfit else ("cache_read_only", "")
            return
        with MakingLock(self._cache, self._flags.family) as lock:
            for turn in range(_MOST_WAITS + 1):
                has_news = self._unfit or self._spoilt or self._unsurveyed()
                if self.found and not (has_news or any(self._choose(kind)[1] for kind in set(self._kinds()))):
                    break
                if lock.take(waits=turn == _MOST_WAITS and not self.found):
                    self._catch_up()
                    self._survey()
                    for kind in self._kinds():
                        self._consider_making(kind, lock)
                    break
                if self.found:
                    break  # It is quicker to go on than to wait for a better one.
                lock.wait_until_free()
                self._flags.find_group()
                self._look_again()
            self.tally.add_compiles({applicant.name: set(map(applicant.tally_name, applicant.weights))}, 1)
        applicant.findings["reason"] = list(self.reason)
        applicant.save()

    def imitate(self, model: StoredBase) -> None:
        """Take a base of the same headers as one that was made for other flags, whether or not it pays."""
        text, headers = model.read(HEADER), set(model.inputs)
        with MakingLock(self._cache, self._flags.family) as lock:
            lock.take(waits=True)
            self._catch_up(text)
            if self.found is None:
                try:
                    self._make(
                        text, headers, None, self._choose(_PROJECT if model.is_of_project else _OUTSIDE)[0], lock
                    )
                except MisfitError as misfit:
                    self.reason = (misfit.reason, misfit.subject)

    def note_failure(self, base: StoredBase) -> None:
        """Remember that this text of the source file compiles only without the base."""
        self.tally.change(lambda document: document["failures"].append(self._failure_with(base)))

    def _failure_with(self, base: StoredBase) -> str:
        return digest_fields(base.key, self._disk.digest(self._request.command.source))

    def _missing_weight(self, base: StoredBase | None = None) -> int:
        held = base.inputs if base else {}
        return sum(weight for path, weight in self._applicant.weights.items() if path not in held)

    def _catch_up(self, text: bytes | None = None) -> None:
        """Look again, now that the lock is held and no base is half made."""
        outside = (path for path in self._all_weights if not self._applicant.is_own(path))
        self._flags.learn_macros(lambda: [self._disk.read(path) or b"" for path in outside])
        self._look_again(text)
        self._remove_spoilt()

    def _remove_spoilt(self) -> None:
        for base, why in self._spoilt.items():
            self._cache.count(f"cxx.base.{why}")
            base.remove(self._cache)
        self._spoilt = {}

    def _look_again(self, text: bytes | None = None) -> None:
        if self.tally.group == self._flags.group:
            self.tally.read()
        else:
            self._start()
        self._take_stored(text)

    def _take_stored(self, text: bytes | None = None) -> None:
        self._bases = self.tally.stored_bases()
        self._spoilt = {}
        for base in list(self._bases):
            if self.found and self.found[0].key == base.key:
                return
            may_fit = base.key not in self._unfit and self._applicant.weights.keys() >= base.inputs.keys()
            if may_fit and self._flags.suit(base) and (text is None or text == base.read(HEADER)) and self._try(base):
                return

    def _is_sound(self, base: StoredBase) -> bool:
        if flaw := base.flaw(self._cache, self._disk):
            self._spoilt[base] = flaw
            self._bases = [each for each in self._bases if each is not base]
        return base not in self._spoilt

    def _try(self, base: StoredBase) -> bool:
        if not self._is_sound(base):
            return False
        if self._failure_with(base) in self.tally.document["failures"]:
            self.reason = ("failed_before", "")
            return False
        try:
            self.found = base, self._test(base)
        except MisfitError as misfit:
            self._unfit.add(base.key)
            self._give_up(misfit)
            return False
        return True

    def _test(self, base: StoredBase) -> Fit:
        """Raises MisfitError."""
        fits = self._applicant.findings["fits"]
        if base.key not in fits:
            from odsbuild.cxx.pch.fit import FitTest

            test = FitTest(self._applicant, base)
            if not test.holds_for_any_body:
                return test.fit
            fits[base.key] = test.fit
        return fits[base.key]

    def _give_up(self, misfit: MisfitError) -> None:
        self.reason = (misfit.reason, misfit.subject)
        self._applicant.leave_out(misfit.culprits)

    def _kinds(self) -> list[str]:
        """Those that this compile may make, in order. An outside base may come in two layers."""
        compiles = self._applicant.findings["compiles"][self._applicant.name]
        return [_PREAMBLE] if compiles + (not self.found) >= _EDITING else [_OUTSIDE, _OUTSIDE, _PROJECT]

    def _choose(self, kind: str, is_final: bool = False) -> tuple[BaseChooser, set[str]]:
        """The chooser, and the headers of the base that it would have made, if any. Only a final choice is exact."""
        applicant, document, present = self._applicant, self.tally.document, self.found[0] if self.found else None
        unfit = applicant.weights.keys() & document["unfit_headers"]
        applicant.leave_out(path for path in unfit if self._disk.digest(path) == document["unfit_headers"][path])
        headers, own = set(applicant.weights), set(filter(applicant.is_own, applicant.weights))
        if kind == _OUTSIDE:
            # An outside header that includes one of the project's is no more stable than that.
            headers = applicant.graph.without(headers, own) if is_final else headers - own
        room = self._cache.max_size * _SHARE_OF_CACHE / (document["bytes_per_weight"] or 1)
        # An outside base must pay by itself, since it is what is left after an edit to the project's headers.
        bases = [base for base in self._bases if base.key not in self._unfit]
        bases = [base for base in bases if kind != _OUTSIDE or not base.is_of_project]
        needed = {key for base in self._bases for key in base.ancestors}
        graph = applicant.graph if is_final else None
        chooser = BaseChooser(
            applicant, self.tally, bases, headers, kind != _OUTSIDE and bool(own), room, graph, needed
        )
        if kind == _PREAMBLE:
            is_wanted = self._missing_weight(present) >= LEAST_WEIGHT and self._missing_weight() <= room
            return chooser, headers if is_wanted else set()
        if document["credit"] < (PRICE if kind == _OUTSIDE else 0):
            self.reason = ("too_many_made", "")
            return chooser, set()
        best = chooser.best_headers()
        if not best and room < sum(applicant.weights[path] for path in headers - own):
            self.reason = ("cache_too_small", "")
        if kind == _PROJECT and best.isdisjoint(own):
            return chooser, set()
        # The edit of an op must not wait for a base that only later builds would gain from.
        if best and present and (sources := self._files_to_come()) is not None:
            files = self.tally.bits_of(set(map(name_of_source, sources)))
            return chooser, best if chooser.pays_within(best, files, present) else set()
        return chooser, best

    def _consider_making(self, kind: str, lock: MakingLock) -> None:
        applicant, price = self._applicant, 0
        for _ in range(_MOST_DRAFTS):
            if not self._choose(kind)[1]:
                break
            applicant.leave_out_unreachable()
            chooser, headers = self._choose(kind, is_final=True)
            headers = applicant.graph.roots(headers)[1]
            if not (headers if kind == _PREAMBLE else chooser.pays(headers)):
                break
            # A true prefix cannot change the program, which is worth compiling the outside headers again.
            parent = None if kind == _PREAMBLE and applicant.starts_with_its_headers else chooser.parent_for(headers)
            if parent and not self._is_sound(parent):
                self._remove_spoilt()
                continue
            price = max(price, PRICE // 4 if parent else PRICE) if kind == _OUTSIDE else price
            text = (parent.read(HEADER) if parent else b"") + applicant.graph.roots(
                headers, parent.inputs if parent else ()
            )[0]
            try:
                self._make(text, headers, parent, chooser, lock)
                break
            except MisfitError as misfit:
                self._learn_from(misfit)
                price += PRICE // 4
        if kind == _PREAMBLE:
            applicant.findings["compiles"][applicant.name] = 0
        elif price:
            self.tally.change(lambda document: document.update({"credit": document["credit"] - price}))

    def _unsurveyed(self) -> dict[str, str]:
        """By directory, a name among the source files that a clean build is about to compile."""
        places = {os.path.dirname(os.path.abspath(path)): path for path in self._among}
        return {
            directory: path for directory, path in places.items() if directory not in self.tally.document["surveyed"]
        }

    def _survey(self) -> None:
        """Put guesses at those files in the tally."""
        applicant, known = self._applicant, self.tally.document["files"]
        if unsurveyed := self._unsurveyed():
            guesses = {
                name: set(map(applicant.tally_name, headers))
                for among in unsurveyed.values()
                for source, headers in applicant.graph.neighbours(among).items()
                if (name := name_of_source(source)) not in known
            }
            self.tally.change(lambda document: document["surveyed"].extend(unsurveyed))
            self.tally.add_compiles(guesses, 0)

    def _make(
        self, text: bytes, headers: set[str], parent: StoredBase | None, chooser: BaseChooser, lock: MakingLock
    ) -> None:
        """Raises MisfitError."""
        from odsbuild.cxx.pch.making import BaseMaker

        with BaseMaker(self._applicant, headers, parent, lock) as maker:
            draft = maker.draft(text)
            if any(draft.key == base.key for base in self._bases):
                return
            fit = self._test(draft)
            base = maker.precompile(draft)
        size = os.path.getsize(base.stem + PRECOMPILED)
        is_too_large = size > self._cache.max_size * _SHARE_OF_CACHE
        unwanted = base if is_too_large else chooser.replaced_by(headers)
        self._bases = [each for each in (*self._bases, base) if each is not unwanted]

        def edit(document: TallyDocument) -> None:
            document["bases"] = [each.key for each in self._bases]
            document["bytes_per_weight"] = document["bytes_per_weight"] if parent else size / base.weight

        self.tally.change(edit)
        if unwanted:
            unwanted.remove(self._cache)
        if is_too_large:
            raise MisfitError("cache_too_small", "", headers)
        self._cache.count("cxx.base.made")
        if (
            not self.found
            or base.weight >= self.found[0].weight
            or self.found[0].key not in self.tally.document["bases"]
        ):
            self.found = base, fit

    def _learn_from(self, misfit: MisfitError) -> None:
        """The earlier compiles never tried these headers, so they are no longer a reason to precompile them."""
        before = set(self._applicant.weights)
        self._give_up(misfit)

        def edit(document: TallyDocument) -> None:
            for path in before - self._applicant.weights.keys():
                document["users"].pop(self._applicant.tally_name(path), None)
            if misfit.reason == "not_precompilable":
                document["unfit_headers"].update({path: self._disk.digest(path) for path in misfit.culprits})

        self.tally.change(edit)
