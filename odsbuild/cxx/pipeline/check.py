"""Checks a header by compiling it by itself, once for all the files that have read what it reads.

A skip needs the edited header to give the messages that the file had, and the object that its earlier text gave.
That shows every error and warning, and all that unused code adds to an object, such as a static initialiser.
A compile with slices only needs the whole header to be accepted.
"""

from __future__ import annotations

import os

from odsbuild.cxx.compiler.diagnostics import Messages
from odsbuild.cxx.objects.comparison import differ_only_in_order
from odsbuild.cxx.pipeline.contexts import Effects, HeaderContext, has_seen, located
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import VERSION
from odsbuild.cxx.slicing.edit import Edit
from odsbuild.cxx.slicing.unit import GENERATED, TranslationUnit
from odsbuild.cxx.store.history import StoredCompile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from odsbuild.cxx.pipeline.contexts import CheckDocument
    from odsbuild.cxx.reasons import StoredReason
    from odsbuild.cxx.store.bases import StoredBase


class Checker:
    """The checks that speak for one unit, which may have a `base` already. Methods raise LostError."""

    def __init__(
        self, view: CompileView, unit: TranslationUnit, only_parses: bool = False, base: StoredBase | None = None
    ) -> None:
        self._view = view
        self._unit = unit
        self._only_parses = only_parses
        self._base = base
        compiler = view.request.compiler
        self._minds_comments = compiler.reads_comments or unit.has_hidden_pragmas()
        depth = "parsed" if only_parses else "instances" if view.request.mode.is_exact else "objects"
        self._flags = [VERSION, *compiler.front_end_key(), depth]
        self._flags += [visit.content for visit in unit.visits if visit.kind == GENERATED and self._minds_comments]
        self._passed: list[tuple[HeaderContext, CheckDocument]] = []

    def first_refused(self, numbers: Iterable[int]) -> int:
        """One of those visits whose whole text the compiler does not accept, or 0."""
        unknown = [number for number in self._outermost_first(numbers) if not self._accepts(number, None)]
        return next((number for number in unknown if not self._accepts(number, unknown)), 0)

    def changed_visits(self, edit: Edit) -> list[int]:
        """Those of which the compiler may now say something else."""
        visits = self._unit.visits
        return [
            number
            for number, earlier in edit.changed.items()
            if number and visits[number].fact
            if self._minds_comments or visits[number].fact != edit.old.visits[earlier].fact
        ]

    def objections(self, edit: Edit, stored: StoredCompile) -> list[StoredReason]:
        """Why the changes that the file does not use may matter to it all the same."""
        touched = self._outermost_first([*self.changed_visits(edit), *edit.affected])
        for number in touched:
            passed = [(context, check) for context, check in self._passed if self._place_in(check, number)]
            if all(self._doubt(edit, number, *pair) for pair in passed):
                if why := self._check(edit, number, stored, touched):
                    return [("unused_change_matters", self._unit.visits[number].path, why)]
        return []

    def _accepts(self, number: int, unknown: list[int] | None) -> bool:
        """Whether a stored check has accepted a visit, or else a new one, which also sees the others `unknown`."""

        def shows(check: CheckDocument) -> bool:
            place = self._place_in(check, number)
            return bool(place) and has_seen(check, [place]) and not check["status"]

        if any(shows(check) for _, check in self._passed):
            return True
        for context in self._contexts(number, is_own_only=self._follows_source_text(number)):
            check = context.recall() if unknown is None else context.read()
            if check and unknown and self._place_in(check, number):
                check = context.compile(check, self._only_parses, self._places_in(check, unknown), self._base)
            if check and shows(check):
                self._passed.append((context, check))
                return True
        return False

    def _check(self, edit: Edit, number: int, stored: StoredCompile, touched: list[int]) -> str:
        """Check one of the visits that an edit has `touched`, and return the objection, if any."""
        doubt = ""
        for context in self._contexts(number, is_own_only=False):
            if doubt and context.source_line:
                break  # Checking all of this file's headers twice would cost as much as compiling it.
            if not (check := context.read()) or not self._place_in(check, number):
                continue
            if doubt := self._doubt(edit, number, context, check):
                continue
            seen = None if self._view.request.mode.is_exact else self._places_in(check, touched)
            check = context.compile(check, self._only_parses, seen)
            objection = self._objection(edit, stored, context, check)
            if objection != "" and check["seen"] is not None:
                # The aids may be to blame.
                check = context.compile(check, self._only_parses, None)
                objection = self._objection(edit, stored, context, check)
            if objection is not None:
                self._passed += [] if objection else [(context, check)]
                return objection
        return doubt or "it does not compile apart from this file"

    def _objection(self, edit: Edit, stored: StoredCompile, context: HeaderContext, check: CheckDocument) -> str | None:
        """What a compiled check has against the edit. None if the header needs more of the file around it."""
        earlier = {at: edit.old.visits[old] for new, old in edit.changed.items() if (at := self._place_in(check, new))}
        # What a slice has left out adds nothing to the object.
        changed = edit.affected if edit.minds_callers else edit.unused_changes
        whole = (other for other in changed if self._unit.visits[other].path not in stored.sliced)
        has_other_tokens = any(self._place_in(check, other) for other in whole)
        before = context.effects_of(check, earlier) if has_other_tokens or check["status"] else Effects()
        if before is None:
            return None
        if check["status"]:
            return "the compiler refuses it"
        if not self._has_same_messages(check, stored, context.source_line):
            return "the compiler warns of it"
        after = context.effects_of(check, {}, like=before) if has_other_tokens else Effects()
        return self._objection_to_effects(edit, stored, before, after)

    def _outermost_first(self, numbers: Iterable[int]) -> list[int]:
        """The check of a later header is likely to include the earlier ones."""
        return sorted(set(numbers), key=lambda number: (-self._unit.visits[number].end, number))

    def _contexts(self, number: int, is_own_only: bool) -> Iterator[HeaderContext]:
        """Those that hold the visit, the smallest first. The last is the start of the file's own text."""
        unit = self._unit
        chain = unit.ancestors(number)[:-1]
        if not chain or unit.visits[chain[-1]].is_fragment:
            return
        for at, root in enumerate([] if is_own_only else chain):
            visit = unit.visits[root]
            is_header = (visit.kind != GENERATED and not visit.is_fragment) or not visit.spelling
            if is_header and not any(unit.include_of(each)[2] for each in chain[at:]):
                yield HeaderContext(self._view, unit, root, 0, self._flags)
        if line := unit.include_of(chain[-1])[0]:
            yield HeaderContext(self._view, unit, chain[-1], line, self._flags)

    def _follows_source_text(self, number: int) -> bool:
        """Whether the source file declares something ahead of the visit."""
        line = self._unit.source_line_of(number)
        return any(each.role != roles.INCLUDE and each.first_line < line for each in self._unit.listed(0).declarations)

    def _place_in(self, check: CheckDocument, number: int) -> int:
        """The number of that visit in the check, or 0. A header that is included twice must be so there too."""
        visit = self._unit.visits[number]
        wanted = (os.path.basename(visit.path), visit.fact)
        places = [at for at, pair in enumerate(zip(check["names"], check["facts"], strict=True)) if pair == wanted]
        earlier = sum((each.path, each.fact) == (visit.path, visit.fact) for each in self._unit.visits[:number])
        return places[earlier] if earlier < len(places) else 0

    def _places_in(self, check: CheckDocument, numbers: list[int]) -> list[int]:
        return [place for number in numbers if (place := self._place_in(check, number))]

    def _doubt(self, edit: Edit, number: int, context: HeaderContext, check: CheckDocument) -> str:
        from odsbuild.cxx.doubts.judging import doubt_about
        from odsbuild.cxx.doubts.surroundings import Surroundings

        facts = check["facts"]
        before = set(facts[: check["ends"][self._place_in(check, number)]]) - {""}
        return doubt_about(edit, Surroundings(edit.new, number, before, set(facts) - {""}, context.source_line))

    def _has_same_messages(self, check: CheckDocument, stored: StoredCompile, source_line: int) -> bool:
        """Whether the check's warnings are those that the file had of the same text."""
        messages = Messages(stored.stderr.encode("latin-1"))
        if check["messages"] is None or not messages.is_understood:
            return False
        source = os.path.realpath(self._view.request.command.source)
        # The file's own code may instantiate a template of those headers, which the check does not.
        messages.diagnostics = [
            each
            for each in messages.diagnostics
            if each.requester[1] <= source_line or os.path.realpath(each.requester[0]) != source
        ]
        own = [
            row
            for row in located(messages)
            if row[0].startswith("<")
            or os.path.basename(row[0]) in check["names"]
            or (row[0] == source and row[1] <= source_line)
        ]
        # The compiler warns of a sliced header only where it is kept, and then names a part.
        sliced = set(map(os.path.realpath, stored.sliced))
        theirs = [row for row in check["messages"] if row[0] not in sliced]
        # With a base, it may say nothing of the command line.
        is_aided = check["seen"] is not None
        ours, theirs = (sorted(row for row in rows if not (is_aided and row[0][:1] == "<")) for rows in (own, theirs))
        return ours == theirs

    def _objection_to_effects(self, edit: Edit, stored: StoredCompile, before: Effects, after: Effects | None) -> str:
        if after is None or not differ_only_in_order(before.content, after.content):
            return "it changes what the header adds to an object"
        virtuals = after.virtuals
        # In a symbol, each name follows its length.
        if before.virtuals != virtuals or any(f"{len(name)}{name}" in virtuals for name in edit.affected_names):
            return "the optimiser may inline it at a virtual call"
        if not (after.content and self._view.request.mode.is_exact):
            return ""
        from odsbuild.cxx.pipeline.instance_order import objection_to_order

        return objection_to_order(self._view, edit, stored, before, after)
