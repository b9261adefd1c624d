"""What a compile remembers of a header that it sliced, and the comparison with a later version of that header."""

from __future__ import annotations

from odsbuild.cxx.slicing.slices import HeaderCache, Slice, UsedNames, make_slice
from odsbuild.support.hashing import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    # Why a file was or was not compiled: a kind, what it is about, and the header that holds that or a note.
    StoredReason = tuple[str, str, str]
    # The stored form of a SlicedHeader, in the order of `to_json`.
    SlicedHeaderRow = tuple[str, str, list[str], bool, str, str, dict[str, str]]


class SlicedHeader:
    """One generated header as one compile saw it. `spelling` is its name in the #include line."""

    __slots__ = ("content", "declarations", "guards", "is_system", "path", "slice", "spelling")

    def __init__(
        self,
        path: str,
        spelling: str,
        guards: list[str],
        is_system: bool,
        content: str,
        slice: str,
        declarations: dict[str, str],
    ) -> None:
        self.path = path
        self.spelling = spelling
        self.guards = guards
        self.is_system = is_system
        # The digests of the whole header and of its slice.
        self.content = content
        self.slice = slice
        self.declarations = declarations

    def to_json(self) -> SlicedHeaderRow:
        return self.path, self.spelling, self.guards, self.is_system, self.content, self.slice, self.declarations

    def slice_again(self, content: bytes | None, headers: HeaderCache, usage: UsedNames) -> Slice | str:
        """The slice of that version of the header, or why there is none."""
        header = "it is gone" if content is None else headers.get(content)
        return header if isinstance(header, str) else make_slice(header, self.path, usage, self.guards, self.is_system)

    def changes(self, content: bytes | None, headers: HeaderCache, usage: UsedNames) -> list[StoredReason]:
        """How the slice of that version of the header differs. Empty if the compiler would read the same text."""
        now = self.slice_again(content, headers, usage)
        if isinstance(now, str):
            return [("unsliceable", self.path, now)]
        if digest(now.text) == self.slice:
            return []
        before, after = self.declarations, now.declarations
        changes = [
            ("declaration_added" if name not in before else "declaration_changed", name, self.path)
            for name in after
            if before.get(name) != after[name]
        ]
        changes += [("declaration_removed", name, self.path) for name in before if name not in after]
        return sorted(changes) or [("layout_changed", self.path, "")]
