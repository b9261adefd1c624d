"""Source files, and errors that point into them."""

from __future__ import annotations

from odsbuild.support.errors import OdsbuildError


class Source:
    """One inclusion of a file. A file that is included twice is two sources.

    `text` is the bytes as Latin-1, so an offset counts bytes and any encoding passes through.
    """

    __slots__ = ("_line_starts", "_text", "data", "include_offset", "name", "parent", "path")

    def __init__(
        self, path: str, data: bytes, name: str = "", parent: Source | None = None, include_offset: int = 0
    ) -> None:
        self.path = path
        self.data = data
        self.name = name or path  # as the include spelled it
        self.parent = parent
        self.include_offset = include_offset
        self._text: str | None = None
        self._line_starts: list[int] | None = None

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = self.data.decode("latin-1")
        return self._text

    def line(self, offset: int) -> int:
        from bisect import bisect_right
        from itertools import accumulate

        if self._line_starts is None:
            lengths = map(len, self.data.split(b"\n")[:-1])
            self._line_starts = [0, *accumulate(map((1).__add__, lengths))]
        return bisect_right(self._line_starts, offset)

    def column(self, offset: int) -> int:
        line_feed = self.data.rfind(b"\n", 0, offset)
        return offset - max(line_feed, self.data.rfind(b"\r", line_feed + 1, offset))

    def where(self, offset: int) -> str:
        return f"{self.path}:{self.line(offset)}:{self.column(offset)}"

    def excerpt(self, offset: int) -> str:
        """The line at `offset` with a caret under it, then the include chain."""
        start = max(offset - self.column(offset) + 1, offset - _EXCERPT_REACH)
        before = readable(self.data[start:offset])
        after = readable(b"".join(self.data[offset : offset + _EXCERPT_REACH].splitlines()[:1]))
        lines = [before + after, "".join(c if c == "\t" else " " for c in before) + "^"]
        source = self
        while source.parent is not None:
            lines.append(f"  included from {source.parent.path}:{source.parent.line(source.include_offset)}")
            source = source.parent
        return "\n".join(lines)


_EXCERPT_REACH = 200


def readable(data: bytes) -> str:
    return data.decode("utf-8", "replace")


class TableGenError(OdsbuildError):
    """Bad TableGen input: `file:line:col: error:`, the line, a caret and the include chain."""

    def __init__(self, message: str, source: Source, offset: int, *, hint: str = "") -> None:
        super().__init__(message, where=source.where(offset), details=source.excerpt(offset), hint=hint)
        self.source = source
        self.offset = offset


class LimitError(TableGenError):
    """Input that is past one of the stated limits, or that would never end."""
