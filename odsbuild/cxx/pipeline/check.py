"""Checks a header by compiling it by itself, once for all the files that have read what it reads.

A skip needs the edited header to give the messages that the file had, and the object that its earlier text gave.
That shows every error and warning, and all that unused code adds to an object, such as a static initialiser.
A compile with slices only needs the whole header to be accepted.
"""

from __future__ import annotations

import os

from odsbuild.cxx.compiler.diagnostics import Messages
from odsbuild.cxx.objects.comparison import differ_only_in_order
from odsbuild.cxx.pipeline.view import View
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import VERSION
from odsbuild.cxx.slicing.edit import Edit
from odsbuild.cxx.slicing.surroundings import Surroundings
from odsbuild.cxx.slicing.unit import GENERATED, WRITTEN, TranslationUnit
from odsbuild.cxx.store.history import StoredCompile
from odsbuild.cxx.store.parts import write_in_place
from odsbuild.cxx.text.preprocessed import Preprocessed
from odsbuild.support.files import FileLock, read_bytes, remove
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, TypedDict

    from odsbuild.cxx.reasons import StoredReason

    class CheckDocument(TypedDict):
        """One context that was preprocessed, and perhaps compiled. A cache entry of the kind `context` lists some."""

        names: list[str]  # of the files that it read, in the order in which they began
        facts: list[str]
        ends: list[int]
        status: int | None  # None until it has been compiled
        messages: list[list[Any]] | None  # each one's path, line, column and text; None if they are not understood


_KIND, _OBJECT_KIND = "context", "effects"
_MOST_CHECKS = 16
# The same for every context, since the object holds it.
_SOURCE_NAME = "odsbuild-check.cpp"


class _Context:
    """A source file that holds the visit `root` of a unit and no more than it needs.

    That is one #include line. With a `source_line`, it is the unit's own source file up to the line that leads there.
    """

    def __init__(self, view: View, unit: TranslationUnit, root: int, source_line: int, flags: list[str]) -> None:
        visit, source = unit.visits[root], view.request.command.source
        self.root = root
        self.source_line = source_line
        self.arguments = list(view.request.command.flags)
        self.facts = {each.fact for each in unit.visits[1 : visit.end]} | {""}
        if source_line:
            closing = b"\n" + b"}" * unit.include_of(root)[2] + b"\n"
            self.text = b"\n".join((view.disk.read(source) or b"").split(b"\n")[:source_line]) + closing
            opening = b" ".join(b" ".join(unit.store.text(unit.visits[0].text).split(b"\n")[:source_line]).split())
        else:
            self.text = opening = os.fsencode(f"#include {visit.spelling}\n") if visit.spelling else b""
        includer = unit.visits[visit.parent].path
        beside = includer[: includer.rfind("/") + 1] + visit.spelling[1:-1]
        if source_line or (visit.spelling.startswith('"') and os.path.normpath(beside) == os.path.normpath(visit.path)):
            self.arguments = ["-iquote", os.path.dirname(includer) or ".", *self.arguments]
        inside = [each.fact for each in unit.visits[root : visit.end] if each.kind == GENERATED and each.parent == root]
        self.key = digest_fields(*flags, opening.decode("latin-1"), visit.fact, *inside)


