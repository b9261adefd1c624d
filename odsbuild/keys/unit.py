"""One input with all that it includes, under one set of include directories and macros."""

from __future__ import annotations

from odsbuild.support import quickjson
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.hashing import digest, digest_fields
from odsbuild.syntax.preprocessor import Preprocessor
from odsbuild.syntax.statement import Statement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.keys.index import Index
    from odsbuild.support.disk import Disk
    from odsbuild.syntax.preprocessor import Stop
    from odsbuild.syntax.source import Source

    class Snapshot(TypedDict):
        """All that a unit took from the disk."""

        files: dict[str, str]  # path: digest, in the order of first inclusion
        absent: list[str]


class Unit:
    """An input with its includes. If it cannot be scanned, `error` says why, and the rest holds what was met."""

    def __init__(
        self, index: Index, disk: Disk, cwd: str, path: str, include_dirs: list[str], defines: list[str]
    ) -> None:
        self._index = index
        self.runs: list[tuple[Source, int]] = []  # where each stretch of live tokens starts
        self._token_digests: list[str] = []
        self._statements: tuple[list[Statement], list[Source]] | None = None
        self.cwd = cwd
        self.spellings = [path, *include_dirs]
        self.spans_files = False
        self.error: OdsbuildError | None = None
        preprocessor = Preprocessor(disk, cwd, include_dirs, defines)
        try:
            preprocessor.walk(path, self)
        except OdsbuildError as error:
            self.error = error
        self.sources = preprocessor.sources
        self.size = sum(map(len, {source.data for source in self.sources}))
        self.snapshot: Snapshot = {
            "files": {source.path: index.of(source.data).digest for source in self.sources},
            "absent": list(preprocessor.absent),
        }
        self.snapshot_text = quickjson.dumps(self.snapshot)
        self.snapshot_digest = digest(self.snapshot_text)
        warns = "warns" if preprocessor.redefinitions else ""
        self.token_digest = digest(f"{warns}{''.join(self._token_digests)}".encode())

    def run(self, source: Source, offset: int) -> Stop:
        stop, token_digest = self._index.of(source.data).run(source, offset)
        if token_digest:
            self.runs.append((source, offset))
            self._token_digests.append(token_digest if source.parent else f"main{token_digest}")
        return stop

    def skip(self, source: Source, offset: int) -> Stop:
        return self._index.of(source.data).skip(source, offset)

    def statements(self) -> tuple[list[Statement], list[Source]]:
        """Every top-level statement in order, and the source in which each begins."""
        if self._statements is None:
            self._statements = self._split()
        return self._statements

    def _split(self) -> tuple[list[Statement], list[Source]]:
        per_run = [self._index.of(source.data).statements(source, offset) for source, offset in self.runs]
        partial = [position for position, found in enumerate(per_run) if found is None]
        # The run before is taken too: an `else` continues a statement that looked whole.
        first, last = (max(partial[0] - 1, 0), partial[-1]) if partial else (-1, -1)
        statements: list[Statement] = []
        sources: list[Source] = []
        for position, found in enumerate(per_run):
            if position == first:
                self.spans_files = True
                for statement, source in _split_across(self.runs[first : last + 1]):
                    statements.append(statement)
                    sources.append(source)
            elif found and not first < position <= last:
                statements += found
                sources += [self.runs[position][0]] * len(found)
        return statements, sources


def _split_across(runs: list[tuple[Source, int]]) -> list[tuple[Statement, Source]]:
    """The slow way, for an include or a directive in the middle of a statement."""
    from odsbuild.syntax.lexer import lex_run
    from odsbuild.syntax.splitting import split_statements, token_lines

    tokens: list[str] = []
    lines: list[int] = []
    sources: list[Source] = []
    for source, offset in runs:
        run = lex_run(source, offset)
        tokens += run.tokens
        lines += token_lines(run)
        sources += [source] * len(run.tokens)
    found = split_statements(tokens, lines)
    if found is None:
        # As it may do anything, every key covers every token.
        unparsed = Statement("unparsed", "text", lines[0], digest_fields(*tokens), hazards=1)
        return [(unparsed, sources[0])]
    for statement, start, end in found:
        in_main_file = bytes(source.parent is None for source in sources[start:end])
        if len(set(in_main_file)) > 1:
            statement.digest = digest_fields(statement.digest, digest(in_main_file))
    return [(statement, sources[start]) for statement, start, _ in found]
