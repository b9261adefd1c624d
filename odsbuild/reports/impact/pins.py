"""The lines of hand-written headers that make files keep a generated declaration which they do not use themselves.

The launcher keeps a declaration if its name is anywhere in the preprocessed file. So one mention in a header pins it,
and all that it names, in every file that includes that header.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from odsbuild.cxx.slicing.header import HeaderCache, HeaderDeclaration
from odsbuild.cxx.store.state import SPLIT_DIRECTORY
from odsbuild.cxx.text.words import is_generated, words
from odsbuild.reports.model.compile_index import chosen, is_section
from odsbuild.reports.model.survey import TreeSurvey
from odsbuild.support.files import read_bytes

# Comments and directives. A string is matched only so that it is not taken for one of those.
_NOT_CODE = re.compile(
    rb'//[^\n]*|/\*.*?\*/|^[ \t]*#(?:\\\r?\n|[^\n])*|("(?>(?:[^"\\\n]|\\.)*)")', re.DOTALL | re.MULTILINE
)
_LONGEST_QUOTE = 160


@dataclass(frozen=True)
class Mention:
    """A line that has `name`, which keeps `declaration`: its own name, or that of another that uses it."""

    line: int
    text: str
    name: str
    declaration: str
    is_direct: bool


@dataclass
class Pin:
    """A header, and the compiles that include it and have no other use for some declarations."""

    file: str
    compiles: int = 0
    mentions: list[Mention] = field(default_factory=list)


class PinFinder:
    """Looks among the compiles in the set `wanted`."""

    def __init__(self, survey: TreeSurvey, wanted: int) -> None:
        self._survey = survey
        self._index = survey.index
        self._wanted = wanted
        self._code = cache(_code_of)
        self._names_in = cache(lambda path: self._names.intersection(words(self._code(path))))

    def pins(self, declarations: Sequence[str]) -> list[Pin]:
        """The dearest first. A pin's mentions are in the order of the declarations."""
        pins: dict[str, Pin] = {}
        for declaration in declarations:
            own, leading = self._names_that_keep(declaration)
            pinned = self._pinned(declaration, leading)
            for name in sorted(leading, key=lambda name: (name not in own, name)) if pinned else ():
                for file in self._headers_by_name.get(name, ()):
                    if compiles := pinned & self._includers[file]:
                        pin = pins.setdefault(file, Pin(file))
                        pin.compiles |= compiles
                        if all(mention.declaration != declaration for mention in pin.mentions):
                            pin.mentions.append(Mention(*self._line_with(name, file), name, declaration, name in own))
        return sorted(pins.values(), key=lambda pin: (-self._index.cpu_seconds(pin.compiles), pin.file))

    def _pinned(self, declaration: str, leading: set[str]) -> int:
        """The compiles that keep it, though neither their source nor a generated definition in it leads there."""
        keepers = 0
        for readers in self._index.readers.values():
            keepers |= readers.by_subject.get(declaration, 0)
        keepers &= self._wanted
        for compiles, names in self._sections:
            if not leading.isdisjoint(names):
                keepers &= ~compiles
        return self._index.as_bits(
            number
            for number, each in chosen(enumerate(self._index.compiles), keepers)
            if leading.isdisjoint(self._names_in(each.state.get("source", "")))
        )

    def _names_that_keep(self, declaration: str) -> tuple[set[str], set[str]]:
        """Its own names, and those along with the names of all the declarations that lead to it."""
        own = {name for piece in self._pieces if piece.subject == declaration for name in piece.triggers} & self._names
        leading, pending = set(own), list(own)
        while pending:
            fresh = self._kept_by.get(pending.pop(), set()) - leading
            leading |= fresh
            pending += fresh
        return own, leading

    def _line_with(self, name: str, file: str) -> tuple[int, str]:
        code = self._code(file)
        found = re.search(rb"(?<!\w)%s(?!\w)" % name.encode(), code)
        number = code.count(b"\n", 0, found.start()) if found else 0
        text = (read_bytes(file) or b"").split(b"\n")[number:][:1]
        return number + 1, b"".join(text).decode(errors="replace").strip()[:_LONGEST_QUOTE]

    @cached_property
    def _headers(self) -> list[tuple[str, list[HeaderDeclaration], list[str]]]:
        """The tree's own generated headers that are sliced: each one's path, pieces and self-served overloads."""
        splits = HeaderCache(self._survey.cache)
        return [
            (path, [piece for section in header.sections for piece in section.declarations], header.own_overloads)
            for path in self._index.readers
            if not isinstance(header := splits.get(read_bytes(path) or b""), str)
        ]

    @cached_property
    def _pieces(self) -> list[HeaderDeclaration]:
        return [piece for _, pieces, _ in self._headers for piece in pieces if piece.triggers]

    @cached_property
    def _names(self) -> set[str]:
        """All that keep some declaration."""
        overloads = (name for _, _, names in self._headers for name in names)
        return {name for piece in self._pieces for name in piece.triggers}.difference(overloads)

    @cached_property
    def _kept_by(self) -> dict[str, set[str]]:
        """For each name, those that keep a piece which holds it."""
        found: dict[str, set[str]] = {}
        for piece in self._pieces:
            triggers = self._names.intersection(piece.triggers)
            for name in self._names.intersection(words(piece.text)):
                found.setdefault(name, set()).update(triggers)
        return found

    @cached_property
    def _sections(self) -> list[tuple[int, set[str]]]:
        """Each generated text that compiles read whole, with the names in it."""
        found = []
        for path, readers in self._index.readers.items():
            compiles = readers.whole
            for subject, keepers in readers.by_subject.items():
                compiles |= keepers if is_section(subject) else 0
            if compiles:
                found.append((compiles, self._names.intersection(words(read_bytes(path) or b""))))
        return found

    @cached_property
    def _includers(self) -> dict[str, int]:
        """The compiles that read each file whole, as far as the cache still knows."""
        numbers: dict[tuple[str, str], list[int]] = {}
        for number, each in chosen(enumerate(self._index.compiles), self._wanted):
            for path in stored.inputs if (stored := each.stored(self._survey.cache)) else ():
                numbers.setdefault((each.directory, path), []).append(number)
        sources = {each.source for each in self._index.compiles}
        found: dict[str, int] = {}
        for parts, members in numbers.items():
            if (file := os.path.normpath(os.path.join(*parts))) not in sources and SPLIT_DIRECTORY not in file:
                found[file] = found.get(file, 0) | self._index.as_bits(members)
        return found

    @cached_property
    def _headers_by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in self._includers:
            content = read_bytes(file) or b""
            # Most are the system's and LLVM's, and a look at their words is much quicker than one at their code.
            if not is_generated(content) and not self._names.isdisjoint(words(content)):
                for name in self._names_in(file):
                    found.setdefault(name, []).append(file)
        return found


def _code_of(path: str) -> bytes:
    """A file less its comments and directives, line for line."""
    return _NOT_CODE.sub(lambda found: found[1] or b"\n" * found[0].count(b"\n"), read_bytes(path) or b"")
