"""Lexes each file once per content, ever: what was learnt of it is kept in the cache.

The *outline* of a file says where its runs end and hashes their tokens, which is all that a cache hit needs. Its
statements are a second, larger entry. The lexer is imported only when one of them is missing.
"""

from __future__ import annotations

from odsbuild.cache.format import BLOB
from odsbuild.support.hashing import digest, digest_fields
from odsbuild.syntax.statement import Statement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.cache.store import Cache
    from odsbuild.syntax.preprocessor import Stop
    from odsbuild.syntax.source import Source
    from odsbuild.syntax.statement import StatementRow

    class OutlineEntry(TypedDict):
        """The cache entry of a file's outline. Each row starts with an offset."""

        runs: list[tuple[int, Stop, str]]
        skips: list[tuple[int, Stop]]

    class StatementsEntry(TypedDict):
        """The cache entry of a file's statements, by the offset of their run."""

        runs: list[tuple[int, list[StatementRow] | None]]


# Raise this with any change to what the lexer or the statement splitter yields.
_INDEX_VERSION = "8"


class FileIndex:
    """What is known of one content. It grows as other macros lead to other runs."""

    def __init__(self, cache: Cache, data: bytes) -> None:
        self._cache = cache
        self._data = data
        self.digest = digest(data)
        self._key = digest_fields(_INDEX_VERSION, self.digest)
        stored: OutlineEntry | None = cache.get("outline", self._key)
        outline: OutlineEntry = stored or {"runs": [], "skips": []}
        self._runs: dict[int, tuple[Stop, str]] = {row[0]: (row[1], row[2]) for row in outline["runs"]}
        self._skips: dict[int, Stop] = dict(outline["skips"])
        self._rows: dict[int, list[StatementRow] | None] | None = None
        self._statements: dict[int, list[Statement] | None] = {}
        self._grown = False

    def run(self, source: Source, offset: int) -> tuple[Stop, str]:
        """What ends the run at `offset`, and the digest of its tokens, which is empty if it has none."""
        if offset not in self._runs:
            self._lex(source, offset)
        return self._runs[offset]

    def skip(self, source: Source, offset: int) -> Stop:
        if offset not in self._skips:
            from odsbuild.syntax.lexer import skip_branch

            self._skips[offset] = skip_branch(source, offset)
            self._grown = True
        return self._skips[offset]

    def statements(self, source: Source, offset: int) -> list[Statement] | None:
        """The statements of the run at `offset`, or None if it begins or ends in the middle of one."""
        if offset not in self._statements:
            if offset not in self._stored_rows():
                self._lex(source, offset)
            rows = self._stored_rows()[offset]
            self._statements[offset] = None if rows is None else [Statement(*row) for row in rows]
        return self._statements[offset]

    def save(self) -> None:
        """The text is stored too, so that `explain` can compare with it after an edit."""
        if not self._grown:
            return
        self._grown = False
        runs = [(offset, *run) for offset, run in self._runs.items()]
        outline: OutlineEntry = {"runs": runs, "skips": list(self._skips.items())}
        self._cache.put("outline", self._key, outline)
        if self._rows is not None:
            statements: StatementsEntry = {"runs": list(self._rows.items())}
            self._cache.put("statements", self._key, statements)
        self._cache.put_blob(self._data)

    def _stored_rows(self) -> dict[int, list[StatementRow] | None]:
        if self._rows is None:
            stored: StatementsEntry | None = self._cache.get("statements", self._key)
            self._cache.touch(BLOB, self.digest)
            self._rows = dict(stored["runs"]) if stored else {}
        return self._rows

    def _lex(self, source: Source, offset: int) -> None:
        from odsbuild.syntax.lexer import lex_run
        from odsbuild.syntax.splitting import split_statements, token_lines

        run = lex_run(source, offset)
        self._runs[offset] = (run.stop, digest("\n".join(run.tokens).encode("latin-1")) if run.tokens else "")
        self._grown = True
        if run.tokens:
            found = split_statements(run.tokens, token_lines(run))
            self._stored_rows()[offset] = None if found is None else [statement.as_row() for statement, _, _ in found]


class Index:
    """The file indexes that one process has opened."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._files: dict[bytes, FileIndex] = {}

    def of(self, data: bytes) -> FileIndex:
        file = self._files.get(data)
        if file is None:
            file = self._files[data] = FileIndex(self._cache, data)
        return file

    def save(self) -> None:
        for file in self._files.values():
            file.save()
