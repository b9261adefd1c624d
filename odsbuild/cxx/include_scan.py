"""What a plain search of the source text tells: where files are looked for, and what makes a compile unrepeatable."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from odsbuild.cxx.command import CompileCommand
from odsbuild.cxx.obstacles import PassThroughError
from odsbuild.cxx.search_places import SearchPlaces
from odsbuild.cxx.slicing.header import is_generated
from odsbuild.support.disk import Disk
from odsbuild.support.links import LinkWalk

_NAME = rb'(?:"([^"\n]+)"|<([^>\n]+)>|([A-Za-z_]\w*))'
_GAP = rb"(?>(?:[ \t]++|/\*[^\n]{0,200}?\*/)*)"
_INCLUDE = re.compile(rb"#" + _GAP + rb"(?:(?:include_next|include|import)\b" + _GAP + _NAME + rb"|(embed)\b)")
_BUILT_IN = re.compile(
    rb"__(?:has_include(?<!define __has_include)(?:_next(?<!define __has_include_next))?\s*\(\s*"
    + _NAME
    + rb"|(has_embed)|DATE__|TIME__|TIMESTAMP__)"
)
# A header's name in a condition. Only __has_include takes one, under whatever name a macro gives it.
_CONDITION = re.compile(rb"#[ \t]*(?:el)?if\b[^\n<\"]*+[<\"].*")
_OPERAND = re.compile(rb'\(\s*(?:"([^"\n]+)"|<([^>\n]+)>)\s*\)')
_ALIAS = re.compile(
    rb"(?:#[ \t]*define[ \t]+|-D)\w+[^\n/]*?(?<!defined)(?<!defined[ (])\b__has_include(?:_next)?\b(?!\s*\()"
)
_ASSEMBLER_INPUT = re.compile(rb'\.(?i:incbin|(?:(?<!\w\.)|(?<=\\[nt]\.))include(?:\s|\\t)*\\?")')
_SPLICE = re.compile(rb"\\[ \t\r]*\n")
_PRECOMPILED_SUFFIXES = (".gch", ".pch")
_COARSE_CLOCK_NS = 2_000_000_000


class UnrepeatableError(Exception):
    """The object depends on something that cannot be watched. The argument names a counter."""


class _Includes:
    """The files that a text asks for, in any branch of its conditionals."""

    def __init__(self, content: bytes) -> None:
        self._text = text = _SPLICE.sub(b"", content)
        self._embeds = False
        self.quoted: list[str] = []
        self.angled: list[str] = []
        self.is_computed = False
        for found in _INCLUDE.finditer(text):
            quoted, angled, _, embed = found.groups()
            if quoted or angled:
                (self.quoted if quoted else self.angled).append(os.fsdecode(quoted or angled))
            elif embed:
                self._embeds = True
            elif not text[text.rfind(b"\n", 0, found.start()) + 1 : found.start()].strip():
                self.is_computed = True

    def tested(self) -> Iterator[tuple[str, bool]]:
        """The names given to __has_include, and whether each is quoted. Raises UnrepeatableError."""
        if self._embeds or _ASSEMBLER_INPUT.search(self._text):
            raise UnrepeatableError("embedded_file")
        if b"__has_include" in self._text and _ALIAS.search(self._text):
            raise UnrepeatableError("computed_has_include")
        for quoted, angled in _OPERAND.findall(b" ".join(_CONDITION.findall(self._text))):
            yield os.fsdecode(quoted or angled), bool(quoted)
        for quoted, angled, computed, embed in _BUILT_IN.findall(self._text):
            if not (quoted or angled):
                raise UnrepeatableError(
                    "computed_has_include" if computed else "embedded_file" if embed else "time_macro"
                )
            yield os.fsdecode(quoted or angled), bool(quoted)


class IncludeScanner:
    """Searches the text of the files that one command reads."""

    def __init__(self, command: CompileCommand, system_directories: list[str], disk: Disk) -> None:
        self._command = command
        self._system_directories = system_directories
        self._directories = list(dict.fromkeys(command.include_directories + system_directories))
        self._disk = disk
        self._scanned: dict[str, _Includes] = {}

    def precompiled_headers(self) -> list[str]:
        """Those that the command may use. Raises PassThroughError for one that stands for an #include line."""
        command = self._command
        roots = ["", os.path.dirname(command.source), *self._directories]
        forced = [name + suffix for name in command.forced_includes for suffix in _PRECOMPILED_SUFFIXES]
        found = [command.precompiled_header] if command.precompiled_header else []
        for name in self._precompiled_names():
            for path in filter(os.path.exists, {os.path.join(root, name) for root in roots}):
                if name not in forced or os.path.isdir(path):
                    raise PassThroughError("precompiled_header", path)
                found.append(path)
        return list(dict.fromkeys(found))

    def may_reach_generated_header(self) -> bool:
        """A guess at whether there is anything to slice, to spare a preprocessor run. A wrong one only costs time."""
        command = self._command
        queue = [command.source, *command.forced_includes, *filter(None, map(self._search, command.forced_includes))]
        seen = set(queue)
        searched: set[str] = set()
        while queue:
            path = queue.pop()
            if is_generated(self._disk.read(path) or b""):
                return True
            includes = self._includes(path)
            if includes.is_computed:
                return True
            found = [place for place in _in_directory_of(path, includes.quoted) if self._disk.identity(place)]
            found += [self._search(name) for name in includes.quoted + includes.angled if name not in searched]
            searched.update(includes.quoted, includes.angled)
            for included in found:
                if included and (normal := os.path.normpath(included)) not in seen:
                    seen.add(normal)
                    queue.append(included)
        return False

    def lookups(self, dependencies: list[str]) -> SearchPlaces:
        """Where a compile that read these files may have looked for others. Raises UnrepeatableError."""
        first_names = [*self._command.forced_includes, *self._precompiled_names()]
        derived = self._possible_spellings(dependencies)
        searched = {*derived, *first_names}
        direct = {
            os.path.join(root, name) for name in first_names for root in ("", os.path.dirname(self._command.source))
        }
        tested = set(_Includes(os.fsencode("\n".join(self._command.arguments).replace("-D\n", "-D"))).tested())
        for path in dependencies:
            includes = self._includes(path)
            tested.update(includes.tested())
            searched.update(includes.quoted, includes.angled)
            if beside := derived if includes.is_computed else includes.quoted:
                direct.update(_in_directory_of(path, beside))
        searched.update(name for name, _ in tested)
        # In a macro, a quoted name is relative to whichever file expands it.
        if anywhere := [name for name, is_quoted in tested if is_quoted]:
            direct.update(place for path in dependencies for place in _in_directory_of(path, anywhere))
        lookups = SearchPlaces()
        lookups.search_directories = self._directories
        lookups.searched = _by_directory(searched)
        lookups.direct = _by_directory(direct)
        return lookups

    def _includes(self, path: str) -> _Includes:
        if path not in self._scanned:
            self._scanned[path] = _Includes(self._disk.read(path) or b"")
        return self._scanned[path]

    def _precompiled_names(self) -> list[str]:
        """The names that a precompiled header would have. Only one that comes before any C++ token can be used."""
        includes = self._includes(self._command.source)
        names = [*self._command.forced_includes, *includes.quoted[:1], *includes.angled[:1]]
        return [name + suffix for name in names for suffix in _PRECOMPILED_SUFFIXES]

    def _search(self, name: str) -> str:
        # The standard library is large, and of what is installed beside it only MLIR is likely to be generated.
        last = self._system_directories if name.startswith("mlir/") else []
        paths = (os.path.join(root, name) for root in (*self._command.include_directories, *last))
        return next((path for path in paths if self._disk.identity(path)), "")

    def _possible_spellings(self, dependencies: list[str]) -> set[str]:
        """The names by which an #include may have found these files: their paths under each search directory."""
        here = os.getcwd()
        roots = [os.path.join(os.path.normpath(os.path.join(here, root)), "") for root in self._directories]
        paths = [os.path.normpath(path if path.startswith("/") else f"{here}/{path}") for path in dependencies]
        return {path[len(root) :] for root in roots for path in paths if path.startswith(root)}


def _in_directory_of(path: str, names: Iterable[str]) -> list[str]:
    directory = path[: path.rfind("/") + 1]
    return [name if name.startswith("/") else directory + name for name in names]


def _by_directory(paths: Iterable[str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for path in sorted(paths):
        directory, slash, name = path.rpartition("/")
        grouped.setdefault(directory or slash, []).append(name)
    return grouped


def changed_since(start_ns: int, paths: list[str]) -> bool:
    """Whether any of the files, or a symbolic link on the way to one, was written or replaced since then."""
    walk = LinkWalk()
    try:
        times = [os.stat(walk.resolve(path)).st_ctime_ns for path in paths]
        times += [os.lstat(link).st_ctime_ns for link in walk.links]
    except OSError:
        return True
    # A time in whole seconds comes from a file system that rounds down.
    return any(time + (0 if time % 1_000_000_000 else _COARSE_CLOCK_NS) >= start_ns for time in times)
