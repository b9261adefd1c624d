"""Hides the comments and literals of C++ text, so that plain searches find only code."""

from __future__ import annotations

import re
from bisect import bisect_left

# Stands for a comment that ends in a backslash. Compilers warn of it, so it may never be left out.
SPLICED = "\x01"
_LITERAL = "\x02"

_START = re.compile(r"""[/"'\\]""")
_LINE_COMMENT = re.compile(r"//[^\n]*")
_SPLICED_COMMENT = re.compile(r"(?:[^\n]*\\[ \t\r\f\v]*\n)+[^\n]*")
_STRING = re.compile(r'"(?>(?:[^"\\\n]++|\\[^\r\n])*)"')
_CHARACTER = re.compile(r"'(?>(?:[^'\\\n]++|\\[^\r\n])+)'")
_RAW_PREFIX = re.compile(r"(?<![\w$])(?:u8|[uUL])?R\Z")
_RAW_OPENING = re.compile(r'"([^\s()\\]{0,16})\(')
_NUMBER_BEFORE = re.compile(r"(?<![\w$])\d[\w.']*\Z")
_SPLICE = re.compile(r"\\[ \t\r\f\v]*\n")
_TRIGRAPH = re.compile(r"\?\?[=/'()!<>-]")
_LONE_RETURN = re.compile(r"\r(?!\n)")
# GCC reads these comments as the [[fallthrough]] attribute.
_FALL_THROUGH = re.compile(r"falls?[ \t-]*thr", re.IGNORECASE)
_LONGEST_NUMBER = 160


class UnsliceableError(Exception):
    """The header holds something that the splitter cannot vouch for, so it must be compiled whole."""


class MaskedText:
    """C++ text beside its `code`, which is as long, with comments blanked and literals filled."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._comment_lines: list[tuple[int, int]] = []
        if any(control in text for control in "\0" + SPLICED + _LITERAL) or _LONE_RETURN.search(text):
            raise UnsliceableError("it holds a control character")
        if _TRIGRAPH.search(text):
            raise UnsliceableError("it holds a trigraph")
        self.code = self._mask()
        if "<%" in self.code or "%>" in self.code or "%:" in self.code:
            raise UnsliceableError("it holds a digraph")
        self._line_position = 0
        self._line = 1

    def without_comment_lines(self, start: int, end: int) -> str:
        """That stretch of the text, less the lines that hold only a `//` comment: descriptions land there."""
        kept = []
        for index in range(bisect_left(self._comment_lines, (start, 0)), len(self._comment_lines)):
            line_start, line_end = self._comment_lines[index]
            if line_end > end:
                break
            kept.append(self.text[start:line_start])
            start = line_end
        return "".join(kept) + self.text[start:end]

    def line_at(self, position: int) -> int:
        """The number of the line at a position. Positions must be asked for in rising order."""
        self._line += self.text.count("\n", self._line_position, position)
        self._line_position = position
        return self._line

    def _mask(self) -> str:
        text = self.text
        parts = []
        done = position = 0
        while found := _START.search(text, position):
            start = found.start()
            end, fill = self._comment(start) if text[start] == "/" else self._literal(start)
            if fill:
                parts += [text[done:start], fill * (end - start)]
                done = end
            position = end
        return "".join(parts) + text[done:]

    def _comment(self, start: int) -> tuple[int, str]:
        text = self.text
        if comment := _LINE_COMMENT.match(text, start):
            if comment[0].rstrip(" \t\r\f\v").endswith("\\"):
                spliced = _SPLICED_COMMENT.match(text, start)
                if spliced is None:
                    raise UnsliceableError("it ends in a backslash")
                return spliced.end(), SPLICED
            line_start = text.rfind("\n", 0, start) + 1
            if not text[line_start:start].strip(" \t") and not _FALL_THROUGH.search(comment[0]):
                self._comment_lines.append((line_start, comment.end() + 1))
            return comment.end(), " "
        if not text.startswith("/*", start):
            return start + 1, ""
        end = text.find("*/", start + 2) + 2
        if end == 1:
            raise UnsliceableError("a comment is not closed")
        # The banner's first line ends in `*\`, which is harmless unless a slash follows.
        if any(text[splice.end()] in "/\\" for splice in _SPLICE.finditer(text, start, end)):
            raise UnsliceableError("a backslash may close a comment")
        return end, " "

    def _literal(self, start: int) -> tuple[int, str]:
        text = self.text
        if text[start] == '"' and _RAW_PREFIX.search(text, max(start - 3, 0), start):
            opening = _RAW_OPENING.match(text, start)
            end = text.find(f'){opening[1]}"', opening.end()) if opening else -1
            if opening is None or end < 0:
                raise UnsliceableError("a raw string is not closed")
            return end + len(opening[1]) + 2, _LITERAL
        if text[start] == "'" and _NUMBER_BEFORE.search(text, max(start - _LONGEST_NUMBER, 0), start):
            return start + 1, _LITERAL
        literal = _STRING.match(text, start) or _CHARACTER.match(text, start)
        if literal is None:
            raise UnsliceableError("it holds a stray quote or backslash")
        return literal.end(), _LITERAL
