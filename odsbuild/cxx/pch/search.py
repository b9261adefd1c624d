"""Finds the base for one compile: the heaviest stored one that fits, or a new one if that would pay."""

from __future__ import annotations

import os
from collections.abc import Callable

from odsbuild.cxx.pch.applicant import Applicant, name_of_source
from odsbuild.cxx.pch.choosing import LEAST_WEIGHT, BaseChooser
from odsbuild.cxx.pch.shelf import BaseShelf
from odsbuild.cxx.pch.tally import PRICE, MakingLock
from odsbuild.cxx.reasons import MisfitError
from odsbuild.cxx.store.bases import HEADER, PRECOMPILED, StoredBase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pch.tally import TallyDocument

# A larger base would push the objects, or itself, out of the cache.
_SHARE_OF_CACHE = 0.25
# Each draft after the first leaves out the headers that spoilt the one before.
_MOST_DRAFTS = 4
# After waiting this often for bases that turn out to be of no use to it, a compile queues for the lock.
_MOST_WAITS = 2
# A file that is compiled this often with the same headers is being edited. With no base at all, one less will do.
_EDITING = 3
# A preamble must pay within this many more edits, for each time that the file has been compiled.
_EDITS_TO_COME = 2
# The kinds of base that a compile may make.
_OUTSIDE, _PROJECT, _PREAMBLE = "outside", "project", "preamble"
_SHARED = [_OUTSIDE, _PROJECT]


