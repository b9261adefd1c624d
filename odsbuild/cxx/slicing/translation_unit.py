"""Reads the output of `-E -dD -dI`: who includes what, the macros, and the text after expansion."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from odsbuild.cxx.slicing.header import words, words_by_line

FLAGS = ["-E", "-dD", "-dI", "-w"]

_DIRECTIVE = re.compile(
    rb'\n#(?: \d+ "(?P<file>(?:[^"\\\n]|\\.)*)"(?P<flags>[ 1-4]*)'
    rb"|(?P<change>define|undef) (?P<macro>\w+)(?P<body>.*)"
    rb'|(?P<keyword>include\w*|import) (?P<quote>[<"])(?P<spelling>.*?)[>"](?: /\*.*)?)(?=\n)'
)
_ESCAPE = re.compile(rb"\\([0-7]{3}|.)")
_LINE_MARKER = re.compile(rb'\n# (\d+) ".*(?=\n)')
_RAW_STRING_END = re.compile(rb'\)[^\s()\\]{0,16}"')
_GUARD_PREFIXES = ("GET_", "GEN_")


class Inclusion:
    """All the times that one generated header was entered."""

    def __init__(self, path: str, spelling: str, is_system: bool) -> None:
        self.path = path
        self.spelling = spelling
        self.is_system = is_system
        self.guards: set[str] = set()
        # Why a copy in an earlier include directory could not stand in for it, if so.
        self.obstacle = ""
        self.outputs: list[bytes] = []
        self._lines: list[bytes] | None = None

    def expansion(self, first_line: int, last_line: int) -> bytes:
        """What those lines of the header expanded to."""
        if self._lines is None:
            self._lines = self._lines_by_number()
        return b" ".join(self._lines[first_line : last_line + 1])

    def _lines_by_number(self) -> list[bytes]:
        table: list[bytes] = []
        for output in self.outputs:
            fields = _LINE_MARKER.split(output)
            for number, text in zip(map(int, fields[1::2]), fields[2::2], strict=True):
                lines = text.split(b"\n")[1:]
                end = number + len(lines)
                table += [b""] * (end - len(table))
                table[number:end] = map(b" ".join, zip(table[number:end], lines, strict=True))
        return table


class TranslationUnit:
    """One preprocessed file. `is_candidate` says whether a header can be split; such a one includes no other."""

    def __init__(self, output: bytes, is_candidate: Callable[[str], bool]) -> None:
        self.inclusions: dict[str, Inclusion] = {}
        self._definitions: list[tuple[str, bytes]] = []
        self._is_candidate = is_candidate
        self._guards: set[str] = set()
        self._files: list[str] = []
        # The latest #include line, as (keyword, is quoted, spelling), until its file is entered.
        self._pending: tuple[bytes, bool, str] | None = None
        self._paths_by_spelling: dict[str, set[str]] = {}
        # The names in all that is not a candidate.
        self.names = self._read(b"\n" + output)
        self._forget_pending()
        self.macros = {name for name, _ in self._definitions}
        self._bodies = words_by_line(b"\n".join(body for _, body in self._definitions))
        for inclusion in self.inclusions.values():
            if self._paths_by_spelling.get(inclusion.spelling) != {inclusion.path}:
                inclusion.obstacle = inclusion.obstacle or "its name also stands for another file"

    def macros_that_reach(self, targets: set[str]) -> set[str]:
        """The targets, and every macro that may expand to one of them."""
        reaching: set[str] = set()
        while targets:
            reaching |= targets
            definitions = zip(self._definitions, self._bodies, strict=False)
            targets = {name for (name, _), body in definitions if not targets.isdisjoint(body)} - reaching
        return reaching

    def unbalanced_macros(self) -> set[str]:
        """The macros that may open or close a scope."""
        with_braces = [(name, body) for name, body in self._definitions if b"{" in body or b"}" in body]
        return {
            name
            for name, body in with_braces
            if b"}" in body.partition(b"{")[0] or body.count(b"{") != body.count(b"}")
        }

    def _read(self, output: bytes) -> set[str]:
        plain = []
        position = 0
        inside: Inclusion | None = None
        for directive in _DIRECTIVE.finditer(output):
            if inside is None:
                plain.append(output[position : directive.start()])
                position = directive.end()
                # It may be the last line of a raw string, with code after it.
                if directive["body"] and _RAW_STRING_END.search(directive["body"]):
                    plain.append(directive["body"])
            flags = directive["flags"]
            if directive["change"]:
                self._note_macro(directive["change"], directive["macro"].decode(), directive["body"])
            elif directive["keyword"]:
                self._forget_pending()
                self._pending = (directive["keyword"], directive["quote"] == b'"', os.fsdecode(directive["spelling"]))
            elif b"1" in flags or not self._files:
                inside = self._enter(_unescape(directive["file"]), is_system=b"3" in flags)
                position = directive.start() if inside else position
            elif b"2" in flags and len(self._files) > 1:
                self._files.pop()
                if inside is not None:
                    inside.outputs.append(output[position : directive.start()] + b"\n")
                    inside, position = None, directive.end()
        plain.append(output[position:])
        return words(b" ".join(plain))

    def _note_macro(self, keyword: bytes, name: str, body: bytes) -> None:
        if keyword == b"undef":
            self._guards.discard(name)
            return
        if name.startswith(_GUARD_PREFIXES):
            self._guards.add(name)
        self._definitions.append((name, body))

    def _forget_pending(self) -> None:
        """Note an #include that entered nothing. It met an include guard, so it was not for a generated header."""
        if self._pending is not None:
            self._paths_by_spelling.setdefault(self._pending[2], set()).add("")
            self._pending = None

    def _enter(self, path: str, is_system: bool) -> Inclusion | None:
        includer = self._files[-1] if self._files else None
        self._files.append(path)
        (keyword, is_quoted, spelling), self._pending = self._pending or (b"", False, ""), None
        self._paths_by_spelling.setdefault(spelling, set()).add(path)
        if includer is None or not self._is_candidate(path):
            return None
        inclusion = self.inclusions.setdefault(path, Inclusion(path, spelling, is_system))
        inclusion.guards |= self._guards
        if (
            keyword != b"include"
            or includer.startswith("<")
            or any(part in ("", ".", "..") for part in spelling.split("/"))
        ):
            inclusion.obstacle = "it is not included by a plain name on the include path"
        elif is_quoted and os.path.isfile(os.path.join(os.path.dirname(includer), spelling)):
            inclusion.obstacle = "it is found beside the file that includes it"
        elif (spelling, is_system) != (inclusion.spelling, inclusion.is_system):
            inclusion.obstacle = "it is included in two ways"
        return inclusion


def _unescape(name: bytes) -> str:
    def character(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        return bytes([int(code, 8) & 255]) if len(code) == 3 else {b"n": b"\n", b"t": b"\t"}.get(code, code)

    return os.fsdecode(_ESCAPE.sub(character, name))
