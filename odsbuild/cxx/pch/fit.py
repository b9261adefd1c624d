"""The test of whether a file may have a base: with it, the compiler must see the tokens that it sees without.

The file has been preprocessed plainly. Each header of the base must be in that output, with the tokens that it has in
the base. Then the file is preprocessed again after only the base's macros, which is quick, since the include guards
are among them. That gives what the compiler will read after the base, and it must be the rest of the plain output.
"""

from __future__ import annotations

import os

from odsbuild.cxx.pch.applicant import Applicant
from odsbuild.cxx.pch.flags import macro_named_by
from odsbuild.cxx.reasons import MisfitError
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.store.bases import MACROS, STANDARD_TEXT, StoredBase
from odsbuild.cxx.text.directives import is_read_once, tested_names
from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.preprocessed import (
    INCLUDE_LINE,
    FileVisit,
    Preprocessed,
    code_lines,
    has_code,
    macros_changed_in,
)
from odsbuild.cxx.text.scopes import ScopeTracker, enclosed_headers
from odsbuild.cxx.text.words import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class Fit(TypedDict):
        """What the test has shown of a file that passed it."""

        hides_warnings: bool  # whether it includes a header of the base with some turned off, which the base cannot do
        # The files whose code comes before a header of the base, each with the last such line. The source has no name.
        overtaken: dict[str, int]
        keeps_order: bool  # whether only outside headers change places


# The last line of a base's file of macros. All that the preprocessor prints before it stands for the base.
END_OF_MACROS = b"odsbuild_end_of_base"

_BLANKS = b" \t\n"


