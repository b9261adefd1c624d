"""Whether the project's own code means the same when a base puts some headers first.

This finds the pairs of texts that change places. They may, if neither declares anything that the other could find.
LLVM's, MLIR's and the standard headers are not tested against one another.
"""

from __future__ import annotations

from odsbuild.cxx.pch.applicant import Applicant
from odsbuild.cxx.pch.incomplete_classes import IncompleteClasses
from odsbuild.cxx.pch.library_order import LibraryOrder
from odsbuild.cxx.pch.name_table import name_table_of
from odsbuild.cxx.pch.passage import Passage
from odsbuild.cxx.pch.written_order import WrittenOrder
from odsbuild.cxx.text.preprocessed import FileVisit, Preprocessed, has_code
from odsbuild.support.hashing import digest_fields


def order_of(preprocessed: Preprocessed, applicant: Applicant) -> list[str]:
    """A word for each visit, in the order in which their code begins."""
    visits = dict.fromkeys(visit for visit, text in preprocessed.runs if has_code(text))
    return [_word_for(visit, applicant) for visit in visits]


def _word_for(visit: FileVisit, applicant: Applicant) -> str:
    """The text of a standard header varies with what came before it."""
    return (digest_fields(visit.path) if applicant.is_standard(visit.path) else visit.fingerprint())[:10]


class OrderTest:
    """The test of a base whose visits have that `order`. Raises LostError."""

    def __init__(self, applicant: Applicant, order: list[str]) -> None:
        assert applicant.unit
        self._unit = unit = applicant.unit
        own = {at for at, visit in enumerate(unit.visits) if not at or applicant.is_own(visit.path)}
        self._passages = {at: Passage(unit, at) for at in sorted(own.union(unit.tracked_but_llvms()))}
        self._table, self._incomplete = name_table_of(unit), IncompleteClasses(unit)
        self._written = WrittenOrder(unit, self._table, self._incomplete, self._passages)
        self._in_library = self._table.rows.keys() - own
        # By a visit's number and the first visit that it does not know. With None, it knows those above it in the base.
        self._library_tests: dict[tuple[int, int | None], tuple[Passage, LibraryOrder]] = {}
        plain = applicant.plain
        numbers = {plain.visits[number]: number for number in (*self._passages, *self._in_library)}
        places: dict[str, list[int]] = {}
        for rank, word in reversed(list(enumerate(order))):
            places.setdefault(word, []).append(rank)
        # Those visits that have code, in their plain order, each with its place in the base. The rest follows.
        self._ranks: dict[int, int] = {}
        for visit in dict.fromkeys(visit for visit, text in plain.runs if visit in numbers and has_code(text)):
            self._ranks[numbers[visit]] = (places.get(_word_for(visit, applicant)) or [len(order)]).pop()

    def misplaced(self) -> dict[str, str]:
        """The base's headers that may not go first, each with the place of a declaration that is the reason."""
        found: dict[str, str] = {}
        earlier: list[int] = []
        written: list[int] = []
        for moved, rank in self._ranks.items():
            settled: set[int] = set()
            for number in written if moved in self._in_library else earlier:
                if self._ranks[number] > rank and (place := self._objection(number, moved, settled)):
                    found[self._unit.visits[moved].path] = place
                    break
                if self._ranks[number] < rank and number not in self._in_library:
                    settled.add(number)
            earlier.append(moved)
            written += [] if moved in self._in_library else [moved]
        return found

    def _objection(self, passed: int, moved: int, settled: set[int]) -> str:
        """The place of a declaration that could tell if one visit went ahead of the other."""
        if passed in self._in_library:
            return self._objection_to_library(passed, moved, None)
        if moved in self._in_library:
            return self._objection_to_library(moved, passed, self._bound(passed, moved))
        first, second = self._above(passed, self._bound(passed, moved)), self._passages[moved]
        for one, other in ((first, second), (second, first)):
            if clash := self._written.clash(one, other, settled):
                return f"{one.path}:{clash.first_line}"
        return first.path if first.may_run and second.may_run else ""

    def _objection_to_library(self, header: int, number: int, bound: int | None) -> str:
        if (number, bound) not in self._library_tests:
            if bound is None:
                passage = self._passages[number]
                known = frozenset(at for at in self._table.everything if self._rank_of(at) <= self._ranks[number])
            else:
                passage, known = self._above(number, bound), frozenset(range(bound))
            test = LibraryOrder(self._unit, self._table, self._incomplete, passage, known)
            self._library_tests[number, bound] = passage, test
        passage, test = self._library_tests[number, bound]
        if clash := test.clash(header):
            return f"{passage.path}:{clash.first_line}"
        return passage.path if passage.may_run and self._table.rows[header].starters else ""

    def _bound(self, passed: int, moved: int) -> int:
        """The first visit below all the code that `moved` goes ahead of: a child of `passed`, or its end."""
        chain = self._unit.ancestors(moved)
        return chain[chain.index(passed) - 1] if passed in chain else self._unit.visits[passed].end

    def _above(self, number: int, bound: int) -> Passage:
        if bound == self._unit.visits[number].end:
            return self._passages[number]
        return Passage(self._unit, number, self._unit.include_of(bound)[0])

    def _rank_of(self, number: int) -> int:
        """A generated part of a library's header goes with that header."""
        while number and number not in self._ranks:
            number = self._unit.visits[number].parent
        return self._ranks.get(number, 0)
