"""Reads a preprocessed file as a source file's body and the headers around it.

The body is the file itself with all that it includes as text, such as the definitions of attributes. A shard includes
the same headers, and takes from the body only what it needs. Macros are expanded here, so they hide nothing.
"""

from __future__ import annotations

import os
from bisect import bisect_right
from itertools import accumulate

from odsbuild.cxx.inputs.installed import LIBRARY_FOLDERS
from odsbuild.cxx.inputs.origins import LANDMARK_PATHS
from odsbuild.cxx.reasons import WHOLE_FILE, NotSplitError, Origin
from odsbuild.cxx.text.generated import title_of
from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.macros import MacroTable
from odsbuild.cxx.text.preprocessed import (
    INCLUDE_LINE,
    FileVisit,
    Preprocessed,
    macros_changed_in,
    marked_path,
)
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import is_generated, words
from odsbuild.support.disk import Disk
from odsbuild.support.sandbox import named_directory

DEFINITIONS_GUARD, LIST_GUARD = "GET_OP_CLASSES", "GET_OP_LIST"
OP_DEFINITIONS = "Op Definitions"
# Stands in the body for a generated list of ops.
LIST_MARK = "@"
# The kinds of BodyDirective.
INCLUDE, DEFINE, UNDEFINE, PRAGMA, DEFINITIONS, OP_LIST = "include", "define", "undef", "pragma", "definitions", "list"

_DIRECTIVE_LINE = regex(rb"\n#.*")
_HARMLESS_PRAGMA = regex(r"#\s*pragma\s+(?:(?:GCC|clang)\s+diagnostic|region|endregion|mark)\b")
_TEXT_SUFFIXES = (".inc", ".def", ".cpp", ".cc", ".cxx", ".c")
_BODY, _OPS, _HEADER = "body", "ops", "header"


class TracedText:
    """C++ text whose every line has an origin. `code` is as long as `text`, with the literals masked."""

    def __init__(self, lines: list[tuple[str, Origin]]) -> None:
        self.text = "".join(f"{line}\n" for line, _ in lines)
        self.starts = [0, *accumulate(len(line) + 1 for line, _ in lines)]
        self._origins = [origin for _, origin in lines] or [WHOLE_FILE]
        try:
            self.masked = MaskedText(self.text)
        except NotUnderstoodError as problem:
            raise NotSplitError("not_understood", WHOLE_FILE, str(problem)) from None
        self.code = self.masked.code

    def origin_at(self, position: int) -> Origin:
        return self._origins[min(bisect_right(self.starts, position), len(self._origins)) - 1]

    def lines(self, start: int, end: int) -> list[tuple[str, Origin]]:
        first = bisect_right(self.starts, start) - 1
        return list(zip(self.text[start:end].split("\n"), self._origins[first:], strict=False))


class BodyDirective:
    """A directive in the body. `subject` is its macro, or the file that it entered."""

    def __init__(self, kind: str, text: str, subject: str, origin: Origin, position: int) -> None:
        self.kind, self.text, self.subject, self.origin, self.position = kind, text, subject, origin, position


