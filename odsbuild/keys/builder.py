"""The one key builder. An output has up to three keys, from the most to the least widely shared:

records  the statements that its generator can reach. It holds only for an input that the front end accepts.
text     every live token or, for a generator that prints lines or is unknown, every byte.
exact    every byte and every path: for an output with warnings, or with a path in it.
"""

from __future__ import annotations

import os

from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.keys.closure import RecordGraph
    from odsbuild.keys.reads import Reads
    from odsbuild.keys.unit import Unit
    from odsbuild.syntax.source import Source

# Raise this with any change to what a key covers, or to what the lexer makes of a text.
KEY_VERSION = "5"
_FOLD_CASE_AND_DIGITS = bytes.maketrans(b"ANOYMUS0123456789", b"anoymus__________")


class UnitKeys:
    """Builds the keys of the outputs of one unit. `header` names the rest: the tool, the generator and the flags."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._graph: RecordGraph | None = None
        self._digests: dict[str, str] = {}

    @property
    def graph(self) -> RecordGraph:
        graph = self._graph  # Another thread may drop it.
        if graph is None:
            from odsbuild.keys.closure import RecordGraph

            graph = self._graph = RecordGraph(self.unit)
        return graph

    def drop_graph(self) -> None:
        """Free the graph, which takes a megabyte or two. The record keys made so far do not need it again."""
        self._graph = None

    def records(self, header: dict[str, str], reads: Reads | None) -> str | None:
        if reads is None:
            return None
        name = repr(reads)
        if name not in self._digests:
            is_enough = not self.graph.closure(reads).why_not_enough
            self._digests[name] = digest_fields(name, "\n".join(self.record_parts(reads).values())) if is_enough else ""
        return _key("records", header, self._digests[name]) if self._digests[name] else None

    def text(self, header: dict[str, str], reads: Reads | None) -> str:
        if reads is not None and not reads.lines:
            return self.tokens(header)
        files = self.unit.snapshot["files"]
        parts = [
            part for source in self.unit.sources for part in (self._printed_path(source, reads), files[source.path])
        ]
        return _key("bytes", header, *self._relative_spellings(), *parts)

    def tokens(self, header: dict[str, str]) -> str:
        return _key("tokens", header, self.unit.token_digest)

    def exact(self, header: dict[str, str]) -> str:
        if "exact" not in self._digests:
            files = self.unit.snapshot["files"]
            parts = [part for source in self.unit.sources for part in (source.path, files[source.path])]
            self._digests["exact"] = digest_fields(*self._relative_spellings(), *parts)
        return _key("exact", header, self._digests["exact"])

    def record_parts(self, reads: Reads) -> dict[int, str]:
        """What each statement in the closure adds to the key, in order, by its position."""
        graph = self.graph
        closure = graph.closure(reads)
        statements, sources = graph.statements, graph.sources
        parts = {position: statements[position].digest for position in closure.members}
        if reads.main_file:
            for position in closure.members:
                if sources[position].parent is None:
                    parts[position] += " in the main file"
        if reads.lines:
            spellings = self._relative_spellings()
            for position in closure.members:
                statement = statements[position]
                if position in closure.roots or statement.kind == "multiclass":
                    place = f"{self._printed_path(sources[position], reads)}:{statement.line}"
                    parts[position] += f" at {place} {statement.layout} {spellings}"
        return parts

    def holds_a_path(self, content: bytes) -> bool:
        """Whether the content names a source by more than its include name, which would differ in another checkout."""
        roots = {source.path.removesuffix(source.name) for source in self.unit.sources if source.parent}
        roots.add(os.path.dirname(self.unit.sources[0].path) + "/")
        return any(os.fsencode(root) in content for root in roots if len(root) > 1)

    def _printed_path(self, source: Source, reads: Reads | None) -> str:
        """tblgen prints the last part of an absolute path, and a relative one as it was spelled."""
        if reads is not None and reads.paths:
            return repr((source.path, source.name, self.unit.cwd))
        inside = os.path.join(self.unit.cwd, "")
        if source.path == inside + source.name or (source.path.startswith(inside) and self._relative_spellings()):
            # The include's own spelling tells whether it was found in the working directory or through a -I.
            return repr((source.path[len(inside) :], source.name if source.parent else ""))
        return os.path.basename(source.path)

    def _relative_spellings(self) -> list[str]:
        spellings = ["/" if os.path.isabs(path) else path for path in self.unit.spellings]
        return spellings if set(spellings) != {"/"} else []


def holds_an_anonymous_name(content: bytes) -> bool:
    """Such a name's number depends on every statement before it."""
    if b"ymous" not in content and b"YMOUS" not in content:
        return False
    return b"anonymous_" in content.translate(_FOLD_CASE_AND_DIGITS)


def _key(level: str, header: dict[str, str], *parts: str) -> str:
    return digest_fields(KEY_VERSION, level, *header, *header.values(), *parts)
