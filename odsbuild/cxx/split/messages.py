"""Merges the warnings of the pieces into those of the whole file: none lost, none doubled and none invented."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections import Counter

from odsbuild.cxx.split import plan
from odsbuild.cxx.split.refusal import WARNING, NotSplitError, Origin
from odsbuild.cxx.store.state import SPLIT_DIRECTORY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.split.plan import PieceDocument, SplitPlanDocument

_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]|\x1b\]8;;.*?(?:\x07|\x1b\\)")
_HEADLINE = re.compile(r"(?:(\S.*?):(\d+):(?:\d+:)?|\S.*?:) (warning|note|remark): (.*)")
# What leads up to a message: the chain of includes, and GCC's account of where it was.
_LEAD = re.compile(r"In file included from | +(?:inlined )?from \S|(?:\S.*: )?(?:In|At) \S.*[:,]\Z|\S.*:\d+:   \S")
_ERROR = re.compile(r"^(\S.*?):(\d+):(?:\d+:)? (?:fatal )?error: (.*)", re.MULTILINE)
_COUNT = re.compile(r"\d+ warnings? generated\.")
_GUTTER = re.compile(r" *(\d+)(?= \|)")
_INSTANCE = re.compile(r"[Ii]n instantiation of (.*?)(?: requested here|:)$", re.MULTILINE)
_FLAG = re.compile(r"\[-W([\w+-]+)=?\]\Z")
_NEVER_USED = re.compile(r"unused-(?:function|member-function|template|const-variable)|unneeded-.*")
_STABLE_NAME = re.compile(r"__mlir_ods_local_\w+")


class _PieceWarning:
    """One warning with all its lines, as the whole file would give it. `origin` is None if it has no place."""

    def __init__(self, lines: list[str], headline: re.Match[str]) -> None:
        self.lines = lines
        self.origin: Origin | None = (
            (os.path.abspath(os.fsdecode(headline[1].encode("latin-1"))), int(headline[2])) if headline[1] else None
        )
        self.flag = found[1] if (found := _FLAG.search(headline[4])) else ""
        self.is_of_variable = self.flag == "unused-variable"
        # GCC words it otherwise for a local variable.
        self.is_of_disuse = bool(_NEVER_USED.fullmatch(self.flag)) or "defined but not used" in headline[4]
        self._headline = headline[0][len(headline[1] or "") :]

    @property
    def identity(self) -> tuple[Origin | None, str, str]:
        instance = _INSTANCE.search(_COLOUR.sub("", "\n".join(self.lines)))
        return self.origin, self._headline, instance[1] if instance else ""


class _PieceMessages:
    """What one piece printed, with the places in its source turned into their origins. Raises NotSplitError."""

    def __init__(self, whole: SplitPlanDocument, piece: PieceDocument, printed: str) -> None:
        self._whole = whole
        self._piece = piece
        self.is_shard = piece["number"] != 0
        self.warnings: list[_PieceWarning] = []
        self.is_counted = False
        self._holdings = [(os.path.abspath(path), first, last, kind) for path, first, last, kind in piece["holdings"]]
        lead: list[str] = []
        for line in self._with_origins(printed.removesuffix("\n").split("\n") if printed else []):
            plain = _COLOUR.sub("", line)
            headline = _HEADLINE.fullmatch(plain)
            if _COUNT.fullmatch(plain):
                self.is_counted = True
            elif headline and (headline[3] != "note" or not self.warnings):
                self.warnings.append(_PieceWarning([*lead, line], headline))
                lead = []
            elif not headline and _LEAD.match(plain):
                lead.append(line)
            elif self.warnings:
                self.warnings[-1].lines += [*lead, line]
                lead = []
            elif plain.strip():
                raise NotSplitError(WARNING, (whole["body_files"][0], 0), "the compiler's messages are not understood")

    def kind_at(self, origin: Origin | None) -> str:
        """As what the piece holds that line of the body or of the ops. Empty if it does not."""
        kinds = [
            kind
            for path, first, last, kind in self._holdings
            if origin and origin[0] == path and first <= origin[1] <= last
        ]
        return next((kind for kind in kinds if kind != plan.DECLARED), "".join(kinds[:1]))

    def sees_definition_at(self, origin: Origin) -> bool:
        if origin[0] in map(os.path.abspath, self._whole["op_files"]):
            return bool(self.kind_at(origin))
        is_in_body = origin[0] in map(os.path.abspath, self._whole["body_files"])
        return not (self.is_shard and is_in_body) or self.kind_at(origin) not in ("", plan.DECLARED)

    def is_own_line(self, origin: Origin | None) -> bool:
        """Whether it is in text that was written for this shard and comes from nowhere."""
        return self.is_shard and origin is not None and origin[0] == os.path.abspath(self._piece["source"])

    def _with_origins(self, lines: list[str]) -> list[str]:
        if not self.is_shard:
            return lines
        own = re.compile(re.escape(_latin(self._piece["source"])) + r"(?::(\d+))?(?=[:,\x1b])")
        names = self._whole["numbered_names"]
        result, shift = [], 0
        for line in lines:
            if found := own.search(line):
                path, number = _origin_of(self._piece, int(found[1])) if found[1] else (self._whole["body_files"][0], 0)
                shift = number - int(found[1] or 0)
                line = line[: found.start()] + _latin(path) + (f":{number}" if found[1] else "") + line[found.end() :]
            elif gutter := _GUTTER.match(line):
                line = f"{int(gutter[1]) + shift:{gutter.end()}}{line[gutter.end() :]}"
            elif _HEADLINE.match(_COLOUR.sub("", line)):
                shift = 0
            result.append(_STABLE_NAME.sub(lambda name: names.get(name[0], name[0]), line))
        return result


def merge(whole: SplitPlanDocument, printed: list[str], softened: list[str]) -> bytes:
    """The whole file's warnings, from what each piece `printed`. Raises NotSplitError if only a whole compile can tell.

    That is so if one of the `softened` warnings is true, as it may be an error.
    """
    pieces = [_PieceMessages(whole, piece, text) for piece, text in zip(whole["pieces"], printed, strict=True)]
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
            raise NotSplitError(WARNING, warning.origin or (whole["body_files"][0], 0), "this warning may be an error")
    lines = [line for warning in kept for line in warning.lines]
    count = sum(warning.origin is not None for warning in kept)
    if count and any(piece.is_counted for piece in pieces):
        lines.append(f"{count} warning{'s' * (count > 1)} generated.")
    return "".join(f"{line}\n" for line in lines).encode("latin-1")


def speaks_for_whole_file(whole: SplitPlanDocument, of_rest: str, of_shards: list[str]) -> bool:
    """Whether what the rest printed as it failed is what the whole file would print.

    The rest lacks only definitions of functions, which cannot make an error of its own lines. Warnings it can.
    """
    plain = _COLOUR.sub("", of_rest)
    places = {place for place, _, _ in _ERROR.findall(plain)}
    extra = set(_COLOUR.sub("", "".join(of_shards)).splitlines()).difference(plain.splitlines())
    return (
        bool(places)
        and places.issubset(map(_latin, whole["body_files"]))
        and not any(mark in plain for mark in ("[-Werror", "[-Wunused", "[-Wunneeded", SPLIT_DIRECTORY))
        and all(map(_COUNT.fullmatch, extra))
    )


def first_error(piece: PieceDocument, printed: str) -> tuple[Origin, str] | None:
    """The origin and the text of the first error that a piece printed."""
    found = _ERROR.search(_COLOUR.sub("", printed))
    if found is None:
        return None
    path, line, text = (os.fsdecode(part.encode("latin-1")) for part in found.groups())
    return _origin_of(piece, int(line)) if path == piece["source"] else (path, int(line)), text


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
    if piece.is_own_line(origin) or kind == plan.DECLARED:
        return False
    is_of_constant = warning.is_of_variable and any(other.kind_at(origin) == plan.CONSTANT for other in pieces)
    if warning.is_of_disuse or is_of_constant:
        holders = [other for other in pieces if other.sees_definition_at(origin)]
        return piece in holders[:1] and all(
            any(each.origin == origin and (each.is_of_disuse or each.is_of_variable) for each in other.warnings)
            for other in holders
        )
    # A copy has its macros expanded, so the rest, which has the original, knows better.
    if kind == plan.TEMPLATE and not any(
        each.origin == origin and each.flag == warning.flag for each in pieces[0].warnings
    ):
        raise NotSplitError(WARNING, origin, "the ops bring out a warning in this template")
    return kind in ("", plan.GENERATED)


def _latin(path: str) -> str:
    return os.fsencode(path).decode("latin-1")