class PreprocessedSource:
    """One source file after preprocessing. Raises NotSplitError."""

    def __init__(self, preprocessed: Preprocessed, disk: Disk, system_directories: list[str]) -> None:
        self.path = preprocessed.visits[0].path
        self._preprocessed = preprocessed
        self._disk = disk
        self.directives: list[BodyDirective] = []
        # Every file that was entered, and those among them that make up the body.
        self.files = list(preprocessed.by_path)
        self.body_files = {self.path: None}
        roots = [path.removesuffix(mark) for path in self.files for mark in LANDMARK_PATHS if path.endswith(mark)]
        libraries = [*(root + folder for root in roots for folder in LIBRARY_FOLDERS), *system_directories]
        self._libraries = tuple(os.path.abspath(directory) + "/" for directory in libraries)
        # By path, the spelling of each file of op definitions in its #include.
        self.op_files: dict[str, str] = {}
        changes = preprocessed.macros_before(len(preprocessed.runs))
        self.macros = MacroTable(b"".join(changes))
        # For each visit to a header, how many lines of the body came before it, and its runs of text.
        self.header_runs: dict[FileVisit, tuple[int, list[str]]] = {}
        # What each line of op definitions expanded to, and those files among them that are system headers.
        self.op_lines: dict[Origin, bytes] = {}
        self.system_op_files: set[str] = set()
        self._lines: list[tuple[str, Origin]] = []
        self._follow()
        self._check_includes()
        self.body = TracedText(self._lines)
        # The macros that the body may see, which leaves out those that a header defines only for itself.
        self.lasting_macros = {
            name for name in self.macros.names if self.macros.body_at(name, len(changes)) is not None
        }
        self.lasting_macros.update(each.subject for each in self.directives if each.kind == UNDEFINE)
        for directive in self.directives:
            directive.position = self.body.starts[directive.position]
            if self.body.code[directive.position] != self.body.text[directive.position]:
                raise NotSplitError("not_understood", directive.origin, "a line of a raw string starts with '#'")

    def title_of(self, path: str) -> str:
        return title_of(self._disk.read(path))

    def words_of(self, path: str) -> set[str]:
        """Those of a file as it is written, and of the macros that it may call."""
        return self.macros.reach_of(words(self._disk.read(path) or b""))

    def is_library(self, path: str) -> bool:
        """Whether a header is the compiler's, LLVM's or MLIR's."""
        return os.path.abspath(path).startswith(self._libraries)

    def written_headers(self) -> list[str]:
        """Those that are neither the library's nor generated."""
        own = (path for path in self.files if path not in self.body_files and not self.is_library(path))
        return [path for path in own if not is_generated(self._disk.read(path) or b"")]

    def _follow(self) -> None:
        visits, runs = self._preprocessed.visits, self._preprocessed.runs
        origins = {visit: iter(visit.origins) for visit in visits}
        roles: dict[FileVisit, str] = {}
        for visit, end in zip(visits, [*(each.position for each in visits[1:]), len(runs)], strict=True):
            roles[visit] = self._enter(visit, roles[visit.parent] == _BODY) if visit.parent else _BODY
            for owner, run in runs[visit.position : end]:
                name, first = next(origins[owner])
                if roles[owner] != _HEADER:
                    path = marked_path(name)
                    for number, line in enumerate(run.split(b"\n")[1:], first):
                        self._add_line(line, (path, number), owner, is_in_body=roles[owner] == _BODY)
                elif (text := _DIRECTIVE_LINE.sub(b"\n", run)[1:]).strip():
                    self.header_runs.setdefault(owner, (len(self._lines), []))[1].append(text.decode("latin-1"))

    def _check_includes(self) -> None:
        """A shard includes each header itself, and none of the files of the body. No header may be able to tell."""
        visits = self._preprocessed.visits
        first = next((each for each in visits[1:] if each.path in self.body_files), None)
        later = [each for each in visits if first and each.position >= first.position]
        for visit in later if any(each.path not in self.body_files for each in later) else ():
            if visit.path in self.body_files:
                if {"once"} < self.words_of(visit.path) & {"once", "pragma", "_Pragma"}:
                    raise NotSplitError("not_understood", (visit.path, 0), "#pragma once is not followed")
            elif self._is_under_text(visit) and "__INCLUDE_LEVEL__" in self.words_of(visit.path):
                raise NotSplitError("not_understood", (visit.path, 0), "__INCLUDE_LEVEL__ is not followed")

    def _is_under_text(self, visit: FileVisit) -> bool:
        while visit.parent and visit.parent.parent:
            visit = visit.parent
        return visit.path in self.body_files

    def _add_line(self, line: bytes, origin: Origin, visit: FileVisit, is_in_body: bool) -> None:
        """Of a file of op definitions, only what it does to macros is part of the body."""
        text = line.decode("latin-1")
        if text.startswith("#") and (names := macros_changed_in(b"\n" + line)):
            self._add_directive(text[1:].partition(" ")[0], text.rstrip(), names[0].decode(), origin)
        elif not text.strip():
            return
        elif not is_in_body and (not text.startswith("#") or _HARMLESS_PRAGMA.match(text)):
            self.op_lines[origin] = self.op_lines.get(origin, b"") + b" " + line
        elif not text.startswith("#"):
            self._lines.append((text, origin))
        elif text.startswith("#include ") and (found := INCLUDE_LINE.match(b"\n" + line)):
            spelling = found[1]
            beside = os.path.join(os.fsencode(os.path.dirname(visit.path)), spelling[1:-1])
            if spelling.startswith(b'"') and os.path.isfile(beside):
                # A shard is in another directory, so it must say which one is meant.
                spelling = b'"%s"' % os.path.join(os.fsencode(named_directory()), beside)
            self._add_directive(INCLUDE, f"#include {spelling.decode('latin-1')}", "", origin)
        elif _HARMLESS_PRAGMA.match(text):
            self._add_directive(PRAGMA, text, "", origin)
        else:
            raise NotSplitError("not_understood", origin, f"`{text.strip()[:60]}` may act on the ops")

    def _add_directive(self, kind: str, text: str, subject: str, origin: Origin) -> None:
        self.directives.append(BodyDirective(kind, text, subject, origin, len(self._lines)))
        self._lines.append((" ", origin))

    def _enter(self, visit: FileVisit, is_from_body: bool) -> str:
        """Note an included file, and return its role."""
        path, title = visit.path, self.title_of(visit.path)
        # A forced include has no #include line.
        if not (is_from_body and self.directives and self.directives[-1].kind == INCLUDE):
            if title == OP_DEFINITIONS:
                raise NotSplitError("not_understood", _origin_of(visit), "a header includes the op definitions")
            return _HEADER
        directive = self.directives[-1]
        directive.subject = path
        if title == OP_DEFINITIONS:
            self._enter_ops(directive, self.macros.guards_at(len(self._preprocessed.macros_before(visit.position))))
            self.system_op_files |= {path} if visit.is_system else set()
            return _OPS
        if title.endswith("Declarations") or not path.endswith(_TEXT_SUFFIXES):
            return _HEADER
        self.directives.pop()
        self.body_files[path] = None
        return _BODY

    def _enter_ops(self, directive: BodyDirective, guards: list[str]) -> None:
        spelling = os.fsdecode(directive.text.removeprefix("#include ")[1:-1].encode("latin-1"))
        is_plain = not any(part in ("", ".", "..") for part in spelling.split("/"))
        if not is_plain or self.op_files.setdefault(directive.subject, spelling) != spelling:
            why = "the op definitions are not included by one plain name on the include path"
            raise NotSplitError("not_understood", directive.origin, why)
        if (DEFINITIONS_GUARD in guards) == (LIST_GUARD in guards):
            why = f"the op definitions are included with both or neither of {DEFINITIONS_GUARD} and {LIST_GUARD}"
            raise NotSplitError("not_understood", directive.origin, why)
        directive.kind = OP_LIST if LIST_GUARD in guards else DEFINITIONS
        if directive.kind == OP_LIST:
            self._lines[directive.position] = (LIST_MARK, directive.origin)


def _origin_of(visit: FileVisit) -> Origin:
    """The #include line that led to a visit."""
    if not (visit.parent and visit.runs_before):
        return WHOLE_FILE
    index = visit.runs_before - 1
    return visit.parent.path, visit.parent.origins[index][1] + visit.parent.runs[index].rstrip().count(b"\n") - 1
