"""A small source file that holds one header, and what the compiler makes of it. Files share that through the cache."""

from __future__ import annotations

import os
from functools import cache

from odsbuild.cxx.compiler.diagnostics import Messages
from odsbuild.cxx.compiler.instances import MARKS
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.slicing.unit import GENERATED, WRITTEN, TranslationUnit, Visit
from odsbuild.cxx.store.parts import write_in_place
from odsbuild.cxx.text.preprocessed import Preprocessed
from odsbuild.support.files import FileLock, read_bytes, remove
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    from odsbuild.cxx.pipeline.aids import Aids
    from odsbuild.cxx.store.bases import StoredBase

    class CheckDocument(TypedDict):
        """One reading of a context, which may have been compiled. A cache entry of the kind `context` lists some."""

        names: list[str]  # of the files that it read, in the order in which they began
        facts: list[str]
        ends: list[int]
        status: int | None  # None until it has been compiled
        messages: list[list[Any]] | None  # as `located` gives them, or None if they are not understood
        seen: list[int] | None  # if it had aids, the visits that its verdict is about


_KIND, _OBJECT_KIND = "context", "effects"
_EXPANDED = "expanded"
_MOST_CHECKS = 16
# The same for every context, since the object holds it.
_SOURCE_NAME = "odsbuild-check.cpp"
_MARKS_NAME = "odsbuild-marks"


class Effects:
    """What one version of a context compiles to. The `content` of its object is empty if it does not compile."""

    def __init__(
        self, content: bytes = b"", virtuals: str = "", instances: str = "", is_expanded: bool = False
    ) -> None:
        self.content = content
        # The symbols of its virtual functions, and the blob that lists its instances.
        self.virtuals = virtuals
        self.instances = instances
        # Whether it was made from preprocessed text.
        self.is_expanded = is_expanded


