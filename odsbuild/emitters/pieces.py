"""The cache of pieces. A *piece* is what the function given to `Context.each` makes of one record."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, TypedDict, cast

from odsbuild.cache.store import Cache
from odsbuild.emitters.captures import fingerprint
from odsbuild.emitters.visible_records import VisibleRecords
from odsbuild.evaluator.records import Record
from odsbuild.support.hashing import digest_fields

KIND = "piece"
FORMAT_VERSION = "1"
EMITTED_COUNTER = "pieces.emitted"
REUSED_COUNTER = "pieces.reused"

Read = tuple[str, str]  # what a piece asked of the context: (kind, name)


class StoredPiece(TypedDict):
    """A piece's entry in the cache."""

    json: str  # the piece itself
    reads: list[tuple[str, str, str]]  # each `Read`, and the answer that it got


class PieceCache:
    """The pieces of one run of an emitter. `source_key` is a hash of the emitter's source, if one is known."""

    def __init__(self, cache: Cache, source_key: str | None, plugin_files: set[str]) -> None:
        self._plugin_files = plugin_files
        self._cache = cache
        self._source_key = source_key
        self._reads: list[dict[Read, None]] = []  # of each piece under way, the outermost first
        self.failed_on: tuple[BaseException, Record] | None = None

    def note_read(self, kind: str, name: str) -> None:
        for reads in self._reads:
            reads[kind, name] = None

    def each(
        self,
        records: list[Record],
        function: Callable[[Record], Any],
        view: VisibleRecords,
        observe: Callable[[str, str], str],
        context: object,
    ) -> list[Any]:
        captured = self._source_key and fingerprint(function, view, context, self._plugin_files)
        answers: dict[Read, str] = {}

        def answer(read: Read) -> str:
            if read not in answers:
                answers[read] = observe(*read)
            return answers[read]

        results = []
        fresh: dict[str, StoredPiece] = {}
        for record in records:
            key = digest_fields(FORMAT_VERSION, self._source_key or "", captured or "", view.digest(record.definition))
            entry = cast("StoredPiece | None", self._cache.get(KIND, key)) if captured else None
            if entry is not None and _is_current(entry, answer):
                for kind, name, _ in entry["reads"]:
                    self.note_read(kind, name)
                self._cache.count(REUSED_COUNTER)
            else:
                text, reads = self._emit(record, function)
                entry = fresh[key] = {"json": text, "reads": [(*read, answer(read)) for read in reads]}
            results.append(json.loads(entry["json"]))
        # A function that changes what it captures has effects that a stored result would not have.
        if fresh and captured and captured == fingerprint(function, view, context, self._plugin_files):
            for key, entry in fresh.items():
                self._cache.put(KIND, key, dict(entry))
        return results

    def _emit(self, record: Record, function: Callable[[Record], Any]) -> tuple[str, list[Read]]:
        self._reads.append({})
        try:
            text = json.dumps(function(record), default=_refuse)
        except BaseException as error:
            if self.failed_on is None or self.failed_on[0] is not error:
                self.failed_on = error, record
            raise
        finally:
            reads = self._reads.pop()
        self._cache.count(EMITTED_COUNTER)
        return text, list(reads)


def _is_current(entry: StoredPiece, answer: Callable[[Read], str]) -> bool:
    try:
        json.loads(entry["json"])
        return all(answer((kind, name)) == then for kind, name, then in entry["reads"])
    except (KeyError, TypeError, ValueError):
        return False


def _refuse(value: object) -> None:
    raise TypeError(f"a piece must be a string or JSON data, and this one holds a {type(value).__name__}")
