"""The lines of headers that make files depend on a generated declaration which they do not name themselves.

A file depends on all that is named by the hand-written declarations which it reaches, and on every name in LLVM's,
MLIR's and the standard headers. A mention in a declaration that it does not reach pins nothing.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.reach import FileReach
from odsbuild.cxx.slicing.unit import SOURCE, DeclarationStore, LostError, TranslationUnit
from odsbuild.cxx.store.state import SPLIT_DIRECTORY
from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.words import words
from odsbuild.reports.model.compile_index import Compile, chosen
from odsbuild.reports.model.survey import TreeSurvey
from odsbuild.support.disk import Disk
from odsbuild.support.files import read_bytes

_LONGEST_QUOTE = 160


@dataclass(frozen=True)
class Mention:
    """A line that has `name`, which reaches `declaration`: its own name, or that of another that uses it."""

    line: int
    text: str
    name: str
    declaration: str
    is_direct: bool


@dataclass
class Pin:
    """A header, and the compiles that reach some declarations only through headers, and first through this one."""

    file: str
    compiles: int = 0
    mentions: list[Mention] = field(default_factory=list)


@dataclass(frozen=True)
class _Origin:
    """Where a file gets a name from: the `holder` in a header, or with none a header that counts whole."""

    file: str
    name: str
    holder: Declaration | None = None
    members: tuple[Declaration, ...] = ()  # of the holder, which are reached apart from it


class PinFinder:
    """Looks among the compiles in the set `wanted`, as far as the cache still has their units."""

    def __init__(self, survey: TreeSurvey, wanted: int) -> None:
        self._survey = survey
        self._index = survey.index
        self._wanted = wanted
        self._store = DeclarationStore(survey.cache, Disk())
        self._traces: dict[int, _Trace | None] = {}
        self._lines = cache(_lines_of)
        self._is_own = cache(lambda path: SPLIT_DIRECTORY in path or os.path.realpath(path) in self._index.readers)

    def pins(self, declarations: Sequence[str]) -> list[Pin]:
        """The dearest first. A pin's mentions are in the order of the declarations."""
        pins: dict[str, Pin] = {}
        for declaration in declarations:
            users = 0
            for readers in self._index.readers.values():
                users |= readers.by_subject.get(declaration, 0)
            for number, compile in chosen(enumerate(self._index.compiles), users & self._wanted):
                if number not in self._traces:
                    self._traces[number] = self._trace(compile)
                trace = self._traces[number]
                for origin, is_direct in trace.subjects.get(declaration, ()) if trace else ():
                    pin = pins.setdefault(origin.file, Pin(origin.file))
                    pin.compiles |= 1 << number
                    if all(mention.declaration != declaration for mention in pin.mentions):
                        pin.mentions.append(Mention(*self._line_of(origin), origin.name, declaration, is_direct))
        return sorted(pins.values(), key=lambda pin: (-self._index.cpu_seconds(pin.compiles), pin.file))

    def _trace(self, compile: Compile) -> _Trace | None:
        stored = compile.stored(self._survey.cache)
        if stored is None or not stored.unit:
            return None
        try:
            unit = TranslationUnit.from_bytes(self._store, self._store.text(stored.unit))
            files = [os.path.normpath(os.path.join(compile.directory, visit.path)) for visit in unit.visits]
            own = {at for at in unit.tracked() if unit.visits[at].kind == SOURCE or self._is_own(files[at])}
            return _Trace(FileReach(unit), files, own)
        except LostError:
            return None

    def _line_of(self, origin: _Origin) -> tuple[int, str]:
        """If a macro has brought the name in, that is the holder's first line."""
        lines, holder = self._lines(origin.file), origin.holder
        first, last = (holder.first_line, holder.last_line) if holder else (1, len(lines))
        apart = {line for member in origin.members for line in range(member.first_line, member.last_line + 1)}
        for number, (text, code) in enumerate(lines[first - 1 : last], first):
            if number not in apart and origin.name in words(code) and not code.lstrip().startswith("#"):
                return number, text
        return first, "".join(text for text, _ in lines[first - 1 : first])


class _Trace:
    """How one unit comes to each of its `subjects`: the nearest origins, and whether each names it directly.

    The visits in `own` are to the source file and the tree's generated headers. What they lead to alone has no origin.
    """

    def __init__(self, reach: FileReach, files: list[str], own: set[int]) -> None:
        self.subjects: dict[str, list[tuple[_Origin, bool]]] = {}
        unit = reach.unit
        reached = [(at, each) for at in unit.tracked() for each in unit.listed(at).declarations if reach.has(at, each)]
        awaited = {name for _, each in reached for name in (*(each.triggers or ()), each.owner)}
        known: dict[str, list[_Origin]] = {}

        def spread(pending: list[tuple[int, Declaration]]) -> list[tuple[int, Declaration]]:
            """Go outwards a step at a time, so that nothing is blamed for what has led to it. Returns what is left."""
            while ready := {each: at for at, each in pending if at == 0 or _is_named(each, known)}:
                fresh: dict[str, list[_Origin]] = {}
                for each, at in ready.items():
                    triggers = [name for name in each.triggers or () if name in known and at]
                    origins = [origin for name in triggers for origin in known[name]]
                    origins = list(dict.fromkeys(origins)) if all(known[name] for name in triggers) else []
                    if at and at in own and each.role not in (roles.NAMESPACE, roles.INCLUDE):
                        self.subjects.setdefault(each.subject, [(one, one.name in triggers) for one in origins])
                    for name in awaited.intersection(each.uses.split()).difference(known):
                        held = origins if at in own else [_Origin(files[at], name, each, _members(unit, at, each))]
                        fresh.setdefault(name, []).extend(held)
                known.update(fresh)
                pending = [entry for entry in pending if entry[1] not in ready]
            return pending

        rest = spread([entry for entry in reached if entry[0] in own])
        generated = {name for _, each in rest for name in each.triggers or ()}
        for name in (awaited & reach.library.names).difference(known):
            holders = (at for at, row in unit.library_rows() if name in row.names and name in row.names.split())
            known[name] = [_Origin(files[next(holders)], name)] if name in generated else []
        spread([*rest, *(entry for entry in reached if entry[0] not in own)])


def _is_named(each: Declaration, known: dict[str, list[_Origin]]) -> bool:
    return not each.triggers or (not known.keys().isdisjoint(each.triggers) and (not each.owner or each.owner in known))


def _members(unit: TranslationUnit, number: int, each: Declaration) -> tuple[Declaration, ...]:
    listed = unit.listed(number).declarations if each.role == roles.TYPE and not each.flags & roles.IS_TEMPLATE else []
    return tuple(member for member in listed if member.owner == each.name)


def _lines_of(path: str) -> list[tuple[str, str]]:
    """Each line as it is quoted, and less its comments and literals."""
    content = read_bytes(path) or b""
    text = code = content.decode("latin-1")
    try:
        code = MaskedText(text.replace("\\\r\n", " \r\n").replace("\\\n", " \n")).code
    except NotUnderstoodError:
        pass
    lines, start = [], 0
    for line in content.split(b"\n"):
        lines.append((line.decode(errors="replace").strip()[:_LONGEST_QUOTE], code[start : start + len(line)]))
        start += len(line) + 1
    return lines
