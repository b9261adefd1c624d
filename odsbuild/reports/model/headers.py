"""The compiles that use each declaration of the hand-written headers, by the launcher's own rule."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from functools import cache, reduce
from operator import or_

from odsbuild.cache.store import Cache
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.reach import FileReach
from odsbuild.cxx.slicing.unit import GENERATED, WRITTEN, DeclarationStore, LostError, TranslationUnit
from odsbuild.cxx.store.state import SPLIT_DIRECTORY
from odsbuild.cxx.text.words import words
from odsbuild.reports.model.compile_index import Compile, CompileIndex, chosen
from odsbuild.reports.model.inputs import CompileInputs
from odsbuild.reports.model.lookup import Place
from odsbuild.support.disk import Disk
from odsbuild.support.files import read_bytes

_KINDS = {roles.TYPE: "type", roles.FUNCTION: "function", roles.MEMBER: "member"}
# A definition, with its continued lines. One that only says that it is there, right after its test, is a guard.
_MACRO = re.compile(
    rb"(?m)^[ \t]*#[ \t]*(?:ifndef[ \t]+(\w+)\s+#[ \t]*define[ \t]+\1[ \t\r]*$|define[ \t]+(\w+)((?:.*\\\r?\n)*.*))"
)


@dataclass
class DeclarationUse:
    """All in a header that has one name, such as the overloads of a function, and the compiles that use any of it."""

    place: Place
    spans: set[tuple[int, int]] = field(default_factory=set)  # the first and last lines
    compiles: int = 0
    has_movable_body: bool = False  # whether it is a function that could as well be defined in a source file


@dataclass
class HeaderUse:
    """One header, by its real path. Each set is of the index's compiles."""

    path: str
    readers: int
    whole: int  # the readers that any change to it compiles
    needing: int = 0  # those that name something in it, or in a header that it brings in
    declarations: dict[str, DeclarationUse] = field(default_factory=dict)
    includes: dict[tuple[str, int], int] = field(default_factory=dict)  # by file and line, who first gets it there

    @property
    def users(self) -> int:
        """The compiles that an edit to one of its declarations can reach."""
        return reduce(or_, (each.compiles for each in self.declarations.values()), self.whole)

    def reach_of(self, declaration: DeclarationUse) -> int:
        return declaration.compiles | self.whole


class HeaderIndex:
    """The hand-written headers that the compiles in the set `wanted` read, as they were at the last build."""

    def __init__(self, index: CompileIndex, inputs: CompileInputs, store: Cache, wanted: int = -1) -> None:
        self._inputs = inputs
        self._store = DeclarationStore(store, Disk())
        self._real = cache(os.path.realpath)
        self._macros = cache(_macros_of)
        self._words = cache(lambda path: words(_MACRO.sub(rb"\3", read_bytes(path) or b"")))
        self.headers: dict[str, HeaderUse] = {}
        for number, compile in chosen(enumerate(index.compiles), wanted & (1 << len(index.compiles)) - 1):
            try:
                self._add(compile, 1 << number)
            except LostError:
                pass  # Then it counts whole, as it does for the launcher.

    def of(self, path: str) -> HeaderUse:
        """That of any file, which counts whole for the compiles that do not track it."""
        if path not in self.headers:
            readers = self._inputs.readers.get(path, 0)
            self.headers[path] = HeaderUse(path, readers, readers)
        return self.headers[path]

    def named(self, name: str) -> list[tuple[HeaderUse, DeclarationUse]]:
        """The declarations whose full names end in that one."""
        return [
            (header, each)
            for header in self.headers.values()
            for subject, each in header.declarations.items()
            if f"::{subject}".endswith(f"::{name.removeprefix('::')}")
        ]

    def _add(self, compile: Compile, bit: int) -> None:
        stored = compile.stored(self._store.cache)
        if stored is None or not stored.unit:
            return
        unit = TranslationUnit.from_bytes(self._store, self._store.text(stored.unit))
        if all(visit.kind != WRITTEN for visit in unit.visits):
            return
        reach = FileReach(unit)
        listed = {at: visit.path for at, visit in enumerate(unit.visits) if visit.is_listed}
        paths = {at: self._real(os.path.join(compile.directory, path)) for at, path in listed.items()}
        texts = [self._words(paths[at]) for at in unit.tracked() if unit.visits[at].kind != GENERATED]
        named = [
            at
            for at in unit.tracked()
            if any(
                each.role != roles.NAMESPACE and each.triggers and reach.has(at, each)
                for each in unit.listed(at).declarations
            )
        ]
        for at in unit.tracked():
            if unit.visits[at].kind != WRITTEN or SPLIT_DIRECTORY in paths[at]:
                continue
            header = self.of(paths[at])
            if header.whole & bit:
                # A shard has the #include lines of its source file, on other lines.
                parent = unit.visits[at].parent
                site = (paths[parent], unit.include_of(at)[0]) if parent else (compile.source, 0)
                header.includes[site] = header.includes.get(site, 0) | bit
            header.needing |= bit * any(at <= inner < unit.visits[at].end for inner in named)
            if not reach.is_blind:
                header.whole &= ~bit
            for each in unit.listed(at).declarations:
                if each.role not in (roles.NAMESPACE, roles.INCLUDE):
                    use = _use_of(header, each.subject, _KINDS.get(each.role, "other"), each.first_line, each.last_line)
                    use.has_movable_body |= _has_movable_body(each)
                    use.compiles |= bit * reach.has(at, each)
            for name, first, last in self._macros(header.path):
                _use_of(header, name, "macro", first, last).compiles |= bit * any(name in text for text in texts)


def _use_of(header: HeaderUse, name: str, kind: str, first: int, last: int) -> DeclarationUse:
    use = header.declarations.get(name)
    if use is None:
        use = header.declarations[name] = DeclarationUse(Place(name, kind, header.path, first))
    elif use.place.kind == "other" and kind != "other":  # A forward declaration came first.
        use.place = Place(name, kind, header.path, first)
    use.spans.add((first, last))
    return use


def _has_movable_body(each: Declaration) -> bool:
    is_function = each.role in (roles.FUNCTION, roles.MEMBER)
    return is_function and not each.flags & (roles.IS_BODILESS | roles.IS_TRANSPARENT | roles.IS_TEMPLATE)


def _macros_of(path: str) -> list[tuple[str, int, int]]:
    """Each with its first and last line. The launcher sees only what they expand to, so they go by their names."""
    text = read_bytes(path) or b""
    return [
        (found[2].decode(), text.count(b"\n", 0, found.start()) + 1, text.count(b"\n", 0, found.end()) + 1)
        for found in _MACRO.finditer(text)
        if found[2]
    ]
