"""Where a compile looks for files, as far as the text of those that it reads tells."""

from __future__ import annotations

import os

from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.inputs.scans import ScanCache, ScannedFile, scan
from odsbuild.cxx.inputs.search_places import SearchPlaces
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.text.words import words
from odsbuild.support.sandbox import named_directory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_PRECOMPILED_SUFFIXES = (".gch", ".pch")


class UnrepeatableError(Exception):
    """The object depends on something that cannot be watched. The argument names a counter."""


class IncludeScanner:
    """Searches the text of the files that one command reads."""

    def __init__(self, command: CompileCommand, system_directories: list[str], scans: ScanCache) -> None:
        self._command = command
        self.directories = list(dict.fromkeys(command.include_directories + system_directories))
        self._includes = scans.get
        self._disk = scans.disk

    def precompiled_headers(self) -> list[str]:
        """Those that the command may use. Raises PassThroughError for one that stands for an #include line."""
        command = self._command
        roots = ["", os.path.dirname(command.source), *self.directories]
        forced = [name + suffix for name in command.forced_includes for suffix in _PRECOMPILED_SUFFIXES]
        found = [command.precompiled_header] if command.precompiled_header else []
        for name in self._precompiled_names():
            for path in filter(os.path.exists, {os.path.join(root, name) for root in roots}):
                if name not in forced or os.path.isdir(path):
                    raise PassThroughError("precompiled_header", path)
                found.append(path)
        return list(dict.fromkeys(found))

    def lookups(self, dependencies: list[str]) -> SearchPlaces:
        """Where a compile that read these files may have looked for others. Raises UnrepeatableError."""
        first_names = [*self._command.forced_includes, *self._precompiled_names()]
        derived = self._possible_spellings(dependencies)
        searched = {*derived, *first_names}
        direct = {
            os.path.join(root, name) for name in first_names for root in ("", os.path.dirname(self._command.source))
        }
        files = list(map(self._includes, dependencies))
        tested: set[tuple[str, bool]] = set()
        exposed: set[str] = set()
        for includes in (ScannedFile(scan(self._text_of_command())), *files):
            if includes.reason_not_stored:
                raise UnrepeatableError(includes.reason_not_stored)
            tested.update((name, is_quoted) for name, is_quoted in includes.tested)
            exposed.update(includes.exposed)
            for alias in includes.aliases:
                for name, is_quoted in self._tested_through(alias, dependencies):
                    tested.add((name, is_quoted))
                    exposed.update(() if is_quoted else words(os.fsencode(name)))
        for path, includes in zip(dependencies, files, strict=True):
            searched.update(includes.quoted, includes.angled)
            if beside := derived if includes.is_computed else includes.quoted:
                direct.update(_in_directory_of(path, beside))
        searched.update(name for name, _ in tested)
        # In a macro, a quoted name is relative to whichever file expands it.
        if anywhere := [name for name, is_quoted in tested if is_quoted]:
            direct.update(place for path in dependencies for place in _in_directory_of(path, anywhere))
        lookups = SearchPlaces()
        lookups.search_directories = self.directories
        lookups.searched = _by_directory(searched)
        lookups.direct = _by_directory(direct)
        lookups.exposed = sorted(exposed)
        return lookups

    def _tested_through(self, alias: str, dependencies: list[str]) -> Iterator[tuple[str, bool]]:
        from odsbuild.cxx.text.directives import tested_through

        for text in (self._text_of_command(), *map(self._disk.read, dependencies)):
            if (names := tested_through(alias, text or b"")) is None:
                raise UnrepeatableError("computed_has_include")
            yield from names

    def _text_of_command(self) -> bytes:
        """A macro's value may hold all that a file's text may."""
        text = "\n".join(["", *self._command.arguments]).replace("-D\n", "-D").replace("\n-D", "\n#define ")
        return os.fsencode(text)

    def _precompiled_names(self) -> list[str]:
        """The names that a precompiled header would have. Any #include may be the first that GCC obeys."""
        includes = self._includes(self._command.source)
        forced = [name + suffix for name in self._command.forced_includes for suffix in _PRECOMPILED_SUFFIXES]
        return [*forced, *(f"{name}.gch" for name in (*includes.quoted, *includes.angled))]

    def _possible_spellings(self, dependencies: list[str]) -> set[str]:
        """The names by which an #include may have found these files: their paths under each search directory."""
        here = named_directory()
        roots = [os.path.join(os.path.normpath(os.path.join(here, root)), "") for root in self.directories]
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
