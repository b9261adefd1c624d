"""The one reader of the preprocessor's output: what each file contributed, each time that it was entered."""

from __future__ import annotations

import os
import re
from functools import cached_property
from itertools import chain

from odsbuild.cxx.text.regex import regex
from odsbuild.support.hashing import digest

# Stands for a file's own name in its text, which is then the same in every checkout.
OWN_NAME = b"__odsbuild_file__"
INCLUDE_LINE = regex(rb'\n#(?:include\w*|import) ([<"].*?[>"])(?: /\*.*)?(?=\n|\Z)')

_MARKER = regex(rb'\n# (\d+) "([^\n]*)"([ 1-4]*)(?=\n)')
_ESCAPE = regex(rb"\\([0-7]{3}|.)")
_MACRO_CHANGE = regex(rb"\n#(?:define|undef) (\w+)")
_MACRO_STATE = regex(rb"\n#(?:define|undef) (\w+)([^\n]*)")
_MACRO_LINE = regex(rb"\n#(?:define|undef) [^\n]*")
_CODE_LINE = regex(rb"\n(?!#(?:include|import|define|undef))[ \t]*\S[^\n]*")
# The blanks are kept, since such a line may be in a raw string.
_PRAGMA_LINE = regex(rb"\n([ \t]*)#([ \t]*)((?:pragma|ident)\b[^\n]*)")
_PRAGMA_CALL = regex(rb'_Pragma\(R"ods\((.*?)\)ods"\)')
# Only #line can leave a longer gap.
_LONGEST_GAP = 1 << 20


class FileVisit:
    """One pass of the preprocessor through one file. `position` is the index of its first run of text."""

    __slots__ = ("_digest", "children", "is_system", "origins", "parent", "path", "position", "runs", "runs_before")

    def __init__(self, path: str, parent: FileVisit | None, is_system: bool, position: int) -> None:
        self.path = path
        self.parent = parent
        self.is_system = is_system
        self.position = position
        # How many of its parent's runs come before it. None do before a forced include.
        self.runs_before = len(parent.runs) if parent else 0
        self.children: list[FileVisit] = []
        # Its own text, without that of the files that it includes. Each run starts with a line break.
        self.runs: list[bytes] = []
        # For each run, the name and the line that its marker gives.
        self.origins: list[tuple[bytes, int]] = []
        self._digest: str | None = None

    def text(self) -> bytes:
        return b"".join(self.runs)

    def fingerprint(self) -> str:
        """A digest of its tokens, or nothing if it has none. How many blank lines stand between them varies."""
        if self._digest is None:
            tokens = self.text().replace(b"\n", b"")
            self._digest = digest(tokens) + "s" * self.is_system if tokens.strip() else ""
        return self._digest

    def has_code(self) -> bool:
        """Whether it holds more than #include, #define and #undef."""
        return any(map(has_code, self.runs))

    def lined_text(self) -> bytes:
        """Its text with everything on the line that it has in the file. A pragma is spelled as `_Pragma`."""
        parts: list[bytes] = []
        line = 1
        ends_in_directive = False
        for (_, start), run in zip(self.origins, self.runs, strict=True):
            has_pragma = _PRAGMA_LINE.search(_around_directives(run))
            padded = (_PRAGMA_LINE.sub(rb'\n\1_Pragma(R"ods(\3)ods")\2', run) if has_pragma else run).rstrip()
            if body := padded.lstrip(b"\n"):
                first = start + len(padded) - len(body) - 1
                needs_break = ends_in_directive or (body.startswith(b"#") and bool(parts))
                gap = min(max(first - line, needs_break), _LONGEST_GAP)
                parts += [b"\n" * gap if gap or not parts else b" ", body]
                line = max(first, line + gap) + body.count(b"\n")
                ends_in_directive = body.startswith(b"#", body.rfind(b"\n") + 1)
        return b"".join(parts).replace(b'"%s"' % os.fsencode(self.path), OWN_NAME)

    def includes(self) -> dict[FileVisit, tuple[int, str]]:
        """For each child, which of this file's #include lines it is from, and the name there with its delimiters."""
        names: list[bytes] = []
        found, read = {}, 0
        for child in self.children:
            names += INCLUDE_LINE.findall(b"".join(self.runs[read : child.runs_before]))
            read = child.runs_before
            found[child] = (len(names) - 1, os.fsdecode(names[-1]) if names else "")
        return found


