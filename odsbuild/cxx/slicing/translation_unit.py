"""Reads the output of `-E -dD -dI`: who includes what, the macros, and the text after expansion."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from odsbuild.cxx.slicing.contexts import HeaderEntry
from odsbuild.cxx.slicing.header import SplitHeader, words
from odsbuild.cxx.slicing.macros import MacroTable
from odsbuild.cxx.slicing.slices import active_sections
from odsbuild.support.hashing import digest

FLAGS = ["-E", "-dD", "-dI", "-w"]

# These start at the `#`, since a search for one rare character is twice as quick.
_LINE_START = rb"#(?<=\n#)"
_INCLUDE = rb'(include\w*|import) ([<"])(.*?)[>"](?: /\*.*)?'
# The preprocessor enters a file (1) or returns to one (2), reads an #include line, or sets or clears a guard.
_EVENT = re.compile(
    _LINE_START + rb'(?: \d+ "([^"\n\\]*+|.*)" ([12])([ 34]*)|' + _INCLUDE + rb"|(define|undef) (GE[TN]_\w*+).*)(?=\n)"
)
_DEFINITION = re.compile(_LINE_START + rb"define (\w++)(.*)")
_DIRECTIVE = re.compile(_LINE_START + rb'(?: \d+ ".*"[ 34]*|(?:define|undef) \w.*|' + _INCLUDE + rb")(?=\n)")
_FIRST_FILE = re.compile(rb'# \d+ "(.*)"')
_ESCAPE = re.compile(rb"\\([0-7]{3}|.)")
_LINE_MARKER = re.compile(rb'\n# (\d+) ".*(?=\n)')
_RAW_STRING_END = re.compile(rb'\)[^\s()\\]{0,16}"')
_LLVM_PREFIXES = ("mlir/", "llvm/", "mlir-c/", "llvm-c/")
_FACT_LENGTH = 12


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
                if number >= len(table):
                    table += [b""] * (number - len(table)) + lines
                    continue
                end = number + len(lines)
                table += [b""] * (end - len(table))
                table[number:end] = map(b" ".join, zip(table[number:end], lines, strict=True))
        return table


class _OpenFile:
    """A file that the preprocessor is in, with its text so far. `spelling` is empty if no #include line named it."""

    __slots__ = ("inclusion", "is_beside", "is_forced", "is_own", "path", "spelling", "texts")

    def __init__(self, path: str, spelling: str, is_own: bool, is_forced: bool, is_beside: bool) -> None:
        self.path = path
        self.spelling = spelling
        # Whether it is the project's, and not the system's or LLVM's.
        self.is_own = is_own
        # Whether it comes ahead of the source file's text, as with -include.
        self.is_forced = is_forced
        self.is_beside = is_beside
        self.inclusion: Inclusion | None = None
        self.texts: list[bytes] = []


