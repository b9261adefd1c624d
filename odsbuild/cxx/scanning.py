"""What a plain search of the source text tells: where files are looked for, and what makes a compile unrepeatable."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from odsbuild.cxx.command import Command
from odsbuild.cxx.disk import Disk, Lookups
from odsbuild.cxx.header import is_generated

_NAME = rb'(?:"([^"\n]+)"|<([^>\n]+)>|([A-Za-z_]\w*))'
_GAP = rb"(?:[ \t]|/\*[^\n]{0,200}?\*/)*+"
_INCLUDE = re.compile(rb"#" + _GAP + rb"(?:include_next|include|import)\b" + _GAP + _NAME)
_HAS_INCLUDE = re.compile(
    rb"__has_include(?<!define __has_include)(?:_next(?<!define __has_include_next))?\s*\(\s*" + _NAME
)
_SPLICE = re.compile(rb"\\[ \t\r]*\n")
_TIME = re.compile(rb"__(?:DATE|TIME|TIMESTAMP)__")
_EMBEDDED = re.compile(rb"#[ \t]*embed\b")
_PRECOMPILED_SUFFIXES = (".gch", ".pch")
_COARSE_CLOCK_NS = 2_000_000_000


class UnrepeatableError(Exception):
    """The object depends on something that cannot be watched. The argument names a counter."""


def unrepeatable(text: bytes) -> str:
    if _TIME.search(text):
        return "time_macro"
    return "embedded_file" if b".incbin" in text or b"__has_embed" in text or _EMBEDDED.search(text) else ""


class _Includes:
    """The files that one file asks for, in any branch of its conditionals."""

    def __init__(self, content: bytes) -> None:
        self.text = text = _SPLICE.sub(b"", content)
        self.quoted: list[str] = []
        self.angled: list[str] = []
        self.is_computed = False
        for found in _INCLUDE.finditer(text):
            if found[3] is None:
                (self.quoted if found[1] else self.angled).append(os.fsdecode(found[1] or found[2]))
            elif not text[text.rfind(b"\n", 0, found.start()) + 1 : found.start()].strip():
                self.is_computed = True


class Scanner:
    def __init__(self, command: Command, system_directories: list[str], disk: Disk) -> None:
        self._command = command
        self._system_directories = system_directories
        self._directories = list(dict.fromkeys(command.include_directories + system_directories))
        self._disk = disk
        self._scanned: dict[str, _Includes] = {}

    def has_precompiled_header(self) -> bool:
        roots = ["", os.path.dirname(self._command.source), *self._directories]
        return any(os.path.exists(os.path.join(root, name)) for name in self._precompiled_names() for root in roots)

    def may_reach_generated_header(self) -> bool:
        """A guess, which spares the preprocessor run when there is nothing to slice. A wrong one only costs time."""
        command = self._command
        queue = [command.source, *filter(None, (self._resolve(name, [""]) for name in command.forced_includes))]
        seen = set(queue)
        while queue:
            path = queue.pop()
            if is_generated(self._disk.read(path) or b""):
                return True
            includes = self._includes(path)
            if includes.is_computed:
                return True
            beside = [os.path.dirname(path)]
            found = [self._resolve(name, beside) for name in includes.quoted]
            found += [self._resolve(name, []) for name in includes.angled]
            for included in found:
                if included and (normal := os.path.normpath(included)) not in seen:
                    seen.add(normal)
                    queue.append(included)
        return False

    def lookups(self, dependencies: list[str]) -> Lookups:
        """Raises UnrepeatableError."""
        if problem := unrepeatable(os.fsencode(" ".join(self._command.arguments))):
            raise UnrepeatableError(problem)
        first_names = [*self._command.forced_includes, *self._precompiled_names()]
        derived = self._possible_spellings(dependencies)
        searched = {*derived, *first_names}
        direct = {
            os.path.join(root, name) for name in first_names for root in ("", os.path.dirname(self._command.source))
        }
        directories = {os.path.dirname(path) for path in dependencies}
        for path in dependencies:
            includes = self._includes(path)
            if problem := unrepeatable(includes.text):
                raise UnrepeatableError(problem)
            searched.update(includes.quoted, includes.angled)
            beside = os.path.dirname(path)
            direct.update(os.path.join(beside, name) for name in (derived if includes.is_computed else includes.quoted))
            for quoted, angled, computed in _HAS_INCLUDE.findall(includes.text):
                if computed:
                    raise UnrepeatableError("computed_has_include")
                searched.add(os.fsdecode(quoted or angled))
                if quoted:  # In a macro, it is relative to whichever file expands it.
                    direct.update(os.path.join(directory, os.fsdecode(quoted)) for directory in directories)
        lookups = Lookups()
        lookups.search_directories = self._directories
        lookups.searched = _by_directory(searched)
        lookups.direct = _by_directory(direct)
        return lookups

    def _includes(self, path: str) -> _Includes:
        if path not in self._scanned:
            self._scanned[path] = _Includes(self._disk.read(path) or b"")
        return self._scanned[path]

    def _precompiled_names(self) -> list[str]:
        """Only a header that comes before any C++ token can be precompiled."""
        includes = self._includes(self._command.source)
        names = [*self._command.forced_includes, *includes.quoted[:1], *includes.angled[:1]]
        return [name + suffix for name in names for suffix in _PRECOMPILED_SUFFIXES]

    def _resolve(self, name: str, first: list[str]) -> str | None:
        # The standard library is large, and of what is installed beside it only MLIR is likely to be generated.
        last = self._system_directories if name.startswith("mlir/") else []
        paths = (os.path.join(root, name) for root in (*first, *self._command.include_directories, *last))
        return next((path for path in paths if self._disk.identity(path)), None)

    def _possible_spellings(self, dependencies: list[str]) -> set[str]:
        """However an #include was written, its file lies under the search directory that it was found in."""
        here = os.getcwd()
        roots = [os.path.join(os.path.normpath(os.path.join(here, root)), "") for root in self._directories]
        paths = [os.path.normpath(os.path.join(here, path)) for path in dependencies]
        return {path[len(root) :] for root in roots for path in paths if path.startswith(root)}


def _by_directory(paths: Iterable[str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for path in sorted(paths):
        directory, slash, name = path.rpartition("/")
        grouped.setdefault(directory or slash, []).append(name)
    return grouped


def changed_since(start_ns: int, paths: list[str]) -> bool:
    """Whether any of the files, or a symbolic link on the way to one, was written or replaced since then."""
    ancestors: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in ancestors:
            ancestors.add(path)
    try:
        times = [os.stat(path).st_ctime_ns for path in paths]
        times += [os.lstat(path).st_ctime_ns for path in (*paths, *ancestors) if os.path.islink(path)]
    except OSError:
        return True
    # A time in whole seconds comes from a file system that rounds down.
    return any(time + (0 if time % 1_000_000_000 else _COARSE_CLOCK_NS) >= start_ns for time in times)