class BaseSearch:
    """The search for one applicant's base. Its methods raise NotPreprocessedError and LostError.

    `files_to_come` gives the other source files that the same edit to an op will compile, or None after any other edit.
    """

    def __init__(self, applicant: Applicant, files_to_come: Callable[[], list[str] | None]) -> None:
        self._applicant = applicant
        self._cache = applicant.request.cache
        self._flags = applicant.flags
        self._files_to_come = files_to_come
        self.shelf = BaseShelf(applicant)

    def run(self) -> None:
        """Leave the base on the `shelf`, or else a reason with the applicant."""
        applicant = self._applicant
        if applicant.weight_beyond(None) < LEAST_WEIGHT:
            return
        if self.shelf.take_known(LEAST_WEIGHT) and applicant.is_repeat:
            return
        if not self.shelf.base:
            self.shelf.take_best()
            if self._cache.mode != "on":
                applicant.reason = applicant.reason if applicant.findings["unfit"] else ("cache_read_only", "")
                return
            with MakingLock(self._cache, self._flags.family) as lock:
                self._improve(lock)
        self.shelf.tally.add_compile(applicant.name, set(self.shelf.usable_names().values()), applicant.is_repeat)
        applicant.save()

    def imitate(self, model: StoredBase) -> None:
        """Take a base of the same headers as one that was made for other flags, whether or not it pays."""
        text = model.read(HEADER)
        with MakingLock(self._cache, self._flags.family) as lock:
            lock.take(waits=True)
            self._catch_up(text)
            if not self.shelf.base:
                chooser = self._chooser(_PROJECT if model.is_of_project else _OUTSIDE, is_final=False)
                try:
                    self._make(text, set(model.inputs), None, chooser, lock)
                except MisfitError as misfit:
                    self._applicant.reason = (misfit.reason, misfit.subject)

    def _improve(self, lock: MakingLock) -> None:
        """Make the bases that would pay, or wait for another compile to."""
        for turn in range(_MOST_WAITS + 1):
            has_news = self.shelf.has_news or self._unsurveyed()
            kinds = [_PREAMBLE] if self._is_edited() else _SHARED
            if self.shelf.base and not (has_news or any(map(self._may_pay, kinds))):
                return
            if lock.take(waits=turn == _MOST_WAITS and not self.shelf.base):
                self._catch_up()
                self._survey()
                if self._is_edited():
                    self._consider_preamble(lock)
                else:
                    for kind in _SHARED:
                        # It may come in two layers.
                        self._consider_making(kind, lock)
                        self._consider_making(kind, lock)
                return
            if self.shelf.base:
                return  # It is quicker to go on than to wait for a better one.
            lock.wait_until_free()
            self._flags.find_group()
            self._look_again()

    def _catch_up(self, text: bytes | None = None) -> None:
        """Look again, now that the lock is held and no base is half made."""
        applicant = self._applicant
        outside = (path for path in applicant.weights if not applicant.is_own(path))
        self._flags.learn_macros(lambda: [applicant.disk.read(path) or b"" for path in outside])
        self._look_again(text)
        self.shelf.remove_spoilt()

    def _look_again(self, text: bytes | None = None) -> None:
        if self.shelf.tally.group == self._flags.group:
            self.shelf.tally.read()
        else:
            self._applicant.usable = set(self._applicant.weights)
            self.shelf = BaseShelf(self._applicant)
        self.shelf.take_best(text)

    def _unsurveyed(self) -> dict[str, str]:
        """By directory, a name among the source files that a clean build is about to compile."""
        request, surveyed = self._applicant.request, self.shelf.tally.document["surveyed"]
        places = {os.path.dirname(os.path.abspath(path)): path for path in (request.among, request.whole_source)}
        return {directory: path for directory, path in places.items() if directory not in surveyed}

    def _survey(self) -> None:
        """Put guesses at those files in the tally."""
        applicant = self._applicant
        if unsurveyed := self._unsurveyed():
            guesses = {
                name_of_source(source): set(map(applicant.tally_name, headers))
                for among in unsurveyed.values()
                for source, headers in applicant.graph.neighbours(among).items()
            }
            self.shelf.tally.add_guesses(unsurveyed, guesses)

    def _is_edited(self) -> bool:
        return self._applicant.compiles + (not self.shelf.base) >= _EDITING

    def _may_pay(self, kind: str) -> bool:
        """A first answer, for which the file need not be preprocessed."""
        return bool(self._wanted(kind, self._chooser(kind, is_final=False)))

    def _chooser(self, kind: str, is_final: bool) -> BaseChooser:
        applicant, document = self._applicant, self.shelf.tally.document
        unfit = {path: document["unfit_headers"][path] for path in applicant.usable & document["unfit_headers"].keys()}
        applicant.leave_out(path for path, content in unfit.items() if applicant.disk.digest(path) == content)
        headers = set(applicant.usable)
        if kind == _OUTSIDE:
            own = set(filter(applicant.is_own, headers))
            # An outside header that includes one of the project's is no more stable than that.
            headers = applicant.graph.without(headers, own) if is_final else headers - own
        room = self._cache.max_size * _SHARE_OF_CACHE / (document["bytes_per_weight"] or 1)
        return BaseChooser(applicant, self.shelf, headers, room, applicant.graph if is_final else None)

    def _wanted(self, kind: str, chooser: BaseChooser) -> set[str]:
        """The headers of the base of that kind that should be made, if any."""
        applicant, present = self._applicant, self.shelf.base
        if kind == _PREAMBLE:
            is_wanted = applicant.weight_beyond(present) >= LEAST_WEIGHT and not chooser.lacks_room
            return set(applicant.usable) if is_wanted and self._pays_in_edits(chooser.price_of_all()) else set()
        if self.shelf.tally.document["credit"] < (PRICE if kind == _OUTSIDE else 0):
            applicant.reason = ("too_many_made", "")
            return set()
        best = chooser.best_headers()
        if not best and chooser.lacks_room:
            applicant.reason = ("cache_too_small", "")
        if kind == _PROJECT and not any(map(applicant.is_own, best)):
            return set()
        # The edit of an op must not wait for a base that only later builds would gain from.
        if best and present and (sources := self._files_to_come()) is not None:
            files = self.shelf.tally.bits_of(set(map(name_of_source, sources)) - {applicant.name})
            return best if chooser.pays_within(best, files, present) else set()
        return best

    def _pays_in_edits(self, price: float) -> bool:
        """Whether the edits that are still to be expected make up for a preamble. With no base, they always do."""
        applicant, present = self._applicant, self.shelf.base
        return not present or applicant.weight_beyond(present) * applicant.compiles * _EDITS_TO_COME >= price

    def _consider_preamble(self, lock: MakingLock) -> None:
        applicant, before = self._applicant, self.shelf.base
        # What spoilt a shared base may do no harm in the file's own order.
        applicant.usable = set(applicant.weights)
        self._consider_making(_PREAMBLE, lock)
        applicant.compiles = 0
        if (made := self.shelf.base) and made is not before:
            self.shelf.tally.add_preamble(made.key)

    def _consider_making(self, kind: str, lock: MakingLock) -> None:
        applicant, price = self._applicant, 0
        for _ in range(_MOST_DRAFTS):
            if not self._may_pay(kind):
                break
            applicant.leave_out_unreachable()
            chooser = self._chooser(kind, is_final=True)
            headers, parent = self._plan(kind, chooser)
            if not headers:
                break
            if parent and not self.shelf.is_sound(parent):
                self.shelf.remove_spoilt()
                continue
            lines = applicant.graph.roots(headers, parent.inputs if parent else ())[0]
            price = max(price, PRICE // 4 if parent else PRICE) if kind == _OUTSIDE else price
            try:
                self._make(parent.read(HEADER) + lines if parent else lines, headers, parent, chooser, lock)
                break
            except MisfitError as misfit:
                self._learn_from(misfit)
                price += PRICE // 4
        if price:
            self.shelf.tally.change(lambda document: document.update({"credit": document["credit"] - price}))

    def _plan(self, kind: str, chooser: BaseChooser) -> tuple[set[str], StoredBase | None]:
        """The headers of the base that is to be made, if any, and the base that it is a layer on."""
        applicant = self._applicant
        headers = applicant.graph.roots(self._wanted(kind, chooser))[1]
        if kind != _PREAMBLE:
            return (headers, chooser.parent_for(headers)) if chooser.pays(headers) else (set(), None)
        # A true prefix cannot change the program, so it is preferred to a layer wherever it pays too.
        is_prefix = applicant.starts_with_its_headers and self._pays_in_edits(chooser.price_of_all(may_be_layer=False))
        return headers, None if is_prefix else chooser.parent_for(headers)

    def _make(
        self, text: bytes, headers: set[str], parent: StoredBase | None, chooser: BaseChooser, lock: MakingLock
    ) -> None:
        """Raises MisfitError."""
        from odsbuild.cxx.pch.making import BaseMaker

        with BaseMaker(self._applicant, headers, parent, lock) as maker:
            draft = maker.draft(text, self.shelf.tally_names)
            if any(draft.key == base.key for base in self.shelf.bases):
                return
            fit = self.shelf.test(draft)
            base = maker.precompile(draft)
        size = os.path.getsize(base.stem + PRECOMPILED)
        if not parent:
            self.shelf.tally.change(lambda document: document.update({"bytes_per_weight": size / base.weight}))
        if size > self._cache.max_size * _SHARE_OF_CACHE:
            base.remove(self._cache)
            raise MisfitError("cache_too_small", "", headers)
        self._cache.count("cxx.base.made")
        self.shelf.add(base, fit, chooser.replaced_by(headers))

    def _learn_from(self, misfit: MisfitError) -> None:
        """The earlier compiles never tried these headers, so they are no longer a reason to precompile them."""
        applicant, before = self._applicant, self._applicant.usable
        applicant.give_up(misfit)
        if misfit.reason in ("hides_warning", "late_overload"):
            return  # That is down to this file's own code.

        def edit(document: TallyDocument) -> None:
            for name in map(self.shelf.tally_names.__getitem__, before - applicant.usable):
                document["users"].pop(name, None)
            if misfit.reason == "not_precompilable":
                document["unfit_headers"].update({path: applicant.disk.digest(path) for path in misfit.culprits})

        self.shelf.tally.change(edit)