class Preprocessed:
    """One run of the preprocessor, with its #define and #include lines kept."""

    def __init__(self, output: bytes, messages: bytes = b"") -> None:
        self.messages = messages
        # In the order in which they began. The source file is first.
        self.visits: list[FileVisit] = []
        # All the text in order, each run with the visit that it is from.
        self.runs: list[tuple[FileVisit, bytes]] = []
        self.by_path: dict[str, list[FileVisit]] = {}
        # The compiler's own text: the predefined macros, and those of the command line.
        self.prelude = b""
        self.output = output
        # The first marker has no line break before it. To add one to all the output would copy megabytes.
        start, *fields = _MARKER.split(output)
        first = _MARKER.split(b"\n%s\n" % start)
        self._read([*first[:-1], first[-1][:-1], *fields])

    def size_of(self, path: str) -> int:
        return sum(sum(map(len, visit.runs)) for visit in self.by_path[path])

    def included_names(self) -> list[str]:
        """The name in each #include line, without its delimiters."""
        names = INCLUDE_LINE.findall(b"".join([self.prelude, *(text for _, text in self.directive_runs)]))
        return [os.fsdecode(name[1:-1]) for name in names]

    @cached_property
    def directive_runs(self) -> list[tuple[FileVisit, bytes]]:
        """The `runs`, each cut down to a stretch of lines with all its directives, and little else."""
        return [(visit, _around_directives(run)) for visit, run in self.runs]

    @cached_property
    def macros_by_run(self) -> list[list[bytes]]:
        """The `macro_lines` of each of the `runs`."""
        return [macro_lines(text) for _, text in self.directive_runs]

    def macros_before(self, position: int) -> list[bytes]:
        """The `macro_lines` that come before the run with that index, after the compiler's own."""
        return [*macro_lines(self.prelude), *chain.from_iterable(self.macros_by_run[:position])]

    def macros_after(self, includes: int) -> dict[bytes, bytes]:
        """The macros that are defined once that many #include lines of the source file have been obeyed."""
        texts = [self.prelude]
        for (visit, run), lines in zip(self.runs, self.macros_by_run, strict=True):
            if visit.parent:
                texts += lines
                continue
            if includes <= 0:
                break
            ends = [found.end() for found in INCLUDE_LINE.finditer(run)]
            texts.append(run[: ends[includes - 1]] if 0 < includes <= len(ends) else run)
            if len(ends) > includes > 0:
                break  # That line entered no file, and a later one did.
            includes -= len(ends)
        return {name: rest for name, rest in dict(_MACRO_STATE.findall(b"".join(texts))).items() if rest}

    def rewritten(self, texts: dict[FileVisit, bytes]) -> bytes:
        """Input for the compiler proper, in which some visits have other lined `texts`."""
        parts = []
        pending: list[FileVisit | bytes] = [self.visits[0]]
        while pending:
            visit = pending.pop()
            if isinstance(visit, bytes):
                parts.append(visit)
                continue
            name = quoted_path(visit.path)
            text = texts[visit] if visit in texts else visit.lined_text()
            stretches = INCLUDE_LINE.split(b"\n" + text.replace(OWN_NAME, name))[::2]
            includes, line = visit.includes(), 1
            own: list[FileVisit | bytes] = [b"# 1 %s\n" % name]
            for number, stretch in enumerate(stretches):
                own += [child for child, (after, _) in includes.items() if after == number - 1]
                code = _PRAGMA_CALL.sub(rb"\n#\1\n", _MACRO_LINE.sub(b"\n", stretch))
                own.append(b"# %d %s%s%s\n" % (line, name, b" 3" * visit.is_system, code))
                line += stretch.count(b"\n") + 1
            pending += reversed(own)
        return b"".join(parts)

    def _read(self, fields: list[bytes]) -> None:
        # The compiler's own text comes first, under names such as <built-in>. It belongs to no visit.
        stack: list[FileVisit | None] = []
        has_had_prelude = is_past_prelude = False
        for line, name, flags, text in zip(fields[1::4], fields[2::4], fields[3::4], fields[4::4], strict=True):
            # Later, #line may give such a name.
            is_built_in = not is_past_prelude and name.startswith(b"<")
            has_had_prelude |= is_built_in
            if b"1" in flags or not stack:
                stack.append(None if is_built_in else self._enter(marked_path(name), stack, b"3" in flags))
            elif b"2" in flags and len(stack) > 1:
                stack.pop()
            is_past_prelude = is_past_prelude or (has_had_prelude and name == fields[2])
            visit = stack[-1]
            if is_built_in or visit is None:
                self.prelude += text
            elif text:
                visit.runs.append(text)
                visit.origins.append((name, int(line)))
                self.runs.append((visit, text))

    def _enter(self, path: str, stack: list[FileVisit | None], is_system: bool) -> FileVisit:
        parent = next(filter(None, reversed(stack)), None)
        visit = FileVisit(path, parent, is_system, len(self.runs))
        if parent:
            parent.children.append(visit)
        self.visits.append(visit)
        self.by_path.setdefault(path, []).append(visit)
        return visit


def _around_directives(text: bytes) -> bytes:
    """From the first line that has a `#` to the last. One byte is many times quicker to find than a pattern."""
    if (first := text.find(b"#")) < 0:
        return b""
    return text[max(text.rfind(b"\n", 0, first), 0) : text.find(b"\n", text.rfind(b"#")) % (len(text) + 1)]


def has_code(text: bytes) -> bool:
    return _CODE_LINE.search(text) is not None


def code_lines(text: bytes) -> list[bytes]:
    """The lines that are not blank, #include, #define or #undef."""
    return _CODE_LINE.findall(text)


def macro_lines(text: bytes) -> list[bytes]:
    """The #define and #undef lines, each with the line break before it."""
    return _MACRO_LINE.findall(text)


def macros_changed_in(text: bytes) -> list[bytes]:
    return _MACRO_CHANGE.findall(text)


def quoted_path(path: str) -> bytes:
    """The name of a file as a line marker or `#line` has it."""
    return b'"%s"' % os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")


def marked_path(name: bytes) -> str:
    """The file that a line marker names, given the text between its quotes."""

    def character(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        return bytes([int(code, 8) & 255]) if len(code) == 3 else {b"n": b"\n", b"t": b"\t"}.get(code, code)

    return os.fsdecode(_ESCAPE.sub(character, name) if b"\\" in name else name)
