"""Reads the messages of a sliced compile: whether slicing may have caused them, and what they would be without it."""

from __future__ import annotations

import os
import re

from odsbuild.cxx.slicing.header import STAND_IN, HeaderPiece, words
from odsbuild.cxx.slicing.plan import SlicePlan
from odsbuild.cxx.slicing.slices import HeaderCache, PieceSelector
from odsbuild.cxx.store.state import STATE_DIRECTORY
from odsbuild.support.disk import Disk

_COLOUR = rb"(?:\x1b\[[\d;]*[mK])*"
_ERROR = re.compile(rb"(?m)^(.*?):\d+:(?:\d+:)? (?:fatal )?error: (.*)")
# The name in a warning that a thing is never used, which may be so only because its user was left out.
_NEVER_USED = re.compile(
    rb"(\w+)(?:\([^\n]*\))?(?:'|\xe2\x80\x99)[^\n']*"
    rb"(?:defined but not used|-Wunused-(?:function|const-variable|template|member-function)|-Wunneeded-)"
)
_UNUSED_VARIABLE = re.compile(rb"(?m)^(.*?):\d+:\d+: \w+: (?:unused )?variable '(\w+)'.*-Wunused-")
_QUOTED = re.compile(rb"(?:'|\xe2\x80\x98)(.*?)(?:'|\xe2\x80\x99)")
_GUTTER = re.compile(rb" *(\d+)(?= \|)")


class SlicedMessages:
    """What the compiler printed for `source`, given the slices of that plan."""

    def __init__(self, printed: bytes, source: str, plan: SlicePlan, headers: HeaderCache, disk: Disk) -> None:
        self._printed = printed
        self._plain = re.sub(_COLOUR, b"", printed) if b"\x1b" in printed else printed
        self._source = os.fsencode(source)
        self._plan = plan
        self._paths = {header.path for header, _ in plan.slices}
        self._headers = headers
        self._disk = disk

    def may_blame_slices(self) -> bool:
        """Whether the file might compile with the whole headers. Messages in another language leave that open."""
        errors = _ERROR.findall(self._plain)
        generated = tuple(os.fsencode(header.spelling) for header, _ in self._plan.slices)
        if not errors or any(STATE_DIRECTORY.encode() in place or place.endswith(generated) for place, _ in errors):
            return True
        if STAND_IN.encode() in self._plain and any(b"ambiguous" in text for _, text in errors):
            return True
        named = words(b" ".join(name for _, text in errors for name in _QUOTED.findall(text))) - self._plan.usage.names
        dropped = self._dropped(named, self._paths)
        return any(not named.isdisjoint(piece.triggers) for piece in dropped) or self.miss_a_user()

    def miss_a_user(self) -> bool:
        """Whether they call a thing unused that a declaration which was left out names."""
        variables = _UNUSED_VARIABLE.findall(self._plain)
        anywhere = _NEVER_USED.findall(self._plain) + [name for place, name in variables if place != self._source]
        # Clang says the same of a local variable. Only a header that comes after some of the source can use one there.
        late = {entry.path for entry in self._plan.contexts.entries if entry.opening} & self._paths
        return self._is_used(anywhere, self._paths) or self._is_used([name for _, name in variables], late)

    def _is_used(self, spellings: list[bytes], paths: set[str]) -> bool:
        names = words(b" ".join(spellings))
        return any(not names.isdisjoint(words(piece.text)) for piece in self._dropped(names, paths))

    def with_real_locations(self, slices_directory: str, parts_directory: str) -> bytes:
        """The messages with each place in a part turned into its place in the generated header."""
        inside = _COLOUR + re.escape(os.fsencode(slices_directory)) + rb"/.*:\d+" + _COLOUR
        # A slice is one more step in a chain of includes, which GCC and Clang each print in their own way.
        text = re.sub(rb"(?m)^In file included from " + inside + rb":\n", b"", self._printed)
        text = re.sub(inside + rb",\n +from ", b"", text)
        location = re.compile(re.escape(os.fsencode(parts_directory)) + rb"/([\w./-]+):(\d+)")
        lines = []
        numbers: dict[int, int] = {}
        for line in text.split(b"\n"):
            if found := location.search(line):
                path, numbers = self._origin(found[1].decode())
                if number := numbers.get(int(found[2])):
                    line = b"%s%s:%d%s" % (line[: found.start()], os.fsencode(path), number, line[found.end() :])
            elif gutter := _GUTTER.match(line):
                line = b"%*d%s" % (gutter.end(), numbers.get(int(gutter[1]), int(gutter[1])), line[gutter.end() :])
            elif not line.startswith(b" "):
                numbers = {}
            lines.append(line)
        return b"\n".join(lines)

    def _dropped(self, names: set[str], paths: set[str]) -> list[HeaderPiece]:
        """The pieces that were left out of those of the headers that hold one of the names."""
        pieces = []
        for path in paths if names else ():
            header = self._headers.get(self._disk.read(path) or b"")
            if not isinstance(header, str) and not names.isdisjoint(header.vocabulary.split()):
                selector = PieceSelector(header, self._plan.usage)
                pieces += [
                    piece for section in header.sections for piece in section.pieces if not selector.keeps(piece)
                ]
        return pieces

    def _origin(self, part: str) -> tuple[str, dict[int, int]]:
        """The header that a part comes from, and the number there of each of its lines."""
        for header, made in self._plan.slices:
            if part in made.pieces:
                original = (self._disk.read(header.path) or b"").decode("latin-1").split("\n")
                return header.path, _line_numbers(made.pieces[part], original)
        return "", {}


def _line_numbers(pieces: list[HeaderPiece], original: list[str]) -> dict[int, int]:
    numbers = {}
    here = 2  # after the part's heading
    for piece in pieces:
        here += bool(piece.namespace)
        there = piece.first_line
        for line in piece.text.split("\n"):
            while piece.first_line < there < piece.last_line and original[there - 1] != line:
                there += 1  # a comment that was left out
            numbers[here] = there
            here, there = here + 1, there + 1
        here += bool(piece.namespace)
    return numbers
