"""Who includes whom among the headers of one file, and which of them a base can name."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable

from odsbuild.cxx.compiler.chain import CXX_SUFFIXES
from odsbuild.cxx.inputs.origins import OWN, STANDARD
from odsbuild.cxx.pch.flags import BaseFlags
from odsbuild.cxx.text.directives import is_guarded, plain_includes
from odsbuild.cxx.text.preprocessed import Preprocessed
from odsbuild.support.disk import Disk

_MOST_NEIGHBOURS = 24
_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx")


class IncludeGraph:
    """The includes of one preprocessed file. It is only a guide to what to try: the fit test decides."""

    def __init__(self, preprocessed: Preprocessed, flags: BaseFlags, disk: Disk) -> None:
        self._preprocessed = preprocessed
        self._flags = flags
        self._disk = disk
        self._found: dict[str, str] = {}
        self._by_identity = {disk.identity(path): path for path in preprocessed.by_path}
        # An #include of a file that was read before enters nothing, so the lines themselves are followed too.
        lines: dict[str, list[bytes]] = {path: [] for path in preprocessed.by_path}
        for visit, directives in preprocessed.directive_runs:
            lines[visit.path].append(directives)
        self._children = {path: self._named_in(path, b"".join(texts)) for path, texts in lines.items()}
        self._parents: dict[str, set[str]] = {}
        for visit in preprocessed.visits:
            if visit.parent and visit.parent.path in self._children:
                self._children[visit.parent.path].add(visit.path)
        for path, children in self._children.items():
            for child in children:
                self._parents.setdefault(child, set()).add(path)

    def without(self, headers: set[str], unwanted: Iterable[str]) -> set[str]:
        """The headers that are not unwanted, and include nothing unwanted at any depth."""
        return headers - _closure(unwanted, lambda path: self._parents.get(path, ()))

    def below(self, path: str) -> set[str]:
        """The header, and all that it includes at any depth."""
        return _closure([path], lambda each: self._children.get(each, ()))

    def entry_to(self, path: str) -> str:
        """The header that a base must name to get this one."""
        parent = self._preprocessed.by_path[path][0].parent
        return self.entry_to(parent.path) if parent and parent.parent and not self._line_for(path) else path

    def roots(self, headers: set[str], held: Collection[str] = ()) -> tuple[bytes, set[str]]:
        """The lines that bring in as many of the headers as can be had and no other, and what they bring.

        There are none for the headers that are `held` already.
        """
        closed = self.without(headers, self._children.keys() - headers)
        # The compiler reads some standard headers by itself.
        forced = (visit.path for visit in self._preprocessed.visits[0].children if not visit.runs_before)
        lines, reached = [], {*held, *(path for path in forced if self._flags.origins.of(path) == STANDARD)}
        for path in self._preprocessed.by_path:
            if path in closed and path not in reached and (line := self._line_for(path)):
                lines.append(line)
                reached |= self.below(path)
        return os.fsencode("".join(lines)), reached & headers

    def neighbours(self, source: str) -> dict[str, set[str]]:
        """A guess, from the text alone, at what each of some other source files in the directory includes."""
        directory, own_name = os.path.split(source)
        names = sorted(name for name in os.listdir(directory or ".") if name.endswith(CXX_SUFFIXES))
        others = [name for name in names if name != own_name]
        spread = others[:: len(others) // _MOST_NEIGHBOURS + 1]
        guessed: dict[str, set[str]] = {}

        def children(path: str) -> set[str]:
            if path not in guessed:
                is_known = path in self._children
                guessed[path] = self._children[path] if is_known else self._named_in(path, self._disk.read(path) or b"")
            return guessed[path]

        forced = [visit.path for visit in self._preprocessed.visits[0].children if not visit.runs_before]
        paths = (os.path.join(directory, name) for name in spread)
        return {path: _closure([path, *forced], children) - {path} for path in paths}

    def _line_for(self, path: str) -> str:
        """The line that reads a header first, and so that a later #include of it does nothing. Some have none."""
        origin_of = self._flags.origins.of
        if all(origin_of(each) == STANDARD for each in (path, *self._parents.get(path, ()))):
            return ""  # an inner part of the standard library
        is_own = origin_of(path) == OWN
        name = self._name_of(path, is_own)
        if not name or not name.isprintable() or '"' in name:
            return ""
        if is_guarded(self._disk.read(path) or b""):
            return f'#include "{name}"\n'
        is_read_once = is_own and len(self._preprocessed.by_path[path]) == 1 and path.endswith(_HEADER_SUFFIXES)
        return f'#import "{name}"\n' if is_read_once else ""

    def _name_of(self, path: str, is_own: bool) -> str:
        """A name that finds the header. It should do so from any directory, since another file may add a layer."""
        if is_own and os.path.isabs(path) and not self._preprocessed.by_path[path][0].is_system:
            return path
        parts = os.path.normpath(path).split("/")
        names = ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]
        # The project's headers are first looked for beside the source file.
        beside = {name: is_own and self._file_at(os.path.join(self._flags.source_directory, name)) for name in names}
        found = [name for name in names if (beside[name] or self._search(name)) == path]
        return min(found, key=lambda name: self._search(name) != path, default="")

    def _named_in(self, path: str, text: bytes) -> set[str]:
        directory = os.path.dirname(path)
        return {
            (is_quoted and self._file_at(os.path.join(directory, name))) or self._search(name)
            for name, is_quoted in plain_includes(text)
        } - {""}

    def _search(self, name: str) -> str:
        if name not in self._found:
            places = (self._file_at(os.path.join(directory, name)) for directory in self._flags.search_path)
            self._found[name] = next(filter(None, places), "")
        return self._found[name]

    def _file_at(self, path: str) -> str:
        """One spelling for each file, which is the preprocessor's if it has one. Nothing if there is no such file."""
        identity = self._disk.identity(path)
        return self._by_identity.setdefault(identity, path) if identity else ""


def _closure(start: Iterable[str], step: Callable[[str], Iterable[str]]) -> set[str]:
    reached = set(start)
    queue = list(reached)
    while queue:
        fresh = set(step(queue.pop())) - reached
        reached |= fresh
        queue += fresh
    return reached
