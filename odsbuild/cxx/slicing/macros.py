"""The macros of a translation unit, and what each may expand to."""

from __future__ import annotations

from odsbuild.cxx.slicing.header import words


class MacroTable:
    """Every macro that a translation unit ever defines. `definitions` pair each name with the rest of its line."""

    def __init__(self, definitions: list[tuple[bytes, bytes]]) -> None:
        self._bodies = dict(definitions)
        if len(self._bodies) < len(definitions):
            self._bodies = {}
            for name, body in dict.fromkeys(definitions):
                self._bodies[name] = self._bodies[name] + b"\n" + body if name in self._bodies else body
        self.names = set(b" ".join(self._bodies).decode().split())

    def to_bytes(self) -> bytes:
        return b"\0".join([b" ".join(self._bodies), *(body.replace(b"\0", b" ") for body in self._bodies.values())])

    @staticmethod
    def from_bytes(data: bytes) -> MacroTable:
        names, *bodies = data.split(b"\0")
        return MacroTable(list(zip(names.split(), bodies, strict=True)))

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
        bodies = self._bodies[macro.encode()].split(b"\n")
        return any(b"}" in body.partition(b"{")[0] or body.count(b"{") != body.count(b"}") for body in bodies)

    def _bodies_of(self, macros: set[str]) -> bytes:
        return b" ".join(self._bodies[macro.encode()] for macro in macros)
