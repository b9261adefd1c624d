"""Merges the warnings of the pieces into those of the whole file: none lost, none doubled and none invented."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections import Counter

from odsbuild.cxx.compiler.diagnostics import Diagnostic, Messages, as_printed, relocated
from odsbuild.cxx.reasons import WHOLE_FILE, NotSplitError, Origin
from odsbuild.cxx.split.partition import CONSTANT, DECLARED, GENERATED, TEMPLATE
from odsbuild.cxx.store.state import SPLIT_DIRECTORY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.split.partition import Partition, PieceDocument

_STABLE_NAME = re.compile(r"__mlir_ods_local_\w+")


class _PieceWarning:
    """One warning, as the whole file would give it. `origin` is None if it has no place."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic
        self.origin: Origin | None = (os.path.abspath(diagnostic.path), diagnostic.line) if diagnostic.line else None
        self.flag, self.is_of_disuse = diagnostic.flag, diagnostic.is_of_disuse
        self.is_of_variable = self.flag == "unused-variable"
        self.identity = (self.origin, diagnostic.column, diagnostic.text, diagnostic.instance)


class _PieceMessages:
    """What one piece printed, with the places in its source turned into their origins. Raises NotSplitError."""

    def __init__(self, partition: Partition, piece: PieceDocument, printed: str) -> None:
        self._partition = partition
        self._piece = piece
        self.is_shard = piece["number"] != 0
        self._holdings = [(os.path.abspath(path), first, last, kind) for path, first, last, kind in piece["holdings"]]
        messages = Messages(self._with_origins(printed) if self.is_shard else printed.encode("latin-1"))
        if not messages.is_understood:
            raise NotSplitError("warning", WHOLE_FILE, "the compiler's messages are not understood")
        self.warnings = list(map(_PieceWarning, messages.diagnostics))
        self.is_counted = bool(messages.warning_count)

    def kind_at(self, origin: Origin | None) -> str:
        """As what the piece holds that line of the body or of the ops. Empty if it does not."""
        kinds = [
            kind
            for path, first, last, kind in self._holdings
            if origin and origin[0] == path and first <= origin[1] <= last
        ]
        return next((kind for kind in kinds if kind != DECLARED), "".join(kinds[:1]))

    def sees_definition_at(self, origin: Origin) -> bool:
        if origin[0] in map(os.path.abspath, self._partition["op_files"]):
            return bool(self.kind_at(origin))
        is_in_body = origin[0] in map(os.path.abspath, self._partition["body_files"])
        return not (self.is_shard and is_in_body) or self.kind_at(origin) not in ("", DECLARED)

    def is_own_line(self, origin: Origin | None) -> bool:
        """Whether it is in text that was written for this shard and comes from nowhere."""
        return self.is_shard and origin is not None and origin[0] == os.path.abspath(self._piece["source"])

    def _with_origins(self, printed: str) -> bytes:
        piece, names, body = self._piece, self._partition["numbered_names"], self._partition["body_files"][0]
        text = _STABLE_NAME.sub(lambda name: names.get(name[0], name[0]), printed).encode("latin-1")
        return relocated(text, piece["source"], lambda _, line: _origin_of(piece, line) if line else (body, 0))


def merge(partition: Partition, printed: list[str], softened: list[str]) -> bytes:
    """The whole file's warnings, from what each piece `printed`. Raises NotSplitError if only a whole compile can tell.

    That is so if one of the `softened` warnings is true, as it may be an error.
    """
    pieces = [_PieceMessages(partition, piece, text) for piece, text in zip(partition["pieces"], printed, strict=True)]
    kept: list[_PieceWarning] = []
    seen: Counter[object] = Counter()
    for piece in pieces:
        here: Counter[object] = Counter()
        for warning in piece.warnings:
            if _is_true(warning, piece, pieces):
                here[warning.identity] += 1
                kept += [warning] if here[warning.identity] > seen[warning.identity] else []
        seen |= here
    for warning in kept:
        if warning.flag in softened:
            raise NotSplitError("warning", warning.origin or WHOLE_FILE, "this warning may be an error")
    count = sum(warning.origin is not None for warning in kept) if any(piece.is_counted for piece in pieces) else 0
    return as_printed([warning.diagnostic for warning in kept], count)


def speaks_for_whole_file(partition: Partition, of_rest: str, of_shards: list[str]) -> bool:
    """Whether what the rest printed as it failed is what the whole file would print.

    The rest lacks only definitions of functions, which cannot make an error of its own lines. Warnings it can.
    """
    rest, shards = Messages(of_rest.encode("latin-1")), Messages("".join(of_shards).encode("latin-1"))
    places = {error.path for error in rest.errors if error.line}
    said = {line for diagnostic in rest.diagnostics for line in diagnostic.lines}
    return (
        bool(places)
        and places.issubset(partition["body_files"])
        and SPLIT_DIRECTORY not in of_rest
        and not any(each.is_promoted or each.flag.startswith(("unused", "unneeded")) for each in rest.diagnostics)
        and shards.is_understood
        and all(said.issuperset(diagnostic.lines) for diagnostic in shards.diagnostics)
    )


def first_error(piece: PieceDocument, printed: str) -> tuple[Origin, str] | None:
    """The origin and the text of the first error that a piece printed."""
    for error in Messages(printed.encode("latin-1")).errors:
        if error.line:
            is_own = error.path == piece["source"]
            return _origin_of(piece, error.line) if is_own else (error.path, error.line), error.text
    return None


def _origin_of(piece: PieceDocument, line: int) -> Origin:
    runs = piece["origins"]
    index = bisect_right(runs, line, key=lambda run: run[0]) - 1
    if index < 0 or line >= runs[index][0] + runs[index][1]:
        return piece["source"], line
    return runs[index][2], runs[index][3] + line - runs[index][0]


def _is_true(warning: _PieceWarning, piece: _PieceMessages, pieces: list[_PieceMessages]) -> bool:
    """Whether the whole file gives this warning, and this piece is the one to speak for it."""
    origin = warning.origin
    if origin is None:
        return True
    kind = piece.kind_at(origin)
    if piece.is_own_line(origin) or kind == DECLARED:
        return False
    is_of_constant = warning.is_of_variable and any(other.kind_at(origin) == CONSTANT for other in pieces)
    if warning.is_of_disuse or is_of_constant:
        holders = [other for other in pieces if other.sees_definition_at(origin)]
        return piece in holders[:1] and all(
            any(each.origin == origin and (each.is_of_disuse or each.is_of_variable) for each in other.warnings)
            for other in holders
        )
    # A copy has its macros expanded, so the rest, which has the original, knows better.
    if kind == TEMPLATE and not any(each.origin == origin and each.flag == warning.flag for each in pieces[0].warnings):
        raise NotSplitError("warning", origin, "the ops bring out a warning in this template")
    return kind in ("", GENERATED)
