"""From a preprocessed translation unit to its usage: the names that it reaches through the declarations it keeps."""

from __future__ import annotations

from collections.abc import Callable

from odsbuild.cxx.header import Header, Piece, is_generated, words
from odsbuild.cxx.preprocessed import Inclusion, Preprocessed
from odsbuild.cxx.record import SlicedHeader
from odsbuild.cxx.slicing import Headers, Selector, Slice, Usage, active_sections, make_slice
from odsbuild.support.hashing import digest

# A declaration that expands to one of these does something even if nobody names it. "{" marks unbalanced braces.
_ACTS_UNNAMED = {"{", "__COUNTER__", "_Pragma", "inline", "friend"} | {
    spelling
    for attribute in ("used", "retain", "constructor", "destructor", "dllexport")
    for spelling in (attribute, f"__{attribute}__")
}
_LOCATIONS = {
    *("__LINE__", "__FILE__", "__FILE_NAME__", "source_location"),
    *("__builtin_LINE", "__builtin_COLUMN", "__builtin_FILE", "__builtin_FILE_NAME"),
}
# These tell a part from its header, and are not locations that lead anywhere.
_TELLS_OF_INCLUSION = {"__INCLUDE_LEVEL__", "__TIMESTAMP__"}


class Plan:
    """How to compile one file. `read` gives a file's content, or None.

    With `is_exact`, the object must equal the plain compiler's, so no kept text may record its own location.
    """

    def __init__(self, output: bytes, read: Callable[[str], bytes | None], headers: Headers, is_exact: bool) -> None:
        self._read = read
        self._headers = headers
        self._split: dict[str, Header] = {}
        # By path, why a generated header goes through whole.
        self.whole: dict[str, str] = {}
        self.slices: list[tuple[SlicedHeader, Slice]] = []

        unit = Preprocessed(output, self._is_candidate)
        hazards = unit.macros_that_reach(_ACTS_UNNAMED) & unit.macros.keys()
        self.usage = Usage(unit.names, set(unit.macros), hazards)
        unmovable = unit.macros_that_reach(_TELLS_OF_INCLUSION | (_LOCATIONS if is_exact else set()))
        sliced = list(unit.inclusions.values())
        while True:
            for inclusion in sliced:
                if inclusion.obstacle:
                    self.whole[inclusion.path] = inclusion.obstacle
                    self.usage.names |= words(b" ".join(inclusion.outputs))
            sliced = [inclusion for inclusion in sliced if not inclusion.obstacle]
            self._close(sliced, unmovable)
            if not any(inclusion.obstacle for inclusion in sliced):
                break
        self.slices = [self._slice(inclusion) for inclusion in sliced]

    def dropped_code_uses(self, names: set[str]) -> bool:
        """Whether a piece that was left out holds one of the names."""
        for header in self._split.values():
            if not names.isdisjoint(header.vocabulary.split()):
                selector = Selector(header, self.usage)
                pieces = (piece for section in header.sections for piece in section.pieces)
                if any(not selector.keeps(piece) and not names.isdisjoint(words(piece.text)) for piece in pieces):
                    return True
        return False

    def _is_candidate(self, path: str) -> bool:
        if path not in self._split and path not in self.whole:
            content = self._read(path)
            if content is not None and is_generated(content):
                header = self._headers.get(content)
                if isinstance(header, str):
                    self.whole[path] = header
                else:
                    self._split[path] = header
        return path in self._split

    def _close(self, inclusions: list[Inclusion], unmovable: set[str]) -> None:
        """Add the names in each kept piece, which may keep more pieces."""
        names = self.usage.names
        ready: list[tuple[Inclusion, Piece]] = []
        waiting: dict[str, list[tuple[Inclusion, Piece]]] = {}
        for inclusion in inclusions:
            header = self._split[inclusion.path]
            selector = Selector(header, self.usage)
            for section in active_sections(header, list(inclusion.guards)):
                for piece in section.pieces:
                    if selector.keeps(piece):
                        ready.append((inclusion, piece))
                    else:
                        for trigger in piece.triggers:
                            waiting.setdefault(trigger, []).append((inclusion, piece))
        while ready:
            inclusion, piece = ready.pop()
            written = words(piece.text)
            if not written.isdisjoint(unmovable):
                inclusion.obstacle = f"{piece.subject} records its own location"
            used = written | words(inclusion.expansion(piece.first_line, piece.last_line))
            fresh = used.difference(names, self._split[inclusion.path].self_served)
            names |= fresh
            for name in fresh:
                ready += waiting.pop(name, ())

    def _slice(self, inclusion: Inclusion) -> tuple[SlicedHeader, Slice]:
        guards = sorted(inclusion.guards)
        made = make_slice(self._split[inclusion.path], inclusion.path, self.usage, guards, inclusion.is_system)
        content_digest = digest(self._read(inclusion.path) or b"")
        sliced = SlicedHeader(
            inclusion.path,
            inclusion.spelling,
            guards,
            inclusion.is_system,
            content_digest,
            digest(made.text),
            made.declarations,
        )
        return sliced, made
