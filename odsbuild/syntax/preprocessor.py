"""Follows `include` and `#ifdef` as tblgen does.

The text between two directives is a *run*. What a run holds, and where skipped text ends, depend only on a file's
bytes and an offset. So the walk asks a `RunReader` for both, and a reader may answer from a cache without lexing.
"""

from __future__ import annotations

import os

from odsbuild.support.disk import Disk
from odsbuild.support.errors import OdsbuildError, did_you_mean
from odsbuild.syntax.source import LimitError, Source, TableGenError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    # What ends a run: (kind, macro or file name, its offset, the offset after it).
    # The kinds are "include", "define", "ifdef", "ifndef", "else", "endif" and "end".
    Stop = tuple[str, str, int, int]

    class RunReader(Protocol):
        """What the preprocessor hands each stretch of a file to, live or skipped."""

        def run(self, source: Source, offset: int) -> Stop:
            """Take in the live tokens from `offset` on."""

        def skip(self, source: Source, offset: int) -> Stop:
            """Find the `#else` or `#endif` that ends the skipped text at `offset`."""


MAX_FILE_SIZE = 64 << 20
MAX_INCLUDE_DEPTH = 200
MAX_INCLUSIONS = 100_000


def source_disk() -> Disk:
    """The present files, each read only as far as it takes to tell that it is too large."""
    return Disk(size_limit=MAX_FILE_SIZE + 1)


class Preprocessor:
    """One walk over an input and all that it includes. What was found so far stays readable after an error."""

    def __init__(self, disk: Disk, cwd: str, include_dirs: list[str], defines: list[str]) -> None:
        self._disk = disk
        self._cwd = os.path.join(cwd, "")
        self._search = [os.path.join(cwd, directory, "") for directory in include_dirs]
        self._macros = set(defines)
        self._open: dict[tuple[str, int], Source] = {}
        self.sources: list[Source] = []
        self.absent: dict[str, None] = {}  # looked for and not found, in order
        self.redefinitions: list[tuple[Source, int]] = []  # tblgen warns of each

    def walk(self, path: str, reader: RunReader) -> None:
        path = os.path.join(self._cwd, path)
        data = self._disk.read(path)
        if data is None:
            self.absent[path] = None
            raise OdsbuildError("cannot read this input file", where=path, hint="check its path and permissions")
        self._walk(Source(path, data), reader)

    def _walk(self, source: Source, reader: RunReader) -> None:
        self.sources.append(source)
        if len(source.data) > MAX_FILE_SIZE:
            raise LimitError(f"the file is over the limit of {MAX_FILE_SIZE >> 20} MiB", source, 0, hint="split it")
        # Macros are never undefined, so meeting a file again with as many of them means going round for ever.
        state = (source.path, len(self._macros))
        self._refuse_endless(source, state)
        self._open[state] = source
        conditionals: list[tuple[str, int]] = []
        offset, live = 0, True
        while True:
            kind, name, at, offset = reader.run(source, offset) if live else reader.skip(source, offset)
            if kind == "end":
                break
            if kind == "include":
                self._walk(self._resolve(name, source, at), reader)
            elif kind == "define":
                if name in self._macros:
                    self.redefinitions.append((source, at))
                self._macros.add(name)
            elif kind in ("ifdef", "ifndef"):
                conditionals.append((kind, at))
                live = (name in self._macros) == (kind == "ifdef")
            elif not conditionals:
                raise TableGenError(f"#{kind} without #ifdef or #ifndef", source, at)
            elif kind == "endif":
                conditionals.pop()
                live = True
            elif conditionals[-1][0] == "else":
                raise TableGenError("a second #else for one #ifdef", source, at)
            else:
                conditionals[-1] = (kind, at)
                live = not live
        if conditionals:
            kind, opened = conditionals[-1]
            hint = "add #endif, with a line break after it"
            raise TableGenError(f"the #{kind} on line {source.line(opened)} is never closed", source, at, hint=hint)
        del self._open[state]

    def _refuse_endless(self, source: Source, state: tuple[str, int]) -> None:
        if source.parent is None:
            return
        if state in self._open:
            chain = list(self._open.values())
            cycle = [os.path.basename(link.path) for link in (*chain[chain.index(self._open[state]) :], source)]
            message, hint = f"include cycle: {' -> '.join(cycle)}", "remove an include, or add #ifndef guards"
        elif len(self._open) > MAX_INCLUDE_DEPTH:
            message, hint = f"includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}", "flatten the chain"
        elif len(self.sources) > MAX_INCLUSIONS:
            message, hint = f"more includes than the limit of {MAX_INCLUSIONS}", "add #ifndef guards"
        else:
            return
        raise LimitError(message, source.parent, source.include_offset, hint=hint)

    def _resolve(self, name: str, parent: Source, offset: int) -> Source:
        relative = name.lstrip("/")
        first = name if relative != name else self._cwd + name
        for path in (first, *(directory + relative for directory in self._search)):
            data = self._disk.read(path)
            if data is not None:
                return Source(path, data, name, parent, offset)
            self.absent[path] = None
        raise TableGenError(f"cannot find the included file '{name}'", parent, offset, hint=self._advice(name, parent))

    def _advice(self, name: str, parent: Source) -> str:
        beside = os.path.dirname(parent.path)
        if os.path.isfile(os.path.join(beside, name)):
            return f"the including file's directory is not searched: add {beside} to the include directories"
        folder = os.path.dirname(name)
        folders = [directory + folder for directory in self._search if os.path.isdir(directory + folder)]
        neighbours = [os.path.join(folder, file) for path in folders for file in _listing(path)]
        searched = ", ".join(directory.rstrip("/") for directory in (self._cwd, *self._search))
        return did_you_mean(name, neighbours) or f"add its directory to the include directories; searched {searched}"


def _listing(directory: str) -> list[str]:
    try:
        return [name for name in os.listdir(directory) if name.endswith(".td")]
    except OSError:
        return []
