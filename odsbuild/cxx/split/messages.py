"""Merges the warnings of the pieces into those of the whole file: none lost, none doubled and none invented."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections import Counter
from functools import cache

from odsbuild.cxx.compiler.diagnostics import Diagnostic, Messages, as_printed, plain, relocated
from odsbuild.cxx.reasons import WHOLE_FILE, NotSplitError, Origin
from odsbuild.cxx.split.partition import CONSTANT, COPIED, DECLARED
from odsbuild.cxx.store.state import SPLIT_DIRECTORY
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import outside_brackets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.split.partition import Partition, PieceDocument

_STABLE_NAME = regex(r"__mlir_ods_local_\w+")
_LAST_NAME = regex(r"\boperator\b|\w+(?=(?:\s+(?:const|volatile|&&?))*\s*\Z)")
# GCC places a warning in a macro's definition, and then lists the calls of macros that led there.
_EXPANSION = regex(r"(?m)^(\S.*?):(\d+):(?:\d+:)? note: in expansion of macro")
_OTHER_NOTE = regex(r": note: (?!in \w+ of macro)")
_COPIES = (COPIED, CONSTANT)


class _PieceWarning:
    """One warning, as the whole file would give it. `origin` is None if it has no place."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic
        expansions = _EXPANSION.findall(_OTHER_NOTE.split(os.fsdecode(plain(b"".join(diagnostic.lines))))[0])
        path, line = expansions[-1] if expansions else (diagnostic.path, diagnostic.line)
        self.origin: Origin | None = (_resolved(path), int(line)) if line else None
        self.flag = diagnostic.flag
        # What it is about, since several declarations can share a line.
        found = _LAST_NAME.search(outside_brackets("".join(diagnostic.quoted[:1])))
        self.subject = found[0] if found else diagnostic.text
        self.identity = (self.origin, diagnostic.text, diagnostic.instance, diagnostic.column)


class _PieceMessages:
    """What one piece printed, with the places in its source turned into their origins. Raises NotSplitError."""

    def __init__(self, partition: Partition, piece: PieceDocument, printed: str) -> None:
        self._partition = partition
        self._piece = piece
        self.is_shard = piece["number"] != 0
        self._holdings = [(_resolved(holding[0]), holding) for holding in piece["holdings"]]
        messages = Messages(self._with_origins(printed) if self.is_shard else printed.encode("latin-1"))
        if not messages.is_classified:
            raise NotSplitError("warning", WHOLE_FILE, "a message of the compiler's cannot be classified")
        self.warnings = list(map(_PieceWarning, messages.diagnostics))
        self.is_counted = bool(messages.warning_count)

    def kind_at(self, origin: Origin, subject: str = "") -> str:
        """As what the piece holds that line of the body or of the ops, with that name in it. Empty if it does not."""
        kinds = [
            kind
            for path, (_, first, last, kind, names) in self._holdings
            if origin[0] == path and first <= origin[1] <= last and (subject in names or not (subject and names))
        ]
        return next((kind for kind in kinds if kind != DECLARED), "".join(kinds[:1]))

    def kinds_named(self, subject: str) -> set[str]:
        """As what it holds that name, wherever that is."""
        return {kind for _, (*_, kind, names) in self._holdings if subject in names}

    def sees_definition_at(self, origin: Origin, subject: str) -> bool:
        if origin[0] in map(_resolved, self._partition["op_files"]):
            return bool(self.kind_at(origin))
        is_in_body = origin[0] in map(_resolved, self._partition["body_files"])
        return not (self.is_shard and is_in_body) or self.kind_at(origin, subject) not in ("", DECLARED)

    def is_own_line(self, origin: Origin) -> bool:
        """Whether it is in text that was written for this shard and comes from nowhere."""
        return self.is_shard and origin[0] == _resolved(self._piece["source"])

    def flags_like(self, warning: _PieceWarning) -> list[str]:
        """Those of its warnings that call the same thing unused."""
        alike = (each for each in self.warnings if (each.origin, each.subject) == (warning.origin, warning.subject))
        return sorted(each.flag for each in alike if each.diagnostic.is_of_disuse or each.flag == "unused-variable")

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
    places = {_resolved(error.path) for error in rest.errors if error.line}
    said = {line for diagnostic in rest.diagnostics for line in diagnostic.lines}
    return (
        bool(places)
        and places.issubset(map(_resolved, partition["body_files"]))
        and SPLIT_DIRECTORY not in of_rest
        and not any(each.is_promoted or each.is_of_disuse or "unused" in each.flag for each in rest.diagnostics)
        and shards.is_understood
        and all(said.issuperset(diagnostic.lines) for diagnostic in shards.diagnostics)
    )


def first_error(piece: PieceDocument, printed: str) -> tuple[Origin, str] | None:
    """The origin and the text of the first error that a piece printed."""
    for error in Messages(printed.encode("latin-1")).errors:
        if error.line:
            is_own = _resolved(error.path) == _resolved(piece["source"])
            return _origin_of(piece, error.line) if is_own else (error.path, error.line), error.text
    return None


@cache
def _resolved(path: str) -> str:
    return os.path.realpath(path)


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
    if warning.flag.startswith("undefined-"):
        raise NotSplitError("warning", origin, "another piece may have the definition that this one lacks")
    named = {kind for other in pieces for kind in other.kinds_named(warning.subject)}
    if warning.diagnostic.is_of_disuse or (warning.flag == "unused-variable" and CONSTANT in named):
        # A macro can put the warning on another line than the copy, and a message may not show the name clearly.
        may_be_of_copy = named.intersection(_COPIES) or any(other.kind_at(origin) in _COPIES for other in pieces)
        if may_be_of_copy and not any(other.kind_at(origin, warning.subject) in _COPIES for other in pieces):
            raise NotSplitError("warning", origin, "it is not clear which declaration is unused here")
        holders = [other for other in pieces if other.sees_definition_at(origin, warning.subject)]
        verdicts = [other.flags_like(warning) for other in holders]
        # Overloads on one line cannot be told apart.
        if all(verdicts) and (len(set(map(tuple, verdicts))) > 1 or (len(holders) > 1 and verdicts[0][1:])):
            raise NotSplitError("warning", origin, "the pieces differ on what is unused here")
        return piece in holders[:1] and all(verdicts)
    if kind not in _COPIES:
        return True
    # A copy has its macros expanded, so the rest speaks for it. But that may not have instantiated or emitted it.
    if not any(each.identity[:3] == warning.identity[:3] for each in pieces[0].warnings):
        raise NotSplitError("warning", origin, "only the ops' copy of this line draws a warning")
    return False
