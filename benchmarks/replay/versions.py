"""A file's unit with other versions of some headers in it. Each of those is preprocessed by itself."""

from __future__ import annotations

import os
import re
import tempfile
from functools import cache
from pathlib import Path

from benchmarks.replay.units import SharedStore, SourceFile
from odsbuild.cache.store import Cache
from odsbuild.cxx.slicing.unit import GENERATED, TranslationUnit, Visit
from odsbuild.cxx.text.macros import MacroTable
from odsbuild.cxx.text.preprocessed import INCLUDE_LINE, Preprocessed
from odsbuild.cxx.text.words import words
from odsbuild.support.hashing import digest, digest_fields

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*([<"][^\n]*?[>"])', re.MULTILINE)
_MARK = re.compile(rb"[ \t]*__replayed_include_(\d+)__")
_OWN_MACRO = re.compile(rb"#[ \t]*(?:define|undef)[ \t]+(\w+)")


class NotReplayedError(Exception):
    """What the launcher would see cannot be worked out. The arguments are the header, and why."""


class Version:
    """One content of a header."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.digest = digest(content)
        self.words = words(content)
        self.own_macros = set(map(bytes.decode, _OWN_MACRO.findall(content)))


class Rewriter:
    """Puts versions of headers into units. `kept` remembers what the preprocessor made of them."""

    def __init__(self, store: SharedStore, kept: Cache) -> None:
        self._store = store
        self._kept = kept
        self._texts: dict[str, str] = {}
        self._present = cache(lambda path: Version(store.disk.read(path) or b""))
        self._is_faithful: dict[tuple[str, str], bool] = {}

    def units(self, file: SourceFile, edits: dict[str, tuple[Version, Version]]) -> list[TranslationUnit]:
        """The file's unit before the edits to those paths, and after. Raises NotReplayedError."""
        assert file.unit
        present = file.unit
        macros = MacroTable(self._store.text(present.macros))
        units = [TranslationUnit(self._store, list(present.visits), present.macros, "") for _ in range(2)]
        for number, visit in enumerate(present.visits):
            if visit.path in edits:
                self._try_out(file, visit, macros)
                for unit, version in zip(units, edits[visit.path], strict=True):
                    unit.visits[number] = past = Visit(*unit.visits[number].row())
                    past.text, past.content = self._expand(file, visit, version, macros), version.digest
                    self._store.read_past(past, version.content)
                    unit.refresh_fact(past)
                    self._attach_children(present, unit, number)
        return units

    def forget(self) -> None:
        self._texts.clear()
        self._store.forget_past()

    def _try_out(self, file: SourceFile, visit: Visit, macros: MacroTable) -> None:
        """The newest version must come out as it did in the whole file."""
        key = (visit.text, self._expand(file, visit, self._present(visit.path), macros))
        if key not in self._is_faithful:
            real, alone = (INCLUDE_LINE.sub(rb"\n#include \1", b"\n" + self._store.text(blob)) for blob in key)
            self._is_faithful[key] = b"".join(real.split()) == b"".join(alone.split())
        if not self._is_faithful[key]:
            raise NotReplayedError(visit.path, "it expands to something else by itself")

    def _expand(self, file: SourceFile, visit: Visit, version: Version, macros: MacroTable) -> str:
        """The blob of the version's lined text."""
        definitions = b""
        for name in sorted(macros.reach_of(version.words & macros.names) & macros.names):
            # Its includes are not read, so what they define is given too.
            is_own = visit.kind == GENERATED or name in version.own_macros
            bodies = (macros.body_at(name, mark) for mark in (visit.marks[:1] if is_own else visit.marks[::-1]))
            if (body := next((each for each in bodies if each is not None), None)) is not None:
                definitions += b"#define %s%s\n" % (name.encode(), body)
        request, name = file.view.request, os.path.basename(visit.path)
        flags = request.command.toolchain_arguments
        key = digest_fields(request.toolchain.release, *flags, name, version.digest, digest(definitions))
        if key not in self._texts:
            output = self._kept.get_blob((self._kept.get("alone", key) or {}).get("output", ""))
            if output is None:
                output = _preprocess(file, name, version.content, definitions)
                self._kept.put("alone", key, {"output": self._kept.put_blob(output)})
            if not output:
                raise NotReplayedError(visit.path, "it cannot be preprocessed by itself")
            names = _INCLUDE.findall(version.content)
            text = Preprocessed(output).visits[0].lined_text()
            self._texts[key] = self._store.add_text(_MARK.sub(lambda mark: b"#include " + names[int(mark[1])], text))
        return self._texts[key]

    def _attach_children(self, present: TranslationUnit, unit: TranslationUnit, number: int) -> None:
        """Find the line of this version that each listed child is from. Without one, it counts as a forced include."""
        now, then = (INCLUDE_LINE.findall(b"\n" + self._store.text(u.visits[number].text)) for u in (present, unit))
        for at in range(number + 1, present.visits[number].end) if now != then else ():
            if (visit := unit.visits[at]).parent == number and visit.is_listed:
                places = [ordinal for ordinal, name in enumerate(then) if name == now[visit.ordinal]]
                earlier = now[: visit.ordinal].count(now[visit.ordinal])
                if earlier >= len(places) and visit.is_fragment:
                    raise NotReplayedError(present.visits[number].path, "it did not include a fragment yet")
                unit.visits[at] = moved = Visit(*visit.row())
                moved.ordinal = places[earlier] if earlier < len(places) else -1


def _preprocess(file: SourceFile, name: str, content: bytes, definitions: bytes) -> bytes:
    """The output for a header whose #include lines are only marked. Nothing if the preprocessor fails."""
    numbers = iter(range(len(content)))
    request = file.view.request
    with tempfile.TemporaryDirectory() as directory:
        header, macros = Path(directory, "header", name), Path(directory, "macros")
        header.parent.mkdir()
        header.write_bytes(_INCLUDE.sub(lambda _: b"__replayed_include_%d__" % next(numbers), content))
        macros.write_bytes(definitions)
        flags = [*request.command.toolchain_arguments, "-w", "-include", str(macros), "-x", "c++"]
        finished = request.compiler.preprocess([*flags, str(header)])
    return b"" if finished.status else finished.stdout
