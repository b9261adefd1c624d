"""What had been declared at each point where a translation unit entered a generated header.

A declaration that was left out may fail to compile in one file and not in another, for want of an #include. So the
front end's verdict on a header carries over only to a context that holds all that the checked one held.
"""

from __future__ import annotations

from odsbuild.support import quickjson


class HeaderEntry:
    """One #include of a generated header. `guards` are the GET_ and GEN_ macros that were defined at the time."""

    def __init__(self, path: str, guards: list[str], position: int, is_system: bool) -> None:
        self.path = path
        self.guards = guards
        # How much of the trail comes before it.
        self.position = position
        self.is_system = is_system
        # The header with the #include line, as -include would find it. Empty if that line is in the source file.
        self.includer = ""
        # The facts of the source file and of the headers on the way here, up to their #include lines.
        self.opening = ""
        self.open_facts: list[str] = []
        # Whether it and its includer are LLVM's or the system's, and every type that it names has been seen.
        self.is_trusted = False
        # The numbers of its active sections that the compiler did not see whole.
        self.unseen_sections: list[int] = []


class InclusionContexts:
    """The entries of one translation unit, and its `trail`: a fact for each file that it read to the end, in order.

    The fact of a project's file is a digest of its preprocessed text, and that of another file a digest of its content.
    A generated header has one for each active section, which names it and does not change with its text.
    """

    def __init__(self, trail: list[str], entries: list[HeaderEntry], generated: dict[str, list[str]]) -> None:
        self.trail = trail
        self.entries = entries
        # The spelling and the `code` of each generated header, by path.
        self.generated = generated

    def facts_at(self, entry: HeaderEntry) -> set[str]:
        return {*self.trail[: entry.position], *entry.open_facts}

    def to_bytes(self) -> bytes:
        return quickjson.dumps([self.trail, list(map(vars, self.entries)), self.generated])

    @staticmethod
    def from_bytes(data: bytes) -> InclusionContexts:
        trail, rows, generated = quickjson.loads(data)
        entries = [HeaderEntry("", [], 0, False) for _ in rows]
        for entry, row in zip(entries, rows, strict=True):
            vars(entry).update(row)
        return InclusionContexts(trail, entries, generated)