class HeaderContext:
    """The context of the visit `root` of a unit, under the `flags` that make up its key. Raises LostError.

    It is one #include line. With a `source_line`, it is the unit's own source file up to the line that leads there.
    """

    def __init__(self, view: CompileView, unit: TranslationUnit, root: int, source_line: int, flags: list[str]) -> None:
        self._view, self._unit, self._root, self._flags = view, unit, unit.visits[root], flags
        self._notes, self._compiler = view.request.notes, view.request.compiler
        self.source_line = source_line
        self._source = view.request.workspace.temporary(_SOURCE_NAME)
        self._object = f"{self._source}.o"
        self._marks = MARKS if view.request.mode.is_exact else b""
        self._arguments = [*view.request.command.flags, self._source]
        self._preprocessed: Preprocessed | None = None
        self._own_unit: TranslationUnit | None = None
        visit, includer = self._root, unit.visits[self._root.parent].path
        if source_line:
            lines = (view.disk.read(includer) or b"").split(b"\n")[:source_line]
            self._text = b"\n".join([*lines, b"}" * unit.include_of(root)[2], b""])
            tokens = b" ".join(unit.store.text(unit.visits[0].text).split(b"\n")[:source_line]).split()
        else:
            self._text = os.fsencode(f"#include {visit.spelling}\n") if visit.spelling else b""
            tokens = self._text.split()[:1]  # The fact tells which header it is, however its name is spelled.
        beside = includer[: includer.rfind("/") + 1] + visit.spelling[1:-1]
        if source_line or (visit.spelling.startswith('"') and os.path.normpath(beside) == os.path.normpath(visit.path)):
            self._arguments[:0] = ["-iquote", os.path.dirname(includer) or "."]
        inside = [each.fact for each in unit.visits[root : visit.end] if each.kind == GENERATED and each.parent == root]
        self._key = digest_fields(*flags, b" ".join(tokens).decode("latin-1"), visit.fact, *inside)

    def recall(self) -> CheckDocument | None:
        """A stored reading, if the file has read all of that too."""
        return next(filter(self._is_within_file, self._stored()), None)

    def read(self) -> CheckDocument | None:
        """What it reads, if the file has read all of that too."""
        with self._lock():
            if known := self.recall():
                return known
            checks = self._stored()
            # If the header expands to something else by itself, it does so for this file too.
            if any(self._root.fact not in check["facts"] for check in checks) or not (alone := self._alone()):
                return None
            check: CheckDocument = {
                "names": [os.path.basename(visit.path) for visit in alone.visits],
                "facts": _facts_of(alone),
                "ends": [visit.end for visit in alone.visits],
                "status": None,
                "messages": None,
                "seen": None,
            }
            if all(each["facts"] != check["facts"] for each in checks):
                self._save(check)
        return check if self._is_within_file(check) else None

    def compile(
        self, check: CheckDocument, only_parses: bool, seen: list[int] | None, base: StoredBase | None = None
    ) -> CheckDocument:
        """The check with its verdict on the visits that are to be `seen`. With None, it has no aids and sees all."""
        with self._lock():
            check = next((each for each in self._stored() if each["facts"] == check["facts"]), check)
            if has_seen(check, seen):
                return check
            self._view.request.cache.count("cxx.checked")
            output = "" if only_parses else self._object
            aids = None
            if seen is not None and (only_parses or self._may_aid_objects()) and (alone := self._alone_as(check)):
                seen = sorted({*seen, *(check["seen"] or ())})
                aids = self._aids(alone, seen, base)
            aiding = aids.options if aids else []
            text = self._write_source()
            dumping = self._dumping_flags() if output else []
            # A dump lacks what was precompiled, and GCC's is then empty. So `effects_of` compiles the whole text.
            is_kept = output and not (self._compiler.sanitizes or (dumping and self._view.precompiled_headers()))
            finished = self._compiler.check([*aiding, *(dumping if is_kept else ()), *self._arguments], output)
            check["seen"] = seen if aiding and not finished.status else None
            if aiding and finished.status:  # Only a check without aids can refuse a header.
                finished = self._compiler.check(self._arguments, output)
            messages = Messages(finished.stderr)
            if aids and check["seen"] is not None:
                messages.diagnostics = [each for each in messages.diagnostics if not aids.have_caused(each)]
            check["status"], check["messages"] = finished.status, located(messages) if messages.is_understood else None
            # A signal, or an edit meanwhile, says nothing of this text.
            if finished.status >= 0 and self._is_current():
                if is_kept:
                    self._keep_object([*check["facts"], str(check["seen"])], text)
                self._save(check)
            return check

    def effects_of(
        self, check: CheckDocument, earlier: dict[int, Visit], like: Effects | None = None
    ) -> Effects | None:
        """Those with the `earlier` text of some visits, by number, and fit to compare with `like`. None if it fails."""
        facts = [earlier[at].fact if at in earlier else fact for at, fact in enumerate(check["facts"])]
        seen = check["seen"] if self._may_aid_objects() else None
        facts.append(str(seen))
        must_expand = like and like.is_expanded and self._compiler.minds_macro_calls
        with self._lock():
            effects = None if must_expand else self._stored_effects(facts)
            if not (effects := effects or self._stored_effects(facts := [*facts, _EXPANDED])):
                if not (expanded := self._expanded(check, earlier, seen)):
                    return None
                options, text = expanded
                self._view.request.cache.count("cxx.checked")
                write_in_place(self._source, text := text + self._marks)
                if self._compiler.check_preprocessed(self._source, self._object, options).status >= 0:
                    self._keep_object(facts, text)
                effects = self._stored_effects(facts)
        return effects if effects and effects.content else None

    def _expanded(
        self, check: CheckDocument, earlier: dict[int, Visit], seen: list[int] | None
    ) -> tuple[list[str], bytes] | None:
        """Its preprocessed text with the `earlier` visits in it, after the options to compile that with."""
        if not (alone := self._alone_as(check)):
            return None
        preprocessed = self._output()
        # What is not to be seen differs in no token.
        earlier = {at: visit for at, visit in earlier.items() if seen is None or at in seen}
        texts = {preprocessed.visits[at]: self._unit.store.text(visit.text) for at, visit in earlier.items()}
        if seen is None:
            return self._dumping_flags(), preprocessed.rewritten(texts)
        for at, visit in earlier.items():
            alone = alone.with_text(at, alone.visits[at].path, visit.text, visit.content)
        return self._aids(alone, seen).expanded(texts)

    def _aids(self, alone: TranslationUnit, seen: list[int], base: StoredBase | None = None) -> Aids:
        from odsbuild.cxx.pipeline.aids import Aids

        write_in_place(self._source, self._text)
        return Aids(self._view, self._arguments, alone, self._output(), seen, base)

    def _may_aid_objects(self) -> bool:
        """A dump must have all the text, and preprocessed text cannot have the sanitizers that a base has."""
        return not (self._compiler.sanitizes or self._dumping_flags())

    def _write_source(self) -> bytes:
        """Write the text that is to be compiled, and return it."""
        text = self._text
        if self._marks:
            # The compiler warns of nothing in a system header.
            marks = self._view.request.workspace.temporary(_MARKS_NAME)
            write_in_place(marks, b"#pragma GCC system_header" + self._marks)
            text += f'#include "{_MARKS_NAME}"\n'.encode()
        write_in_place(self._source, text)
        return text

    def _stored_effects(self, facts: list[str]) -> Effects | None:
        entry = self._notes.get(_OBJECT_KIND, self._object_key(facts))
        if not entry or (content := self._notes.get_blob(entry["object"])) is None:
            return None
        return Effects(content, entry["virtuals"], entry["instances"], _EXPANDED in facts)

    def _output(self) -> Preprocessed:
        if self._preprocessed is None:
            write_in_place(self._source, self._text)
            finished = self._compiler.preprocess([*self._arguments, "-w"])
            self._preprocessed = Preprocessed(b"" if finished.status else finished.stdout)
        return self._preprocessed

    def _alone(self) -> TranslationUnit | None:
        """Its own unit. None if the preprocessor fails."""
        self._own_unit = self._own_unit or self._view.unit_of(self._output())
        return self._own_unit if self._is_current() else None

    def _alone_as(self, check: CheckDocument) -> TranslationUnit | None:
        """Its own unit, if that is still as the check has it."""
        return alone if (alone := self._alone()) and _facts_of(alone) == check["facts"] else None

    def _is_within_file(self, check: CheckDocument) -> bool:
        return {"", *(each.fact for each in self._unit.visits[1 : self._root.end])}.issuperset(check["facts"])

    def _is_current(self) -> bool:
        visits = self._unit.visits[: self._root.end]
        return not self._view.has_changed([visit.path for visit in visits if visit.kind in (WRITTEN, GENERATED)])

    def _stored(self) -> list[CheckDocument]:
        return list((self._notes.get(_KIND, self._key) or {}).get("checks", []))

    def _save(self, check: CheckDocument) -> None:
        others = [each for each in self._stored() if each["facts"] != check["facts"]]
        self._notes.put(_KIND, self._key, {"checks": [check, *others][:_MOST_CHECKS]})

    def _object_key(self, facts: list[str]) -> str:
        return digest_fields(*self._flags, self._text.decode("latin-1"), *facts)

    def _dumping_flags(self) -> list[str]:
        return self._compiler.dumping_flags(self._object, self._unit.store.text(self._unit.macros))

    def _keep_object(self, facts: list[str], source: bytes) -> None:
        """`source` is the text that was compiled."""

        @cache
        def texts_of(path: str) -> list[list[bytes]]:
            if path == self._source:
                return [source.split(b"\n")]
            visits = self._output().visits
            return [each.lined_text().split(b"\n") for each in visits if path.endswith(each.path)]

        virtuals, instances = self._compiler.take_dump(self._object, texts_of)
        blob, put = read_bytes(self._object) or b"", self._notes.put_blob
        entry = {"object": put(blob), "virtuals": virtuals, "instances": put(instances)}
        self._notes.put(_OBJECT_KIND, self._object_key(facts), entry)
        remove(self._object)

    def _lock(self) -> FileLock:
        """One launcher does the work, and the others wait for it."""
        return FileLock(os.path.join(self._view.request.state.directory, "work", f"check-{self._key[:2]}"))


def has_seen(check: CheckDocument, numbers: list[int] | None) -> bool:
    """Whether it has a verdict on the whole text of those visits, or with None of all."""
    seen = check["seen"]
    return check["status"] is not None and (seen is None or (numbers is not None and set(seen).issuperset(numbers)))


def _facts_of(alone: TranslationUnit) -> list[str]:
    return ["", *(visit.fact for visit in alone.visits[1:])]


def located(messages: Messages) -> list[list[Any]]:
    """The place, the text and the requesting line of each. The driver's own have no place, and are left out."""
    return [
        # The line of a -D option tells only how many others the command has.
        [each.path, 0, 0, each.text]
        if each.path.startswith("<")
        else [os.path.realpath(each.path), each.line, each.column, each.text, os.path.basename(path), line]
        for each in messages.diagnostics
        if each.line or each.path.startswith("<")
        for path, line in [each.requester]
    ]