class Checker:
    """The checks that speak for one unit. With `base` options they only parse. Its methods raise LostError."""

    def __init__(self, view: View, unit: TranslationUnit, base: list[str] | None = None) -> None:
        self._view = view
        self._request = request = view.request
        self._unit = unit
        self._base = base
        self._flags = [VERSION, *request.compiler.front_end_key(), "objects" if base is None else str(bool(base))]
        if request.compiler.reads_comments or unit.has_hidden_pragmas():
            self._flags += [visit.content for visit in unit.visits if visit.kind == GENERATED]
        self._source = request.workspace.temporary(_SOURCE_NAME)
        self._passed: list[tuple[_Context, CheckDocument]] = []
        self._read: tuple[_Context, Preprocessed, TranslationUnit] | None = None

    def accepts(self, numbers: list[int]) -> bool:
        """Whether the compiler accepts the whole text of those visits."""
        for number in self._outermost_first(numbers):
            if not any(self._has(check, number) for _, check in self._passed):
                for context in self._contexts(number, is_own_first=self._follows_source_text(number)):
                    if (check := self._outline(context)) and self._compiled(context, check)["status"] == 0:
                        self._passed.append((context, check))
                        break
                else:
                    return False
        return True

    def objections(self, edit: Edit, stored: StoredCompile) -> list[StoredReason]:
        """Why the changes that the file does not use may matter to it all the same."""
        visits, minds_comments = self._unit.visits, self._request.compiler.reads_comments
        minds_comments = minds_comments or self._unit.has_hidden_pragmas()
        changed = [
            number
            for number, earlier in edit.changed.items()
            if visits[number].fact and (minds_comments or visits[number].fact != edit.old.visits[earlier].fact)
        ]
        for number in self._outermost_first([*changed, *edit.affected]):
            passed = [pair for pair in self._passed if self._has(pair[1], number)]
            if all(self._doubt(edit, number, *pair) for pair in passed) and (why := self._check(edit, number, stored)):
                return [("unused_change_matters", visits[number].path, why)]
        return []

    def _check(self, edit: Edit, number: int, stored: StoredCompile) -> str:
        """Check one visit of an edit, and return the objection, if any."""
        doubt = ""
        for context in self._contexts(number, is_own_first=False):
            if doubt and context.source_line:
                break  # Checking all of this file's headers twice would cost as much as compiling it.
            if (check := self._outline(context)) is None or not self._has(check, number):
                continue
            if doubt := self._doubt(edit, number, context, check):
                continue
            check = self._compiled(context, check)
            inside = [other for other in edit.unused_changes if self._has(check, other)]
            before = self._earlier_object(context, check, edit) if inside or check["status"] else b""
            if before is None:
                continue  # It needs more of the file around it.
            if check["status"]:
                return "the compiler refuses it"
            if not self._has_same_messages(context, check, stored):
                return "the compiler warns of it"
            after = self._object_of(context, check["facts"]) if inside else b""
            if after is None or not (before == after or differ_only_in_order(before, after)):
                return "it changes what the header adds to an object"
            self._passed.append((context, check))
            return ""
        return doubt or "it does not compile apart from this file"

    def _outermost_first(self, numbers: list[int]) -> list[int]:
        """The check of a later header is likely to include the earlier ones."""
        return sorted(set(numbers), key=lambda number: (-self._unit.visits[number].end, number))

    def _contexts(self, number: int, is_own_first: bool) -> Iterator[_Context]:
        """Those that hold the visit, the smallest first."""
        unit = self._unit
        chain = unit.ancestors(number)[:-1]
        if not chain or unit.visits[chain[-1]].is_fragment:
            return
        for at, root in enumerate([] if is_own_first else chain):
            is_at_file_scope = not any(unit.include_of(each)[2] for each in chain[at:])
            is_header = unit.visits[root].kind != GENERATED and not unit.visits[root].is_fragment
            if is_at_file_scope and (is_header or not unit.visits[root].spelling):
                yield _Context(self._view, unit, root, 0, self._flags)
        if line := unit.include_of(chain[-1])[0]:
            yield _Context(self._view, unit, chain[-1], line, self._flags)

    def _follows_source_text(self, number: int) -> bool:
        """Whether the source file declares something ahead of the visit."""
        line = self._unit.include_of(self._unit.ancestors(number)[-2])[0]
        return any(each.role != roles.INCLUDE and each.first_line < line for each in self._unit.listed(0).declarations)

    def _has(self, check: CheckDocument, number: int) -> bool:
        return self._place_in(check, number) > 0

    def _place_in(self, check: CheckDocument, number: int) -> int:
        visit = self._unit.visits[number]
        wanted = (os.path.basename(visit.path), visit.fact)
        places = [at for at, pair in enumerate(zip(check["names"], check["facts"], strict=True)) if pair == wanted]
        # A header that is included twice must be so in the check too.
        earlier = sum((each.path, each.fact) == (visit.path, visit.fact) for each in self._unit.visits[:number])
        return places[earlier] if earlier < len(places) else 0

    def _doubt(self, edit: Edit, number: int, context: _Context, check: CheckDocument) -> str:
        facts = check["facts"]
        before = set(facts[: check["ends"][self._place_in(check, number)]]) - {""}
        return Surroundings(edit, number, before, set(facts) - {""}, context.source_line).doubt()

    def _outline(self, context: _Context) -> CheckDocument | None:
        """The context's check, if it reads only what the file has read. It may not have been compiled yet."""
        if check := self._known(context):
            return check
        if self._request.notes.get(_KIND, digest_fields(context.key, "misfit")) or not (read := self._read_in(context)):
            return None
        visits = read[1].visits
        check = {
            "names": [os.path.basename(visit.path) for visit in visits],
            "facts": ["", *(visit.fact for visit in visits[1:])],
            "ends": [visit.end for visit in visits],
            "status": None,
            "messages": None,
        }
        if self._unit.visits[context.root].fact not in check["facts"]:
            # By itself it expands to something else, which the next file need not find out again.
            self._request.notes.put(_KIND, digest_fields(context.key, "misfit"), {"checks": []})
        with self._lock(context):
            self._save(context, check)
        return check if context.facts.issuperset(check["facts"]) else None

    def _compiled(self, context: _Context, check: CheckDocument) -> CheckDocument:
        with self._lock(context):
            check = next((each for each in self._all(context) if each["facts"] == check["facts"]), check)
            has_object = self._base is not None or check["status"] or self._object_of(context, check["facts"])
            if check["status"] is not None and has_object:
                return check
            compiler, output = self._request.compiler, f"{self._source}.o" if self._base is None else ""
            self._request.cache.count("cxx.checked")
            write_in_place(self._source, context.text)
            finished = compiler.check([*(self._base or ()), *context.arguments, self._source], output)
            if finished.status and self._base:
                finished = compiler.check([*context.arguments, self._source])
            messages = Messages(finished.stderr)
            check["status"] = finished.status
            check["messages"] = _located(messages) if messages.is_understood else None
            # A signal, or an edit meanwhile, says nothing of this text.
            if finished.status >= 0 and self._is_current(context):
                self._keep_object(context, check["facts"], output)
                self._save(context, check)
            return check

    def _earlier_object(self, context: _Context, check: CheckDocument, edit: Edit) -> bytes | None:
        """What the context compiles to with the text that the file had before the edit. None if it does not."""
        earlier = {self._place_in(check, number): edit.old.visits[old] for number, old in edit.changed.items()}
        earlier.pop(0, None)
        facts = [earlier[at].fact if at in earlier else fact for at, fact in enumerate(check["facts"])]
        with self._lock(context):
            if self._object_of(context, facts) is None and (read := self._read_in(context)):
                preprocessed, alone = read
                if [visit.fact for visit in alone.visits[1:]] != check["facts"][1:]:
                    return None
                texts = {preprocessed.visits[at]: self._unit.store.text(visit.text) for at, visit in earlier.items()}
                rewritten = preprocessed.rewritten(lambda visit: texts[visit] if visit in texts else visit.lined_text())
                self._request.cache.count("cxx.checked")
                write_in_place(self._source, rewritten)
                finished = self._request.compiler.check_preprocessed(self._source, f"{self._source}.o")
                if finished.status >= 0:
                    self._keep_object(context, facts, f"{self._source}.o")
            return self._object_of(context, facts) or None

    def _has_same_messages(self, context: _Context, check: CheckDocument, stored: StoredCompile) -> bool:
        """Whether the check's warnings are those that the file had of the same text."""
        messages = Messages(stored.stderr.encode("latin-1"))
        if check["messages"] is None or not messages.is_understood:
            return False
        names, source = set(check["names"]), os.path.realpath(self._request.command.source)
        own = [
            row
            for row in _located(messages)
            if row[0].startswith("<")
            or os.path.basename(row[0]) in names
            or (row[0] == source and row[1] <= context.source_line)
        ]
        # The compiler warns of a sliced header only where it is kept, and then names a part.
        sliced = set(map(os.path.realpath, stored.sliced))
        return sorted(own) == sorted(row for row in check["messages"] if row[0] not in sliced)

    def _read_in(self, context: _Context) -> tuple[Preprocessed, TranslationUnit] | None:
        if self._read is None or self._read[0] is not context:
            write_in_place(self._source, context.text)
            finished = self._request.compiler.preprocess([*context.arguments, self._source, "-w"])
            preprocessed = Preprocessed(finished.stdout)
            alone = self._view.unit_of(preprocessed, b"") if preprocessed.visits and not finished.status else None
            if alone is None or not self._is_current(context):
                return None
            self._read = (context, preprocessed, alone)
        return self._read[1:]

    def _is_current(self, context: _Context) -> bool:
        visits = self._unit.visits[: self._unit.visits[context.root].end]
        return not self._view.has_changed([visit.path for visit in visits if visit.kind in (WRITTEN, GENERATED)])

    def _known(self, context: _Context) -> CheckDocument | None:
        return next((check for check in self._all(context) if context.facts.issuperset(check["facts"])), None)

    def _all(self, context: _Context) -> list[CheckDocument]:
        return list((self._request.notes.get(_KIND, context.key) or {}).get("checks", []))

    def _save(self, context: _Context, check: CheckDocument) -> None:
        checks = self._all(context)
        if check["status"] is not None or all(each["facts"] != check["facts"] for each in checks):
            others = [each for each in checks if each["facts"] != check["facts"]]
            self._request.notes.put(_KIND, context.key, {"checks": [check, *others][:_MOST_CHECKS]})

    def _object_key(self, context: _Context, facts: list[str]) -> str:
        return digest_fields(*self._flags, context.text.decode("latin-1"), *facts)

    def _object_of(self, context: _Context, facts: list[str]) -> bytes | None:
        """Empty if the context does not compile with those facts, and None if that is not known."""
        notes = self._request.notes
        entry = notes.get(_OBJECT_KIND, self._object_key(context, facts))
        return notes.get_blob(entry["object"]) if entry else None

    def _keep_object(self, context: _Context, facts: list[str], path: str) -> None:
        if path:
            notes = self._request.notes
            notes.put(
                _OBJECT_KIND, self._object_key(context, facts), {"object": notes.put_blob(read_bytes(path) or b"")}
            )
            remove(path)

    def _lock(self, context: _Context) -> FileLock:
        """One launcher checks, and the others wait for its verdict."""
        return FileLock(os.path.join(self._request.state.directory, "work", f"check-{context.key[:2]}"))


def _located(messages: Messages) -> list[list[Any]]:
    """The driver's own have no line, and are about the command."""
    return [
        [each.path if each.path.startswith("<") else os.path.realpath(each.path), each.line, each.column, each.text]
        for each in messages.diagnostics
        if each.line
    ]
