"""Reads the output of `-E -dD -dI` as a source file's body and the headers around it.

The body is the file itself with all that it includes as text, such as the definitions of attributes. A shard includes
the same headers, and takes from the body only what it needs. Macros are expanded here, so they hide nothing.
"""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from odsbuild.cxx.split.refusal import NOT_UNDERSTOOD, NotSplitError, Origin
from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.preprocessed import marked_path
from odsbuild.cxx.text.words import is_generated

PREPROCESS = ["-E", "-dD", "-dI", "-w"]
DEFINITIONS_GUARD, LIST_GUARD = "GET_OP_CLASSES", "GET_OP_LIST"
OP_DEFINITIONS, OP_DECLARATIONS = "Op Definitions", "Op Declarations"
# Stands in the body for a generated list of ops.
LIST_MARK = "@"
# The kinds of BodyDirective.
INCLUDE, DEFINE, UNDEFINE, PRAGMA, DEFINITIONS, OP_LIST = "include", "define", "undef", "pragma", "definitions", "list"

_DIRECTIVE = re.compile(
    r'\n#(?: (?P<line>\d+) "(?P<file>(?:[^"\\\n]|\\.)*)"(?P<flags>[ 1-4]*)'
    r"|(?P<change>define|undef) (?P<macro>\w+)(?P<body>.*)"
    r'|(?P<keyword>include\w*|import) (?P<spelling><.*?>|".*?")(?: /\*.*)?|.*)(?=\n)'
)
_ENTRY = re.compile(rb'\n# 1 "([^<].*)" 1')
_TITLE = re.compile(rb"\|\* (\w[\w ]*?)(?: +\*\||\n)")
_HARMLESS_PRAGMA = re.compile(r"#\s*pragma\s+(?:(?:GCC|clang)\s+diagnostic|region|endregion|mark)\b")
_TEXT_SUFFIXES = (".inc", ".def", ".cpp", ".cc", ".cxx", ".c")
_LANDMARKS = ("mlir/IR/OpDefinition.h", "llvm/ADT/StringRef.h")
_LIBRARY_FOLDERS = ("mlir/", "llvm/", "mlir-c/", "llvm-c/")
_BODY, _OPS, _HEADER = "body", "ops", "header"


class TracedText:
    """C++ text whose every line has an origin. `code` is as long as `text`, with the literals masked."""

    def __init__(self, lines: list[tuple[str, Origin]], path: str) -> None:
        self.text = "".join(f"{line}\n" for line, _ in lines)
        self.starts = [0, *accumulate(len(line) + 1 for line, _ in lines)]
        self._origins = [origin for _, origin in lines] or [(path, 0)]
        try:
            self.masked = MaskedText(self.text)
        except NotUnderstoodError as problem:
            raise NotSplitError(NOT_UNDERSTOOD, (path, 0), str(problem)) from None
        self.code = self.masked.code

    def origin_at(self, position: int) -> Origin:
        return self._origins[min(bisect_right(self.starts, position), len(self._origins)) - 1]

    def lines(self, start: int, end: int) -> list[tuple[str, Origin]]:
        first = bisect_right(self.starts, start) - 1
        return list(zip(self.text[start:end].split("\n"), self._origins[first:], strict=False))


class BodyDirective:
    """A directive in the body. `subject` is its macro, or the file that it entered."""

    def __init__(self, kind: str, text: str, subject: str, origin: Origin) -> None:
        self.kind = kind
        self.text = text
        self.subject = subject
        self.origin = origin
        self.position = 0