class FitTest:
    """The test of one base for an applicant that includes all its headers. Raises MisfitError."""

    def __init__(self, applicant: Applicant, base: StoredBase) -> None:
        self._applicant = applicant
        self._base = base
        self._plain = applicant.plain
        self._flags = applicant.flags
        self._disk = applicant.disk
        # Standard headers may be included in any order, and then a declaration moves from one to another.
        self._shifted: set[str] = set()
        # The other headers of the base that the file reads again after it.
        self._repeated: set[str] = set()
        self._is_standard = applicant.is_standard
        made_with = [*self._flags.shared_macros, *(base.project["macros"] if base.project else ())]
        self._late_macro_flags = set(self._flags.macros).difference(made_with)
        self.fit: Fit = {"hides_warnings": False, "overtaken": {}, "keeps_order": False}
        self._check_macro_flags()
        surplus = self._check_headers()
        after_base, rest = self._preprocess_after_base(applicant.request)
        self._check_rest(rest, surplus)
        self._check_standard_headers(rest)
        self._check_twins(rest)
        self._check_enclosed()
        self._check_places()
        self._check_order()
        # Whether the test holds whatever the file has below its head. It does if the same macros are defined there,
        # and nothing else is known of them: neither an earlier value, nor whether they have been used.
        count = len(INCLUDE_LINE.findall(applicant.head)) if applicant.unit else 0
        self.holds_for_any_body = (
            bool(count)
            and self._plain.macros_after(count) == after_base.macros_after(count)
            and not applicant.request.compiler.minds_macros
            and not any(b"push_macro" in (self._disk.read(path) or b"") for path in rest if not self._is_standard(path))
        )

    def _check_macro_flags(self) -> None:
        """The compiler applies the options that the base lacks after it, so the base must leave those macros alone."""
        macros = self._base.read(MACROS)
        for flag in self._late_macro_flags:
            if os.fsencode(f"\n#undef {macro_named_by(flag)}\n") in macros:
                raise MisfitError("macro_clash", flag, self._setters_of({macro_named_by(flag)}, 0))

    def _check_headers(self) -> dict[str, list[FileVisit]]:
        """Match each visit in the base with one of the file's. Returns the file's others that have tokens."""
        surplus = {}
        differing = []
        for path, visits in self._plain.by_path.items():
            expected = list(self._base.document["fingerprints"].get(path, ()))
            others = []
            for visit in visits:
                if (fingerprint := visit.fingerprint()) in expected:
                    expected.remove(fingerprint)
                elif fingerprint:
                    others.append(visit)
            if others:
                surplus[path] = others
            if expected and self._is_standard(path):
                self._shifted.add(path)
            elif expected:
                differing.append(path)
        if differing:
            raise MisfitError("header_differs", differing[0], differing)
        return surplus

    def _preprocess_after_base(self, request: CompileRequest) -> tuple[Preprocessed, dict[str, list[FileVisit]]]:
        command, macros = request.command, self._base.stem + MACROS
        finished = request.compiler.preprocess(["-include", macros, *command.arguments])
        preprocessed = Preprocessed(finished.stdout)
        ends = (index for index, (_, text) in enumerate(preprocessed.runs) if END_OF_MACROS in text)
        end = next(ends, None)
        # A message that names the macros is about one that the file defines in another way.
        if finished.status or end is None or os.fsencode(os.path.basename(macros)) in finished.stderr:
            raise MisfitError("macro_clash", command.source, self._setters_of(words(finished.stderr), 0))
        if finished.stderr != self._plain.messages:
            raise MisfitError("doubtful_warning", command.source, self._sources_of(self._plain.messages))
        rest: dict[str, list[FileVisit]] = {}
        for visit in preprocessed.visits:
            if (visit.position > end or visit.parent is None) and visit.fingerprint():
                rest.setdefault(visit.path, []).append(visit)
        return preprocessed, rest

    def _check_rest(self, rest: dict[str, list[FileVisit]], surplus: dict[str, list[FileVisit]]) -> None:
        for path in dict.fromkeys([*surplus, *rest]):
            before, after = surplus.get(path, []), rest.get(path, [])
            if path in self._base.inputs:
                # What it does to macros outside its guard shows in the tokens of the other files.
                before, after = ([visit for visit in visits if visit.has_code()] for visits in (before, after))
            if _same_tokens(before, after):
                if after and not self._is_standard(path):
                    self._repeated.add(path)
            elif self._is_standard(path):
                self._shifted.add(path)
            else:
                raise MisfitError("text_differs", path, self._culprits_for(path, before, after))

    def _check_standard_headers(self, rest: dict[str, list[FileVisit]]) -> None:
        """Those that differ must hold the same lines between them, and test no macro that only the file sets."""
        if not self._shifted:
            return
        others = (path for path in rest if path not in self._base.inputs and not self._is_standard(path))
        macros = set(map(os.fsdecode, macros_changed_in(b"".join(_text_of(rest[path]) for path in others))))
        macros.update(map(macro_named_by, self._late_macro_flags))
        if swayed := sorted(path for path in self._shifted if not macros.isdisjoint(self._tested_in(path))):
            raise MisfitError("header_differs", swayed[0], self._base.inputs.keys() & swayed or self._base.inputs)
        text, places = self._base.read(STANDARD_TEXT), self._base.document["standard_lines"]
        before, after = {}, {}
        for path in self._shifted:
            start, end = places.get(path, (0, 0))
            before[path] = _lines_in(_text_of(self._plain.by_path.get(path, [])))
            after[path] = _lines_in(text[start:end] + _text_of(rest.get(path, [])))
        if odd := set[bytes]().union(*before.values()) ^ set[bytes]().union(*after.values()):
            paths = sorted(path for path in self._shifted if not odd.isdisjoint(before[path] | after[path]))
            raise MisfitError("header_differs", paths[0], self._base.inputs.keys() & paths or self._base.inputs)

    def _check_twins(self, rest: dict[str, list[FileVisit]]) -> None:
        """GCC takes a header with `#pragma once` for a precompiled one that has the same bytes, and passes over it."""
        inputs, disk = self._base.inputs, self._disk
        others = {disk.digest(path) for path in rest if path not in inputs}
        if twins := [path for path, seen in inputs.items() if seen in others and is_read_once(disk.read(path) or b"")]:
            raise MisfitError("text_differs", twins[0], twins)

    def _check_enclosed(self) -> None:
        """The base's own headers must enclose one another as they do in the file."""
        inputs = self._base.inputs
        found = enclosed_headers(self._plain, lambda path: path in inputs and not self._is_standard(path))
        pairs = set(map(tuple, found)) ^ set(map(tuple, self._base.document["enclosed"]))
        if misplaced := sorted(path for path, _ in pairs if path in inputs):
            raise MisfitError("not_at_file_scope", misplaced[0], misplaced)

    def _check_places(self) -> None:
        inputs = self._base.inputs
        entries = [
            visit
            for visit in self._plain.visits
            if visit.path in inputs
            and visit.path not in self._repeated
            and not (visit.parent and visit.parent.path in inputs)
            and (visit is self._plain.by_path[visit.path][0] or visit.has_code())
        ]
        tracker = ScopeTracker()
        misplaced = []
        position = 0
        for entry in entries:
            # The base's own text was looked at when it was made.
            runs = self._plain.runs[position : entry.position]
            tracker.read(
                b"".join(
                    text
                    for visit, text in runs
                    if visit.path in self._repeated or not (visit.path in inputs or self._is_standard(visit.path))
                )
            )
            position = entry.position
            self.fit["hides_warnings"] |= bool(tracker.warnings)
            if not tracker.is_at_file_scope:
                misplaced.append(entry.path)
        if misplaced:
            raise MisfitError("not_at_file_scope", misplaced[0], misplaced)
        for visit in self._plain.visits:
            if visit.position < position and visit.path not in inputs and not self._is_standard(visit.path):
                count = sum(each is visit for each, _ in self._plain.runs[visit.position : position])
                if any(map(has_code, visit.runs[:count])):
                    line = visit.origins[count - 1][1] + visit.runs[count - 1].count(b"\n")
                    self.fit["overtaken"][visit.path if visit.parent else ""] = line

    def _check_order(self) -> None:
        base = self._base
        is_prefix = list(base.inputs) == list(self._plain.by_path)[1 : len(base.inputs) + 1]
        self.fit["keeps_order"] = not self.fit["overtaken"] and (is_prefix or not base.is_of_project)
        if self._applicant.unit and (self.fit["overtaken"] or not is_prefix):
            from odsbuild.cxx.pch.order import OrderTest

            if misplaced := OrderTest(self._applicant, base.document["order"].split()).misplaced():
                raise MisfitError("order_matters", next(iter(misplaced.values())), misplaced)

    def _sources_of(self, printed: bytes) -> set[str]:
        """The base's headers that the messages name. All, if they name none."""
        return {path for path in self._base.inputs if os.fsencode(f"{path}:") in printed} or set(self._base.inputs)

    def _culprits_for(self, path: str, before: list[FileVisit], after: list[FileVisit]) -> set[str]:
        """The headers whose macros may be what changed the text of that file."""
        if path in self._base.inputs:
            return {path}
        visits = self._plain.by_path.get(path)
        lines = [set(_text_of(each).split(b"\n")) for each in (before, after)]
        lost, gained = words(b" ".join(lines[0] - lines[1])), words(b" ".join(lines[1] - lines[0]))
        return self._setters_of((lost - gained) | self._tested_in(path), visits[0].position if visits else 0)

    def _tested_in(self, path: str) -> set[str]:
        return tested_names(self._disk.read(path) or b"")

    def _setters_of(self, macros: set[str], position: int) -> set[str]:
        """The base's headers that define or undefine one of the macros, from that position on. All, if none does."""
        setters = {
            visit.path
            for visit, text in self._plain.runs[position:]
            if visit.path in self._base.inputs and not macros.isdisjoint(map(os.fsdecode, macros_changed_in(text)))
        }
        return setters or set(self._base.inputs)


def _text_of(visits: list[FileVisit]) -> bytes:
    return b"".join(visit.text() for visit in visits)


def _lines_in(text: bytes) -> set[bytes]:
    return {line.translate(None, _BLANKS) for line in code_lines(text)}


def _same_tokens(first: list[FileVisit], second: list[FileVisit]) -> bool:
    return len(first) == len(second) and all(map(are_alike, first, second))


def are_alike(first: FileVisit, second: FileVisit) -> bool:
    """Whether they have the same tokens. GCC puts blanks around a system header's macros, and a base's are such."""
    if first.fingerprint() == second.fingerprint():
        return True
    texts = first.text(), second.text()
    if texts[0].translate(None, _BLANKS) != texts[1].translate(None, _BLANKS):
        return False
    try:
        one, other = (MaskedText(text.decode("latin-1"), is_preprocessed=True).literals(0, len(text)) for text in texts)
    except NotUnderstoodError:
        return False
    return one == other and words(texts[0]) == words(texts[1])
