"""What the compiler is to see of each generated header, and the names that decide it."""

from __future__ import annotations

from odsbuild.cxx.slicing.contexts import InclusionContexts
from odsbuild.cxx.slicing.header import HeaderPiece, SplitHeader
from odsbuild.cxx.slicing.macros import MacroTable
from odsbuild.cxx.slicing.sliced_header import SlicedHeader
from odsbuild.cxx.slicing.slices import PieceSelector, Slice, UsedNames, active_sections

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    NamesIn = Callable[[HeaderPiece], set[str]]

_LOCATIONS = {
    *("__LINE__", "__FILE__", "__FILE_NAME__", "source_location"),
    *("__builtin_LINE", "__builtin_COLUMN", "__builtin_FILE", "__builtin_FILE_NAME"),
}
# These tell a part from its header, and are not locations that lead anywhere.
_TELLS_OF_INCLUSION = {"__INCLUDE_LEVEL__", "__TIMESTAMP__"}


class SlicePlan:
    """The slices of one translation unit."""

    def __init__(self, usage: UsedNames, contexts: InclusionContexts, whole: dict[str, str]) -> None:
        self.usage = usage
        self.contexts = contexts
        # By path, why a generated header goes through whole.
        self.whole = whole
        self.slices: list[tuple[SlicedHeader, Slice]] = []
        # What it takes to work the usage out again: the macros, and the names that only the source file's own text
        # and the kept declarations bring in.
        self.macros: MacroTable | None = None
        self.added_names: set[str] = set()


def unmovable_names(is_exact: bool) -> set[str]:
    """Those that a declaration may not reach if it is to be copied to a part."""
    return _TELLS_OF_INCLUSION | (_LOCATIONS if is_exact else set())


def add_reached_names(usage: UsedNames, headers: list[tuple[SplitHeader, list[str], NamesIn]]) -> None:
    """Add the names in each kept piece, which may keep more pieces. Each header comes with its guards."""
    ready: list[tuple[SplitHeader, NamesIn, HeaderPiece]] = []
    waiting: dict[str, list[tuple[SplitHeader, NamesIn, HeaderPiece]]] = {}
    for header, guards, names_in in headers:
        selector = PieceSelector(header, usage)
        for section in active_sections(header, guards):
            for piece in section.pieces:
                entry = (header, names_in, piece)
                if selector.keeps(piece):
                    ready.append(entry)
                else:
                    for trigger in piece.triggers:
                        waiting.setdefault(trigger, []).append(entry)
    while ready:
        header, names_in, piece = ready.pop()
        fresh = (names_in(piece) - usage.names).difference(header.own_overloads)
        usage.names |= fresh
        for name in fresh:
            ready += waiting.pop(name, ())
