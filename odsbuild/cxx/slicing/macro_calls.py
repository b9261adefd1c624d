"""Where a file's code comes from macros, which its tokens do not tell."""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from odsbuild.cxx.text.lexer import MaskedText
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import words
from odsbuild.support.hashing import digest_fields

# Within one line. The group is a string, which may seem to hold one.
_COMMENT = regex(r'("(?:[^"\\]|\\.)*")|//.*|/\*.*?(?:\*/|$)')


class MacroCalls:
    """The `written` lines that have a word which the `masked` text of their expansion lacks."""

    def __init__(self, written: list[str], masked: MaskedText) -> None:
        self._line_at = masked.line_at
        self._numbers: list[int] = []
        self._lines: list[str] = []
        for number, (line, expanded) in enumerate(zip(written, masked.text.split("\n"), strict=False), 1):
            if expanded and line != expanded and not words(code := _COMMENT.sub(r"\1", line)) <= words(expanded):
                self._numbers.append(number)
                self._lines.append("".join(code.split()))

    def digest_of(self, spans: list[tuple[int, int]]) -> str:
        """That of the lines in those stretches of the masked text, or nothing if there are none."""
        lines = []
        for start, end in spans:
            first, last = self._line_at(start), self._line_at(end)
            lines += self._lines[bisect_left(self._numbers, first) : bisect_right(self._numbers, last)]
        return digest_fields(*lines) if lines else ""
