"""The macros of a translation unit: what each may expand to, and what each was at a given point."""

from __future__ import annotations

from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import words

_CHANGE = regex(rb"\n#(define|undef) (\w+)([^\n]*)")


class MacroTable:
    """The macros in `lines`, which are #define and #undef lines in order, each with the line break before it."""

    def __init__(self, lines: bytes) -> None:
        # By name: the number of each line that changes it, and the rest of that line, or None for #undef.
        self._changes: dict[bytes, list[tuple[int, bytes | None]]] = {}
        defined = []
        for number, (change, name, body) in enumerate(_CHANGE.findall(lines)):
            self._changes.setdefault(name, []).append((number, body if change == b"define" else None))
            if change == b"define":
                defined.append(name)
        # All that are ever defined.
        self.names = set(b" ".join(defined).decode().split())
        self._guards = [name for name in self.names if name.startswith(("GET_", "GEN_"))]

    def bodies(self, macro: str) -> list[bytes]:
        """Its parameters and replacement, each time that it is defined."""
        return [body for _, body in self._changes.get(macro.encode(), ()) if body is not None]

    def body_at(self, macro: str, count: int) -> bytes | None:
        """The same after that many lines, or None if it is not defined then."""
        return next((body for number, body in reversed(self._changes[macro.encode()]) if number < count), None)

    def guards_at(self, count: int) -> list[str]:
        """The macros that switch on sections of generated files, after that many lines."""
        return [name for name in self._guards if self.body_at(name, count) is not None]

    def reach_of(self, names: set[str]) -> set[str]:
        """The names, and all that the macros among them may expand to without pasting."""
        reached = set(names)
        while macros := names & self.names:
            names = words(self._bodies_of(macros)) - reached
            reached |= names
        return reached

    def may_paste(self, reach: set[str]) -> bool:
        """Whether a macro among these may make a name that is written nowhere."""
        bodies = self._bodies_of(reach & self.names)
        return b"##" in bodies or b"%:" in bodies

    def is_unbalanced(self, macro: str) -> bool:
        """Whether the macro may open or close a scope."""
        bodies = self.bodies(macro)
        return any(b"}" in body.partition(b"{")[0] or body.count(b"{") != body.count(b"}") for body in bodies)

    def _bodies_of(self, macros: set[str]) -> bytes:
        return b" ".join(body for macro in macros for body in self.bodies(macro))
