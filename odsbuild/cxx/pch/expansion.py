"""The output of `-E -dD -dI` as the text that each file contributed, each time that it was entered."""

from __future__ import annotations

import os
import re

from odsbuild.support.hashing import digest

PREPROCESS = ["-E", "-dD", "-dI"]

_MARKER = re.compile(rb'\n# \d+ "([^\n]*)"([ 1-4]*)(?=\n)')
_ESCAPE = re.compile(rb"\\([0-7]{3}|.)")
_MACRO_CHANGE = re.compile(rb"\n#(?:define|undef) (\w+)")
_CODE_LINE = re.compile(rb"\n(?!#(?:include|import|define|undef))[ \t]*\S[^\n]*")


class FileVisit:
    """One pass of the preprocessor through one file. `position` is the index of its first run of text."""

    __slots__ = ("is_system", "parent", "path", "position", "runs")

    def __init__(self, path: str, parent: FileVisit | None, is_system: bool, position: int) -> None:
        self.path = path
        self.parent = parent
        self.is_system = is_system
        self.position = position
        # Its own text, without that of the files that it includes. Each run starts with a line break.
        self.runs: list[bytes] = []

    def text(self) -> bytes:
        return b"".join(self.runs)

    def fingerprint(self) -> str:
        """A digest of its tokens, or nothing if it has none. How many blank lines stand between them varies."""
        tokens = self.text().replace(b"\n", b"")
        return digest(tokens) + "s" * self.is_system if tokens.strip() else ""

    def has_code(self) -> bool:
        """Whether it holds more than #include, #define and #undef."""
        return _CODE_LINE.search(self.text()) is not None


class Expansion:
    """One run of the preprocessor. Text from the compiler itself, such as the predefined macros, is left out."""

    def __init__(self, output: bytes) -> None:
        # In the order in which they began. The source file is first.
        self.visits: list[FileVisit] = []
        # All the text in order, each run with the visit that it is from.
        self.runs: list[tuple[FileVisit, bytes]] = []
        self.by_path: dict[str, list[FileVisit]] = {}
        self._read(_MARKER.split(b"\n" + output))

    def size_of(self, path: str) -> int:
        return sum(len(run) for visit in self.by_path[path] for run in visit.runs)

    def _read(self, fields: list[bytes]) -> None:
        stack: list[FileVisit] = []
        # The compiler's own text comes first, under names such as <built-in>. Later, #line may give such a name.
        has_had_prelude = is_past_prelude = False
        for name, flags, text in zip(fields[1::3], fields[2::3], fields[3::3], strict=True):
            is_built_in = not is_past_prelude and name.startswith(b"<")
            has_had_prelude |= is_built_in
            if b"1" in flags or not stack:
                visit = FileVisit(_path_in(name), stack[-1] if stack else None, b"3" in flags, len(self.runs))
                stack.append(visit)
                if not is_built_in:
                    self.visits.append(visit)
                    self.by_path.setdefault(visit.path, []).append(visit)
            elif b"2" in flags and len(stack) > 1:
                stack.pop()
            is_past_prelude = is_past_prelude or (has_had_prelude and name == fields[1])
            if text and not is_built_in:
                stack[-1].runs.append(text)
                self.runs.append((stack[-1], text))


def macros_changed_in(text: bytes) -> list[bytes]:
    return _MACRO_CHANGE.findall(text)


def code_lines(text: bytes) -> list[bytes]:
    """The lines that are not blank, #include, #define or #undef."""
    return _CODE_LINE.findall(text)


def _path_in(name: bytes) -> str:
    def character(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        return bytes([int(code, 8) & 255]) if len(code) == 3 else {b"n": b"\n", b"t": b"\t"}.get(code, code)

    return os.fsdecode(_ESCAPE.sub(character, name) if b"\\" in name else name)
