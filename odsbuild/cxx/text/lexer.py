"""The one C++ lexer. It hides comments and literals, so that plain searches find only code.

Text is held as Latin-1, so any bytes survive.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

from odsbuild.cxx.text.regex import regex

# Stands for a comment that ends in a backslash. Compilers warn of it, so it may never be left out.
SPLICED = "\x01"
LITERAL = "\x02"
# GCC reads these comments as the [[fallthrough]] attribute.
FALL_THROUGH = regex(r"falls?[ \t-]*thr", re.IGNORECASE)
MAX_SIZE = 64 << 20

_START = regex(r"""[/"'\\]""")
_START_IN_PREPROCESSED = regex(r"""[#"'\\]""")
_LINE_COMMENT = regex(r"//[^\n]*")
_SPLICED_COMMENT = regex(r"(?:[^\n]*\\[ \t\r\f\v]*\n)+[^\n]*")
_STRING = regex(r'"(?>(?:[^"\\\n]++|\\[^\r\n])*)"')
_CHARACTER = regex(r"'(?>(?:[^'\\\n]++|\\[^\r\n])+)'")
_RAW_PREFIX = regex(r"(?<![\w$])(?:u8|[uUL])?R\Z")
_RAW_OPENING = regex(r'"([^\s()\\]{0,16})\(')
_NUMBER_BEFORE = regex(r"(?<![\w$])\d[\w.']*\Z")
_SPLICE = regex(r"\\[ \t\r\f\v]*\n")
_TRIGRAPH = regex(r"\?\?[=/'()!<>-]")
_LONE_RETURN = regex(r"\r(?!\n)")
_DIRECTIVE_LINE = regex(r"\n[ \t\f\v]*+(#[^\r\n]*+)")
_LONGEST_NUMBER = 160


class NotUnderstoodError(Exception):
    """The text holds something that cannot be accounted for. The argument says what."""


class MaskedText:
    """C++ text beside its `code`, which is as long, with comments blanked and literals filled.

    Text that `is_preprocessed` has no comments, and its directives are blanked instead. Raises NotUnderstoodError.
    """

    def __init__(self, text: str, is_preprocessed: bool = False) -> None:
        self.text = text
        # Where each starts and ends.
        self.directives: list[tuple[int, int]] = []
        self._literals: list[tuple[int, int]] = []
        self._comment_lines: list[tuple[int, int]] = []
        self._line_ends: list[int] = []
        if len(text) > MAX_SIZE:
            raise NotUnderstoodError(f"it is larger than {MAX_SIZE >> 20} MiB")
        if any(control in text for control in "\0" + SPLICED + LITERAL) or ("\r" in text and _LONE_RETURN.search(text)):
            raise NotUnderstoodError("it holds a control character")
        if not is_preprocessed and _TRIGRAPH.search(text):
            raise NotUnderstoodError("it holds a trigraph")
        self.code = self._mask(_START_IN_PREPROCESSED if is_preprocessed else _START)
        if "%" in self.code and ("<%" in self.code or "%>" in self.code or "%:" in self.code):
            raise NotUnderstoodError("it holds a digraph")

    def without_comment_lines(self, start: int, end: int) -> str:
        """That stretch of the text, less the lines that hold only a `//` comment: descriptions land there."""
        kept = []
        for line_start, line_end in _within(self._comment_lines, start, end + 1):
            if line_end <= end:
                kept.append(self.text[start:line_start])
                start = line_end
        return "".join(kept) + self.text[start:end]

    def literals(self, start: int, end: int) -> list[str]:
        return [self.text[first:last] for first, last in _within(self._literals, start, end)]

    def line_at(self, position: int) -> int:
        if not self._line_ends:
            self._line_ends = list(accumulate(len(line) + 1 for line in self.text.split("\n")))
        return bisect_right(self._line_ends, position) + 1

    def _mask(self, starts: re.Pattern[str]) -> str:
        text = self.text
        readers = {"/": self._comment, "#": self._directive}
        parts = []
        done = position = 0
        while found := starts.search(text, position):
            start = found.start()
            position, fill = readers.get(text[start], self._literal)(start)
            if fill:
                parts += [text[done:start], fill * (position - start)]
                done = position
            if fill == LITERAL:
                self._literals.append((start, position))
        return "".join(parts) + text[done:]

    def _directive(self, start: int) -> tuple[int, str]:
        if start and self.text[start - 1] != "\n":
            raise NotUnderstoodError("it holds a stray '#'")
        end = self.text.find("\n", start) % (len(self.text) + 1)
        self.directives.append((start, end))
        return end, " "

    def _comment(self, start: int) -> tuple[int, str]:
        text = self.text
        if comment := _LINE_COMMENT.match(text, start):
            if comment[0].rstrip(" \t\r\f\v").endswith("\\"):
                spliced = _SPLICED_COMMENT.match(text, start)
                if spliced is None:
                    raise NotUnderstoodError("it ends in a backslash")
                return spliced.end(), SPLICED
            line_start = text.rfind("\n", 0, start) + 1
            if not text[line_start:start].strip(" \t") and not FALL_THROUGH.search(comment[0]):
                self._comment_lines.append((line_start, comment.end() + 1))
            return comment.end(), " "
        if not text.startswith("/*", start):
            return start + 1, ""
        end = text.find("*/", start + 2) + 2
        if end == 1:
            raise NotUnderstoodError("a comment is not closed")
        # The banner's first line ends in `*\`, which is harmless unless a slash follows.
        if any(text[splice.end()] in "/\\" for splice in _SPLICE.finditer(text, start, end)):
            raise NotUnderstoodError("a backslash may close a comment")
        return end, " "

    def _literal(self, start: int) -> tuple[int, str]:
        text = self.text
        if text[start] == '"' and _RAW_PREFIX.search(text, max(start - 3, 0), start):
            opening = _RAW_OPENING.match(text, start)
            end = text.find(f'){opening[1]}"', opening.end()) if opening else -1
            if opening is None or end < 0:
                raise NotUnderstoodError("a raw string is not closed")
            return end + len(opening[1]) + 2, LITERAL
        if text[start] == "'" and _NUMBER_BEFORE.search(text, max(start - _LONGEST_NUMBER, 0), start):
            return start + 1, LITERAL
        literal = _STRING.match(text, start) or _CHARACTER.match(text, start)
        if literal is None:
            raise NotUnderstoodError("it holds a stray quote or backslash")
        return literal.end(), LITERAL


def directive_spans(written: str) -> list[tuple[int, int]]:
    """Where each directive of a file starts and ends, in any branch. Raises NotUnderstoodError."""
    joined = _SPLICE.sub(lambda splice: " " * len(splice[0]), written)
    return [(found.start(1) - 1, found.end() - 1) for found in _DIRECTIVE_LINE.finditer(f"\n{MaskedText(joined).code}")]


def _within(spans: list[tuple[int, int]], start: int, end: int) -> list[tuple[int, int]]:
    return spans[bisect_left(spans, (start, 0)) : bisect_left(spans, (end, 0))]