class TranslationUnit:
    """One preprocessed file. `split` gives a header that can be split, which includes no other, or None.

    `digest_of` gives a file's digest. `remembered` is `HeaderCache.words_of`.
    With `is_precompiled`, all that comes ahead of the source file's text stands for a precompiled header.
    """

    def __init__(
        self,
        output: bytes,
        split: Callable[[str], SplitHeader | None],
        digest_of: Callable[[str], str],
        remembered: Callable[[bytes, Callable[[bytes], set[str]]], set[str]],
        is_precompiled: bool,
    ) -> None:
        self.inclusions: dict[str, Inclusion] = {}
        self.entries: list[HeaderEntry] = []
        # What has been read to its end, in order. See `InclusionContexts`.
        self.trail: list[str] = []
        self.paths: dict[str, None] = {}
        # The names in the source file's own text, and in all else that is not such a header.
        self.source_names: set[str] = set()
        self.names: set[str] = set()
        self._split = split
        self._digest_of = digest_of
        self._remembered = remembered
        self._is_precompiled = is_precompiled
        self._guards: set[str] = set()
        self._unread_texts: list[bytes] = []
        self._unread_outside_texts: list[bytes] = []
        self._split_so_far: list[SplitHeader] = []
        first = _FIRST_FILE.match(output)
        self.source = marked_path(first[1]) if first else ""
        self._files = [_OpenFile(self.source, "", True, False, False)]
        # The latest #include line, as (keyword, is quoted, spelling), until its file is entered.
        self._pending: tuple[bytes, bool, str] | None = None
        self._paths_by_spelling: dict[str, set[str]] = {}
        definitions = _DEFINITION.findall(output)
        self.macros = MacroTable(definitions)
        # It may be the last line of a raw string, with code after it.
        self._unread_texts += [body for _, body in definitions if b'"' in body and _RAW_STRING_END.search(body)]
        self._follow(output)
        for inclusion in self.inclusions.values():
            if self._paths_by_spelling.get(inclusion.spelling) != {inclusion.path}:
                inclusion.obstacle = inclusion.obstacle or "its name also stands for another file"

    def _follow(self, output: bytes) -> None:
        position = 0
        for event in _EVENT.finditer(output):
            path, crossing, kinds, keyword, quote, spelling, change, guard = event.groups()
            if keyword:
                self._forget_pending()
                self._pending = (keyword, quote == b'"', os.fsdecode(spelling))
            elif change:
                (self._guards.add if change == b"define" else self._guards.discard)(guard.decode())
            else:
                self._take_text(output[position : event.start()])
                position = event.end()
                if crossing == b"1":
                    if self._enter(marked_path(path), is_system=b"3" in kinds):
                        position = event.start() - 1
                elif len(self._files) > 1:
                    self._leave()
        self._take_text(output[position:])
        self._forget_pending()
        self._gather_names()
        self.source_names = words(b" ".join(self._files[0].texts))

    def _take_text(self, text: bytes) -> None:
        file = self._files[-1]
        if file.inclusion:
            file.inclusion.outputs.append(text)
        elif not file.is_own:
            self._unread_outside_texts.append(text)
        else:
            file.texts.append(_without_directives(b"\n" + text))
            if file is not self._files[0]:
                self._unread_texts.append(file.texts[-1])

    def _gather_names(self) -> None:
        self.names |= words(b" ".join(self._unread_texts))
        self.names |= self._remembered(b"".join(self._unread_outside_texts), _words_of_code)
        self._unread_texts, self._unread_outside_texts = [], []

    def _forget_pending(self) -> None:
        """Note an #include that entered nothing. It met an include guard, so it was not for a generated header."""
        if self._pending is not None:
            self._paths_by_spelling.setdefault(self._pending[2], set()).add("")
            self._pending = None

    def _enter(self, path: str, is_system: bool) -> bool:
        """Returns whether it is a header that can be split."""
        includer = self._files[-1]
        (keyword, is_quoted, spelling), self._pending = self._pending or (b"", False, ""), None
        self._paths_by_spelling.setdefault(spelling, set()).add(path)
        self.paths[path] = None
        is_own = not (is_system or spelling.startswith(_LLVM_PREFIXES))
        is_forced = includer.is_forced or (len(self._files) == 1 and not keyword)
        beside = includer.path[: includer.path.rfind("/") + 1] + spelling
        file = _OpenFile(path, spelling, is_own, is_forced, is_quoted and path.removeprefix("./") == beside)
        if header := self._split(path):
            file.inclusion = inclusion = self.inclusions.setdefault(path, Inclusion(path, spelling, is_system))
            inclusion.guards |= self._guards
            if is_forced and self._is_precompiled:
                inclusion.obstacle = "it is inside the precompiled header"
            elif keyword != b"include" or includer.path.startswith("<") or {"", ".", ".."} & {*spelling.split("/")}:
                inclusion.obstacle = "it is not included by a plain name on the include path"
            elif is_quoted and os.path.isfile(beside):
                inclusion.obstacle = "it is found beside the file that includes it"
            elif (spelling, is_system) != (inclusion.spelling, inclusion.is_system):
                inclusion.obstacle = "it is included in two ways"
            self._note_entry(file, header, is_system)
        self._files.append(file)
        return header is not None

    def _leave(self) -> None:
        file = self._files.pop()
        if file.inclusion is None and (fact := self._fact_of(file)):
            self.trail.append(fact)

    def _note_entry(self, file: _OpenFile, header: SplitHeader, is_system: bool) -> None:
        source, *others = self._files
        entry = HeaderEntry(file.path, sorted(self._guards), len(self.trail), is_system)
        entry.opening = self._fact_of(source)
        entry.open_facts = [fact for other in others if (fact := self._fact_of(other))]
        if others:
            entry.includer = others[-1].path if others[-1].is_beside else others[-1].spelling or others[-1].path
        sections = active_sections(header, entry.guards)
        if not file.is_own and not self._files[-1].is_own:
            self._gather_names()
            unseen = {name for section in sections for name in section.outside_names.split()} - self.names
            unseen = unseen and unseen - words(b" ".join(source.texts))
            for earlier in reversed(self._split_so_far):
                unseen = unseen and unseen.difference(earlier.vocabulary.split())
            entry.is_trusted = not unseen
        self.entries.append(entry)
        self._split_so_far.append(header)
        self.trail += [f"{file.spelling}:{'|'.join(section.guards)}" for section in sections if section.pieces]

    def _fact_of(self, file: _OpenFile) -> str:
        """A digest of what the file has declared so far. It is the same in every file that includes it."""
        if not file.is_own:
            return self._digest_of(file.path)[:_FACT_LENGTH]
        text = b"".join(b" ".join(file.texts).replace(b'"%s"' % os.fsencode(file.path), b"").split())
        return digest(text)[:_FACT_LENGTH] if text else ""


def _without_directives(text: bytes) -> bytes:
    return _DIRECTIVE.sub(b"", text)


def _words_of_code(text: bytes) -> set[str]:
    return words(_without_directives(text))


def marked_path(name: bytes) -> str:
    """The file that a line marker names, given the text between its quotes."""

    def character(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        return bytes([int(code, 8) & 255]) if len(code) == 3 else {b"n": b"\n", b"t": b"\t"}.get(code, code)

    return os.fsdecode(_ESCAPE.sub(character, name) if b"\\" in name else name)