class PreprocessedSource:
    """One source file after preprocessing. Raises NotSplitError."""

    def __init__(self, output: bytes, source: str, read: Callable[[str], bytes | None]) -> None:
        self.path = source
        self._read = read
        self.directives: list[BodyDirective] = []
        # Every file that was entered, and those among them that make up the body.
        self.files = {source: None}
        self.body_files = {source: None}
        # By path, the spelling of each file of op definitions in its #include.
        self.op_files: dict[str, str] = {}
        # The parameters and replacements of every macro that is ever defined.
        self.macros: dict[str, list[str]] = {}
        # The text of the headers, in runs, each with its origin and how many lines of the body came before it.
        self.header_runs: list[tuple[str, Origin, int]] = []
        self._lines: list[tuple[str, Origin]] = []
        self._stack = [(source, _BODY)]
        self._origin: Origin = ("<built-in>", 0)
        self._guards: set[str] = set()
        self._last_include: tuple[BodyDirective, str] | None = None
        self._follow("\n" + output.decode("latin-1"))
        self.body = TracedText(self._lines, source)
        for directive in self.directives:
            directive.position = self.body.starts[directive.position]
            if self.body.code[directive.position] != self.body.text[directive.position]:
                raise NotSplitError(NOT_UNDERSTOOD, directive.origin, "a line of a raw string starts with '#'")

    def title_of(self, path: str) -> str:
        return title_of(self._read(path))

    def own_headers(self, system_directories: list[str]) -> list[str]:
        """The hand-written headers that are not the compiler's, LLVM's or MLIR's."""
        roots = [path.removesuffix(mark) for path in self.files for mark in _LANDMARKS if path.endswith(mark)]
        outside = [os.path.abspath(root + folder) + "/" for root in roots for folder in _LIBRARY_FOLDERS]
        outside += [os.path.abspath(directory) + "/" for directory in system_directories]
        headers = [path for path in self.files if path not in self.body_files]
        inside = [path for path in headers if not os.path.abspath(path).startswith(tuple(outside))]
        return [path for path in inside if not is_generated(self._read(path) or b"")]

    @property
    def _role(self) -> str:
        return _HEADER if self._origin[0].startswith("<") else self._stack[-1][1]

    def _follow(self, output: str) -> None:
        position = 0
        for found in _DIRECTIVE.finditer(output):
            if found.start() > position:
                self._add_text(output[position + 1 : found.start()])
            position = found.end()
            if found["line"]:
                self._change_file(marked_path(found["file"].encode("latin-1")), int(found["line"]), found["flags"])
                continue
            if found["change"]:
                self._note_macro(found["change"], found["macro"], found["body"])
            elif self._role == _BODY:
                self._note_directive(found[0][1:], found["keyword"], found["spelling"])
            self._origin = (self._origin[0], self._origin[1] + 1)
        self._add_text(output[position + 1 :])

    def _add_text(self, text: str) -> None:
        path, first = self._origin
        if self._role == _BODY:
            self._lines += traced_lines(text, self._origin)
        elif self._role == _HEADER and not text.isspace():
            self.header_runs.append((text, (self._stack[-1][0], first), len(self._lines)))
        self._origin = (path, first + text.count("\n") + 1)

    def _add_directive(self, kind: str, text: str, subject: str = "") -> BodyDirective:
        directive = BodyDirective(kind, text, subject, self._origin)
        directive.position = len(self._lines)
        self._lines.append((" ", self._origin))
        self.directives.append(directive)
        return directive

    def _note_macro(self, change: str, name: str, body: str) -> None:
        if change == DEFINE:
            self.macros.setdefault(name, []).append(body)
        if name in (DEFINITIONS_GUARD, LIST_GUARD):
            self._guards = self._guards | {name} if change == DEFINE else self._guards - {name}
        if self._role != _HEADER:
            self._add_directive(change, f"#{change} {name}{body.rstrip()}", name)

    def _note_directive(self, text: str, keyword: str | None, spelling: str) -> None:
        if keyword == INCLUDE:
            beside = os.path.join(os.path.dirname(self._stack[-1][0]), _path(spelling[1:-1]))
            if spelling.startswith('"') and os.path.isfile(beside):
                # A shard is in another directory, so it must say which one is meant.
                spelling = f'"{os.fsencode(os.path.join(os.getcwd(), beside)).decode("latin-1")}"'
            self._last_include = (self._add_directive(INCLUDE, f"#include {spelling}"), _path(spelling[1:-1]))
        elif _HARMLESS_PRAGMA.match(text):
            self._add_directive(PRAGMA, text)
        else:
            raise NotSplitError(NOT_UNDERSTOOD, self._origin, f"`{text.strip()[:60]}` may act on the ops")

    def _change_file(self, path: str, line: int, flags: str) -> None:
        if "1" in flags:
            role = _HEADER if path.startswith("<") else self._enter(path)
            self._stack.append((path, role))
        elif "2" in flags and len(self._stack) > 1:
            self._stack.pop()
        self._origin = (path, line)

    def _enter(self, path: str) -> str:
        """Note an included file, and return its role."""
        self.files[path] = None
        title = self.title_of(path)
        last, self._last_include = self._last_include, None
        if self._role != _BODY or last is None:
            if title == OP_DEFINITIONS:
                raise NotSplitError(NOT_UNDERSTOOD, self._origin, "a header includes the op definitions")
            return _HEADER
        directive, spelling = last
        directive.subject = path
        if title == OP_DEFINITIONS:
            self._enter_ops(directive, spelling)
            return _OPS
        if title.endswith("Declarations") or not path.endswith(_TEXT_SUFFIXES):
            return _HEADER
        self.directives.remove(directive)
        self.body_files[path] = None
        return _BODY

    def _enter_ops(self, directive: BodyDirective, spelling: str) -> None:
        is_plain = not any(part in ("", ".", "..") for part in spelling.split("/"))
        if not is_plain or self.op_files.setdefault(directive.subject, spelling) != spelling:
            why = "the op definitions are not included by one plain name on the include path"
            raise NotSplitError(NOT_UNDERSTOOD, directive.origin, why)
        if len(self._guards) != 1:
            why = f"the op definitions are included with both or neither of {DEFINITIONS_GUARD} and {LIST_GUARD}"
            raise NotSplitError(NOT_UNDERSTOOD, directive.origin, why)
        directive.kind = OP_LIST if LIST_GUARD in self._guards else DEFINITIONS
        if directive.kind == OP_LIST:
            self._lines[directive.position] = (LIST_MARK, directive.origin)


def entered_files(output: bytes) -> list[str]:
    """The files that the preprocessor included, by its output."""
    return list(dict.fromkeys(map(marked_path, _ENTRY.findall(output))))


def title_of(content: bytes | None) -> str:
    """What a generated file says that it holds, such as `Op Definitions`. Empty for any other file."""
    found = _TITLE.search(content, 0, 400) if content and is_generated(content) else None
    return found[1].decode() if found else ""


def traced_lines(text: str, start: Origin) -> list[tuple[str, Origin]]:
    """The lines of a text that are not blank, each with its origin."""
    return [(line, (start[0], number)) for number, line in enumerate(text.split("\n"), start[1]) if line.strip()]


def _path(text: str) -> str:
    return os.fsdecode(text.encode("latin-1"))
